"""Coordinates in which alike items are near: by their features, and by the pool's clusters."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from unsure_learn._typing import Features, Floats
from unsure_learn.learners.scaler import Scaler
from unsure_learn.optimize.multinomial import Linear

#: The principal components and the diffusion coordinates that are kept.
COMPONENTS, COORDINATES = 100, 60
#: Each row is linked to this many of its nearest, itself among them.
NEIGHBOURS = 8
#: The chance that a walk along the links goes on at each step.
WALK = 0.95
#: Columns whose standard deviations are all within this factor are taken to share a unit.
SAME_UNIT = 10


class NeighbourGraph:
    """The principal components of a sample of rows, and a diffusion map of their neighbours.

    `components` and `places` hold the sample's rows in each, and both have a total variance of
    about 1. The components are uncorrelated, with these `variances`.
    """

    def __init__(self, sample: Features, bends: Floats | None) -> None:
        rows, self._n_columns = np.arange(sample.shape[0]), sample.shape[1]
        self._scaler = Scaler(sample, rows, bends is not None, bends)
        variances = self._scaler.variances[self._scaler.variances > 0]
        if len(variances) and np.quantile(variances, 0.25) * SAME_UNIT**2 < variances.max():
            self._scaler = Scaler(sample, rows, True, bends)
        X = self._scaler.X
        axes = randomized_svd(X, min(COMPONENTS, *X.shape), n_iter=2, random_state=0)[2].T
        # Sparse rows are not centred, so the components are found again once they are dense.
        centre = (flat := X @ axes).mean(axis=0)
        _, deviations, turn = np.linalg.svd((flat - centre) / len(flat) ** 0.5, False)
        self._axes, self._centre, self.variances = axes @ turn.T, turn @ centre, deviations**2
        self.components = flat @ turn.T - self._centre
        links = self._links(self.components)
        self.places = _diffusion_map(links + links.T)

    def locate(self, X: Features) -> tuple[Floats, Floats]:
        """The components of other rows, and the mean place of each one's neighbours."""
        components = self._scaler.transform(X) @ self._axes - self._centre
        return components, self._links(components) @ self.places

    def linear(self, weights: Floats, intercept: Floats) -> Linear:
        """A linear model of the components, over the (bent) columns of X."""
        model = Linear((self._axes @ weights).T, intercept - self._centre @ weights)
        return self._scaler.unscale(model, self._n_columns)

    def _links(self, points: Floats) -> sparse.csr_array:
        """Each point's nearest rows of the sample, with weights that sum to 1.

        Nearness is the angle as seen from one unit above the centre. In many dimensions that keeps
        central items from being everyone's neighbour; in few, it still tells near from far.
        """
        cosine = points @ self.components.T
        cosine += 1
        cosine /= np.sqrt(np.einsum("ij,ij->i", self.components, self.components) + 1)
        n, k = len(points), min(NEIGHBOURS, len(self.components))
        nearest = np.argpartition(cosine, -k, axis=1)[:, -k:].ravel()
        weights = np.full(n * k, 1 / k)
        return sparse.csr_array((weights, nearest, k * np.arange(n + 1)), cosine.shape)


def _diffusion_map(links: sparse.csr_array) -> Floats:
    """Coordinates of total variance 1, in which items are near if short walks join them."""
    scale = links.sum(axis=1) ** -0.5
    # A lazy walk has no negative eigenvalue, so its largest singular vectors are its smoothest.
    lazy = (links * scale * scale[:, None] + sparse.eye_array(len(scale))) / 2
    vectors, values, _ = randomized_svd(lazy.tocsr(), COORDINATES, n_iter=8, random_state=0)
    places = vectors * scale[:, None] / (1 - WALK * (2 * values - 1))
    places -= places.mean(axis=0)
    return places / (np.sqrt(places.var(axis=0).sum()) or 1)
