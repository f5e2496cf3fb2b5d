"""How well held-out scores explain the answers, in nats."""

import numpy as np

from unsure_core._link import fit_link
from unsure_learn._typing import Floats

#: A weak prior on a link's slope, which keeps it finite when the scores separate the answers.
RIDGE = 0.01


class Gains:
    """Gains in log-likelihood from logistic regressions on one number for each score.

    `counts` is 3 x scores, as in `Task.counts`. `leads` counts the sure answers to the items on
    which this pair of classes leads, and `likeness` is as in `Task`.
    """

    def __init__(self, counts: Floats, leads: Floats, likeness: Floats) -> None:
        self.negative, self.positive, unsure = counts
        self._weights = counts.sum(axis=0) / counts.sum()
        self._near = np.flatnonzero(leads + unsure)
        self._sure, self._unsure, self._likeness = (
            a[self._near] for a in (leads, unsure, likeness)
        )

    def _size(self, z: Floats) -> float:
        return float(np.sqrt(self._weights @ (z * z))) or 1.0

    def sure(self, z: Floats) -> tuple[float, float]:
        """The gain from telling the sure answers by z, and the factor that makes z their log-odds.

        Timid scores are stretched first, but overconfident ones, the mark of overfitting, are not
        shrunk.
        """
        size = self._size(z)
        gain, slope = fit_link(z / size, self.negative, self.positive, False, RIDGE)
        if slope < size:
            right = np.log(2) - np.logaddexp(0, -z)
            gain = self.positive @ right + self.negative @ (right - z) - RIDGE / 2 * size**2
        return gain, max(slope, 0) / size

    def near(self, z: Floats) -> float:
        """The gain from expecting unsure answers where |z| is small."""
        distance = np.abs(z[self._near]) / self._size(z)
        gain, slope = fit_link(distance, self._sure, self._unsure, True, RIDGE)
        return gain if slope < 0 else 0.0

    def one_sided(self, z: Floats) -> float:
        """The gain from expecting them on one side instead, as when they lie within one class."""
        t = z[self._near] / self._size(z)
        steps = (np.tanh(3 * (t - middle)) for middle in (-0.7, 0, 0.7))
        return max(fit_link(step, self._sure, self._unsure, True, RIDGE)[0] for step in steps)

    def one_class(self) -> float:
        """With many classes, the gain from expecting them on the items that resemble one class."""
        return fit_link(self._likeness, self._sure, self._unsure, True, RIDGE)[0]
