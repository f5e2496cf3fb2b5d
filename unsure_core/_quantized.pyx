"""A copy of dense rows in 16 bits a value, on which a pass reads a quarter of the bytes.

Each row has its own unit. Products run in float32 within a block of rows, and in float64 beyond it.
"""

from cython cimport floating
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from unsure_core._matrix cimport MAX_BLOCK, Matrix
from unsure_core._simd cimport prefetch_line, simd_void

import numpy as np

cpdef enum:
    # A row is kept on the stack while it is worked on.
    MAX_COLUMNS = 4096

# Word j of a row of m words holds column j in its low half and column m + j in its high half. Every
# loop then works on 32-bit lanes alone, which is what compilers vectorise best. The high value is read
# as the whole word, and is rounded with the low half in place, so that no mask is needed.

cdef inline float _low(int32_t word) noexcept nogil:
    return <int32_t>(<uint32_t>word << 16)


cdef inline float _high(int32_t word) noexcept nogil:
    return word


cdef inline uint32_t _bits(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return bits


cdef simd_void _narrow(const floating* x, const char* later, Py_ssize_t d, float* row) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(0, d * <Py_ssize_t>sizeof(floating), 64):
        prefetch_line(later + j)
    for j in range(d):
        row[j] = <float>x[j]


cdef simd_void _quantize(
    const float* rows, Py_ssize_t first, Py_ssize_t count, Py_ssize_t m, int32_t* words, double* units,
    double* norms,
) noexcept nogil:
    """Round `count` rows of 2m values, of which the first has the number `first`."""
    cdef Py_ssize_t i, j
    cdef uint32_t top, low, high
    cdef float largest, scale, total, dither
    cdef const float* row
    for i in range(count):
        row, total, top = rows + 2 * m * i, 0, 0
        for j in range(2 * m):
            total += row[j] * row[j]
            top = max(top, _bits(row[j]) & 0x7FFFFFFFU)
        memcpy(&largest, &top, 4)
        units[i], norms[i] = max(largest, <float>1e-25) * (1.0 / 32765 / 65536), total
    for i in range(count):
        row, scale = rows + 2 * m * i, <float>(1.0 / 65536 / units[i])
        # Shifted to be positive, so that a cast rounds down; the dither makes that unbiased.
        dither = 32768 + ((first + i) * 159 & 255) * <float>(1.0 / 256)
        for j in range(m):
            low = <uint32_t><int32_t>(row[j] * scale + dither) ^ 0x8000U
            high = <int32_t>(row[m + j] * scale + (dither - <int32_t>low * <float>(1.0 / 65536)))
            words[m * i + j] = (high ^ 0x8000U) << 16 | low


cdef simd_void _dots(
    const int32_t* a, Py_ssize_t count, Py_ssize_t m, Py_ssize_t d, const double* units, const double* w,
    double* z,
) noexcept nogil:
    cdef float v[MAX_COLUMNS]
    cdef float s0, s1, s2, s3
    cdef Py_ssize_t i, j, quarter = (count + 3) // 4, last = count - 1, i1, i2, i3
    for j in range(d):
        v[j] = <float>w[j]
    memset(v + d, 0, (2 * m - d) * sizeof(float))
    # Four long streams, as in Dense. Past the end, the last row is taken again.
    for i in range(quarter):
        i1, i2, i3 = min(i + quarter, last), min(i + 2 * quarter, last), min(i + 3 * quarter, last)
        s0 = s1 = s2 = s3 = 0
        for j in range(m):
            s0 += _low(a[i * m + j]) * v[j] + _high(a[i * m + j]) * v[m + j]
            s1 += _low(a[i1 * m + j]) * v[j] + _high(a[i1 * m + j]) * v[m + j]
            s2 += _low(a[i2 * m + j]) * v[j] + _high(a[i2 * m + j]) * v[m + j]
            s3 += _low(a[i3 * m + j]) * v[j] + _high(a[i3 * m + j]) * v[m + j]
        z[i], z[i1], z[i2], z[i3] = s0 * units[i], s1 * units[i1], s2 * units[i2], s3 * units[i3]


cdef simd_void _combine(
    const int32_t* a, Py_ssize_t count, Py_ssize_t m, Py_ssize_t d, const double* units, const double* r,
    double* g,
) noexcept nogil:
    cdef float low[MAX_COLUMNS]
    cdef float high[MAX_COLUMNS]
    cdef float c[MAX_BLOCK]
    cdef Py_ssize_t i, j
    cdef int32_t p, q, s, t
    for j in range(m):
        low[j] = high[j] = 0
    for i in range(count):
        c[i] = <float>(r[i] * units[i])
    for i in range(0, count - 3, 4):
        for j in range(m):
            p, q, s, t = a[i * m + j], a[(i + 1) * m + j], a[(i + 2) * m + j], a[(i + 3) * m + j]
            low[j] += c[i] * _low(p) + c[i + 1] * _low(q) + c[i + 2] * _low(s) + c[i + 3] * _low(t)
            high[j] += c[i] * _high(p) + c[i + 1] * _high(q) + c[i + 2] * _high(s) + c[i + 3] * _high(t)
    for i in range(count - count % 4, count):
        for j in range(m):
            low[j] += c[i] * _low(a[i * m + j])
            high[j] += c[i] * _high(a[i * m + j])
    for j in range(min(m, d)):
        g[j] += low[j]
    for j in range(d - m):
        g[m + j] += high[j]


cdef simd_void _widen(
    const int32_t* a, Py_ssize_t m, Py_ssize_t d, double unit, double* out
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(min(m, d)):
        out[j] = unit * _low(a[j])
    for j in range(d - m):
        out[m + j] = unit * _high(a[j])


cdef simd_void _add_squares(const double* row, Py_ssize_t d, double weight, double* g) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(d):
        g[j] += weight * row[j] * row[j]


cdef class Quantized(Matrix):
    """The rows of `array`, each of which is contiguous. `spans` and `run` are as in Binary.

    `noise` is the mean variance of a value's rounding error, which has mean 0.
    """

    cdef readonly object array
    cdef readonly double noise
    cdef int32_t[:, ::1] words
    cdef double[::1] units, norms
    cdef Py_ssize_t m

    def __init__(self, array, spans, run):
        self.array, (self.n_rows, self.n_columns) = array, array.shape
        if self.n_columns > MAX_COLUMNS or array.strides[1] != array.itemsize:
            raise ValueError("the rows are too long or not contiguous")
        self.size, self.block = self.n_rows * self.n_columns, MAX_BLOCK if self.n_columns < 256 else 128
        self.value_time = 0.06
        self.m = (self.n_columns + 31) // 32 * 16
        # Each row starts a cache line.
        space = np.empty(self.n_rows * self.m + 16, np.int32)
        self.words = space[-space.ctypes.data % 64 // 4:][: self.n_rows * self.m].reshape(-1, self.m)
        self.units, self.norms = np.empty(self.n_rows), np.empty(self.n_rows)
        self.noise = sum(run(self._fill, spans)) / (6 * self.n_rows)

    def _fill(self, span):
        cdef const double[:, :] doubles = self.array if self.array.itemsize == 8 else None
        cdef const float[:, :] floats = self.array if doubles is None else None
        cdef float rows[MAX_COLUMNS]
        cdef Py_ssize_t i, end, start = span[0], stop = span[1], d = self.n_columns, width = 2 * self.m
        cdef Py_ssize_t ahead = (1 + 1024 // d) * self.array.strides[0]
        cdef bint wide = doubles is not None
        cdef double total = 0
        memset(rows, 0, sizeof(rows))
        with nogil:
            while start < stop:
                end = min(start + max(1, 1024 // width), stop)
                for i in range(start, end):
                    if wide:
                        _narrow(&doubles[i, 0], <char*>&doubles[i, 0] + ahead, d, rows + (i - start) * width)
                    else:
                        _narrow(&floats[i, 0], <char*>&floats[i, 0] + ahead, d, rows + (i - start) * width)
                _quantize(
                    rows, start, end - start, self.m, &self.words[start, 0], &self.units[start],
                    &self.norms[start],
                )
                for i in range(start, end):
                    # A NaN or an infinity in a row makes its norm one too, and so the noise.
                    total += (65536 * self.units[i]) ** 2 + 0 * self.norms[i]
                start = end
        return total

    cdef void dot(self, Py_ssize_t start, Py_ssize_t stop, const double* w, double* z) noexcept nogil:
        _dots(&self.words[start, 0], stop - start, self.m, self.n_columns, &self.units[start], w, z)

    cdef void add_rows(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        _combine(&self.words[start, 0], stop - start, self.m, self.n_columns, &self.units[start], r, g)

    cdef void add_squares(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil:
        cdef double row[MAX_COLUMNS]
        cdef Py_ssize_t i
        for i in range(start, stop):
            self.copy_row(i, row)
            _add_squares(row, self.n_columns, r[i - start], g)

    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil:
        _widen(&self.words[row, 0], self.m, self.n_columns, self.units[row], out)

    def squared_norms(self):
        return np.asarray(self.norms)

    cdef void prefetch(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(0, min(self.m, 256), 16):
            prefetch_line(&self.words[row, j])
