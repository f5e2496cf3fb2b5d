"""Warm-started refits: after an answer, and for BALT's ΔE with one training label changed."""

from libc.math cimport sqrt
from scipy.linalg.cython_blas cimport dsyrk
from scipy.linalg.cython_lapack cimport dpotrf, dpotri

from unsure_core._matrix cimport Matrix
from unsure_core._simd cimport simd_void
from unsure_core._softmax cimport softmax_block
from unsure_core._solver cimport Objective, minimize

import numpy as np

from unsure_core._softmax import loss_and_gradient

cdef enum:
    ROWS = 128
    # With more columns than this, the preconditioner is only the Hessian's diagonal.
    MAX_COLUMNS = 128

# Added to an intercept's curvature, which is nearly 0 for a class that has no targets.
cdef double FLOOR = 0.01


cdef simd_void _proba(
    double* Z, Py_ssize_t k, Py_ssize_t m, const double* intercept, double* risk
) noexcept nogil:
    """Turn scores into probabilities, and add each row's 1 − max p to `risk`."""
    cdef double top[ROWS]
    cdef Py_ssize_t c, i
    for c in range(k):
        for i in range(m):
            Z[c * m + i] += intercept[c]
    softmax_block(Z, k, m, 0, NULL)
    for i in range(m):
        top[i] = Z[i]
    for c in range(1, k):
        for i in range(m):
            top[i] = max(top[i], Z[c * m + i])
    for i in range(m):
        risk[0] += 1 - top[i]


cdef simd_void _multiply(const float* blocks, Py_ssize_t n, Py_ssize_t k, double* v) noexcept nogil:
    """Multiply each class's column of v (n x k) by its symmetric block, whose rows are padded to 16s."""
    cdef float out[MAX_COLUMNS + 16]
    cdef float a
    cdef Py_ssize_t c, i, j, width = (n + 15) // 16 * 16
    for c in range(k):
        for j in range(width):
            out[j] = 0
        for i in range(n):
            a = <float>v[i * k + c]
            for j in range(width):
                out[j] += a * blocks[(c * n + i) * width + j]
        for j in range(n):
            v[j * k + c] = out[j]


