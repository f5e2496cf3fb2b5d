"""Approximate inverses of XᵀDX + αI: its diagonal at first, then sampled and exact Hessians.

Rows are centred on their weighted mean, which eliminates the unpenalised intercept.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint32_t
from scipy.linalg.cython_blas cimport dgemv, dsyrk, dtrsv, ssyrk
from scipy.linalg.cython_lapack cimport dpotrf

from functools import partial

import numpy as np

cdef enum:
    DIAGONAL, COLUMNS, ROWS

cdef enum:
    PANEL = 256
    # The most values of X that a row-space Hessian may hold.
    MAX_BASIS = 32_000_000


cdef tuple select(const double[::1] h, Py_ssize_t budget):
    """Rows and weights that stand for h: about `budget` at most, drawn in proportion to it."""
    cdef Py_ssize_t i, m = 0, n = h.shape[0]
    cdef double total = 0, level
    for i in range(n):
        total += h[i]
        m += h[i] > 0
    level = total / budget if m > budget else 0
    rows, weights = np.empty(m + 1, np.intp), np.empty(m + 1)
    cdef Py_ssize_t[::1] r = rows
    cdef double[::1] w = weights
    m = 0
    for i in range(n):
        r[m], w[m] = i, max(h[i], level)
        # Multiples of the golden ratio fall evenly, and in step with no pattern in the rows.
        m += h[i] > level * (<uint32_t>(i * 2654435769ULL) / 4294967296.0)
    return rows[:m], weights[:m]


cdef bint cholesky(double* A, int n, double ridge) noexcept nogil:
    """Factor A + ridge · I in place; False if rounding left it indefinite."""
    cdef int j, info = 0
    for j in range(n):
        A[j * n + j] += max(ridge, 1e-13 * A[j * n + j])
    if n:
        dpotrf(b"L", &n, A, &n, &info)
    return info == 0


cdef void cholesky_solve(const double* L, int n, double* v) noexcept nogil:
    cdef int i, j, one = 1
    cdef double value
    if n <= 48:  # where the calls would cost more than the work
        for i in range(n):
            value = v[i] = v[i] / L[i * n + i]
            for j in range(i + 1, n):
                v[j] -= value * L[i * n + j]
        for i in range(n - 1, -1, -1):
            value = v[i] = v[i] / L[i * n + i]
            for j in range(i):
                v[j] -= value * L[j * n + i]
        return
    dtrsv(b"L", b"N", b"N", &n, <double*>L, &n, v, &one)
    dtrsv(b"L", b"T", b"N", &n, <double*>L, &n, v, &one)


cdef void woodbury_factor(const double* A, int m, int d, double ridge, double* L) noexcept nogil:
    """Factor A Aᵀ + ridge · I, for m < d rows A."""
    cdef double one = 1, zero = 0, largest = 0
    cdef int i
    if m:
        dsyrk(b"L", b"T", &m, &d, &one, <double*>A, &d, &zero, L, &m)
        for i in range(m):
            largest = max(largest, L[i * m + i])
        cholesky(L, m, max(ridge, 1e-13 * largest))


cdef void woodbury_solve(
    const double* A, const double* L, int m, int d, double ridge, double* v, double* scratch
) noexcept nogil:
    """v = (AᵀA + ridge · I)⁻¹ v"""
    cdef double one = 1, zero = 0, minus = -1
    cdef int j, step = 1
    if m:
        dgemv(b"T", &d, &m, &one, <double*>A, &d, v, &step, &zero, scratch, &step)
        cholesky_solve(L, m, scratch)
        dgemv(b"N", &d, &m, &minus, <double*>A, &d, scratch, &step, &one, v, &step)
    for j in range(d):
        v[j] /= ridge


cdef class Curvature:
    """A preconditioner that each `build` makes better and dearer. `run` is as in Binary."""

    def __init__(self, Matrix matrix, bint fit_intercept, run):
        self.matrix, self.fit_intercept, self.run = matrix, fit_intercept, run
        self.stretch, self.axis = 1, None

    # Times in nanoseconds. They are rough, and fixed so that results never depend on a clock.
    cdef double pass_time(self) noexcept:
        cdef Matrix matrix = self.matrix
        return 2000 + 3 * matrix.n_rows + 10 * matrix.n_columns + matrix.value_time * matrix.size

    cdef double price(self, Py_ssize_t m, bint kinked) noexcept:
        """Of a Hessian from m rows, in passes."""
        cdef double d = self.matrix.n_columns, order = min(m, d)
        cdef double flop = 0.014 if kinked or self.needs_doubles or m < d else 0.007
        if order > MAX_ORDER or (m < d and m * d > MAX_BASIS):
            return INFINITY
        cdef double fetch = 0.7 if self.matrix.size < 2e6 else 2
        cdef double gram = 3 * self.matrix.n_rows + m * d * (fetch + flop * order)
        return (2000 + gram + order * order * (2 + 0.007 * order)) / self.pass_time()

    cpdef build(self, const double[::1] h, double alpha, bint kinked):
        """Approximate the Hessian at row curvatures h."""
        cdef Py_ssize_t i, active = 0, n = h.shape[0], d = self.matrix.n_columns
        cdef bint first = self.budget == 0
        for i in range(n):
            active += h[i] > 0
        if first:
            self.budget = max(6 * d, min(<Py_ssize_t>(n / self.price(n, kinked)), 80 * d), 500)
        if self.budget > 0.6 * active:
            self.budget = max(self.budget, active)
        self.alpha, self.stretch, self.axis, self.adaptations = alpha, 1, None, 0
        self.cost = self.price(min(self.budget, active), kinked)
        cdef bint tall = n >= 4 * d and not kinked and not self.matrix.sparse and self.cost < INFINITY
        if self.cost == INFINITY or (first and self.cost > (0.5 if tall and d > 50 else 1.5)):
            rows, weights = select(h, n if self.matrix.sparse else max(500, 6 * d, n // 64))
            self.build_diagonal(rows, weights)
            self.cost = min(self.cost, 100)
            if tall:
                if self.uncorrelated(rows, weights):
                    self.distrust, self.adaptations = 3 if n >= 10 * d else 10, 5
                    self.built = h[:: 1 + n // 2048].copy()
                elif n >= 10 * d:
                    self.cost = 0.1
        else:
            rows, weights = select(h, self.budget)
            self.build_hessian(rows, weights, kinked)
            self.distrust = 2 if self.budget >= active else 3
            self.budget = min(2 * self.budget, n)
            self.cost = self.price(min(self.budget, active), kinked)

    cdef adapt(self, const double[::1] h, const double[::1] z, const double[::1] x):
        """Follow a move to x, with scores z, without reading X.

        For roughly Gaussian rows the Hessian changes only in overall size and along w (Stein's
        lemma), and the scores tell both.
        """
        cdef Py_ssize_t i, d = self.matrix.n_columns, every = 1 + h.shape[0] // 2048
        cdef double mass = 0, before = 0, mean = 0, along = 0, along_before = 0, square, missing
        for i in range(self.built.shape[0]):
            mass += h[i * every]
            before += self.built[i]
            mean += h[i * every] * z[i * every] * self.fit_intercept
        self.adaptations -= 1
        if not (mass > 0 and before > 0):
            return
        mean /= mass
        for i in range(d):
            along += self.alpha * x[i] * x[i]
        along_before = along
        for i in range(self.built.shape[0]):
            square = every * (z[i * every] - mean) ** 2
            along += h[i * every] * square
            along_before += self.built[i] * square
        self.stretch, self.axis = before / mass, None
        missing = 1 / along - self.stretch / along_before
        if 0 < missing < INFINITY:
            self.axis = x.copy()
            self.axis[d] -= mean
            for i in range(d + 1):
                self.axis[i] *= sqrt(missing)

    def build_exact(self, h, double alpha):
        """The Hessian of all rows, if it is within reach."""
        self.budget = self.matrix.n_rows
        self.build(h, alpha, False)

    def _centre(self, const Py_ssize_t[::1] rows, const double[::1] weights, double[::1] squares):
        cdef Py_ssize_t i, j
        cdef bint with_squares = squares is not None
        self.centre, self.mass = np.zeros(self.matrix.n_columns), 0
        with nogil:
            for i in range(rows.shape[0] if self.fit_intercept or with_squares else 0):
                self.matrix.prefetch(rows[min(i + 4, rows.shape[0] - 1)])
                self.mass += weights[i]
                self.matrix.add_rows(rows[i], rows[i] + 1, &weights[i], &self.centre[0])
                if with_squares:
                    self.matrix.add_squares(rows[i], rows[i] + 1, &weights[i], &squares[0])
            self.mass = self.mass or 1
            for j in range(self.matrix.n_columns):
                self.centre[j] /= self.mass

    cdef build_diagonal(self, rows, weights):
        cdef Py_ssize_t j
        cdef double variance
        self.diagonal = np.zeros(self.matrix.n_columns)
        self._centre(rows, weights, self.diagonal)
        for j in range(self.matrix.n_columns):
            variance = self.diagonal[j] - self.mass * self.centre[j] * self.centre[j]
            self.diagonal[j] = 1 / (self.alpha + max(variance, 1e-14 * self.diagonal[j]))
        self.form, self.distrust = DIAGONAL, 1e4

    cdef bint uncorrelated(self, rows, weights) except -1:
        """Whether a few rows show no pair of related columns, so that the diagonal can be trusted."""
        every = 1 + len(rows) // 128
        rows, weights = rows[::every].copy(), weights[::every].copy()
        cdef const float[:, ::1] G = self._gram(rows, weights, True, (0, len(rows)))
        cdef float[::1] lengths = np.diagonal(G).copy()
        cdef int i, j, related = 0
        for i in range(G.shape[0]):
            for j in range(i + 1, G.shape[0]):
                related |= not G[i, j] * G[i, j] < <float>0.3 * lengths[i] * lengths[j]
        return not related

    cdef void centred_row(self, Py_ssize_t row, double weight, double* out) noexcept nogil:
        cdef Py_ssize_t j
        cdef double root = sqrt(weight)
        cdef const double* centre = &self.centre[0]
        self.matrix.copy_row(row, out)
        for j in range(self.matrix.n_columns):
            out[j] = root * (out[j] - centre[j])

    def _gram(self, const Py_ssize_t[::1] rows, const double[::1] weights, bint single, span):
        cdef int d = self.matrix.n_columns, m, i, j
        cdef Py_ssize_t start = span[0], stop = span[1]
        gram = np.zeros((d, d), np.float32 if single else np.float64)
        cdef double[:, ::1] G = None if single else gram
        cdef float[:, ::1] G32 = gram if single else None
        cdef double[:, ::1] panel = np.empty((1 if single else min(PANEL, stop - start), d))
        cdef float[:, ::1] panel32 = np.empty((PANEL, d), np.float32) if single else None
        cdef double one = 1
        cdef float one32 = 1
        with nogil:
            while start < stop:
                m = min(<Py_ssize_t>PANEL, stop - start)
                for i in range(m):
                    self.matrix.prefetch(rows[min(start + i + 4, stop - 1)])
                    self.centred_row(rows[start + i], weights[start + i], &panel[0 if single else i, 0])
                    if single:
                        for j in range(d):
                            panel32[i, j] = <float>panel[0, j]
                if single:
                    ssyrk(b"L", b"N", &d, &m, &one32, &panel32[0, 0], &d, &one32, &G32[0, 0], &d)
                else:
                    dsyrk(b"L", b"N", &d, &m, &one, &panel[0, 0], &d, &one, &G[0, 0], &d)
                start += m
        return gram

    cdef build_hessian(self, rows, weights, bint kinked):
        cdef const Py_ssize_t[::1] r = rows
        cdef const double[::1] w = weights
        cdef int m = r.shape[0], d = self.matrix.n_columns, i
        cdef double work = <double>m * d * d, ridge = self.alpha
        cdef bint single = work > 2e6 and not (kinked or self.needs_doubles), sound
        self._centre(rows, weights, None)
        if m < d:
            self.form, self.scratch = ROWS, np.empty(m + 1)
            self.basis, self.factor = np.empty((m + 1, d)), np.empty((m + 1, m + 1))
            with nogil:
                for i in range(m):
                    self.centred_row(r[i], w[i], &self.basis[i, 0])
                woodbury_factor(&self.basis[0, 0], m, d, self.alpha, &self.factor[0, 0])
            return

        self.form = COLUMNS
        if work < 2e8:
            gram = self._gram(rows, weights, single, (0, m))
        else:
            count = 2 if work < 4e9 or d > 2000 else 4
            spans = [(m * part // count, m * (part + 1) // count) for part in range(count)]
            gram = sum(self.run(partial(self._gram, rows, weights, single), spans))
        while True:
            self.factor = gram.astype(np.float64)
            with nogil:
                sound = cholesky(&self.factor[0, 0], d, ridge)
            # A small pivot is a near dependence among columns, which float32 cannot resolve.
            if single and not (sound and (np.diagonal(self.factor) ** 2 > 1e-4 * np.diagonal(gram)).all()):
                self.needs_doubles = True
                return self.build_hessian(rows, weights, kinked)
            if sound:
                return
            ridge = max(100 * ridge, 1e-13 * np.trace(gram))
            if not ridge < INFINITY:
                raise FloatingPointError("the Hessian is not finite")

    cdef void _add_mean_row(self, double* w) noexcept nogil:
        """Correct w for the mean row's curvature, which no intercept takes up (Sherman-Morrison)."""
        cdef Py_ssize_t j
        cdef double along = 0, length = 1 / self.mass
        for j in range(self.matrix.n_columns):
            along += self.centre[j] * w[j]
            length += self.centre[j] * self.centre[j] * self.diagonal[j]
        along /= length
        for j in range(self.matrix.n_columns):
            w[j] -= along * self.centre[j] * self.diagonal[j]

    cpdef solve(self, double[::1] v):
        """Multiply v = (w, b) in place by the approximate inverse."""
        cdef int j, d = self.matrix.n_columns
        cdef double b = v[d], shift = 0, along = 0
        cdef double* w = &v[0]
        cdef const double* centre = &self.centre[0]
        with nogil:
            if self.axis is not None:
                for j in range(d + 1):
                    along += self.axis[j] * w[j]
            if self.fit_intercept:
                for j in range(d):
                    w[j] -= b * centre[j]
            if self.form == DIAGONAL:
                for j in range(d):
                    w[j] *= self.diagonal[j]
                if not self.fit_intercept:
                    self._add_mean_row(w)
            elif self.form == COLUMNS:
                cholesky_solve(&self.factor[0, 0], d, w)
            else:
                woodbury_solve(
                    &self.basis[0, 0], &self.factor[0, 0], self.basis.shape[0] - 1, d, self.alpha, w,
                    &self.scratch[0],
                )
            if self.fit_intercept:
                for j in range(d):
                    shift += w[j] * centre[j]
                w[d] = b / self.mass - shift
            if self.stretch != 1:
                for j in range(d + 1):
                    w[j] *= self.stretch
            if self.axis is not None:
                for j in range(d + 1):
                    w[j] += along * self.axis[j]
