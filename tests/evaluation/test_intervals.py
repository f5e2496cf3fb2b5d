import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

from unsure_learn.evaluation import allowed_errors, class_table, smallest_sample, wilson


@pytest.mark.parametrize(("k", "n"), [(0, 1), (0, 30), (7, 30), (30, 30), (999, 1000)])
def test_wilson_is_scipys(k, n):
    assert wilson(k, n) == pytest.approx(binomtest(k, n).proportion_ci(method="wilson"))


def test_wilson_ends_are_exact():
    low, high = wilson([0, 0, 9], [0, 9, 9])
    assert (low[0], high[0], low[1], high[2]) == (0, 1, 0, 1)


@pytest.mark.parametrize("error", [0.01, 0.05, 0.3])
@pytest.mark.parametrize("n", [5, 58, 59, 250, 3000])
def test_allowed_errors_are_those_within_the_clopper_pearson_bound(n, error):
    def bound(k):
        return binomtest(k, n, alternative="less").proportion_ci(method="exact").high

    k = allowed_errors(n, error)
    assert bound(k + 1) > error
    assert k == -1 or bound(k) <= error
    assert (k >= 0) == (n >= smallest_sample(error))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_class_table_is_scikit_learns(weighted):
    rng = np.random.default_rng(0)
    truth, predicted = rng.integers(4, size=200), rng.integers(-1, 3, size=200)
    weights = rng.random(200) if weighted else None
    table = class_table(truth, predicted, list("abcde"), weights)
    expected = precision_recall_fscore_support(
        truth, predicted, labels=range(5), sample_weight=weights, zero_division=np.nan
    )
    np.testing.assert_allclose(table[["precision", "recall", "f1", "support"]].T, expected)


def test_the_intervals_of_a_rare_class_hold_its_figures():
    shares = np.array([0.9, 0.02, 0.03, 0.05])  # of true and predicted 00, 01, 10 and 11
    true = {"precision": 5 / 7, "recall": 5 / 8, "f1": 10 / 15}
    held = []
    for counts in np.random.default_rng(0).multinomial(300, shares, 500):
        row = class_table([0, 0, 1, 1], [0, 1, 0, 1], [0, 1], counts).loc[1]
        held.append([row[f"{n}_low"] <= value <= row[f"{n}_high"] for n, value in true.items()])
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.025)
