"""The learner: a blend of members that suit the features, weighted by their held-out scores."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from unsure_learn._typing import Array, Features, Floats, Ints
from unsure_learn.learners.blend import Blend, fit_blend, recalibrate, sharpness
from unsure_learn.learners.classifier import Classifier
from unsure_learn.learners.estimator import UserEstimator
from unsure_learn.learners.features import SAMPLE, ItemFeatures
from unsure_learn.learners.logistic import Logistic
from unsure_learn.learners.member import Fitted, Member
from unsure_learn.learners.ridge import KernelRidge, LinearRidge, Ridge, ridges
from unsure_learn.learners.scaler import find_bends
from unsure_learn.learners.self_training import SelfTraining
from unsure_learn.learners.trial import choose_scaler
from unsure_learn.optimize.predictor import Predictor
from unsure_learn.optimize.threads import SERIAL, Workers

#: The kernel's landmarks, and those in the trials of the scaler and of the kernel itself.
LANDMARKS, TRIAL_LANDMARKS = 512, 128
#: Self-training is expected to get this many times the weight of another member. Few labels can
#: hardly tell the members apart, and it is usually the best then.
SELF_TRAINING_WEIGHT = 20.0


class Settings(NamedTuple):
    """`kernel=False` keeps the built-in members linear; `estimator` is a user's, to join them."""

    kernel: bool = True
    estimator: Any = None
    workers: Workers = SERIAL


