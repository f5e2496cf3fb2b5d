"""One view of a feature matrix, whatever its storage. Nothing is copied; sums are in float64.

This module is compiled with reordered sums allowed, which lets plain dot products vectorise.
"""

from cython cimport floating
from libc.stdlib cimport free, malloc
from libc.string cimport memset
from scipy.linalg.cython_blas cimport dgemm

from unsure_core._simd cimport prefetch_line, simd_void

import numpy as np


cdef class Matrix:
    """The products that solvers need; see _matrix.pxd. Subclasses supply the storage."""

    cdef void dot(self, Py_ssize_t start, Py_ssize_t stop, const double* w, double* z) noexcept nogil:
        pass

    cdef void add_rows(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        pass

    cdef void add_squares(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        pass

    cdef int matmul(
        self, Py_ssize_t start, Py_ssize_t stop, const double* W, int k, double* Z
    ) noexcept nogil:
        return -1

    cdef int add_outer(
        self, Py_ssize_t start, Py_ssize_t stop, const double* R, int k, double* G
    ) noexcept nogil:
        return -1

    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil:
        cdef double one = 1
        memset(out, 0, self.n_columns * sizeof(double))
        self.add_rows(row, row + 1, &one, out)

    cdef double row_dot(self, Py_ssize_t row, const double* w) noexcept nogil:
        cdef double z
        self.dot(row, row + 1, w, &z)
        return z

    cdef double squared_norm(self, Py_ssize_t row) noexcept nogil:
        return 0

    cdef void prefetch(self, Py_ssize_t row) noexcept nogil:
        pass

    def scores(self, const double[:, ::1] W, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop):
        """Write X[start:stop] @ W into out[start:stop]."""
        cdef int k = W.shape[1], failed = 0
        cdef Py_ssize_t i, c, end
        cdef double[::1] Z = np.empty(k * self.block)
        if W.shape[0] != self.n_columns or out.shape[1] != k or not stop <= self.n_rows == out.shape[0]:
            raise ValueError("shapes do not match")
        with nogil:
            while start < stop:
                end = min(start + self.block, stop)
                if k == 1:
                    self.dot(start, end, &W[0, 0], &out[start, 0])
                else:
                    failed |= self.matmul(start, end, &W[0, 0], k, &Z[0])
                    for i in range(end - start):
                        for c in range(k):
                            out[start + i, c] = Z[c * (end - start) + i]
                start = end
        if failed:
            raise MemoryError

    def squared_norms(self):
        """Each row's squared length."""
        cdef Py_ssize_t i
        norms = np.empty(self.n_rows)
        cdef double[::1] out = norms
        with nogil:
            for i in range(self.n_rows):
                out[i] = self.squared_norm(i)
        return norms

    def moments(self, const double[::1] weights):
        """Each column's weighted sum, and its weighted sum of squares."""
        cdef Py_ssize_t start = 0, end
        if weights.shape[0] != self.n_rows:
            raise ValueError("shapes do not match")
        sums = np.zeros((2, self.n_columns))
        cdef double[:, ::1] out = sums
        with nogil:
            while start < self.n_rows:
                end = min(start + self.block, self.n_rows)
                self.add_rows(start, end, &weights[start], &out[0, 0])
                self.add_squares(start, end, &weights[start], &out[1, 0])
                start = end
        return sums


# A dense matrix is `count` lines of `length` adjacent values, `stride` apart. The lines are its
# rows in C order and its columns in Fortran order, so two loops serve both products in both orders.

cdef simd_void _dots(
    const floating* a, Py_ssize_t stride, Py_ssize_t count, Py_ssize_t length, const double* v, double* out
) noexcept nogil:
    """out[i] += line i · v"""
    # Four lines at a time, a quarter of the block apart: memory serves four long streams fastest.
    cdef Py_ssize_t i, j, quarter = count // 4, apart = quarter * stride
    cdef double s0, s1, s2, s3
    for i in range(quarter):
        s0 = s1 = s2 = s3 = 0
        for j in range(length):
            s0 += a[j] * v[j]
            s1 += a[apart + j] * v[j]
            s2 += a[2 * apart + j] * v[j]
            s3 += a[3 * apart + j] * v[j]
        out[i] += s0
        out[i + quarter] += s1
        out[i + 2 * quarter] += s2
        out[i + 3 * quarter] += s3
        a += stride
    a += 3 * apart
    for i in range(4 * quarter, count):
        s0 = 0
        for j in range(length):
            s0 += a[j] * v[j]
        out[i] += s0
        a += stride


cdef simd_void _combine(
    const floating* a, Py_ssize_t stride, Py_ssize_t count, Py_ssize_t length, const double* c, double* out
) noexcept nogil:
    """out += Σ c[i] · line i"""
    cdef Py_ssize_t i = 0, j
    cdef double c0, c1, c2, c3
    while i + 4 <= count:
        c0, c1, c2, c3 = c[i], c[i + 1], c[i + 2], c[i + 3]
        if c0 != 0 or c1 != 0 or c2 != 0 or c3 != 0:
            for j in range(length):
                out[j] += c0 * a[j] + c1 * a[stride + j] + c2 * a[2 * stride + j] + c3 * a[3 * stride + j]
        a += 4 * stride
        i += 4
    while i < count:
        c0 = c[i]
        for j in range(length):
            out[j] += c0 * a[j]
        a += stride
        i += 1


cdef simd_void _squares(
    const floating* a, Py_ssize_t down, Py_ssize_t across, Py_ssize_t n, Py_ssize_t d,
    const double* r, double* g,
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double s
    if across == 1:
        for i in range(n):
            s = r[i]
            for j in range(d):
                g[j] += s * a[i * down + j] * a[i * down + j]
    else:
        for j in range(d):
            s = 0
            for i in range(n):
                s += r[i] * a[j * across + i] * a[j * across + i]
            g[j] += s


cdef simd_void _widen(const floating* a, Py_ssize_t step, Py_ssize_t length, double* out) noexcept nogil:
    cdef Py_ssize_t j
    if step == 1:
        for j in range(length):
            out[j] = a[j]
    else:
        for j in range(length):
            out[j] = a[j * step]


cdef simd_void _norm(const floating* a, Py_ssize_t step, Py_ssize_t length, double* out) noexcept nogil:
    cdef Py_ssize_t j
    cdef double s = 0
    if step == 1:
        for j in range(length):
            s += <double>a[j] * a[j]
    else:
        for j in range(length):
            s += <double>a[j * step] * a[j * step]
    out[0] = s


cdef class Dense(Matrix):
    """A float32 or float64 array in C or Fortran order; read-only and memory-mapped will do."""

    cdef readonly object array
    cdef const double* f64
    cdef const float* f32
    # Steps, in values, to the next row and the next column.
    cdef Py_ssize_t down, across

    def __init__(self, X):
        cdef const double[:, :] doubles
        cdef const float[:, :] floats
        self.array = X
        if X.itemsize == 8:
            doubles = X
            self.f64 = &doubles[0, 0]
        else:
            floats = X
            self.f32 = &floats[0, 0]
        self.n_rows, self.n_columns = X.shape
        self.size = self.n_rows * self.n_columns
        self.value_time = 0.1 if self.size < 2e6 else 0.25
        if X.flags.c_contiguous:
            self.down, self.across = self.n_columns, 1
            self.block = min(MAX_BLOCK, max(16, 32768 // max(self.n_columns, 1) // 16 * 16))
        elif X.flags.f_contiguous:
            self.down, self.across = 1, self.n_rows
            self.block = MAX_BLOCK
        else:
            raise ValueError("X must be contiguous")

    cdef void _product(
        self, Py_ssize_t start, Py_ssize_t stop, bint transposed, const double* v, double* out
    ) noexcept nogil:
        cdef bint by_rows = self.across == 1
        cdef Py_ssize_t first = start * self.down, stride = self.down if by_rows else self.across
        cdef Py_ssize_t count = stop - start if by_rows else self.n_columns
        cdef Py_ssize_t length = self.n_columns if by_rows else stop - start
        if by_rows == transposed:
            if self.f64:
                _combine(self.f64 + first, stride, count, length, v, out)
            else:
                _combine(self.f32 + first, stride, count, length, v, out)
        elif self.f64:
            _dots(self.f64 + first, stride, count, length, v, out)
        else:
            _dots(self.f32 + first, stride, count, length, v, out)

    cdef void dot(self, Py_ssize_t start, Py_ssize_t stop, const double* w, double* z) noexcept nogil:
        memset(z, 0, (stop - start) * sizeof(double))
        self._product(start, stop, False, w, z)

    cdef void add_rows(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        self._product(start, stop, True, r, g)

    cdef void add_squares(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        if self.f64:
            _squares(self.f64 + start * self.down, self.down, self.across, stop - start, self.n_columns, r, g)
        else:
            _squares(self.f32 + start * self.down, self.down, self.across, stop - start, self.n_columns, r, g)

    cdef int _gemm(
        self, Py_ssize_t start, Py_ssize_t stop, bint transposed, const double* V, int k, double* out
    ) noexcept nogil:
        cdef int m = stop - start, d = self.n_columns, lead = d
        cdef bint by_rows = True
        cdef double one = 1, zero = 0
        cdef double* B
        cdef Py_ssize_t i
        if self.f64:
            B = <double*>self.f64 + start * self.down
            by_rows = self.across == 1
            lead = self.down if by_rows else self.across
        else:
            B = <double*>malloc(sizeof(double) * m * d)
            if not B:
                return -1
            for i in range(m):
                self.copy_row(start + i, B + i * d)
        cdef char flip = b"T" if by_rows else b"N"
        if transposed:
            dgemm(b"T", &flip, &k, &d, &m, &one, <double*>V, &m, B, &lead, &one, out, &k)
        else:
            dgemm(&flip, b"T", &m, &k, &d, &one, B, &lead, <double*>V, &k, &zero, out, &m)
        if not self.f64:
            free(B)
        return 0

    cdef int matmul(
        self, Py_ssize_t start, Py_ssize_t stop, const double* W, int k, double* Z
    ) noexcept nogil:
        return self._gemm(start, stop, False, W, k, Z)

    cdef int add_outer(
        self, Py_ssize_t start, Py_ssize_t stop, const double* R, int k, double* G
    ) noexcept nogil:
        return self._gemm(start, stop, True, R, k, G)

    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil:
        if self.f64:
            _widen(self.f64 + row * self.down, self.across, self.n_columns, out)
        else:
            _widen(self.f32 + row * self.down, self.across, self.n_columns, out)

    cdef double squared_norm(self, Py_ssize_t row) noexcept nogil:
        cdef double total
        if self.f64:
            _norm(self.f64 + row * self.down, self.across, self.n_columns, &total)
        else:
            _norm(self.f32 + row * self.down, self.across, self.n_columns, &total)
        return total

    cdef void prefetch(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t j, width = 8 if self.f64 else 4
        cdef const char* base = <const char*>self.f64 if self.f64 else <const char*>self.f32
        if self.across == 1:
            for j in range(0, min(self.n_columns * width, 1024), 64):
                prefetch_line(base + row * self.down * width + j)
