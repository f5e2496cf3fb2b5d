"""The multinomial loss with soft targets and an optional tie weight; see _softmax.pxd."""

from unsure_core._matrix cimport MAX_BLOCK, Matrix
from unsure_core._simd cimport simd_void
from unsure_core._vmath cimport exp_nonpositive

import numpy as np


cdef simd_void _residuals(
    double* Z, Py_ssize_t k, Py_ssize_t m, double tie, const double* targets, const double* intercept,
    double* sums, double* loss,
) noexcept nogil:
    cdef Py_ssize_t c, i
    for c in range(k):
        for i in range(m):
            Z[c * m + i] += intercept[c]
    loss[0] += residual_block(Z, k, m, tie, targets)
    for i in range(m):
        for c in range(k):
            sums[c] += Z[c * m + i]


def loss_and_gradient(
    Matrix X, const double[:, ::1] theta, const double[:, ::1] targets, double tie,
    Py_ssize_t start, Py_ssize_t stop,
):
    """The loss of rows start to stop, and its gradient, in one pass.

    `theta` has a column per class, and the intercepts as its last row. A row of `targets` sums to
    that row's weight.
    """
    cdef int k = theta.shape[1], failed = 0
    cdef Py_ssize_t end, d = X.n_columns, block = max(X.block, 64)
    cdef double loss = 0
    if theta.shape[0] != d + 1 or targets.shape[1] != k or not stop <= X.n_rows == targets.shape[0]:
        raise ValueError("shapes do not match")
    gradient = np.zeros((d + 1, k))
    cdef double[:, ::1] G = gradient
    cdef double[::1] Z = np.empty(k * block)
    with nogil:
        while start < stop and not failed:
            end = min(start + block, stop)
            failed |= X.matmul(start, end, &theta[0, 0], k, &Z[0])
            _residuals(&Z[0], k, end - start, tie, &targets[start, 0], &theta[d, 0], &G[d, 0], &loss)
            failed |= X.add_outer(start, end, &Z[0], k, &G[0, 0])
            start = end
    if failed:
        raise MemoryError
    return loss, gradient


cdef simd_void _shares(
    const double* scores, Py_ssize_t k, Py_ssize_t m, double tie, double* Z, double* out
) noexcept nogil:
    cdef Py_ssize_t c, i
    for i in range(m):
        for c in range(k):
            Z[c * m + i] = scores[i * k + c]
    softmax_block(Z, k, m, tie, NULL)
    for i in range(m):
        for c in range(k):
            out[i * k + c] = Z[c * m + i]


cdef simd_void _row_shares(const double* scores, Py_ssize_t k, double* out) noexcept nogil:
    cdef Py_ssize_t c
    cdef double top = scores[0], total = 0
    for c in range(k):
        top = max(top, scores[c])
    for c in range(k):
        out[c] = exp_nonpositive(scores[c] - top)
    for c in range(k):
        total += out[c]
    total = 1 / total
    for c in range(k):
        out[c] *= total


def softmax(const double[:, ::1] scores, double tie=0):
    """Each row's class probabilities; a tie counts half for each of its two classes."""
    cdef Py_ssize_t start = 0, n = scores.shape[0], k = scores.shape[1]
    proba = np.empty((n, k))
    cdef double[:, ::1] out = proba
    cdef double[::1] Z = np.empty(k * MAX_BLOCK)
    with nogil:
        # A long row vectorises by itself, which spares the transposition.
        while start < n and k >= 24 and tie == 0:
            _row_shares(&scores[start, 0], k, &out[start, 0])
            start += 1
        while start < n and k:
            _shares(&scores[start, 0], k, min(MAX_BLOCK, n - start), tie, &Z[0], &out[start, 0])
            start += MAX_BLOCK
    return proba
