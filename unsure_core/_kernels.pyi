from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsure_core._curvature import Curvature
from unsure_core._matrix import Matrix
from unsure_core._solver import Objective

_Floats = NDArray[np.float64]

def is_kinked(loss: str, unsure_loss: str, gamma: float) -> bool: ...
def tally(
    row: NDArray[Any], code: NDArray[Any], weight: _Floats | None, n_rows: int
) -> _Floats: ...

class Binary(Objective):
    value: float
    def __init__(
        self,
        matrix: Matrix,
        counts: _Floats,
        loss: str,
        unsure_loss: str,
        hessian: Curvature,
        spans: list[tuple[int, int]],
        run: Callable[..., Any],
    ) -> None: ...
    def configure(self, alpha: float, gamma: float, smoothing: float = ...) -> None: ...
    def derivatives(self, z: _Floats) -> _Floats: ...
    def borrow(self, sample: Binary) -> None: ...
    def rounding(self) -> float: ...
