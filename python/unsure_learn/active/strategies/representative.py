"""Two baselines that weigh uncertainty against how typical an item is: QUIRE and AdaptiveAL."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import xlogy

from unsure_core._incremental import invert
from unsure_learn._typing import Floats, Ints
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.model import Model
from unsure_learn.active.strategies.lookahead import Lookahead
from unsure_learn.active.strategies.sampling import uncertainty
from unsure_learn.active.strategies.strategy import Strategy, check_setting
from unsure_learn.active.turn import Turn


@dataclass(frozen=True, kw_only=True)
class QUIRE(Strategy):
    """Huang, Jin and Zhou's min-max criterion, in scikit-activeml's form, with a Gaussian kernel.

    With L = (K + λI)⁻¹, the criterion is a Schur complement of L, which is the inverse of the
    labelled block of K + λI. So it needs no pool x pool matrix: for each class's ±1 labels y it is
    yᵀ(K_ll + λI)⁻¹y + (1 − m)² / v, with m and v the kernel regression's mean and variance.

    `ridge` is λ. At most `sample` unlabelled rows are scored, against as many labelled ones.

    >>> from unsure_learn import Session
    >>> X, gold = [[0.0], [0.5], [1.0]], {0: "a", 2: "b"}
    >>> Session(X, ["a", "b"], gold, strategy=QUIRE()).ask("ann").item
    1
    """

    ridge: float = 1.0
    sample: int = 2500

    def __post_init__(self) -> None:
        super().__post_init__()
        check_setting("ridge", self.ridge, 1e-9)
        check_setting("sample", self.sample, 2, whole=True)

    def score(self, model: Model) -> Floats:
        data, space = model.data, model.data.space
        targets, rows = self.targets(data, None), data.unlabelled(self.sample)
        score = np.full(data.n_items, -np.inf)
        if len(targets.rows) and len(rows):
            kept = data.rng().permutation(len(targets.rows))[: self.sample]
            known = targets.rows[kept]
            root = cholesky(space.kernel(known, known) + self.ridge * np.eye(len(kept)), lower=True)
            labels = solve_triangular(root, 2 * targets.proba[kept] - 1, lower=True)
            reach = solve_triangular(root, space.kernel(rows, known).T, lower=True)
            variance = 1 + self.ridge - np.einsum("ij,ij->j", reach, reach)
            surprise = (1 - reach.T @ labels) ** 2 / variance[:, None]
            score[rows] = -np.max((labels**2).sum(axis=0) + surprise, axis=1)
        return score


class _Sample(NamedTuple):
    """The rows that were unlabelled after `known` answers, and the inverse of their kernel."""

    known: int
    rows: Ints
    precision: Floats


@dataclass(frozen=True, kw_only=True)
class AdaptiveAL(Strategy):
    """Li and Guo's mix of entropy f and information density d.

    Each β in 0.1, ..., 1 nominates argmax f^β d^(1 − β), and the nominee with the least expected
    error is asked.

    It works on `sample` rows of the pool, drawn again whenever half as many answers have come.

    >>> from unsure_learn import Session
    >>> X, gold = [[0.0], [0.5], [1.0]], {0: "a", 2: "b"}
    >>> Session(X, ["a", "b"], gold, strategy=AdaptiveAL()).ask("ann").item
    1
    """

    sample: int = 1500

    def __post_init__(self) -> None:
        super().__post_init__()
        check_setting("sample", self.sample, 2, whole=True)

    def score(self, model: Model) -> Floats:
        return uncertainty(model.proba, "entropy")

    def choose(self, turn: Turn) -> int | None:
        model = turn.model
        rows, density = self.density(model.data)
        free = np.isin(rows, turn.shortlist(turn.data.n_items))
        if not free.any():
            return turn.best()
        rows, beta = rows[free], np.arange(1, 11)[:, None] / 10
        entropy = uncertainty(model.proba[rows], "entropy")
        merit = xlogy(beta, entropy) + xlogy(1 - beta, density[free])
        nominees = np.array(list(dict.fromkeys(rows[merit.argmax(axis=1)])))
        if len(nominees) == 1:
            return int(nominees[0])
        ahead = Lookahead(model, self.targets(model.data, None), nominees, gap=1e-3)
        return int(max(nominees, key=lambda row: ahead.expected_gain(row, model.proba[row])))

    def density(self, data: Evidence) -> tuple[Ints, Floats]:
        """The sample's unlabelled rows, and ½ ln(K_xx / their variance given the rest)."""
        noise, known = 0.01, len(data.answers) // (self.sample // 2) * (self.sample // 2)
        drawn = data.cache.get(_Sample)
        if not drawn or drawn.known != known:
            rows = data.unlabelled(self.sample, known)
            kernel = data.space.kernel(rows, rows) + noise * np.eye(len(rows))
            drawn = data.cache[_Sample] = _Sample(known, rows, invert(kernel))
        _, rows, precision = drawn
        free = np.isin(rows, data.unlabelled(self.sample))
        inverse_variance = precision.diagonal().copy()
        if not free.all():
            # Rows leave the inverse by its Schur complement.
            gone = precision[~free]
            reach = solve_triangular(cholesky(gone[:, ~free], lower=True), gone, lower=True)
            inverse_variance -= np.einsum("ij,ij->j", reach, reach)
        return rows[free], 0.5 * np.log(np.maximum((1 + noise) * inverse_variance[free], 1))
