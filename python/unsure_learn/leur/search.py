"""Chooses α, γ and η by how well held-out scores explain all answers, the unsure ones too."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from unsure_core._kernels import tally
from unsure_learn._typing import Floats
from unsure_learn.leur.gains import Gains
from unsure_learn.leur.heldout import held_out
from unsure_learn.leur.models import PersonalModel, PooledModel
from unsure_learn.leur.tasks import Task
from unsure_learn.optimize.folds import SAMPLE_ROWS
from unsure_learn.optimize.matrix import as_matrix, spread, typical_spread, winsorize
from unsure_learn.optimize.problem import Setting
from unsure_learn.optimize.threads import Workers
from unsure_learn.optimize.tuning import climb

#: Penalties, in units of the rows' spread, and the log of a prior that is flat down to 1e-3. Those
#: below it are for columns of very different scales.
PENALTIES = 10 ** np.arange(2, -9.1, -0.5)
PRIOR = np.minimum(0, 3 * (np.log10(PENALTIES) + 3))
GAMMAS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
#: In nats: how far below the best a walk goes on; the least gain from |z| that shows the unsure
#: answers to lie at the boundary; and the most that this may outweigh in the sure answers.
SLACK, MIN_GAIN, MAX_COST = 4.0, 4.0, 8.0


class Requested(NamedTuple):
    """A Setting in which None is to be tuned."""

    alpha: float | None
    gamma: float | None
    eta: float | None = 1.0


class Tuned(NamedTuple):
    setting: Setting
    #: The factor that turns scores into log-odds.
    calibration: float


def tune(
    model: PooledModel | PersonalModel,
    tasks: Sequence[Task],
    requested: Requested,
    workers: Workers,
    step: Callable[[], None],
) -> Tuned:
    """One setting for all the tasks. `step` is called after each setting tried."""
    enough = min(max(10_000, 100 * tasks[0].X.shape[1]), SAMPLE_ROWS)
    n_rows = max(2000, enough // len(tasks))
    if requested.gamma is None and not any((task.code == 2).any() for task in tasks):
        requested = requested._replace(gamma=0.0)
    if isinstance(model, PooledModel):
        return _Search(model, [task.sample(n_rows) for task in tasks], workers, step).run(requested)

    tasks = [_some_annotators(task, n_rows).sample(n_rows) for task in tasks]
    personal = _Search(model, tasks, workers, step)
    if requested.eta is not None:
        return personal.run(requested)
    # As η grows LEUR-PC becomes LEUR, which is cheaper to search and is judged with less noise.
    search = _Search(PooledModel(model.losses), tasks, workers, step)
    pooled = search.run(requested._replace(eta=1.0))
    personal.units = search.units
    eta, differ = personal.choose_eta(pooled.setting)
    if differ:
        return personal.run(requested._replace(eta=eta))
    return pooled._replace(setting=pooled.setting._replace(eta=eta))


def _some_annotators(task: Task, n_answers: int) -> Task:
    """Thinning the annotators first leaves each enough answers to show how they differ."""
    sizes = np.bincount(task.annotator)
    order = np.random.default_rng(0).permutation(np.flatnonzero(sizes))
    kept = np.zeros(len(sizes), bool)
    kept[order[: max(20, np.searchsorted(sizes[order].cumsum(), n_answers) + 1)]] = True
    # A rare class is kept whoever named it.
    lost = np.bincount(task.code[kept[task.annotator]], minlength=3) == 0
    return task.pick(kept[task.annotator] | lost[task.code])


def penalty_units(tasks: Sequence[Task], weights: Sequence[Floats]) -> list[float]:
    """The rows' spread, and then their typical spread if a few large values inflate the first."""
    plain = np.mean([spread(task.X, each) for task, each in zip(tasks, weights, strict=True)])
    typical = np.mean([typical_spread(task.X) for task in tasks])
    return [float(plain), float(typical)] if 0 < 10 * typical < plain else [float(plain)]


def _mean_position(quality: Callable[[int], float], size: int, start: int) -> int:
    """The mean position in a grid, each weighted by its likelihood: steadier than the best one."""
    seen = climb(lambda i: quality(int(i)), range(size), start, SLACK)
    nats = np.array(list(seen.values()))
    weights = np.exp(nats - nats.max())
    return round(float(weights @ list(seen) / weights.sum()))


