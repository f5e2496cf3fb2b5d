"""The one smooth solver: L-BFGS around a preconditioner that is rebuilt whenever that pays.

With a cheap exact Hessian it is Newton's method; with a diagonal, plain L-BFGS.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, isfinite, log, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport daxpy, ddot

import numpy as np

cdef enum:
    MEMORY = 12
    # Up to this length, a loop is faster than a call to BLAS.
    SHORT = 48


cdef class Objective:
    """A convex function, with a way to approximate its inverse Hessian; see _solver.pxd."""

    def __cinit__(self):
        self.distrust = 1e4
        self.refresh_cost = INFINITY

    cpdef double evaluate(self, x, gradient) except? -1:
        """Return the value at x, and write the gradient."""
        raise NotImplementedError

    cpdef precondition(self, vector):
        """Multiply the vector, in place, by the approximate inverse Hessian."""

    cpdef refresh(self, x):
        """Rebuild the preconditioner at x, the point last evaluated.

        Also set `distrust` and `refresh_cost`. The first call should be the cheapest, and each
        later one may buy a better approximation.
        """

    cpdef double step_length(self, x, direction) except? -1:
        """The step to try first from x, the point last evaluated."""
        return 1


cdef inline double dot(int n, const double* a, const double* b) noexcept nogil:
    cdef int j, one = 1
    cdef double total = 0
    if n <= SHORT:
        for j in range(n):
            total += a[j] * b[j]
        return total
    return ddot(&n, <double*>a, &one, <double*>b, &one)


cdef inline void add(int n, double scale, const double* a, double* out) noexcept nogil:
    cdef int j, one = 1
    if n > SHORT:
        daxpy(&n, &scale, <double*>a, &one, out, &one)
    else:
        for j in range(n):
            out[j] += scale * a[j]


cdef class History:
    """The latest steps and changes of gradient, which correct the preconditioner."""

    cdef double[:, ::1] steps, changes
    cdef double products[MEMORY]
    cdef int n, capacity, count
    cdef double scale

    def __init__(self, int n):
        # Long vectors make each remembered pair as dear as a pass over sparse data.
        self.n, self.capacity = n, MEMORY if n < 10_000 else 5
        self.steps, self.changes = np.empty((self.capacity, n)), np.empty((self.capacity, n))
        self.forget()

    cdef void forget(self) noexcept:
        self.count, self.scale = 0, 1

    cdef remember(self, Objective objective, double t, direction, double* before, double* after):
        """Keep the step t · direction, using up `direction` as scratch space."""
        cdef double[::1] p = direction
        cdef int j, slot = self.count % self.capacity
        cdef double* s = &self.steps[slot, 0]
        cdef double* y = &self.changes[slot, 0]
        for j in range(self.n):
            s[j] = t * p[j]
            y[j] = p[j] = after[j] - before[j]
        self.products[slot] = dot(self.n, s, y)
        if not self.products[slot] > 0:
            self.forget()
            return
        self.count += 1
        if not (objective.kinked and objective.distrust < 100):
            objective.precondition(direction)
            self.scale = self.products[slot] / dot(self.n, y, &p[0])

    cdef descend(self, Objective objective, const double* gradient, direction):
        """Write the quasi-Newton step, by the two-loop recursion."""
        cdef double[::1] view = direction
        cdef double* p = &view[0]
        cdef double shares[MEMORY]
        cdef int i, j, slot, oldest = max(0, self.count - self.capacity)
        cdef double excess
        for j in range(self.n):
            p[j] = -gradient[j]
        for i in range(self.count - 1, oldest - 1, -1):
            slot = i % self.capacity
            shares[slot] = dot(self.n, &self.steps[slot, 0], p) / self.products[slot]
            add(self.n, -shares[slot], &self.changes[slot, 0], p)
        objective.precondition(direction)
        for j in range(self.n):
            p[j] *= self.scale
        for i in range(oldest, self.count):
            slot = i % self.capacity
            excess = dot(self.n, &self.changes[slot, 0], p) / self.products[slot]
            add(self.n, shares[slot] - excess, &self.steps[slot, 0], p)


cdef double _interpolate(double a, double fa, double da, double b, double fb, double db) noexcept:
    """The minimum of the cubic with these values and slopes, kept well inside (a, b)."""
    cdef double u = da + db - 3 * (fa - fb) / (a - b)
    cdef double v = sqrt(max(u * u - da * db, 0))
    cdef double t = b - (b - a) * (db + v - u) / (db - da + 2 * v)
    if not isfinite(t):
        return a + 0.1 * (b - a)
    return min(max(t, a + 0.01 * (b - a)), a + 0.9 * (b - a))


cdef bint _worth_refreshing(double cost, int spent, double rate, double to_go) noexcept:
    """Whether the steps still needed at this rate cost more than a refresh and the steps after it."""
    if spent < max(1, cost / 4):
        return False
    return cost < 0.25 or rate * (cost + 2) < to_go


cpdef bint minimize(Objective objective, x, double tol=1e-6, Py_ssize_t max_iter=10_000) except -1:
    """Move x to within a relative gap `tol` of the minimum; False if `max_iter` steps do not.

    Raises FloatingPointError if the objective is not finite at the start.
    """
    cdef double[::1] position = x
    cdef int n = position.shape[0], spent = 0, _attempt
    direction, trial, trial_gradient = np.empty(n), np.empty(n), np.empty(n)
    cdef double[::1] p = direction, moved = trial, g_moved = trial_gradient, g = np.empty(n)
    cdef History history = History(n)
    cdef double f, f_moved = 0, slope, slope_moved, gap, goal, doubt, previous = 0, rate = 0
    cdef bint foreseen
    cdef double t, low, f_low, slope_low, high, f_high = 0, slope_high = 0

    f = objective.evaluate(x, trial_gradient)
    objective.evaluations += 1
    memcpy(&g[0], &g_moved[0], n * sizeof(double))
    if not isfinite(f + dot(n, &g[0], &g[0])):
        raise FloatingPointError("the objective is not finite")
    if not objective.ready:
        objective.refresh(x)
        objective.ready = True

    for _ in range(max_iter):
        PyErr_CheckSignals()
        history.descend(objective, &g[0], direction)
        slope = dot(n, &g[0], &p[0])
        if slope > 0 and history.count:
            # Rounding has spoilt the remembered steps, and an uphill step says nothing of the gap.
            history.forget()
            continue
        if spent and slope < 0:
            rate = log(previous / slope) if spent == 1 else 0.5 * (rate + log(previous / slope))
        previous = slope
        # Slow progress betrays a poor preconditioner, whose condition number goes as 1 / rate²;
        # after fast progress the last step, which is taken unseen, closes most of the gap.
        doubt = max(0.1, 2 / max(rate, 0.2) ** 2) if spent and not objective.kinked else 1
        gap, goal = -0.5 * slope * min(objective.distrust * doubt, 1e4), tol * fabs(f)
        foreseen = gap <= goal or objective.distrust * doubt < 10
        if objective.convexity > 0:
            # The intercept, which comes last, escapes this bound but not the step's own estimate.
            gap = min(gap, 0.5 * max(dot(n - 1, &g[0], &g[0]) / objective.convexity, -slope))
        if gap <= goal:
            if slope < 0 and foreseen and not objective.kinked:
                add(n, 1, &p[0], &position[0])
            return True

        if _worth_refreshing(objective.refresh_cost, spent, rate, log(gap / goal)):
            objective.refresh(x)
            history.forget()
            spent = 0
            continue

        # A line search for the weak Wolfe conditions.
        t = objective.step_length(x, direction)
        low, f_low, slope_low, high = 0, f, slope, INFINITY
        for _attempt in range(40):
            memcpy(&moved[0], &position[0], n * sizeof(double))
            add(n, t, &p[0], &moved[0])
            f_moved = objective.evaluate(trial, trial_gradient)
            objective.evaluations += 1
            spent += 1
            slope_moved = dot(n, &g_moved[0], &p[0])
            if not f_moved <= f + 1e-4 * t * slope:
                high, f_high, slope_high = t, f_moved, slope_moved
            elif slope_moved < 0.9 * slope:
                low, f_low, slope_low = t, f_moved, slope_moved
            else:
                break
            if _attempt and not low and -1e3 * slope < goal:
                break  # what is left to gain is far below the goal, and may be lost in rounding
            t = 6 * t if high == INFINITY else _interpolate(low, f_low, slope_low, high, f_high, slope_high)
        if not f_moved < f:
            # Rounding hides any further descent.
            objective.evaluate(x, trial_gradient)
            return True
        history.remember(objective, t, direction, &g[0], &g_moved[0])
        memcpy(&position[0], &moved[0], n * sizeof(double))
        memcpy(&g[0], &g_moved[0], n * sizeof(double))
        f = f_moved
    return False
