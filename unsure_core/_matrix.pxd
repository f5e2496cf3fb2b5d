cdef class Matrix:
    cdef readonly Py_ssize_t n_rows, n_columns
    # Stored values: the work of one pass.
    cdef readonly Py_ssize_t size
    # Rows to take at a time, at most MAX_BLOCK, so that a second product finds them in the cache.
    cdef readonly Py_ssize_t block
    cdef readonly bint sparse
    # About how many nanoseconds a pass spends on a stored value.
    cdef readonly double value_time

    # Each product is over the rows B = X[start:stop]; z, r, Z and R begin at row `start`.
    # z = B w
    cdef void dot(self, Py_ssize_t start, Py_ssize_t stop, const double* w, double* z) noexcept nogil
    # g += Bᵀ r
    cdef void add_rows(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil
    # g += (B ∘ B)ᵀ r
    cdef void add_squares(self, Py_ssize_t start, Py_ssize_t stop, const double* r, double* g) noexcept nogil
    # Z = (B W)ᵀ, with W n_columns x k and Z k x (stop - start), both row-major. -1: out of memory.
    cdef int matmul(self, Py_ssize_t start, Py_ssize_t stop, const double* W, int k, double* Z) noexcept nogil
    # G += Bᵀ Rᵀ, with R shaped like Z and G like W. -1: out of memory.
    cdef int add_outer(
        self, Py_ssize_t start, Py_ssize_t stop, const double* R, int k, double* G
    ) noexcept nogil
    # out = X[row], written out in full.
    cdef void copy_row(self, Py_ssize_t row, double* out) noexcept nogil
    # X[row] · w
    cdef double row_dot(self, Py_ssize_t row, const double* w) noexcept nogil
    cdef double squared_norm(self, Py_ssize_t row) noexcept nogil
    # A hint that this row is wanted soon.
    cdef void prefetch(self, Py_ssize_t row) noexcept nogil


cdef enum:
    MAX_BLOCK = 256