class _Search:
    def __init__(
        self,
        model: PooledModel | PersonalModel,
        tasks: Sequence[Task],
        workers: Workers,
        step: Callable[[], None],
    ) -> None:
        self._scorers = [held_out(model, task, workers) for task in tasks]
        self._step = step
        # |f| keeps its slope near 0, so that a γ much above 1 flattens the fit altogether.
        factor = 0.03 if model.losses.unsure_loss == "absolute" else 1
        self._gammas = [factor * gamma for gamma in GAMMAS]
        self._seen: dict[Setting, Floats] = {}
        totals = [task.counts().sum(axis=0) for task in tasks]
        self._model, self._tasks, self._totals = model, tasks, np.concatenate(totals)
        weight = float(self._totals.mean())
        self.units = [weight * unit for unit in penalty_units(tasks, totals)]
        naive = isinstance(model, PersonalModel) and model.shares is None
        if naive and len(self.units) > 1 and self.units[-1] > weight:
            self.units.append(weight)  # that of its intercepts, which are penalised too

        cells = np.hstack([_cells(task, isinstance(model, PooledModel)) for task in tasks])
        # Several answers to one item tell more than one answer, but less than as many items.
        cells[:4] /= min(weight, weight**0.5)
        self._gains = Gains(cells[:3], cells[3], cells[4])

    def _scores(self, setting: Setting, own: bool) -> Floats:
        """Of the model that predicts or, if `own` and there is one, of the annotator's."""
        if setting not in self._seen:
            scores = np.concatenate([scorer(setting) for scorer in self._scorers])
            # An outlying row's score would otherwise outweigh all the others.
            columns = scores.reshape(len(scores), -1).T
            self._seen[setting] = np.array([winsorize(z, 0.9, 2.5) for z in columns]).clip(-30, 30)
            self._step()
        return self._seen[setting][-1 if own else 0]

    def _sure(self, setting: Setting, own: bool = False) -> float:
        return self._gains.sure(self._scores(setting, own))[0]

    def _all(self, setting: Setting) -> float:
        near = self._gains.near(self._scores(setting, True)) if setting.gamma else 0
        return self._sure(setting) + near

    def run(self, requested: Requested) -> Tuned:
        quality, position = cache(self._all), 4
        if requested.alpha is None and len(self.units) > 1:
            # A larger unit has to show that it is better, and better than knowing nothing.
            nats = [quality(Setting(unit, 0.0, requested.eta or 1.0)) for unit in self.units]
            self.units = [
                self.units[np.argmax(nats) if max(nats) > max(nats[-1], 0) + SLACK else -1]
            ]
        alphas = (self.units[-1] * PENALTIES).tolist()

        def with_alpha(gamma: float) -> Setting:
            nonlocal position
            setting = Setting(requested.alpha or alphas[position], gamma, requested.eta or 1.0)
            if requested.alpha is None:
                position = _mean_position(
                    lambda i: quality(setting._replace(alpha=alphas[i])) + PRIOR[i],
                    len(alphas),
                    position,
                )
                return setting._replace(alpha=alphas[position])
            return setting

        best = trial = with_alpha(requested.gamma or 0.0)
        if requested.gamma is None:

            def at_gamma(i: int) -> float:
                return quality(trial._replace(gamma=self._gammas[i]))

            at = 2
            for _ in range(2):
                at = _mean_position(at_gamma, len(GAMMAS), at)
                trial = with_alpha(self._gammas[at])
            if self._helps(trial, best):
                best = trial
        if requested.alpha is None and not best.gamma:
            # With no unsure answers to hold the boundary, too large an α yields it to the commoner
            # class, which costs more accuracy than too small an α does.
            best = best._replace(alpha=best.alpha / 10**0.25)
        z = self._scores(best, False)
        return Tuned(best, self._gains.sure(z)[1] or 1.0)

    def _helps(self, trial: Setting, without: Setting) -> bool:
        """Whether the unsure answers lie at the boundary, at no great cost to the sure ones."""
        z, plain = self._scores(trial, True), self._scores(without, True)
        near = self._gains.near(z)
        # A fit can drag a whole class to its boundary, so the fit without them is heard as well.
        rival = self._gains.one_sided(z) + self._gains.one_sided(plain) / 2
        rival = max(rival, 1.5 * self._gains.one_class())
        return near > MIN_GAIN and min(near - rival, MAX_COST) > self._sure(without) - self._sure(
            trial
        )

    def choose_eta(self, setting: Setting) -> tuple[float, bool]:
        """The η best for the personal and shared models together, and whether by far."""
        # η also holds the personal intercepts, so its unit counts offset and constant too.
        norms = np.concatenate([as_matrix(task.X).squared_norms() for task in self._tasks])
        size = np.average(winsorize(norms, 0.5, 30), weights=self._totals)
        size += self._model.losses.fit_intercept
        etas = (self._totals.mean() * (size or 1) * PENALTIES[::2]).tolist()

        @cache
        def quality(i: int) -> float:
            # An α far above η would leave the shared model with nothing but its intercept.
            trial = Setting(min(setting.alpha, etas[i]), setting.gamma, etas[i])
            return self._sure(trial) + self._sure(trial, own=True) + PRIOR[2 * i]

        best = _mean_position(quality, len(etas), 0)
        gain = quality(best) - quality(0)
        if gain > SLACK:
            return etas[best], True
        return max(etas[best if gain > 1 else 0], 10 * setting.alpha), False


def _cells(task: Task, by_row: bool) -> Floats:
    """For each score, the rows of `Gains`'s arguments."""
    cell = task.row if by_row else np.arange(len(task.row), dtype=np.int32)
    size = task.X.shape[0] if by_row else len(cell)
    counts = leading = tally(cell, task.code, task.weight, size)
    if task.leads is not None:
        leading = tally(
            cell, task.code, task.leads * (1.0 if task.weight is None else task.weight), size
        )
    likeness = np.zeros(size)
    if task.likeness is not None:
        likeness[cell] = task.likeness
    return np.vstack([counts, leading[0] + leading[1], likeness])
