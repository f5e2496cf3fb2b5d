# Branch-free exp and log1p on the ranges the losses need, so loops that call them vectorise.
from cython cimport floating
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy


cdef inline double _exp_nonpositive64(double x) noexcept nogil:
    cdef double c = -708.0 if x < -708.0 else x
    cdef double shifted = c * 1.4426950408889634 + 6755399441055744.0
    cdef double k = shifted - 6755399441055744.0
    cdef double r = (c - k * 6.93147180369123816490e-01) - k * 1.90821492927058770002e-10
    cdef double r2 = r * r, r4 = r2 * r2, scale
    cdef uint64_t bits
    # Taylor's series in Estrin's order, whose short chains of products run side by side.
    cdef double p = (1.0 / 479001600 + r * (1.0 / 6227020800.0)) * r4
    p += (1.0 / 40320 + r * (1.0 / 362880)) + (1.0 / 3628800 + r * (1.0 / 39916800)) * r2
    p = p * r4 + ((1.0 / 24 + r * (1.0 / 120)) + (1.0 / 720 + r * (1.0 / 5040)) * r2)
    p = 1 + (r + (p * r4 + (0.5 + r * (1.0 / 6)) * r2))
    memcpy(&bits, &shifted, 8)
    bits = (bits + 1023) << 52
    memcpy(&scale, &bits, 8)
    return 0.0 if x < -708.0 else p * scale


cdef inline float _exp_nonpositive32(float x) noexcept nogil:
    cdef float c = <float>-87.0 if x < <float>-87.0 else x
    cdef float shifted = c * <float>1.44269504 + <float>12582912.0
    cdef float k = shifted - <float>12582912.0
    cdef float r = (c - k * <float>0.693359375) + k * <float>2.12194440e-4
    cdef float p = <float>(1.0 / 5040.0)
    cdef float scale
    cdef uint32_t bits
    p = p * r + <float>(1.0 / 720.0)
    p = p * r + <float>(1.0 / 120.0)
    p = p * r + <float>(1.0 / 24.0)
    p = p * r + <float>(1.0 / 6.0)
    p = p * r + <float>0.5
    p = p * r + <float>1.0
    p = p * r + <float>1.0
    memcpy(&bits, &shifted, 4)
    bits = (bits + 127) << 23
    memcpy(&scale, &bits, 4)
    return <float>0.0 if x < <float>-87.0 else p * scale


cdef inline floating exp_nonpositive(floating x) noexcept nogil:
    if floating is double:
        return _exp_nonpositive64(x)
    else:
        return _exp_nonpositive32(x)


cdef inline floating log1p_unit(floating u) noexcept nogil:
    """log(1 + u) for u in [0, 1], as an atanh series."""
    cdef bint high = u > <floating>0.41421356
    cdef floating s = (u - <floating>1.0 if high else u) / (u + (<floating>3.0 if high else <floating>2.0))
    cdef floating q = s * s
    cdef floating p = <floating>(1.0 / 9.0)
    if floating is double:
        p = p + q * (1.0 / 11 + q * (1.0 / 13 + q * (1.0 / 15 + q * (1.0 / 17 + q * (1.0 / 19)))))
    p = <floating>(1.0 / 7.0) + q * p
    p = <floating>(1.0 / 5.0) + q * p
    p = <floating>(1.0 / 3.0) + q * p
    return (s + s) * (<floating>1.0 + q * p) + (<floating>0.6931471805599453 if high else <floating>0.0)
