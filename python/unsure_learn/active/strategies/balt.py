"""BALT (Tang, IJCAI 2019): label a new item, teach with a gold one, or relabel an old one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from unsure_learn._typing import Floats, Ints
from unsure_learn.active.evidence import GOLD, Evidence
from unsure_learn.active.model import Model, Targets, train, with_gold
from unsure_learn.active.strategies.competence import Competence
from unsure_learn.active.strategies.lookahead import Lookahead
from unsure_learn.active.strategies.sampling import uncertainty
from unsure_learn.active.strategies.strategy import Strategy, check_setting
from unsure_learn.active.turn import MAX_ANSWERS, Turn


class Candidates(NamedTuple):
    """The rows x_u, x_g and x_r of one round, None where there is none."""

    new: int | None
    gold: int | None
    old: int | None
    #: The chance that the label of x_r is wrong, and that asking again mends it.
    mend: float


@dataclass(eq=False, kw_only=True)
class BALTModel(Model):
    competence: Competence


class CandidateGains:
    """Eq 15 to 17: by how much each candidate should lower the pool's risk."""

    def __init__(self, strategy: "BALT", turn: Turn, candidates: Candidates) -> None:
        self._turn, self._rows = turn, candidates
        self._competence = strategy.competence(turn.model)
        rows = np.array([row for row in candidates[:3] if row is not None])
        self._ahead = Lookahead(turn.model, _targets(self._competence), rows)

    def new(self) -> float:
        """Eq 15."""
        row = self._rows.new
        return 0.0 if row is None else self._ahead.expected_gain(row, self._turn.model.proba[row])

    def gold(self) -> float:
        """Eq 16."""
        if (row := self._rows.gold) is None:
            return 0.0
        return self._competence.right_on(row, self._turn.annotator) * self._ahead.worth(row)

    def relabel(self) -> float:
        """Eq 17, with the other labels' probabilities scaled to sum to 1."""
        if (row := self._rows.old) is None:
            return 0.0
        votes, proba = self._competence.votes, self._turn.model.proba[row] + 1e-300
        proba[votes.label[votes.rows.searchsorted(row)]] = 0
        return self._rows.mend * self._ahead.expected_gain(row, proba / proba.sum())


@dataclass(frozen=True, kw_only=True)
class BALT(Strategy):
    """Algorithm 1 of the paper. docs/balt-paper.md lists where the default departs from it.

    Parameters
    ----------
    equations : "repaired", or "printed" to keep Eq 2 to 4, 6 and 18 as they stand in the paper
    rho : ρ⁰, the share of gold questions at the start
    gamma : γ of Eq 11, the weight of a gold item's entropy against its nearness to labelled items

    Examples
    --------
    >>> from unsure_learn import Session
    >>> X, gold = [[0.0], [0.5], [1.0]], {0: "a", 2: "b"}
    >>> Session(X, ["a", "b"], gold, strategy=BALT(rho=0)).ask("ann").item
    1
    """

    equations: str = "repaired"
    rho: float = 0.2
    gamma: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.equations not in ("repaired", "printed"):
            raise ValueError(f"equations must be 'repaired' or 'printed', not {self.equations!r}.")
        check_setting("rho", self.rho, 0, 1)
        check_setting("gamma", self.gamma, 0, 1)

    def competence(self, model: Model) -> Competence:
        """The labellers' competence as of `model`, which may be `session.model()`."""
        if isinstance(model, BALTModel):
            return model.competence
        return Competence(model.data, self.equations == "printed")

    def restore(self, model: Model) -> Model:
        return _with_competence(model, self.competence(model))

    def fit(self, data: Evidence, previous: Model | None) -> Model:
        before = previous.competence if isinstance(previous, BALTModel) else None
        competence = Competence(data, self.equations == "printed", before)
        model = train(data, _targets(competence), previous, penalty=self.penalty)
        return _with_competence(model, competence)

    def score(self, model: Model) -> Floats:
        """Eq 9."""
        return uncertainty(model.proba, "entropy")

    def candidates(self, turn: Turn) -> Candidates:
        """Line 2 of Algorithm 1."""
        return Candidates(turn.best(), self._gold(turn), *self._doubtful(turn))

    def choose(self, turn: Turn) -> int | None:
        rows = self.candidates(turn)
        if rows.new is None:
            return None
        rho = self.competence(turn.model).gold_rate(turn.annotator, self.rho)
        rho = 0 if rows.gold is None else min(rho, 1)
        if rows.old is not None:
            gains = CandidateGains(self, turn, rows)
            # The other two estimates matter only if relabelling would help at all.
            relabel = gains.relabel()
            if relabel > 0 and relabel > (1 - rho) * gains.new() + rho * gains.gold():
                return rows.old
        return rows.gold if turn.rng.random() < rho else rows.new

    def _gold(self, turn: Turn) -> int | None:
        """Eq 10 and 11, in logarithms."""
        rows = turn.unseen(turn.data.gold_rows)
        if not len(rows):
            return None
        relevance = self.competence(turn.model).relevance[turn.data.gold_rows.searchsorted(rows)]
        entropy = uncertainty(turn.model.proba[rows], "entropy")
        return int(rows[np.argmax(xlogy(self.gamma, entropy) + (1 - self.gamma) * relevance)])

    def _doubtful(self, turn: Turn) -> tuple[int | None, float]:
        """Eq 14, among the items last answered before this labeller's last lesson."""
        lessons = np.flatnonzero(
            (turn.data.answers.kind == GOLD) & (turn.data.answers.annotator == turn.annotator)
        )
        if not len(lessons):
            return None, 0.0
        competence = self.competence(turn.model)
        rows = competence.votes.rows
        allowed = ~turn.busy[rows] & (turn.sure[rows] + turn.unsure[rows] < MAX_ANSWERS)
        since = min(lessons[-1], len(turn.model.data.answers))
        allowed &= ~np.isin(rows, turn.data.answers.item[since:])
        if not allowed.any():
            return None, 0.0
        # P alone hardly tells one labeller's wrong answers from their right ones.
        right = competence.votes.right * turn.model.proba[rows, competence.votes.label]
        mend = (1 - right) * competence.right_again(turn.annotator)
        best = np.where(allowed, mend, -1).argmax()
        return int(rows[best]), float(mend[best])

    def infer(self, model: Model) -> tuple[Ints, Floats]:
        """The weighted vote, with the chance that it is right."""
        rows, proba = super().infer(model)
        votes, n_classes = self.competence(model).votes, model.data.n_classes
        right, voted = np.maximum(votes.right, 1 / n_classes + 1e-9), rows.searchsorted(votes.rows)
        proba[voted] = ((1 - right) / (n_classes - 1))[:, None]
        proba[voted, votes.label] = right
        return rows, proba


def _with_competence(model: Model, competence: Competence) -> BALTModel:
    fitted = model.data, model.coef, model.intercept, model.alpha, model.state
    return BALTModel(*fitted, competence=competence)


def _targets(competence: Competence) -> Targets:
    data, votes = competence.data, competence.votes
    return with_gold(data, votes.rows, np.eye(data.n_classes)[votes.label])
