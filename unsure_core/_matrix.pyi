from typing import Any

import numpy as np
from numpy.typing import NDArray

class Matrix:
    n_rows: int
    n_columns: int
    size: int
    block: int
    sparse: bool
    array: Any
    def scores(
        self, W: NDArray[np.float64], out: NDArray[np.float64], start: int, stop: int
    ) -> None: ...
    def squared_norms(self) -> NDArray[np.float64]: ...
    def moments(self, weights: NDArray[np.float64]) -> NDArray[np.float64]: ...

class Dense(Matrix):
    def __init__(self, X: NDArray[Any]) -> None: ...
