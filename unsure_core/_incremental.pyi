import numpy as np
from numpy.typing import NDArray

from unsure_core._matrix import Matrix
from unsure_core._solver import Objective

def invert(matrix: NDArray[np.float64]) -> NDArray[np.float64]: ...

class Regression(Objective):
    def __init__(
        self, X: Matrix, targets: NDArray[np.float64], penalty: NDArray[np.float64]
    ) -> None: ...
    def fit(self, start: NDArray[np.float64], tol: float) -> NDArray[np.float64]: ...

class TrialFits(Regression):
    risk: float
    theta: NDArray[np.float64]
    def __init__(
        self,
        X: Matrix,
        targets: NDArray[np.float64],
        pool: Matrix,
        theta: NDArray[np.float64],
        penalty: NDArray[np.float64],
    ) -> None: ...
    def refit(self, row: int, label: int, gap: float) -> NDArray[np.float64]: ...
    def risk_after(self, row: int, label: int, gap: float) -> float: ...
