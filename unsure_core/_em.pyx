"""The passes of EM over answers and items.

An item is in one of S hidden states, which are its classes, and an answer has one of C codes. Tables
over annotators are J x C x S, so that an answer reads one short line.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from unsure_core._simd cimport prefetch_line, simd_void
from unsure_core._vmath cimport log1p_unit

import numpy as np


cdef inline double _log(double x) noexcept nogil:
    """The logarithm of a positive normal number, with no branch, so that loops vectorise."""
    cdef uint64_t bits, high
    cdef double exponent
    memcpy(&bits, &x, 8)
    high = (bits >> 52) | 0x4330000000000000ULL
    bits = (bits & 0x000FFFFFFFFFFFFFULL) | 0x3FF0000000000000ULL
    memcpy(&exponent, &high, 8)
    memcpy(&x, &bits, 8)
    return (exponent - (4503599627370496.0 + 1023)) * 0.6931471805599453 + log1p_unit(x - 1)


cdef simd_void _add_logs(
    double* above, double* below, double power, Py_ssize_t n, double* out
) noexcept nogil:
    """Add log(above / below^power) to `out`, and reset both products."""
    cdef Py_ssize_t s
    for s in range(n):
        out[s] += _log(above[s]) - power * _log(below[s])
        above[s] = below[s] = 1


cdef class AnswerTable:
    """Answers as three parallel arrays, and the sums over them."""

    cdef const int32_t[::1] row, annotator, code
    cdef Py_ssize_t n_items, n_annotators, n_codes

    def __init__(self, row, annotator, code, n_items, n_annotators, n_codes):
        self.row, self.annotator, self.code = row, annotator, code
        self.n_items, self.n_annotators, self.n_codes = n_items, n_annotators, n_codes
        for part, size in ((row, n_items), (annotator, n_annotators), (code, n_codes)):
            if len(part) != len(row) or len(part) and not 0 <= part.min() <= part.max() < size:
                raise ValueError("an answer is out of range")

    def counts(self, const double[:, ::1] states, const double[::1] weights):
        """How often each annotator is expected to have given each code in each state."""
        cdef Py_ssize_t a, s, width = states.shape[1]
        cdef const double* source
        cdef double* line
        cdef double weight
        if not states.shape[0] == weights.shape[0] == self.n_items:
            raise ValueError("shapes do not match")
        table = np.zeros((self.n_annotators, self.n_codes, width))
        cdef double[:, :, ::1] out = table
        with nogil:
            for a in range(self.row.shape[0]):
                source, line = &states[self.row[a], 0], &out[self.annotator[a], self.code[a], 0]
                weight = weights[self.row[a]]
                for s in range(width):
                    line[s] += weight * source[s]
        return table

    def sums(self, const double[:, :, ::1] table):
        """For each item, the sum of its answers' lines."""
        cdef Py_ssize_t a, s, width = table.shape[2]
        cdef const double* source
        cdef double* line
        if table.shape[0] != self.n_annotators or table.shape[1] != self.n_codes:
            raise ValueError("shapes do not match")
        sums = np.zeros((self.n_items, width))
        cdef double[:, ::1] out = sums
        with nogil:
            for a in range(self.row.shape[0]):
                source, line = &table[self.annotator[a], self.code[a], 0], &out[self.row[a], 0]
                for s in range(width):
                    line[s] += source[s]
        return sums


