from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from unsure_core._matrix import Matrix

MAX_COLUMNS: int

class Quantized(Matrix):
    noise: float
    def __init__(
        self, array: NDArray[Any], spans: list[tuple[int, int]], run: Callable[..., Any]
    ) -> None: ...