cdef void _centre(double* v, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    """Adding one vector to every class changes no probability, so keep v's rows summing to 0."""
    cdef Py_ssize_t j, c
    cdef double total
    for j in range(n):
        total = 0
        for c in range(k):
            total += v[j * k + c]
        for c in range(k):
            v[j * k + c] -= total / k


cdef void _invert(double* A, int n) noexcept nogil:
    cdef int _info
    cdef Py_ssize_t i, j
    dpotrf(b"L", &n, A, &n, &_info)
    dpotri(b"L", &n, A, &n, &_info)
    for i in range(n):
        for j in range(i):
            A[i * n + j] = A[j * n + i]


def invert(matrix):
    """The inverse of a positive definite matrix. SciPy's own call would hold the GIL."""
    result = np.array(matrix, np.float64, order="C")
    cdef double[:, ::1] A = result
    if A.shape[0] != A.shape[1]:
        raise ValueError("shapes do not match")
    if A.shape[0]:
        with nogil:
            _invert(&A[0, 0], A.shape[0])
    return result


cdef class Regression(Objective):
    """Multinomial regression on few rows X, where a step costs less than a better preconditioner.

    θ has a column for each class and the intercepts as its last row, and `penalty` has the L2
    penalty of each of its rows. A row of `targets` sums to its weight.
    """

    cdef Matrix X
    cdef int k, d
    cdef const double[::1] penalty
    cdef double[::1] Z, diagonal
    cdef object targets
    cdef double[:, ::1] curvature

    def __init__(self, Matrix X not None, targets, penalty):
        self.X, self.penalty, self.targets = X, penalty, np.array(targets, np.float64, order="C")
        self.k, self.d = self.targets.shape[1], X.n_columns
        if (len(targets), len(penalty)) != (X.n_rows, self.d + 1):
            raise ValueError("shapes do not match")
        self.Z, self.distrust = np.empty(self.k * ROWS), 10

    def fit(self, start, double tol):
        """The best θ, to a relative gap `tol`."""
        theta = np.array(start, np.float64, order="C")
        if theta.shape != (self.d + 1, self.k):
            raise ValueError("shapes do not match")
        theta -= theta.mean(axis=1, keepdims=True)
        minimize(self, theta.ravel(), tol)
        return theta

    cdef double predict(self, Matrix X, const double[::1] theta, double[:, ::1] out) except? -1:
        """The risk of the rows X. Their probabilities go to `out` (classes x rows), if given."""
        cdef Py_ssize_t start = 0, m, c, i
        cdef double risk = 0
        cdef int failed = 0
        cdef bint keep = out is not None
        with nogil:
            while start < X.n_rows:
                m = min(<Py_ssize_t>ROWS, X.n_rows - start)
                failed |= X.matmul(start, start + m, &theta[0], self.k, &self.Z[0])
                _proba(&self.Z[0], self.k, m, &theta[self.d * self.k], &risk)
                for c in range(self.k * keep):
                    for i in range(m):
                        out[c, start + i] = self.Z[c * m + i]
                start += m
        if failed:
            raise MemoryError
        return risk

    cpdef double evaluate(self, x, gradient) except? -1:
        cdef const double[::1] theta = x
        cdef double[::1] g = gradient
        cdef double[:, ::1] slope
        cdef double* squares = &self.Z[0]
        cdef double loss
        cdef Py_ssize_t j, c, k = self.k
        loss, slope = loss_and_gradient(self.X, x.reshape(-1, k), self.targets, 0, 0, self.X.n_rows)
        for c in range(k):
            squares[c] = 0
        for j in range(self.d + 1):
            for c in range(k):
                g[j * k + c] = slope[j, c] + self.penalty[j] * theta[j * k + c]
                squares[c] += self.penalty[j] * theta[j * k + c] * theta[j * k + c]
        for c in range(k):
            loss += 0.5 * squares[c]
        return loss

    cpdef refresh(self, x):
        proba = np.empty((self.k, self.X.n_rows))
        self.predict(self.X, x, proba)
        self.curvature = proba * (1 - proba) * np.sum(self.targets, axis=1)
        self.prepare()

    cdef prepare(self):
        """Take the Hessian's diagonal for the product of a class's part and a column's."""
        curvature = np.asarray(self.curvature) + 1e-12
        squares = np.append(self.X.moments(curvature.sum(axis=0) / curvature.sum())[1], 1)
        diagonal = np.outer(squares, curvature.sum(axis=1)) + np.asarray(self.penalty)[:, None]
        diagonal[self.d] += FLOOR
        self.diagonal = 1 / diagonal.ravel()

    cdef void solve(self, double* v) noexcept:
        cdef const double* diagonal = &self.diagonal[0]
        cdef Py_ssize_t j
        for j in range((self.d + 1) * self.k):
            v[j] *= diagonal[j]

    cpdef precondition(self, vector):
        cdef double[::1] v = vector
        self.solve(&v[0])
        _centre(&v[0], self.d + 1, self.k)


cdef class TrialFits(Regression):
    """Refits from the minimum with one label changed. A row whose targets are 0 waits for a label.

    One label moves the Hessian little, so all refits share one preconditioner: its diagonal blocks,
    class by class, with the changed row added by Sherman and Morrison's formula.
    """

    cdef Matrix pool
    cdef double value
    cdef object adjoint, gradient, tilt
    cdef double[::1] shrink
    # The changed row, multiplied by each class's inverse block.
    cdef double[:, ::1] pull
    cdef float[:, :, ::1] blocks
    cdef bint narrow
    #: The minimum, flattened.
    cdef readonly object theta
    #: R = Σ (1 − max p) over the pool, before any change.
    cdef readonly double risk

    def __init__(self, Matrix X not None, targets, Matrix pool not None, theta, penalty):
        super().__init__(X, targets, penalty)
        if pool.n_columns != self.d:
            raise ValueError("shapes do not match")
        self.pool, self.shrink, self.pull = pool, np.zeros(self.k), np.zeros((self.d + 1, self.k))
        self.narrow = self.d <= min(X.n_rows, <Py_ssize_t>MAX_COLUMNS)
        if self.narrow:
            self.distrust = 1
        self.theta = self.fit(theta, 1e-10).ravel()
        self.gradient = np.empty(theta.size)
        self.value = 1 + self.evaluate(self.theta, self.gradient)

        proba = np.empty((self.k, pool.n_rows))
        self.risk = self.predict(pool, self.theta, proba)
        # ∇R is the loss's gradient when each pool row has its likeliest class, weighted by its p.
        likeliest = np.zeros((pool.n_rows, self.k))
        likeliest[np.arange(pool.n_rows), proba.argmax(axis=0)] = proba.max(axis=0)
        slope = loss_and_gradient(pool, self.theta.reshape(theta.shape), likeliest, 0, 0, pool.n_rows)[1]
        self.adjoint = self.response(slope.ravel())

    def refit(self, Py_ssize_t row, Py_ssize_t label, double gap):
        """θ once `row` has this label, or none if -1. The loss ends within about `gap` of its minimum."""
        if not (0 <= row < self.X.n_rows and -1 <= label < self.k):
            raise ValueError("no such row or label")
        before, theta = self.targets[row].copy(), self.theta.copy()
        self.targets[row, :] = 0
        if label >= 0:
            self.targets[row, label] = 1
        try:
            self.first_step(row, before, theta)
            minimize(self, theta, gap / self.value)
            self.evaluate(theta, self.gradient)
        finally:
            self.targets[row, :] = before
        return theta

    def risk_after(self, Py_ssize_t row, Py_ssize_t label, double gap):
        """R at `refit`."""
        theta = self.refit(row, label, gap)
        # The Newton step that remains would change R by −∇Rᵀ H⁻¹ gradient.
        return self.predict(self.pool, theta, None) + self.adjoint @ self.gradient

    cdef response(self, force):
        """−H⁻¹ force, from how far the minimum moves when the loss is slightly tilted."""
        direction, moved = force.copy(), self.theta.copy()
        self.precondition(direction)
        size = 0.1 / np.sqrt(direction @ force + 1e-12)
        self.tilt = size * force
        minimize(self, moved, 1e-5 / self.value)
        self.tilt = None
        return (moved - self.theta) / size

    cdef first_step(self, Py_ssize_t row, const double[::1] before, double[::1] theta):
        """Minimise the changed row's exact loss plus the preconditioner's model of all the others."""
        cdef Py_ssize_t c, j, k = self.k
        cdef double[::1] x = np.ones(self.d + 1)
        cdef double[:, ::1] work = np.zeros((5, k))
        cdef double[::1] score = work[0], reach = work[1], amount = work[2], p = work[3], force = work[4]
        cdef const double[::1] after = self.targets[row]
        cdef double weight = 0, old_weight = 0, step
        self.X.copy_row(row, &x[0])
        for j in range(self.d + 1):
            self.pull[j, :] = x[j]
        self.solve(&self.pull[0, 0])
        for j in range(self.d + 1):
            for c in range(k):
                score[c] += x[j] * theta[j * k + c]
                reach[c] += x[j] * self.pull[j, c]
        p[:] = score
        softmax_block(&p[0], k, 1, 0, NULL)
        for c in range(k):
            weight += after[c]
            old_weight += before[c]
        for c in range(k):
            force[c] = after[c] - before[c] + old_weight * p[c]
        for _ in range(12):
            for c in range(k):
                step = force[c] - weight * p[c] - amount[c] * max(1 - self.curvature[c, row] * reach[c], 0.2)
                # No score moves by more than 1 at a time.
                amount[c] += max(-1, min(1, step / (1 / reach[c] + weight * p[c]))) / reach[c]
                p[c] = score[c] + reach[c] * amount[c]
            softmax_block(&p[0], k, 1, 0, NULL)
        for c in range(k):
            step = max(weight * p[c] * (1 - p[c]) - self.curvature[c, row], 0)
            self.shrink[c] = step / (1 + step * reach[c])
        for j in range(self.d + 1):
            for c in range(k):
                theta[j * k + c] += self.pull[j, c] * amount[c]
        _centre(&theta[0], self.d + 1, k)

    cpdef double evaluate(self, x, gradient) except? -1:
        loss = Regression.evaluate(self, x, gradient)
        if self.tilt is not None:
            gradient += self.tilt
            loss += self.tilt @ x
        return loss

    cdef prepare(self):
        if not self.narrow:
            return Regression.prepare(self)
        cdef int n = self.d + 1, m
        cdef Py_ssize_t c, i, j
        cdef double one = 1, zero = 0, root
        cdef double[:, ::1] rows = np.ones((self.X.n_rows, n)), scaled = np.empty((self.X.n_rows, n))
        cdef double[:, ::1] block = np.empty((n, n))
        self.blocks = np.zeros((self.k, n, (n + 15) // 16 * 16), np.float32)
        with nogil:
            for i in range(self.X.n_rows):
                self.X.copy_row(i, &rows[i, 0])
            for c in range(self.k):
                m = 0
                for i in range(self.X.n_rows):
                    if self.curvature[c, i] > 1e-3:
                        root = sqrt(self.curvature[c, i])
                        for j in range(n):
                            scaled[m, j] = root * rows[i, j]
                        m += 1
                dsyrk(b"L", b"N", &n, &m, &one, &scaled[0, 0], &n, &zero, &block[0, 0], &n)
                for j in range(n):
                    block[j, j] += self.penalty[j]
                block[n - 1, n - 1] += FLOOR
                _invert(&block[0, 0], n)
                for i in range(n):
                    for j in range(n):
                        self.blocks[c, i, j] = <float>block[i, j]

    cdef void solve(self, double* v) noexcept:
        if self.narrow:
            _multiply(&self.blocks[0, 0, 0], self.d + 1, self.k, v)
        else:
            Regression.solve(self, v)

    cpdef precondition(self, vector):
        cdef double[::1] v = vector
        cdef Py_ssize_t j, c, k = self.k
        cdef double* along = &self.Z[0]
        for c in range(k):
            along[c] = 0
        for j in range(self.d + 1):
            for c in range(k):
                along[c] += self.pull[j, c] * v[j * k + c]
        self.solve(&v[0])
        for j in range(self.d + 1):
            for c in range(k):
                v[j * k + c] -= self.pull[j, c] * self.shrink[c] * along[c]
        _centre(&v[0], self.d + 1, k)
