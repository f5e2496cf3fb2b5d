"""Dual coordinate descent: an exact step on one row at a time, for any pair of losses.

It suits sparse text, where a Hessian is out of reach and rows hardly interact.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, log, sqrt
from libc.stdint cimport uint64_t

from unsure_core._kernels cimport Binary
from unsure_core._losses cimport (
    ABSOLUTE, Loss, Terms, has_kinks, has_logistic, kink, kinked_terms, smooth_terms,
)
from unsure_core._matrix cimport Matrix
from unsure_core._simd cimport prefetch_line

import numpy as np


cdef struct Row:
    double negative, positive, unsure
    # ±1 for the common row that has one hinge loss and nothing else; otherwise 0.
    double side
    # ‖x‖²/α: how far the row's score moves per unit of its dual variable.
    double reach
    # The dual variable u is a slope of the row's loss at the score t. h is the curvature there, or 0
    # if the loss has a kink anywhere.
    double u, t, h


ROW = np.dtype([(name, float) for name in ("negative", "positive", "unsure", "side", "reach", "u", "t", "h")])


cdef inline bint _is_logistic(Loss loss, Row* row) noexcept nogil:
    return not loss.hinge or (has_logistic(loss) and row.unsure > 0)


cdef inline double _loss(Loss loss, Row* row, double z) noexcept nogil:
    cdef double value = 0
    if row.side:
        return kink(1 - row.side * z, 0, 0).value * (row.negative + row.positive)
    if not loss.hinge or row.unsure > 0:
        value = smooth_terms(loss, _is_logistic(loss, row), z, row.negative, row.positive, row.unsure).value
    if has_kinks(loss):
        value += kinked_terms(loss, z, row.negative, row.positive, row.unsure).value
    return value


cdef inline double _conjugate(Loss loss, Row* row) noexcept nogil:
    return row.side * row.u if row.side else row.u * row.t - _loss(loss, row, row.t)


cdef inline double _hinge_step(Row* row, double z) noexcept nogil:
    """`_step` for a row that has one hinge loss and nothing else."""
    cdef double slack = 1 - row.side * z, weight = row.negative + row.positive, share = -row.side * row.u
    # Overshooting a little saves epochs, as in successive over-relaxation.
    row.u, row.t = -row.side * min(max(share + slack * (1.3 / row.reach), 0), weight), z
    return max(slack, 0) * weight - share * slack


cdef inline double _step(Loss loss, Row* row, double z) noexcept nogil:
    """Move the dual variable of a row whose score is z, and return about the gap that it had."""
    cdef double gap, move = (z - row.t) / (1 + row.reach * row.h)
    cdef Terms at
    if row.h and fabs(move) < 0.7:
        # So near, one Newton step will do, and its value is never needed.
        gap = 0.5 * row.h * (z - row.t) ** 2
        row.t += move * (1 + 0.2 * row.reach * row.h / (1 + row.reach * row.h))
        at = smooth_terms(loss, True, row.t, row.negative, row.positive, row.unsure)
        row.u, row.h = at.slope, at.curvature
        return gap
    gap = _loss(loss, row, z) + _conjugate(loss, row) - row.u * z
    _update(loss, row, z + row.reach * row.u)
    return gap


cdef inline void _update(Loss loss, Row* row, double v) noexcept nogil:
    """Set t to the minimum of loss(t) + (t - v)² / (2 · reach), with its u and h."""
    row.h = 0
    cdef double size = row.unsure * loss.gamma if loss.unsure == ABSOLUTE else 0
    cdef double jumps[3]
    jumps[0], jumps[1], jumps[2] = row.negative * loss.hinge, 2 * size, row.positive * loss.hinge
    cdef double base = -jumps[2] - size, q = row.reach, low = -INFINITY, high = INFINITY, excess, t, step
    cdef bint logs = _is_logistic(loss, row)
    cdef int k
    cdef Terms at
    # Kinks lie at -1, 0 and 1. Walk to the one, or the stretch between two, where the slope turns.
    for k in range(3):
        if jumps[k] > 0:
            t = k - 1
            excess = t - v + q * base
            excess += q * smooth_terms(loss, logs, t, row.negative, row.positive, row.unsure).slope
            if excess > 0:
                high = t
                break
            low = t
            if excess + q * jumps[k] >= 0:
                row.t, row.u = t, (v - t) / q
                return
            base += jumps[k]
    t = min(max(row.t, low), high)
    for k in range(60):
        at = smooth_terms(loss, logs, t, row.negative, row.positive, row.unsure)
        excess = t - v + q * (base + at.slope)
        step = excess / (1 + q * at.curvature)
        if fabs(step) <= (1e-5 if logs else 0) or (k and not logs):
            break
        # The root lies within `excess` of t, since the slope of the equation is at least 1.
        if excess > 0:
            low, high = max(low, t - excess), t
        else:
            low, high = t, min(high, t - excess)
        t = t - step if not logs or (low < t - step < high and k < 8) else 0.5 * (low + high)
    row.t, row.u = t, base + at.slope
    if not (jumps[0] or jumps[1] or jumps[2]):
        row.h = at.curvature


cdef class Dual:
    """The dual variables of a Binary objective, kept from one fit to the next."""

    cdef Binary objective
    cdef Matrix matrix
    cdef Row[::1] rows
    cdef const double[::1] norms
    cdef Py_ssize_t[::1] order
    cdef Py_ssize_t active
    cdef uint64_t random
    cdef double alpha, lever, balance, margin
    cdef double* x
    cdef Loss loss

    def __init__(self, Binary objective):
        self.objective, self.matrix = objective, objective.matrix
        self.rows = np.zeros(self.matrix.n_rows, ROW)
        self.order = np.empty(self.matrix.n_rows, np.intp)
        self.random = 1

    cdef void _shuffle(self) noexcept nogil:
        """Many rows are shuffled in short runs, which memory serves faster than single rows."""
        cdef Py_ssize_t i, j, k, run = 1 if self.active < 4000 else 8
        cdef Py_ssize_t* order = &self.order[0]
        for j in range(self.active // run - 1, 0, -1):
            self.random = self.random * 6364136223846793005ULL + 1442695040888963407ULL
            i = ((self.random >> 32) * <uint64_t>(j + 1)) >> 32
            for k in range(run):
                order[i * run + k], order[j * run + k] = order[j * run + k], order[i * run + k]

    cdef double _epoch(self) noexcept nogil:
        """Step on each active row, shelve those settled far from a kink, and sum their gaps."""
        cdef Py_ssize_t i, j, kept = 0, last = self.active - 1
        cdef Py_ssize_t* order = &self.order[0]
        cdef double z, change, scaled, gap = 0, moves = 0, n_moves = 1e-9, inverse = 1 / self.alpha
        cdef double* intercept = self.x + self.matrix.n_columns
        cdef Row* row
        self._shuffle()
        for j in range(last + 1):
            self.matrix.prefetch(order[min(j + 2, last)])
            prefetch_line(&self.rows[order[min(j + 4, last)]])
            i = order[j]
            row = &self.rows[i]
            z = self.matrix.row_dot(i, self.x) + intercept[0]
            change = row.u
            gap += _hinge_step(row, z) if row.side else _step(self.loss, row, z)
            change -= row.u
            if change:
                scaled = change * inverse
                self.matrix.add_rows(i, i + 1, &scaled, self.x)
                intercept[0] += self.lever * scaled
                self.balance -= change
                moves += (row.reach * change) ** 2
                n_moves += 1
            order[kept] = i
            kept += (change != 0) | (fabs(fabs(z) - 1) < self.margin) | (row.unsure > 0)
        self.active, self.margin = kept, 1.5 * sqrt(moves / n_moves)
        return gap

    cdef (double, double) _check(self) noexcept nogil:
        """The objective and the duality gap, over all rows; those out of place become active."""
        cdef Py_ssize_t i, d = self.matrix.n_columns
        cdef double z, own, excess, value = 0, gap = 0
        cdef Row* row
        self.active = 0
        for i in range(self.matrix.n_rows):
            row = &self.rows[i]
            z = self.matrix.row_dot(i, self.x) + self.x[d]
            own = _loss(self.loss, row, z)
            excess = own + _conjugate(self.loss, row) - row.u * z
            value += own
            gap += excess
            if excess > 1e-12 or fabs(fabs(z) - 1) < self.margin or row.unsure > 0 or not self.loss.hinge:
                self.order[self.active] = i
                self.active += 1
        for i in range(d):
            value += 0.5 * self.alpha * self.x[i] * self.x[i]
        return value, gap

    cdef double _dual_value(self) noexcept:
        cdef Py_ssize_t i
        cdef double value = 0
        for i in range(self.matrix.n_rows):
            value -= _conjugate(self.loss, &self.rows[i])
        for i in range(self.matrix.n_columns):
            value -= 0.5 * self.alpha * self.x[i] * self.x[i]
        return value

    cdef void _start(self) noexcept nogil:
        """Make the dual variables valid for the present losses, and w their image."""
        cdef Py_ssize_t i
        cdef double change
        cdef Row* row
        for i in range(self.matrix.n_columns):
            self.x[i] = 0
        self.balance, self.active = 0, self.matrix.n_rows
        for i in range(self.matrix.n_rows):
            row, self.order[i] = &self.rows[i], i
            row.negative, row.positive = self.objective.counts[0, i], self.objective.counts[1, i]
            row.unsure = self.objective.counts[2, i] if self.loss.gamma else 0
            row.side = 0
            if self.loss.hinge and not row.unsure:
                row.side = <int>(row.positive > 0) - <int>(row.negative > 0)
            row.reach = max((self.norms[i] + self.lever) / self.alpha, 1e-12)
            row.h = 0
            if row.u:
                if row.side:
                    row.u = -row.side * min(max(-row.side * row.u, 0), row.negative + row.positive)
                else:
                    _update(self.loss, row, row.t + row.reach * row.u)
                change = -row.u / self.alpha
                self.matrix.add_rows(i, i + 1, &change, self.x)
                self.balance += row.u

    def minimize(self, double[::1] x, norms, double tol, double budget):
        """Move x to within a relative gap `tol`; False if `budget` passes do not look enough.

        `norms` are the rows' squared lengths.
        """
        cdef Py_ssize_t n = self.matrix.n_rows, d = self.matrix.n_columns
        cdef double value = 0, gap, seen, spent = 0, unchecked = 0, most = 0, moved
        cdef double best = INFINITY, best_spent = 0
        self.x, self.alpha, self.loss = &x[0], self.objective.convexity, self.objective.loss
        self.loss.smoothing, self.margin = 0, INFINITY
        # The intercept is a feature of squared size `lever`, penalised for leaving its last value.
        self.norms = norms
        self.lever = 0.05 * (norms.mean() or 1) * self.objective.fit_intercept
        with nogil:
            self._start()
        while spent < budget:
            PyErr_CheckSignals()
            spent += self.active / <double>n + 1e-3
            unchecked += self.active / <double>n + 1e-3
            moved = x[d]
            with nogil:
                x[d] -= self.lever * self.balance / self.alpha
                seen = self._epoch()
            # An epoch sees each row before its step, when a smooth gap is still several times larger.
            seen /= 1 if has_kinks(self.loss) else 3
            most = max(most, seen)
            if unchecked < 10:
                if seen > max(1e-3, 100 * tol) * most:
                    continue
                value = value or max(self._dual_value(), 0)
                if seen > tol * value:
                    continue
            with nogil:
                value, gap = self._check()
            if not value < INFINITY:
                raise FloatingPointError("the objective is not finite")
            # The dual is feasible only if its variables sum to 0, as the intercept demands.
            # The cost of missing that goes with the error of the intercept, which has to be guessed.
            gap += fabs(self.balance) * max(10 * fabs(x[d] - moved), 0.05) * (self.lever > 0)
            if gap <= tol * value:
                return True
            if spent > max(2 * best_spent, best_spent + 8):
                if (spent - best_spent) * log(gap / (tol * value)) > (budget - spent) * log(best / gap):
                    return False
                best, best_spent = gap, spent
            unchecked = 0
        return False
