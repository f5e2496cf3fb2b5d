"""The view of a CSR matrix.

It stands apart from _matrix because, with reordered sums allowed, the compiler vectorises its dot
product into one that takes twice as long.
"""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from unsure_core._matrix cimport Matrix
from unsure_core._simd cimport prefetch_line

import numpy as np

ctypedef fused index:
    int32_t
    int64_t


cdef enum Product:
    DOT, ADD_ROWS, ADD_SQUARES, MATMUL, ADD_OUTER, NORM


cdef inline void _csr(
    Product product, const floating* values, const index* columns, const int64_t* ends, Py_ssize_t m,
    const double* v, Py_ssize_t k, double* out, double* line,
) noexcept nogil:
    cdef Py_ssize_t i, c, p, first, last
    cdef double s, t
    for i in range(m):
        first, last = ends[i], ends[i + 1]
        if product == DOT:
            s = t = 0
            for p in range(first, last - 1, 2):
                s += values[p] * v[columns[p]]
                t += values[p + 1] * v[columns[p + 1]]
            if last > first:  # multiplied, since a branch on an odd length would be mispredicted
                t += ((last - first) & 1) * values[last - 1] * v[columns[last - 1]]
            out[i] = s + t
        elif product == ADD_ROWS:
            s = v[i]
            if s != 0:
                for p in range(first, last):
                    out[columns[p]] += s * values[p]
        elif product == ADD_SQUARES:
            s = v[i]
            for p in range(first, last):
                out[columns[p]] += s * values[p] * values[p]
        elif product == NORM:
            s = 0
            for p in range(first, last):
                s += <double>values[p] * values[p]
            out[i] = s
        elif product == MATMUL:
            memset(line, 0, k * sizeof(double))
            for p in range(first, last):
                s = values[p]
                for c in range(k):
                    line[c] += s * v[columns[p] * k + c]
            for c in range(k):
                out[c * m + i] = line[c]
        else:
            for c in range(k):
                line[c] = v[c * m + i]
            for p in range(first, last):
                s = values[p]
                for c in range(k):
                    out[columns[p] * k + c] += s * line[c]


cdef class Sparse(Matrix):
    """A float32 or float64 CSR matrix with no repeated entries."""

    cdef readonly object array
    cdef const double[::1] f64
    cdef const float[::1] f32
    cdef const int32_t[::1] i32
    cdef const int64_t[::1] i64, ends
    cdef bint doubles, wide

    def __init__(self, X):
        self.array = X
        self.doubles, self.wide = X.data.itemsize == 8, X.indices.itemsize == 8
        if self.doubles:
            self.f64 = X.data
        else:
            self.f32 = X.data
        if self.wide:
            self.i64 = X.indices
        else:
            self.i32 = X.indices
        self.ends = np.ascontiguousarray(X.indptr, np.int64)
        self.n_rows, self.n_columns = X.shape
        self.size = self.ends[self.n_rows]
        self.block, self.sparse, self.value_time = 32, True, 1

    cdef inline int _product(
        self, Product product, Py_ssize_t start, Py_ssize_t stop, const double* v, int k, double* out
    ) noexcept nogil:
        cdef const int64_t* ends = &self.ends[start]
        cdef double* line = NULL
        if k:
            line = <double*>malloc(k * sizeof(double))
            if not line:
                return -1
        if self.doubles and self.wide:
            _csr(product, &self.f64[0], &self.i64[0], ends, stop - start, v, k, out, line)
        elif self.doubles:
            _csr(product, &self.f64[0], &self.i32[0], ends, stop - start, v, k, out, line)
        elif self.wide:
            _csr(product, &self.f32[0], &self.i64[0], ends, stop - start, v, k, out, line)
        else:
            _csr(product, &self.f32[0], &self.i32[0], ends, stop - start, v, k, out, line)
        if k:
            free(line)
        return 0

    cdef void dot(self, Py_ssize_t start, Py_ssize_t stop, const double* w, double* z) noexcept nogil:
        self._product(DOT, start, stop, w, 0, z)

    cdef void add_rows(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        self._product(ADD_ROWS, start, stop, r, 0, g)

    cdef void add_squares(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        self._product(ADD_SQUARES, start, stop, r, 0, g)

    cdef int matmul(
        self, Py_ssize_t start, Py_ssize_t stop, const double* W, int k, double* Z
    ) noexcept nogil:
        return self._product(MATMUL, start, stop, W, k, Z)

    cdef int add_outer(
        self, Py_ssize_t start, Py_ssize_t stop, const double* R, int k, double* G
    ) noexcept nogil:
        return self._product(ADD_OUTER, start, stop, R, k, G)

    cdef double row_dot(self, Py_ssize_t row, const double* w) noexcept nogil:
        cdef double z
        self._product(DOT, row, row + 1, w, 0, &z)
        return z

    cdef double squared_norm(self, Py_ssize_t row) noexcept nogil:
        cdef double total
        self._product(NORM, row, row + 1, NULL, 0, &total)
        return total

    cdef void prefetch(self, Py_ssize_t row) noexcept nogil:
        # A fixed number of lines: a loop that ends with the row would be mispredicted.
        cdef Py_ssize_t line, p = self.ends[row]
        cdef const char* values = <const char*>&self.f64[p] if self.doubles else <const char*>&self.f32[p]
        cdef const char* columns = <const char*>&self.i64[p] if self.wide else <const char*>&self.i32[p]
        for line in range(4):
            prefetch_line(values + 128 * line)
            prefetch_line(values + 128 * line + 64)
            prefetch_line(columns + 64 * line)
