"""When the classifier is refitted, and which refit chooses the questions.

Everything here follows from counts of answers and never from the clock, so a slow machine, a busy
one and a reopened project all ask the same questions.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np

from unsure_learn._typing import Ints
from unsure_learn.active.evidence import Evidence
from unsure_learn.active.model import Model
from unsure_learn.active.storage.checkpoints import Checkpoint
from unsure_learn.active.strategies.strategy import Strategy
from unsure_learn.optimize.threads import Workers

#: A project is small below both limits. Work is roughly the cost of one pass over the pool.
SMALL_ANSWERS, SMALL_WORK = 1000, 1e8
#: Work times answers of a refit that takes about a tenth of a second, which a labeller notices.
NOTICEABLE = 5e9


def refit_interval(data: Evidence, team: int, working: int) -> int:
    """How many answers pass between refits, when `working` of `team` labellers have a query."""
    (n, d), answers = data.X.shape, len(data.answers)
    work = (data.X.size + 20 * n + 50 * d) * max(data.n_classes, 10)
    if answers < SMALL_ANSWERS and work < SMALL_WORK:
        # People who work at once would queue for refits, and could not wait for each other anyway.
        return max(1 + int(work * (answers + 100) / NOTICEABLE), working // 2)
    # A refit has to finish while the team answers, and a larger team answers faster.
    return max(10, min(10 * team, 250), answers // 10)


class Ranked:
    """A model, and the pool in the order that the strategy would ask it."""

    def __init__(self, strategy: Strategy, model: Model) -> None:
        self.strategy, self.model = strategy, model

    @cached_property
    def ranking(self) -> Ints:
        data = self.model.data
        score = np.array(self.strategy.score(self.model), dtype=np.float64)
        if score.shape != (data.n_items,) or np.isnan(score).any():
            raise ValueError(
                f"{type(self.strategy).__name__}.score must give a number for each of the "
                f"{data.n_items} items; it gave shape {score.shape}, or NaN."
            )
        # Labelled rows go last, so that finding the best free row means reading only the head.
        score[data.answers.item[data.answers.code < data.n_classes]] = -np.inf
        score[data.gold_rows] = -np.inf
        shuffled = data.shuffled
        return shuffled[np.argsort(-score[shuffled], kind="stable")]


class RefitSchedule:
    """The refit in effect, and the one that is being computed in the background."""

    def __init__(self, strategy: Strategy, start: Checkpoint | None) -> None:
        self.strategy = strategy
        with Workers():
            self.current = Ranked(strategy, strategy.restore(start.model)) if start else None
        self.pending = start.pending if start else None
        self.due = start.due if start else 0
        self._job: Future[Ranked] | None = None
        self._fresh: tuple[Model | None, Model] | None = None

    @property
    def model(self) -> Model | None:
        return self.current.model if self.current else None

    def fresh(self, data: Evidence, previous: Model | None) -> Model:
        """A fit to all of `data`. It has no effect on the questions, so it needs no lock."""
        if previous and previous.data.same_as(data):
            return previous
        known = self._fresh
        if not (known and known[0] is previous and known[1].data.same_as(data)):
            with Workers():
                known = self._fresh = previous, self.strategy.fit(data, previous)
        return known[1]

    def advance(self, data: Evidence, told: int, interval: int) -> tuple[Ranked, Checkpoint | None]:
        """The refit in effect after `told` answers, and a checkpoint if anything has changed."""
        current = self.current
        behind = current is None or current.model.data.version != data.version
        changed = behind and (told >= self.due or self.pending is None)
        if current is None or changed:
            if current is None or interval == 1:
                current, self.pending = Ranked(self.strategy, self.fresh(data, self.model)), None
            else:
                if self.pending:
                    job, self._job = self._job, None
                    current = job.result() if job else self._refit(self.pending, current.model)
                self.pending = data
            self.current, self.due, self._job = current, told + interval, None
        self._start(current)
        return current, Checkpoint(current.model, self.pending, self.due) if changed else None

    def catch_up(self, data: Evidence, due: int) -> tuple[Ranked, Checkpoint]:
        """Put a fit to all of `data` into effect at once."""
        self.finish()
        self.current = Ranked(self.strategy, self.fresh(data, self.model))
        self.pending, self.due, self._job = None, due, None
        return self.current, Checkpoint(self.current.model, None, due)

    def peek(self, data: Evidence) -> Ranked:
        """The refit in effect, or else the first one. This changes no later question."""
        return self.current or Ranked(self.strategy, self.fresh(data, None))

    def prepare(self, data: Evidence) -> None:
        with Workers():
            self._start(self.peek(data))

    def finish(self) -> None:
        """Wait for the refit in the background, which reads the features."""
        if self._job:
            self._job.exception()

    def _start(self, current: Ranked) -> None:
        current.ranking  # noqa: B018  (first, so that it does not compete with the refit)
        if self.pending and not self._job:
            executor = ThreadPoolExecutor(1, thread_name_prefix="unsure-learn-refit")
            self._job = executor.submit(self._refit, self.pending, current.model)
            executor.shutdown(wait=False)

    def _refit(self, data: Evidence, previous: Model) -> Ranked:
        with Workers():
            ranked = Ranked(self.strategy, self.strategy.fit(data, previous))
            ranked.ranking  # noqa: B018  (here, and not while a labeller waits)
        return ranked
