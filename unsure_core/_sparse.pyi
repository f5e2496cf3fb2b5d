from typing import Any

from unsure_core._matrix import Matrix

class Sparse(Matrix):
    def __init__(self, X: Any) -> None: ...