class Learner:
    """From soft labels for some items to held-out logits for each, and a classifier.

    It learns from the given `rows` of `features`, which ascend, and from the unanswered rest. Its
    methods take the items as `rows[order]`. That order follows their features and then their
    `ties`, and not the order of the rows. Items with equal features are left out together.

    Attributes
    ----------
    held_out : each item's logits from models that have not seen it
    """

    def __init__(
        self, features: ItemFeatures, rows: Ints, ties: Floats, classes: Array, settings: Settings
    ) -> None:
        self._features, self._rows, self._classes = features, rows, classes
        self._settings = settings
        self._X = None if features.matrix is None else features.numbers(rows)
        groups = features.groups(rows, self._X, ties)
        self.order = np.lexsort((ties, groups))
        self._groups = groups[self.order]
        self._distinct = self.order[np.diff(self._groups, prepend=-1) > 0]
        self._quick: list[Member] = []
        self._slow: list[Member] = []
        self._fits: dict[Member, Fitted] = {}
        self._on_trial = False

    def start(self, targets: Floats, weights: Floats) -> None:
        """Choose the members, given first soft labels and how much each item counts."""
        groups, estimator = self._groups, self._settings.estimator
        self._shares = (targets.sum(axis=0) + 1) / (len(targets) + targets.shape[1])
        self._blend = Blend(np.empty(0), np.log(self._shares))
        self.held_out = np.tile(self._blend.intercept, (len(targets), 1))
        totals = np.bincount(groups, weights)
        self._means = sparse.csr_array((weights / totals[groups], (groups, np.arange(len(groups)))))
        weights = totals / weights.mean()
        if estimator is not None:
            given = self._features.raw(self._rows[self._distinct])
            self._slow.append(UserEstimator(estimator, given, weights, self._classes))
        if self._X is not None:
            self._add_built_in(self._X, self._means @ targets, weights)

    def _add_built_in(self, X: Features, targets: Floats, weights: Floats) -> None:
        features, (kernel, _, workers) = self._features, self._settings
        mostly_unanswered = len(self._rows) <= min(SAMPLE, features.n_rows / 2)
        bends = None
        if kernel:
            bends = features.bends if mostly_unanswered else find_bends(X, self._distinct)
        self._scaler = scaler = choose_scaler(
            X, self._distinct, targets, weights, bends, kernel * TRIAL_LANDMARKS
        )
        self._weights, many = weights, len(weights) > 2 * LANDMARKS
        landmarks = TRIAL_LANDMARKS if many else LANDMARKS
        self._quick += ridges(scaler.X, weights, workers, kernel * landmarks)
        self._on_trial = many and any(isinstance(member, KernelRidge) for member in self._quick)
        linear = any(isinstance(member, LinearRidge) for member in self._quick)
        logistic = Logistic(scaler.X, weights, workers, selective=True)
        (self._slow if linear else self._quick).append(logistic)
        if mostly_unanswered:
            graph = features.graph(bent=bool(len(scaler.bends)))
            self._slow.append(SelfTraining(graph, X[self._distinct], weights))

    @property
    def tie(self) -> float:
        """The fitted weight ν of Davidson's ties, or 0."""
        return self._blend.tie

    def fit(self, targets: Floats, likelihood: Floats, thorough: bool = True) -> None:
        """Train the members on `targets`, and blend them so as to make the answers most likely.

        `likelihood` is that of each item's answers in each class, and in a last column in a tie
        between two, if there is one. Unless `thorough`, a slow member is fitted only if no other
        can stand in for it.
        """
        targets, first = self._means @ targets, not self._fits
        for member in self._slow + self._quick:
            if thorough or member in self._quick or (first and isinstance(member, UserEstimator)):
                self._fits[member] = member.fit(targets, self.tie)
        self._likelihood = likelihood
        self._blend, self.held_out = self._mix(self._fits)
        if self._on_trial:
            self._end_trial(targets)

    def _end_trial(self, targets: Floats) -> None:
        """Give the kernel all its landmarks if a few of them have shown a gain, else drop it."""
        self._on_trial = False
        small = next(member for member in self._quick if isinstance(member, KernelRidge))
        self._quick.remove(small)
        self.prune()
        if self._fits.pop(small, None):
            full = KernelRidge(self._scaler.X, self._weights, self._settings.workers, LANDMARKS)
            self._quick.append(full)
            self._fits[full] = full.fit(targets)
            self._blend, self.held_out = self._mix(self._fits)

    @property
    def led_by_logistic(self) -> bool:
        """Whether logistic regression, which only a thorough fit refits, has most of the weight."""
        sizes = self._blend.weights * [fit.held_out.std() for fit in self._fits.values()]
        return bool(sizes @ [isinstance(m, Logistic) for m in self._fits] > sizes.sum() / 2)

    def _mix(self, fits: dict[Member, Fitted]) -> tuple[Blend, Floats]:
        scores = np.stack([fit.held_out[self._groups] for fit in fits.values()])
        usual = np.array([SELF_TRAINING_WEIGHT if isinstance(m, SelfTraining) else 1 for m in fits])
        blend = fit_blend(scores, self._likelihood, self._shares, usual / usual.sum())
        return blend, blend(scores)

    def prune(self) -> None:
        """Drop the kernel, most of a prediction's cost, if many items show no gain by it."""
        linear = {m: fit for m, fit in self._fits.items() if not isinstance(m, KernelRidge)}
        if len(linear) < len(self._fits) and len(self._distinct) >= LANDMARKS:
            blend, held_out = self._mix(linear)
            if blend.loss < self._blend.loss + 1:
                self._fits, self._blend, self.held_out = linear, blend, held_out

    def recalibrate(self, likelihood: Floats) -> None:
        """Fit the temperature, and nudge the intercepts, to another model of the answers."""
        outer = recalibrate(self.held_out, likelihood)
        self._rescale(outer.weights[0], outer.intercept)

    def cool(self, targets: Floats, items: Array | slice, part: float) -> None:
        """Move the temperature this part of the way to the one that best predicts some targets."""
        self._rescale(sharpness(self.held_out[items], targets[items]) ** part, 0.0)

    def _rescale(self, factor: float, shift: Floats | float) -> None:
        self.held_out = factor * self.held_out + shift
        self._blend = Blend(factor * self._blend.weights, factor * self._blend.intercept + shift)

    def classifier(self) -> Classifier:
        """The latest blend, over the features as they were given."""
        intercept = self._blend.intercept.copy()
        n_classes, n_columns = len(intercept), 0 if self._X is None else self._X.shape[1]
        coef, scale = np.zeros((n_classes, n_columns)), np.zeros(n_columns)
        landmarks, dual = np.empty((0, n_columns)), np.empty((n_classes, 0))
        estimator, share = None, 0.0
        safest = SelfTraining if any(isinstance(m, SelfTraining) for m in self._fits) else Ridge
        for (member, fit), weight in zip(self._fits.items(), self._blend.weights, strict=True):
            if isinstance(member, UserEstimator):
                estimator, share = fit.model(), float(weight)
                continue
            if isinstance(member, safest):
                # The only item of a class cannot be told from the others, though new ones can.
                least = (n_classes / len(self._distinct)) ** 2 / 2
                if safest is Ridge:  # whose logits are huge where it fits exactly
                    least /= max(1, fit.held_out.std())
                weight = max(weight, least)
            elif weight == 0:
                continue
            model, scaler = fit.model(), self._scaler
            if isinstance(member, KernelRidge):
                landmarks = scaler.unscaled_rows(member.chosen, n_columns)
                scale[scaler.kept], dual = scaler.scale * member.scale, weight * model.coef
            else:
                if not isinstance(member, SelfTraining):
                    model = scaler.unscale(model, n_columns)
                coef += weight * model.coef
            intercept += weight * model.intercept
        bends = np.empty((0, 0)) if self._X is None else self._scaler.bends
        predictor = Predictor(coef, intercept, landmarks, scale, dual, bends)
        return Classifier(self._classes, predictor, estimator, share)
