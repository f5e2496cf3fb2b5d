"""One linear model per annotator (Eq 7, 10 and 11), seen as a single ridge problem.

With θ_j = θ_0 + s_j v_j and s_j² = α/η_j, the penalty is (α/2)(‖w_0‖² + Σ‖v_j‖²): plain LEUR on rows
(x, 0, …, s_j x, s_j, …, 0). That matrix is never built, and its Hessian is a block arrow.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset
from scipy.linalg.cython_blas cimport dgemv, dsymv, dsyrk, dtrsm
from scipy.linalg.cython_lapack cimport dpotri

from unsure_core._curvature cimport MAX_ORDER, Curvature, cholesky, cholesky_solve, select, woodbury_factor
from unsure_core._matrix cimport Matrix

from functools import partial

import numpy as np

cdef enum:
    # The most values that the annotators' blocks may hold, and the widest model kept on the stack.
    MAX_BLOCKS = 64_000_000
    STACK = 2048


cdef class Personal(Matrix):
    """A row per answer. Columns are w_0, if `shared`, then each annotator's v_j with its intercept.

    Answers are sorted by `owner`; `rows` index the dense matrix `base`. `scales` is read at each
    use, so it may change between fits.
    """

    cdef Matrix base
    cdef const int32_t[::1] rows, owner
    cdef const double[::1] scales
    cdef double constant
    cdef Py_ssize_t d, offset

    def __init__(self, Matrix base, rows, owner, scales, bint shared, bint fit_intercept):
        self.base, self.rows, self.owner, self.scales = base, rows, owner, scales
        self.constant, self.d = fit_intercept, base.n_columns
        self.offset = self.d if shared else 0
        self.n_rows, self.n_columns = len(rows), self.offset + len(scales) * (self.d + 1)
        self.size, self.block = self.n_rows * self.d, base.block
        self.value_time = 0.1 if self.size < 2e6 else 0.25

    cdef inline Py_ssize_t run_end(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Where the run of one annotator's answers ends."""
        cdef Py_ssize_t end = start + 1
        while end < stop and self.owner[end] == self.owner[start]:
            end += 1
        return end

    cdef inline Py_ssize_t first_column(self, Py_ssize_t answer) noexcept nogil:
        return self.offset + self.owner[answer] * (self.d + 1)

    cdef void dot(self, Py_ssize_t start, Py_ssize_t stop, const double* w, double* z) noexcept nogil:
        cdef double theta[STACK]
        cdef Py_ssize_t i, j, end, row, d = self.d
        cdef const double* v
        cdef double s, own
        cdef bint merged
        z -= start
        while start < stop:
            end, s = self.run_end(start, stop), self.scales[self.owner[start]]
            v = w + self.first_column(start)
            # Adding the two models once is cheaper than two products per answer.
            merged = self.offset and d <= STACK and end - start > 1
            if merged:
                for j in range(d):
                    theta[j] = w[j] + s * v[j]
            for i in range(start, end):
                self.prefetch(min(i + 6, self.n_rows - 1))
                row = self.rows[i]
                z[i] = own = 0
                if not merged:
                    self.base.dot(row, row + 1, v, &own)
                if self.offset:
                    self.base.dot(row, row + 1, <const double*>theta if merged else w, &z[i])
                z[i] += s * (own + self.constant * v[d])
            start = end

    cdef void _add(
        self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g, bint squares
    ) noexcept nogil:
        cdef double sums[STACK]
        cdef Py_ssize_t i, j, end, d = self.d
        cdef double* v
        cdef double s, own
        cdef bint merged
        r -= start
        while start < stop:
            end, s = self.run_end(start, stop), self.scales[self.owner[start]]
            v = g + self.first_column(start)
            s = s * s if squares else s
            merged = self.offset and d <= STACK and end - start > 1
            if merged:
                memset(sums, 0, d * sizeof(double))
            for i in range(start, end):
                own = s * r[i]
                v[d] += self.constant * own
                if not merged:
                    self._add_row(self.rows[i], own, v, squares)
                if self.offset:
                    self._add_row(self.rows[i], r[i], <double*>sums if merged else g, squares)
            if merged:
                for j in range(d):
                    g[j] += sums[j]
                    v[j] += s * sums[j]
            start = end

    cdef inline void _add_row(self, Py_ssize_t row, double weight, double* g, bint squares) noexcept nogil:
        if squares:
            self.base.add_squares(row, row + 1, &weight, g)
        elif weight:
            self.base.add_rows(row, row + 1, &weight, g)

    cdef void add_rows(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        self._add(start, stop, r, g, False)

    cdef void add_squares(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        self._add(start, stop, r, g, True)

    cdef double squared_norm(self, Py_ssize_t row) noexcept nogil:
        cdef double own = self.base.squared_norm(self.rows[row]), s = self.scales[self.owner[row]]
        return (own if self.offset else 0) + s * s * (own + self.constant)

    cdef void prefetch(self, Py_ssize_t row) noexcept nogil:
        if self.base.size > 200_000:
            self.base.prefetch(self.rows[row])


cdef class Arrow(Curvature):
    """The exact inverse Hessian of a Personal matrix, by eliminating the annotators.

    With H_j an annotator's Hessian, all that is needed of them is Q_j = H_j (H_j + η_j I)⁻¹. It is
    kept as BᵀB, a row of B per answer, when they have fewer answers than features.
    """

    cdef Personal personal
    cdef double[::1] blocks, scales, shared, work
    cdef Py_ssize_t[::1] heights, places
    cdef bint exact

    def __init__(self, Personal matrix, bint fit_intercept, run):
        Curvature.__init__(self, matrix, fit_intercept, run)
        self.personal = matrix

    cpdef build(self, const double[::1] h, double alpha, bint kinked):
        cdef double width = self.personal.d + 1
        rows, weights = select(h, h.shape[0])
        sizes = np.bincount(np.asarray(self.personal.owner)[rows], minlength=len(self.personal.scales))
        heights = np.minimum(sizes, <Py_ssize_t>width)
        cdef double values = heights.sum() * width
        self.alpha = alpha
        self.cost = 1000 * len(sizes) + 0.06 * width * (sizes @ heights) + 0.02 * width * values
        self.cost /= self.pass_time()
        if self.personal.offset:
            self.cost += 0.007 * width**3 / self.pass_time()
        if values > MAX_BLOCKS or (self.personal.offset and width > MAX_ORDER):
            self.cost = INFINITY
        self.exact = self.cost < INFINITY and (self.budget or self.cost * self.pass_time() < 1e6)
        self.budget = 1
        if not self.exact:
            self.cost = min(self.cost, 100)
            self.build_diagonal(rows, weights)
            if not self.fit_intercept:
                self.centre[:] = 0  # two annotators share no row, and so no mean row either
            return
        self.heights, self.places = heights, np.append(0, np.cumsum(heights)) * <Py_ssize_t>width
        self.blocks, self.scales = None, self.personal.scales.copy()
        self.blocks = np.empty(<Py_ssize_t>values + 1)
        self.shared, self.work = np.empty(<Py_ssize_t>width), np.empty(3 * <Py_ssize_t>width)
        count = 1 if self.cost * self.pass_time() < 1e6 else 2 if width > 500 else 8
        spans = [(len(sizes) * part // count, len(sizes) * (part + 1) // count) for part in range(count)]
        schur = sum(self.run(partial(self._eliminate, rows, weights, sizes), spans))
        if self.personal.offset:
            schur[np.diag_indices(len(schur) - 1)] += alpha
            schur[len(schur) - 1, len(schur) - 1] = schur[len(schur) - 1, len(schur) - 1] or 1
            self.factor = schur
            cholesky(&self.factor[0, 0], len(schur), 0)
        self.distrust = 2

    def _eliminate(
        self, const Py_ssize_t[::1] rows, const double[::1] weights, const Py_ssize_t[::1] sizes, span
    ):
        """Fill the blocks of a span of annotators, and return their part of the Schur complement."""
        cdef Personal matrix = self.personal
        cdef int d = matrix.d, n = d + 1, m, i, k, info
        cdef Py_ssize_t j, done, start = span[0], stop = span[1], tallest = np.max(self.heights)
        cdef Py_ssize_t first = np.asarray(sizes)[:start].sum()
        cdef double one = 1, eta, root, keep
        cdef double* Q
        cdef double* A
        cdef double[::1] scratch = np.empty(max(tallest * tallest, 128 * n))
        schur = np.zeros((n if matrix.offset else 1,) * 2)
        cdef double[:, ::1] view = schur
        cdef double* S = &view[0, 0]
        with nogil:
            for j in range(start, stop):
                Q, eta, done = &self.blocks[self.places[j]], self.alpha / self.scales[j] ** 2, 0
                A = Q if sizes[j] < n else &scratch[0]
                while done < sizes[j]:
                    m = sizes[j] if sizes[j] < n else min(128, sizes[j] - done)
                    for i in range(m):
                        root = sqrt(weights[first + i])
                        matrix.base.copy_row(matrix.rows[rows[first + i]], A + i * n)
                        A[i * n + d] = matrix.constant
                        for k in range(n):
                            A[i * n + k] *= root
                    if sizes[j] >= n:
                        keep = done > 0
                        dsyrk(b"L", b"N", &n, &m, &one, A, &n, &keep, Q, &n)
                    first, done = first + m, done + m
                if sizes[j] >= n:
                    cholesky(Q, n, eta)
                    dpotri(b"L", &n, Q, &n, &info)
                    for i in range(n):
                        for k in range(i, n):
                            Q[i * n + k] = (i == k) - eta * Q[i * n + k]
                        if matrix.offset:
                            for k in range(i, n):
                                S[i * n + k] += eta * Q[i * n + k]
                elif sizes[j]:
                    woodbury_factor(Q, m, n, eta, &scratch[0])
                    dtrsm(b"R", b"L", b"T", b"N", &n, &m, &one, &scratch[0], &m, Q, &n)
                    if matrix.offset:
                        dsyrk(b"L", b"N", &n, &m, &eta, Q, &n, &one, S, &n)
        return schur

    cdef void _subtract(self, Py_ssize_t j, double scale, double* v, double* out) noexcept nogil:
        """out -= scale · Q_j v"""
        cdef int n = self.personal.d + 1, m = self.heights[j], step = 1
        cdef double* Q = &self.blocks[self.places[j]]
        cdef double one = 1, zero = 0
        scale = -scale
        if m == n:
            dsymv(b"L", &n, &scale, Q, &n, v, &step, &one, out, &step)
        elif m:
            dgemv(b"T", &n, &m, &one, Q, &n, v, &step, &zero, &self.work[n], &step)
            dgemv(b"N", &n, &m, &scale, Q, &n, &self.work[n], &step, &one, out, &step)

    cpdef solve(self, double[::1] v):
        if not self.exact:
            return Curvature.solve(self, v)
        cdef Py_ssize_t j, k, offset = self.personal.offset, n = self.personal.d + 1, last = v.shape[0] - 1
        cdef double* own
        cdef double* shared = &self.shared[0]
        cdef double* work = &self.work[0]
        cdef double inverse = 1 / self.alpha, share
        with nogil:
            memset(shared, 0, n * sizeof(double))
            if offset:
                for k in range(offset):
                    shared[k] = v[k]
                shared[offset] = v[last]
                for j in range(self.heights.shape[0]):
                    self._subtract(j, 1 / self.scales[j], &v[offset + j * n], shared)
                cholesky_solve(&self.factor[0, 0], n, shared)
                for k in range(offset):
                    v[k] = shared[k]
                v[last] = shared[offset]
            for j in range(self.heights.shape[0]):
                own, share = &v[offset + j * n], 1 / self.scales[j]
                for k in range(n):
                    own[k] *= inverse
                    work[k] = own[k] + share * shared[k]
                self._subtract(j, 1, work, own)
