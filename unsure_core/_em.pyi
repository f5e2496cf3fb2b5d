from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Codes: TypeAlias = NDArray[np.int32]

class AnswerTable:
    def __init__(
        self,
        row: _Codes,
        annotator: _Codes,
        code: _Codes,
        n_items: int,
        n_annotators: int,
        n_codes: int,
    ) -> None: ...
    def counts(self, states: _Floats, weights: _Floats) -> _Floats: ...
    def sums(self, table: _Floats) -> _Floats: ...

class Records:
    def __init__(
        self,
        answers: AnswerTable,
        states: _Floats,
        weights: _Floats,
        counts: _Floats,
        *,
        crowd: _Floats,
        mix: _Floats,
        skill: float,
        lead: _Floats,
        room: _Floats,
        strength: float,
        dealing: float,
    ) -> None: ...
    def guesses(self) -> _Floats: ...
    def log_posterior(self) -> _Floats: ...
    def judge(self, states: _Floats, values: _Floats) -> tuple[_Floats, _Codes]: ...

def posterior(
    prior: _Floats, tie: float, likelihood: _Floats
) -> tuple[_Floats, _Floats, _Floats]: ...
def movement(before: _Floats, after: _Floats) -> float: ...