cdef class Records:
    """Weighs each answer by its author's record on the other items.

    `counts` are of `states`, each item's times its weight. For an answer c by annotator j, the
    precision Q(s) is their counts of the states behind c, shrunk towards a guess that weighs as
    `strength` answers. The guess starts from `crowd[c]`. It moves by j's `lead` in hits over the
    crowd, divided by the `room` for one: towards c if that is positive, and else towards `mix`.

    The answer's factor is Q / m, with m the mix of states in j's record. The geometric mean of an
    item's m is its prior, so an item with one answer gets Q itself. As far as m comes from the
    `dealing` of items, and not from j's leanings, it also tilts the guess by Bayes' rule.
    """

    cdef AnswerTable answers
    cdef const double[:, :, ::1] counts
    cdef const double[:, ::1] states, crowd, by_code, by_state
    cdef const double[::1] weights, mix, tilt, lead, room, sizes
    cdef double strength, skill, at_random
    cdef Py_ssize_t width

    def __init__(
        self, AnswerTable answers, states, weights, counts, *, crowd, mix, skill, lead, room, strength,
        dealing,
    ):
        self.answers, self.states, self.weights, self.counts = answers, states, weights, counts
        self.crowd, self.mix, self.skill, self.strength = crowd, mix, skill, strength
        self.lead, self.room, self.width = lead, room, len(mix)
        self.by_code = by_code = np.einsum("jcs->jc", counts)
        self.by_state, self.sizes = np.einsum("jcs->js", counts), by_code.sum(axis=1)
        self.at_random, self.tilt = 1 - dealing, dealing / mix

    cdef inline void guess(
        self, Py_ssize_t j, Py_ssize_t c, double own, double hit, double* out
    ) noexcept nogil:
        """The guess, without an answer of weight `own` that was right by `hit`."""
        cdef Py_ssize_t s
        cdef const double* crowd = &self.crowd[c, 0]
        cdef const double* mix = &self.mix[0]
        cdef double lead = (self.lead[j] - own * (hit - crowd[c])) / (self.room[j] - own * (1 - self.mix[c]))
        cdef double up = min(max(lead / (1 - self.skill), 0), 0.999)
        cdef double down = min(max(-lead / self.skill, 0), 1)
        for s in range(self.width):
            out[s] = (1 - up - down) * crowd[s] + down * mix[s]
        out[c] += up

    cdef inline void weigh(self, Py_ssize_t a, double* precision, double* dealt) noexcept nogil:
        """Q and m of answer a."""
        cdef Py_ssize_t s, i = self.answers.row[a], j = self.answers.annotator[a], c = self.answers.code[a]
        cdef const double* state = &self.states[i, 0]
        cdef const double* count = &self.counts[j, c, 0]
        cdef const double* total = &self.by_state[j, 0]
        cdef const double* mix = &self.mix[0]
        cdef const double* tilt = &self.tilt[0]
        cdef double own = self.weights[i], strength = self.strength, at_random = self.at_random, scale = 1
        cdef double per_code = 1 / (self.by_code[j, c] - own + strength)
        cdef double per_answer = 1 / (self.sizes[j] - own + strength)
        self.guess(j, c, own, state[c], precision)
        # With thousands of annotators, the tables do not fit in the cache.
        cdef Py_ssize_t soon = min(a + 8, self.answers.row.shape[0] - 1)
        j, c = self.answers.annotator[soon], self.answers.code[soon]
        prefetch_line(&self.counts[j, c, 0])
        prefetch_line(&self.by_state[j, 0])
        for s in range(self.width):
            dealt[s] = (strength * mix[s] + max(total[s] - own * state[s], 0)) * per_answer
        if at_random < 1:
            scale = 0
            for s in range(self.width):
                precision[s] *= at_random + tilt[s] * dealt[s]
                scale += precision[s]
        scale = strength / scale
        for s in range(self.width):
            precision[s] = (scale * precision[s] + max(count[s] - own * state[s], 0)) * per_code

    def guesses(self):
        """Every annotator's guess, J x C x S."""
        cdef Py_ssize_t j, c
        table = np.empty_like(self.counts)
        cdef double[:, :, ::1] out = table
        for j in range(out.shape[0]):
            for c in range(out.shape[1]):
                self.guess(j, c, 0, 0, &out[j, c, 0])
        return table

    def log_posterior(self):
        """Each item's states given its answers alone, up to a constant; 0 without answers."""
        cdef const int32_t[::1] row = self.answers.row
        cdef Py_ssize_t a, s, end = 0, size = 0, n = row.shape[0], width = self.width
        sums = np.zeros((self.answers.n_items, width))
        cdef double[:, ::1] out = sums, work = np.ones((4, width))
        cdef double* precision = &work[0, 0]
        cdef double* dealt = &work[1, 0]
        cdef double* above = &work[2, 0]
        cdef double* below = &work[3, 0]
        cdef double power = 0
        with nogil:
            for a in range(n):
                if a == end:
                    while end < n and row[end] == row[a]:
                        end += 1
                    power = 1 - 1.0 / (end - a)
                self.weigh(a, precision, dealt)
                for s in range(width):
                    above[s] *= precision[s]
                    below[s] *= dealt[s]
                # Eight factors cannot underflow, and share their logarithms.
                size += 1
                if size == 8 or a + 1 == end:
                    size = 0
                    _add_logs(above, below, power, width, &out[row[a], 0])
        return sums

    def judge(self, const double[:, ::1] states, const double[:, ::1] values):
        """Take each answer out of its item's posterior, `states`.

        Returns the mean then of its code's line of `values`, C x S, and the likeliest state.
        """
        cdef const int32_t[::1] row = self.answers.row
        cdef Py_ssize_t a, s, best, n = row.shape[0]
        cdef const double* line
        cdef const double* base
        cdef double total, mean
        if states.shape[0] != self.answers.n_items or not states.shape[1] == values.shape[1] == self.width:
            raise ValueError("shapes do not match")
        means, suggested = np.empty(n), np.empty(n, np.int32)
        cdef double[::1] means_out = means, others = np.empty(self.width), dealt = np.empty(self.width)
        cdef int32_t[::1] suggested_out = suggested
        with nogil:
            for a in range(n):
                self.weigh(a, &others[0], &dealt[0])
                # A lone answer takes its author's mix with it.
                base = &self.mix[0]
                if a and row[a - 1] == row[a] or a + 1 < n and row[a + 1] == row[a]:
                    base = &dealt[0]
                for s in range(self.width):
                    others[s] = states[row[a], s] * base[s] / others[s]
                total, mean, best, line = 0, 0, 0, &values[self.answers.code[a], 0]
                for s in range(self.width):
                    total += others[s]
                    mean += others[s] * line[s]
                    if others[s] > others[best]:
                        best = s
                means_out[a], suggested_out[a] = mean / total, best
        return means, suggested


