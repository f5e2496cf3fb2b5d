"""LEUR's objective (Eq 5): scores, losses and gradient in one pass over the rows."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t
from libc.string cimport memset

from unsure_core._losses cimport ABSOLUTE, LOG, SQUARED, has_kinks, has_logistic, kinked_terms, smooth_terms
from unsure_core._matrix cimport MAX_BLOCK
from unsure_core._simd cimport simd_void

from functools import partial

import numpy as np

UNSURE_LOSSES = {"squared": SQUARED, "log": LOG, "absolute": ABSOLUTE}

cdef enum:
    RUN = 64


def is_kinked(loss, unsure_loss, double gamma):
    """Whether this pair of losses has a kink."""
    return has_kinks(Loss(loss == "hinge", UNSURE_LOSSES[unsure_loss], gamma, 0))


def tally(const int32_t[:] row, const int32_t[:] code, const double[:] weight, Py_ssize_t n_rows):
    """The 3 x n_rows weights of negative, positive and unsure answers. `weight` may be None."""
    table = np.zeros((3, n_rows))
    cdef double[:, ::1] counts = table
    cdef Py_ssize_t i
    cdef bint weighted = weight is not None
    with nogil:
        for i in range(row.shape[0]):
            counts[code[i], row[i]] += weight[i] if weighted else 1
    return table


cdef simd_void _losses(
    Loss loss, Py_ssize_t m, const double* z, const double* negative, const double* positive,
    const double* unsure, double* out,
) noexcept nogil:
    """Write values, slopes and curvatures, MAX_BLOCK apart."""
    cdef Py_ssize_t i
    cdef Terms t
    # Two copies of one loop, so that neither holds a branch.
    if has_logistic(loss):
        for i in range(m):
            t = smooth_terms(loss, True, z[i], negative[i], positive[i], unsure[i])
            out[i], out[MAX_BLOCK + i], out[2 * MAX_BLOCK + i] = t.value, t.slope, t.curvature
    else:
        for i in range(m):
            t = smooth_terms(loss, False, z[i], negative[i], positive[i], unsure[i])
            out[i], out[MAX_BLOCK + i], out[2 * MAX_BLOCK + i] = t.value, t.slope, t.curvature
    if has_kinks(loss):
        for i in range(m):
            t = kinked_terms(loss, z[i], negative[i], positive[i], unsure[i])
            out[i] += t.value
            out[MAX_BLOCK + i] += t.slope
            out[2 * MAX_BLOCK + i] += t.curvature


cdef class Binary(Objective):
    """Σ L + γ Σ H + (α/2)‖w‖², of x = (w, b).

    `counts` is 3 x rows: the weights of the negative, positive and unsure answers. A pass is cut
    into `spans` of rows, which `run`, a `map` that returns a list, may give to threads.
    """

    def __init__(self, Matrix matrix, counts, loss, unsure_loss, Curvature hessian, spans, run):
        self.matrix, self.counts, self.hessian = matrix, counts, hessian
        if self.counts.shape[0] != 3 or self.counts.shape[1] != matrix.n_rows:
            raise ValueError("shapes do not match")
        self.loss = Loss(loss == "hinge", UNSURE_LOSSES[unsure_loss], 0, 0)
        self.fit_intercept = hessian.fit_intercept
        self.z, self.h, self.dz = np.empty(matrix.n_rows), np.empty(matrix.n_rows), np.zeros(matrix.n_rows)
        self.spans, self.run = spans, run

    def configure(self, double alpha, double gamma, double smoothing=0):
        """Set the weights of the penalty and of the unsure loss, and how far kinks are rounded."""
        self.convexity, self.loss.gamma, self.loss.smoothing = alpha, gamma, smoothing
        self.kinked = has_kinks(self.loss)

    cdef Terms _terms(
        self, Loss loss, Py_ssize_t start, Py_ssize_t m, const double* z, double* slope, double* h
    ) noexcept nogil:
        """Write a block's slopes and curvatures, and return the sums of its values and slopes."""
        cdef double out[3 * MAX_BLOCK]
        cdef Terms total = Terms(0, 0, 0)
        cdef Py_ssize_t i
        _losses(loss, m, z, &self.counts[0, start], &self.counts[1, start], &self.counts[2, start], out)
        for i in range(m):
            slope[i], h[i] = out[MAX_BLOCK + i], out[2 * MAX_BLOCK + i]
            total.value += out[i]
            total.slope += out[MAX_BLOCK + i]
        return total

    def derivatives(self, const double[::1] z):
        """The slope and the curvature of each row's loss at scores z."""
        cdef Py_ssize_t start, n = self.matrix.n_rows
        if z.shape[0] != n:
            raise ValueError("shapes do not match")
        result = np.empty((2, n))
        cdef double[:, ::1] out = result
        for start in range(0, n, RUN):
            self._terms(self.loss, start, min(RUN, n - start), &z[start], &out[0, start], &out[1, start])
        return result

    cdef double _sweep(self, const double* x, Py_ssize_t start, Py_ssize_t stop, double* g) noexcept nogil:
        cdef double slope[MAX_BLOCK]
        cdef Py_ssize_t i, end, d = self.matrix.n_columns
        cdef double value = 0, b = x[d]
        cdef double* z
        cdef Terms total
        memset(g, 0, (d + 1) * sizeof(double))
        while start < stop:
            end, z = min(start + self.matrix.block, stop), &self.z[start]
            self.matrix.dot(start, end, x, z)
            for i in range(end - start):
                z[i] += b
            total = self._terms(self.loss, start, end - start, z, slope, &self.h[start])
            self.matrix.add_rows(start, end, slope, g)
            value += total.value
            g[d] += total.slope * self.fit_intercept
            start = end
        return value

    def sums(self, const double[::1] x, span):
        """The gradient of the loss on a span of rows, followed by its value; no penalty."""
        cdef Py_ssize_t start = span[0], stop = span[1], d = self.matrix.n_columns
        result = np.empty(d + 2)
        cdef double[::1] out = result
        with nogil:
            out[d + 1] = self._sweep(&x[0], start, stop, &out[0])
        return result

    cpdef double evaluate(self, x, gradient) except? -1:
        cdef const double[::1] w = x
        cdef double[::1] g = gradient, part
        cdef Py_ssize_t j, d = self.matrix.n_columns
        cdef double value = 0, length = 0
        if w.shape[0] != d + 1 or g.shape[0] != d + 1:
            raise ValueError("shapes do not match")
        if len(self.spans) == 1:
            with nogil:
                value = self._sweep(&w[0], 0, self.matrix.n_rows, &g[0])
        else:
            g[:] = 0
            for part in self.run(partial(self.sums, x), self.spans):
                value += part[d + 1]
                for j in range(d + 1):
                    g[j] += part[j]
        for j in range(d):
            length += w[j] * w[j]
            g[j] += self.convexity * w[j]
        self.value, self.g = value + 0.5 * self.convexity * length, g
        return self.value

    cpdef precondition(self, vector):
        self.inverse.solve(vector)

    def borrow(self, Binary sample):
        """Start with the Hessian of a fitted sample of the rows, which is still in the cache."""
        sample.hessian.build_exact(sample.h, self.convexity)
        self.inverse, self.ready = sample.hessian, True
        self.distrust, self.refresh_cost = 1.5 * sample.hessian.distrust, 2

    cpdef refresh(self, x):
        if self.ready and self.refresh_cost == 0:
            self.hessian.adapt(self.h, self.z, x)
        else:
            self.hessian.build(self.h, self.convexity, self.kinked)
        self.inverse = self.hessian
        self.distrust, self.refresh_cost = self.hessian.distrust, self.hessian.cost
        if self.kinked:
            # A step may leave a rounded kink, whose curvature then no longer holds it back.
            self.distrust *= 3

    cdef Terms _along(self, Loss loss, double t, Py_ssize_t every) noexcept nogil:
        """The loss and its derivatives in t at scores z + t · dz, from one in `every` runs of rows."""
        cdef double z[RUN]
        cdef double slope[RUN]
        cdef double h[RUN]
        cdef double slopes[RUN]
        cdef double curvatures[RUN]
        cdef Terms total = Terms(0, 0, 0)
        cdef Py_ssize_t i, m, start = 0
        cdef const double* dz
        memset(slopes, 0, sizeof(slopes))
        memset(curvatures, 0, sizeof(curvatures))
        while start < self.matrix.n_rows:
            m, dz = min(<Py_ssize_t>RUN, self.matrix.n_rows - start), &self.dz[start]
            for i in range(m):
                z[i] = self.z[start + i] + t * dz[i]
            total.value += every * self._terms(loss, start, m, z, slope, h).value
            for i in range(m):
                slopes[i] += slope[i] * dz[i]
                curvatures[i] += h[i] * dz[i] * dz[i]
            start += every * RUN
        for i in range(RUN):
            total.slope += every * slopes[i]
            total.curvature += every * curvatures[i]
        return total

    def _project(self, const double[::1] p, Py_ssize_t every, span):
        cdef Py_ssize_t i, end, start = span[0], stop = span[1]
        with nogil:
            while start < stop:
                end = min(start + (RUN if every > 1 else self.matrix.block), stop)
                self.matrix.dot(start, end, &p[0], &self.dz[start])
                for i in range(start, end):
                    self.dz[i] += p[self.matrix.n_columns]
                start = end + (every - 1) * RUN

    cpdef double step_length(self, x, direction) except? -1:
        """Search the line on cached scores: exactly across kinks, else on a sample, and only from afar."""
        cdef const double[::1] p = direction
        cdef Py_ssize_t j, d = self.matrix.n_columns, n = self.matrix.n_rows
        cdef Py_ssize_t every = 1 if self.kinked else max(1, n // 1024)
        cdef double t = 1, low = 0, high = INFINITY, first = self.g[d] * p[d], stiffness = 0, slope, offset
        cdef Terms at
        for j in range(d):
            first += self.g[j] * p[j]
            stiffness += self.convexity * p[j] * p[j]
        if first >= 0 or not (self.kinked or (-first > 0.005 * self.value and self.inverse is self.hessian)):
            return 1
        if self.hessian.adaptations:
            self.refresh_cost = 0
        if every == 1 and len(self.spans) > 1:
            self.run(partial(self._project, direction, 1), self.spans)
        else:
            self._project(direction, every, (0, n))
        with nogil:
            # The slope at 0 is known exactly, so a sample need only tell how it changes.
            offset = first - self._along(self.loss, 0, every).slope
            for _ in range(60):
                at = self._along(self.loss, t, every)
                slope = offset + at.slope + t * stiffness
                if fabs(slope) <= -0.03 * first or (every > 1 and slope < 0 and t > 10):
                    break
                if slope < 0:
                    low = t
                else:
                    high = t
                t -= slope / (at.curvature + stiffness)
                if not low < t < min(high, 4 * low + 1):
                    t = 4 * low if high == INFINITY else 0.5 * (low + high) if low else 0.25 * high
        return t

    def rounding(self):
        """How far the smoothed loss lies below the true one, at the point last evaluated."""
        cdef Loss sharp = self.loss
        sharp.smoothing = 0
        return self._along(sharp, 0, 1).value - self._along(self.loss, 0, 1).value
