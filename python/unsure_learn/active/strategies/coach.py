"""Coach, the default strategy: it asks by the rule of `next_batch`, and teaches with gold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unsure_core._softmax import softmax
from unsure_learn._typing import Features, Floats, Ints
from unsure_learn.active.evidence import GOLD, RELABEL, Evidence
from unsure_learn.active.model import Model
from unsure_learn.active.rule.choice import ROUND, choose_batch
from unsure_learn.active.rule.fit import PoolFit, fit_pool
from unsure_learn.active.rule.priority import hopeless, priority, spot_checks
from unsure_learn.active.strategies.strategy import Strategy, check_setting
from unsure_learn.active.turn import Turn
from unsure_learn.learners import Settings
from unsure_learn.optimize.predictor import Predictor

#: No item is asked again once it has this many answers, so that a project comes to an end.
MOST_ANSWERS = 5


@dataclass(eq=False, kw_only=True)
class CrowdModel(Model):
    """`CrowdClassifier`'s fit. `coef` and `intercept` are only the linear part of its blend."""

    fit: PoolFit

    @property
    def predictor(self) -> Predictor:
        assert self.fit.classifier
        return self.fit.classifier.predictor

    def predict_proba(self, X: Features) -> Floats:
        assert self.fit.classifier
        if not X.shape[0]:
            return super().predict_proba(X)
        return softmax(self.fit.classifier.scores(X, self.data.pool.features.as_given(X)))

    @cached_property
    def priority(self) -> Floats:
        """The worth of an answer to each row. The batch that is next in line comes first."""
        data = self.data
        rng = data.rng(len(data.answers))
        value = priority(self.fit.knowledge, self.fit.learnt, rng)
        if self.fit.learnt:
            value[spot_checks(data.votes, len(np.unique(data.answers.annotator)), rng)] = (
                value.max()
            )
        open_value = value * ((data.gold < 0) & ~data.pool.is_held_out)
        open_value[hopeless(data.votes)] = 0
        size = min(ROUND, 4 * least_interval(data))
        batch = choose_batch(data.X, open_value, size, data.votes, rng, spread=self.fit.learnt)
        value[batch.rows] = 1 + np.arange(len(batch.rows), 0, -1)
        return value

    @cached_property
    def answered(self) -> Ints:
        """The rows that have a sure answer and room for another, by falling priority."""
        rows, counts = self.data.votes
        rows = rows[counts[:, :-1].any(axis=1) & (counts.sum(axis=1) < MOST_ANSWERS)]
        return rows[np.argsort(-self.priority[rows])]

    @cached_property
    def doubt(self) -> Floats:
        """The chance that each row's label is wrong, if ties are broken."""
        return 1 - self.fit.knowledge.proba.max(axis=1)

    @cached_property
    def n_answers(self) -> Ints:
        """How many answers each row had when this was fitted, replaced ones too."""
        return np.bincount(self.data.answers.item, minlength=self.data.n_items)


def fit_crowd(data: Evidence) -> CrowdModel:
    """What `CrowdClassifier` makes of a session's answers, gold, machines and estimator."""
    y, settings = data.responses(), Settings(estimator=data.pool.estimator)
    by_machine = np.isin(y.annotators, np.array(data.machines, y.annotators.dtype))[y.annotator]
    fit = fit_pool(data.pool.features.for_learner, y, data.gold, by_machine, settings)
    assert fit.classifier
    return CrowdModel(data, *fit.classifier.predictor[:2], alpha=0.0, fit=fit)


def least_interval(data: Evidence) -> int:
    """One answer changes this fit little, and the fit costs several of a logistic regression."""
    return 6 + len(data.answers) // 20 + min(data.X.size // data.n_items, 1000) // 25


@dataclass(frozen=True, kw_only=True)
class Coach(Strategy):
    """Asks what tells most, of new and answered items alike, and teaches those who miss gold.

    Its labels and classifier are `CrowdClassifier`'s, which tunes itself and ignores `penalty`.

    Parameters
    ----------
    teaching : after n answers, someone who misses the share e of gold has had this · e · √n lessons
    doubt : an item is asked again only if its label is at least this likely to be wrong
    second_opinions : the largest share of a person's questions that ask again, while new items last

    Examples
    --------
    >>> from unsure_learn import Session
    >>> Session([[0.0], [1.0]], ["cat", "dog"], strategy=Coach(teaching=0)).ask("ann").kind
    'new'
    """

    teaching: float = 2.0
    doubt: float = 0.05
    second_opinions: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_setting("teaching", self.teaching, 0)
        check_setting("doubt", self.doubt, 0, 1)
        check_setting("second_opinions", self.second_opinions, 0, 1)

    def fit(self, data: Evidence, previous: Model | None) -> Model:
        return fit_crowd(data)

    def restore(self, model: Model) -> Model:
        restored = fit_crowd(model.data)
        restored.state = model.state
        return restored

    def least_interval(self, data: Evidence) -> int:
        return least_interval(data)

    def infer(self, model: Model) -> tuple[Ints, Floats]:
        rows = model.data.votes[0]
        return rows, _crowd(model).fit.knowledge.proba[rows]

    def score(self, model: Model) -> Floats:
        return _crowd(model).priority

    def eligible(self, turn: Turn, rows: Ints) -> Ints:
        """Nobody is asked about a row that equals one which they have answered."""
        rows, keys = turn.unseen(rows), turn.data.pool.features.keys
        return rows if keys is None else rows[~np.isin(keys[rows], keys[turn.seen])]

    def choose(self, turn: Turn) -> int | None:
        model, new = _crowd(turn.model), self._new(turn)
        again = np.sum(turn.mine.kind == RELABEL) < self.second_opinions * (len(turn.mine) + 1)
        old = self._old(turn, model) if again or new is None else None
        rows = [row for row in (new, old) if row is not None]
        if not rows:
            return None
        lesson = self._lesson(turn)
        return max(rows, key=model.priority.__getitem__) if lesson is None else lesson

    def _new(self, turn: Turn) -> int | None:
        for size in (10, turn.data.n_items):
            if len(rows := self.eligible(turn, turn.shortlist(size))):
                return int(rows[0])
        return None

    def _old(self, turn: Turn, model: CrowdModel) -> int | None:
        """The best answered row that is in doubt, and has had no answer since the refit."""
        rows = model.answered
        rows = rows[turn.sure[rows] + turn.unsure[rows] == model.n_answers[rows]]
        rows = self.eligible(turn, rows[model.doubt[rows] >= self.doubt])
        return int(rows[0]) if len(rows) else None

    def _lesson(self, turn: Turn) -> int | None:
        """A gold item if one is due, of the class that this labeller has got right least often."""
        data, shown = turn.data, turn.mine[turn.mine.kind == GOLD]
        right = shown.code == data.gold[shown.item]
        errors = (np.sum(~right) + 1) / (len(shown) + 3)
        if len(shown) >= self.teaching * errors * np.sqrt(len(turn.mine)):
            return None
        rows = turn.rng.permutation(self.eligible(turn, data.gold_rows))
        learnt = np.bincount(shown.code[right], minlength=data.n_classes)
        return int(rows[learnt[data.gold[rows]].argmin()]) if len(rows) else None


def _crowd(model: Model) -> CrowdModel:
    """A subclass may fit a model of its own, beside which Coach keeps the one that it needs."""
    if isinstance(model, CrowdModel):
        return model
    if CrowdModel not in model.cache:
        model.cache[CrowdModel] = fit_crowd(model.data)
    return model.cache[CrowdModel]
