"""Counts the words, word pairs and character n-grams of texts, with no Python object for each.

An n-gram is known by a 64-bit hash. Model files hold these hashes, so they must never change.
"""

import numpy as np

from cpython.unicode cimport (
    Py_UNICODE_ISALNUM,
    Py_UNICODE_ISSPACE,
    PyUnicode_DATA,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cdef enum:
    WORD = 1
    PAIR = 2
    LETTERS = 3
    BLANK = 32

cdef struct Slot:
    uint64_t key  # 0 if the slot is free
    int32_t column
    int32_t entry  # where this n-gram was last counted


cdef inline uint64_t mix(uint64_t state, uint64_t value) noexcept:
    state = (state ^ value) * <uint64_t>0x9E3779B97F4A7C15ULL
    return (state ^ (state >> 29)) | <uint64_t>1 << 63


cdef inline bint in_word(Py_UCS4 letter) noexcept:
    cdef unsigned int c = letter
    if c < 0x80:
        return c - 97 < 26 or c - 48 < 10
    if c < 0x2000:  # takes in the vowel signs of Indic scripts, which are not alphanumeric
        return c >= 0x300 and not Py_UNICODE_ISSPACE(letter) or Py_UNICODE_ISALNUM(letter)
    # Chinese and Japanese have no spaces, so each of their characters stands as a word.
    return not 0x2E80 <= c < 0xA000 and Py_UNICODE_ISALNUM(letter)


cdef class _Counter:
    cdef uint8_t[::1] memory
    cdef Slot* slots
    cdef uint64_t mask
    cdef uint64_t[::1] keys
    cdef int32_t[::1] indices
    cdef float[::1] counts
    cdef Py_ssize_t columns, entries, row_start
    cdef bint growing

    def __init__(self, known):
        self.growing = known is None
        self.keys = np.array([] if self.growing else known, np.uint64)
        self.columns = len(self.keys)
        self.indices, self.counts = np.empty(0, np.int32), np.empty(0, np.float32)
        self.rehash(self.columns + 1)

    cdef rehash(self, Py_ssize_t capacity):
        cdef Py_ssize_t column
        cdef Slot* slot
        self.mask = (1 << int(2 * capacity).bit_length()) - 1
        self.memory = np.zeros((self.mask + 1) * sizeof(Slot), np.uint8)
        self.slots = <Slot*>&self.memory[0]
        for column in range(self.columns):
            slot = self.find(self.keys[column])
            slot[0] = Slot(self.keys[column], <int32_t>column, -1)

    cdef reserve(self):
        """Makes room for more n-grams."""
        cdef Py_ssize_t entry
        if self.entries >= 2**31 - 1:
            raise ValueError("The texts are too long in all: the limit is about 500 MB of text.")
        if self.entries == self.indices.shape[0]:
            size = min(2 * self.entries + 1024, 2**31 - 1)
            self.indices = _grown(self.indices, self.entries, size, np.int32)
            self.counts = _grown(self.counts, self.entries, size, np.float32)
        if self.growing and self.columns == self.keys.shape[0]:
            self.keys = _grown(self.keys, self.columns, 2 * self.columns + 1023, np.uint64)
            self.rehash(self.keys.shape[0])
            # The text that is being read goes on counting where it has counted so far.
            for entry in range(self.row_start, self.entries):
                self.find(self.keys[self.indices[entry]]).entry = <int32_t>entry

    cdef inline Slot* find(self, uint64_t key) noexcept:
        cdef uint64_t at = key & self.mask
        while self.slots[at].key != key and self.slots[at].key:
            at = (at + 1) & self.mask
        return self.slots + at

    cdef inline int add(self, uint64_t key) except -1:
        if self.entries == self.indices.shape[0] or (self.growing and self.columns == self.keys.shape[0]):
            self.reserve()
        cdef Slot* slot = self.find(key)
        if not slot.key:
            if not self.growing:
                return 0
            slot[0] = Slot(key, <int32_t>self.columns, -1)
            self.keys[self.columns] = key
            self.columns += 1
        if slot.entry >= self.row_start:
            self.counts[slot.entry] += 1
        else:
            slot.entry = <int32_t>self.entries
            self.indices[self.entries] = slot.column
            self.counts[self.entries] = 1
            self.entries += 1
        return 0

    cdef read(self, str text):
        cdef Py_ssize_t start, i = 0, n = len(text)
        cdef int kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef uint64_t word, previous = 0, letter, one, two, three
        self.row_start = self.entries
        while i < n:
            letter = PyUnicode_READ(kind, data, i)
            i += 1
            if Py_UNICODE_ISSPACE(<Py_UCS4>letter):
                continue
            word = mix(WORD, letter)
            if in_word(<Py_UCS4>letter):
                # The hashes of the last one, two and three characters of " word ".
                start = i
                three, two, one = 0, mix(mix(LETTERS, BLANK), letter), mix(LETTERS, letter)
                while i < n and in_word(PyUnicode_READ(kind, data, i)):
                    letter = PyUnicode_READ(kind, data, i)
                    i += 1
                    word = mix(word, letter)
                    if three:
                        self.add(mix(three, letter))
                    three, two, one = mix(two, letter), mix(one, letter), mix(LETTERS, letter)
                    self.add(three)
                if i > start:
                    self.add(mix(three, BLANK))
                    self.add(mix(two, BLANK))
            self.add(word)
            if previous:
                self.add(mix(mix(PAIR, previous), word))
            previous = word


cdef _grown(old, Py_ssize_t used, Py_ssize_t size, dtype):
    new = np.empty(size, dtype)
    new[:used] = old[:used]
    return new


def count_ngrams(list texts, known=None):
    """The (counts, indices, indptr) of a CSR matrix, and the hash of each of its columns.

    The texts are in lower case. With `known` hashes, those are the columns.
    """
    cdef _Counter counter = _Counter(known)
    cdef int64_t[::1] indptr = np.zeros(len(texts) + 1, np.int64)
    cdef Py_ssize_t row
    for row in range(len(texts)):
        counter.read(texts[row])
        indptr[row + 1] = counter.entries
    counts, indices = np.asarray(counter.counts), np.asarray(counter.indices)
    parts = counts[:counter.entries], indices[:counter.entries], np.asarray(indptr, np.int32)
    return parts, np.asarray(counter.keys)[:counter.columns]
