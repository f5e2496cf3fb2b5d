"""Coordinates in which alike items are near: by their features, and by the pool's clusters."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from unsure_learn._typing import Floats, Ints
from unsure_learn.active.evidence import Evidence

#: The pool's shape is learnt from this many of its rows, each linked to its nearest few.
ANCHORS, NEIGHBOURS = 1500, 7
#: The principal components that are kept.
COMPONENTS = 100
#: The chance that a walk along the links goes on at each step.
WALK = 0.95
#: The variances of the principal components, of the diffusion map, and of a constant.
LINEAR, DIFFUSION, CONSTANT = 0.55, 0.35, 0.05


class Embedding:
    """Each row's principal components, its place in a diffusion map, and a constant.

    Time and memory are bounded: a row that is no anchor is placed among the anchors on demand.
    """

    def __init__(self, data: Evidence) -> None:
        self._space, self.anchors = data.space, np.sort(data.shuffled[:ANCHORS])
        X = self._space[self.anchors]
        self._columns = np.union1d(0, X.indices) if sparse.issparse(X) else slice(None)
        X = X[:, self._columns]
        axes = randomized_svd(X, min(COMPONENTS, *X.shape), n_iter=2, random_state=0)[2].T
        # Sparse rows are not centred, so the components are found again once they are dense.
        self._centre = (flat := X @ axes).mean(axis=0)
        _, deviations, turn = np.linalg.svd((flat - self._centre) / len(flat) ** 0.5, False)
        self._axes, self._centre = axes @ turn.T, turn @ self._centre
        self._components = flat @ turn.T - self._centre
        #: The variance of each of the first columns, which are uncorrelated.
        self.variances = LINEAR * deviations**2

        links = self._links(self._components)
        self._places = _diffusion_map(links + links.T, 40 + 2 * data.n_classes)
        self._known = dict(zip(self.anchors, _join(self._components, self._places), strict=True))

    def __getitem__(self, rows: Ints) -> Floats:
        for row in set(rows.tolist()) - self._known.keys():
            # One at a time, so that a reopened project gets the same bits.
            point = self._space[np.array([row])][:, self._columns] @ self._axes - self._centre
            self._known[row] = _join(point, self._links(point) @ self._places)[0]
        return np.array([self._known[row] for row in rows.tolist()])

    def _links(self, points: Floats) -> sparse.csr_array:
        """Each point's nearest anchors, itself among them, with weights that sum to 1.

        Nearness is the angle as seen from one unit above the centre. In many dimensions that keeps
        central items from being everyone's neighbour; in few, it still tells near from far.
        """
        anchors, height = self._components, self.variances.sum() / LINEAR + 1e-12
        cosine = points @ anchors.T
        cosine += height
        cosine /= np.sqrt(np.einsum("ij,ij->i", anchors, anchors) + height)
        n, k = len(points), min(NEIGHBOURS + 1, len(anchors))
        nearest = np.argpartition(cosine, -k, axis=1)[:, -k:].ravel()
        return sparse.csr_array(
            (np.full(n * k, 1 / k), nearest, k * np.arange(n + 1)), cosine.shape
        )


def embedding_of(data: Evidence) -> Embedding:
    if "embedding" not in data.pool.cache:
        data.pool.cache["embedding"] = Embedding(data)
    return data.pool.cache["embedding"]


def _diffusion_map(links: sparse.csr_array, size: int) -> Floats:
    """Coordinates of total variance 1, in which items are near if short walks join them."""
    scale = links.sum(axis=1) ** -0.5
    # A lazy walk has no negative eigenvalue, so its largest singular vectors are its smoothest.
    lazy = (links * scale * scale[:, None] + sparse.eye_array(len(scale))) / 2
    vectors, values, _ = randomized_svd(lazy.tocsr(), size, n_iter=8, random_state=0)
    places = vectors * scale[:, None] / (1 - WALK * (2 * values - 1))
    places -= places.mean(axis=0)
    return places / (np.sqrt(places.var(axis=0).sum()) or 1)


def _join(components: Floats, places: Floats) -> Floats:
    constant = np.full((len(places), 1), CONSTANT**0.5)
    return np.hstack([LINEAR**0.5 * components, DIFFUSION**0.5 * places, constant])