def posterior(const double[:, ::1] prior, double tie, const double[:, ::1] likelihood):
    """Bayes' rule, from class probabilities (one row, or one for each item) and Davidson's ties.

    Returns each item's states; its targets, in which a tie counts half for each of its classes; and
    the probability of its answers. Without a column for the ambiguous state, `tie` is ignored.
    """
    cdef Py_ssize_t i, c, n = likelihood.shape[0], k = prior.shape[1], width = likelihood.shape[1]
    cdef bint ties = width > k
    cdef const double* p
    cdef double total, halves, pairs, share
    if prior.shape[0] not in (1, n) or width not in (k, k + 1):
        raise ValueError("shapes do not match")
    states, evidence = np.empty((n, width)), np.empty(n)
    targets = np.empty((n, k)) if ties else states
    cdef double[:, ::1] q = states, t = targets
    cdef double[::1] out = evidence, h = np.empty(k)
    with nogil:
        for i in range(n):
            p = &prior[i if prior.shape[0] > 1 else 0, 0]
            total = halves = pairs = 0
            for c in range(k):
                # The floor lets the answers overrule a classifier that is certain.
                q[i, c] = max(p[c], 1e-100) * likelihood[i, c]
                total += q[i, c]
            if ties:
                for c in range(k):
                    h[c] = sqrt(max(p[c], 1e-100))
                    pairs += tie * h[c] * halves
                    halves += h[c]
                q[i, k] = pairs * likelihood[i, k]
                total += q[i, k]
            out[i] = total / (1 + pairs)
            for c in range(width):
                q[i, c] /= total  # a division, so that a gold label gets exactly 1
            if ties:
                share = 0.5 * tie * likelihood[i, k] / total
                for c in range(k):
                    t[i, c] = q[i, c] + share * h[c] * (halves - h[c])
    return states, targets, evidence


def movement(const double[:, ::1] before, const double[:, ::1] after):
    """The probability that moved between states, for the mean item."""
    cdef Py_ssize_t i, s
    cdef double total = 0
    if before.shape[0] != after.shape[0] or before.shape[1] != after.shape[1]:
        raise ValueError("shapes do not match")
    with nogil:
        for i in range(before.shape[0]):
            for s in range(before.shape[1]):
                total += fabs(after[i, s] - before[i, s])
    return total / (2 * max(before.shape[0], 1))
