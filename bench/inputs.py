"""Synthetic features and simulated answers for the timings."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from unsure_learn import Responses


def features(n, d, kind="clean", seed=0):
    rng = np.random.default_rng(seed)
    if kind == "text":  # 60 words a row, as frequent as in Zipf's law
        words = (d ** rng.random((n, 60))).astype(np.int32) - 1
        ends = np.arange(n + 1, dtype=np.int32) * 60
        X = sparse.csr_matrix((np.ones(words.size), words.ravel(), ends), (n, d))
        X.sum_duplicates()
        X.data *= np.log(n / np.bincount(X.indices)[X.indices]) + 1
        return normalize(X)
    if kind == "embeddings":  # rows of unit length, with a common direction and a falling spectrum
        axes = np.linalg.qr(rng.normal(size=(d, d)))[0] / np.sqrt(np.arange(1, d + 1))[:, None]
        return normalize(rng.standard_normal((n, d)) @ axes + 1.5 * rng.normal(size=d) / d**0.5)
    X = rng.standard_normal((n, d), np.float32 if kind == "float32" else np.float64)
    if kind == "correlated":
        X += rng.normal(size=(n, 10)) @ rng.normal(size=(10, d)) / 2
    return X * np.logspace(-2, 2, d) if kind == "scaled" else X


def answers(X, kind="clean", *, classes=2, unsure=0.2, annotators=1, each=1, seed=1):
    """`each` answers to every row, from annotators who follow one noisy linear rule."""
    rng, (n, d) = np.random.default_rng(seed), X.shape
    weights = rng.normal(size=(d, classes))
    logits = X @ (weights / np.logspace(-2, 2, d)[:, None] if kind == "scaled" else weights)
    logits = 2 * (logits - logits.mean(axis=0)) / logits.std(axis=0)
    logits[:, 0] += 6 * (kind == "imbalanced")
    row = np.arange(n).repeat(each)
    code = (logits[row] + rng.gumbel(size=(len(row), classes))).argmax(axis=1)
    gaps = np.diff(np.sort(logits)[:, -2:])[row, 0] + 2 * rng.random(len(row))
    code[gaps < np.quantile(gaps, unsure)] = classes
    who = rng.integers(annotators, size=n)[row] + np.arange(len(row)) % each
    return Responses.from_codes(
        row, who % annotators, code, items=n, annotators=annotators, classes=np.arange(classes)
    )
