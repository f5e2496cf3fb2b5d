from unsure_core._matrix cimport Matrix


cdef enum:
    # The largest Hessian that is factored.
    MAX_ORDER = 4096


cdef class Curvature:
    cdef readonly Matrix matrix
    cdef readonly bint fit_intercept
    # As in Objective: of the approximation in hand, and the price of the next.
    cdef readonly double distrust, cost
    # How many more times `adapt` may stand in for a build.
    cdef int adaptations
    cdef double stretch
    cdef double[::1] built, axis
    cdef object run
    cdef int form
    cdef bint needs_doubles
    # Rows to sample for the next Hessian; 0 before the first build.
    cdef Py_ssize_t budget
    cdef double alpha, mass
    cdef double[::1] centre, diagonal, scratch
    cdef double[:, ::1] factor, basis

    cpdef build(self, const double[::1] h, double alpha, bint kinked)
    cdef adapt(self, const double[::1] h, const double[::1] z, const double[::1] x)
    cdef void _add_mean_row(self, double* w) noexcept nogil
    cpdef solve(self, double[::1] v)
    cdef double price(self, Py_ssize_t m, bint kinked) noexcept
    cdef double pass_time(self) noexcept
    cdef build_diagonal(self, rows, weights)
    cdef bint uncorrelated(self, rows, weights) except -1
    cdef build_hessian(self, rows, weights, bint kinked)
    cdef void centred_row(self, Py_ssize_t row, double weight, double* out) noexcept nogil


cdef tuple select(const double[::1] h, Py_ssize_t budget)
cdef bint cholesky(double* A, int n, double ridge) noexcept nogil
cdef void cholesky_solve(const double* L, int n, double* v) noexcept nogil
cdef void woodbury_factor(const double* A, int m, int d, double ridge, double* L) noexcept nogil
cdef void woodbury_solve(
    const double* A, const double* L, int m, int d, double ridge, double* v, double* scratch
) noexcept nogil
