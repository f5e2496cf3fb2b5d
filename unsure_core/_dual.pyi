import numpy as np
from numpy.typing import NDArray

from unsure_core._kernels import Binary

class Dual:
    def __init__(self, objective: Binary) -> None: ...
    def minimize(
        self, x: NDArray[np.float64], norms: NDArray[np.float64], tol: float, budget: float
    ) -> bool: ...
