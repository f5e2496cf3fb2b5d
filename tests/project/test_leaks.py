import numpy as np
import pandas as pd
import pytest

from unsure_learn.project import leaking_columns

TRUTH = np.random.default_rng(0).integers(2, size=200)
NAMES = np.array(["good", "bad"], object)
IS_GOLD = np.arange(200) < 40


def slip(column, rows=1):
    return np.where(np.arange(200) < rows, 1 - column, column)


@pytest.mark.parametrize("labels", [NAMES, np.arange(2)])
@pytest.mark.parametrize(
    ("column", "leaks"),
    [
        (NAMES[slip(TRUTH)], True),
        (slip(TRUTH), True),
        (np.array(["y", "n"])[slip(TRUTH, 3)], True),
        (np.where(np.arange(200) % 3, NAMES[TRUTH], ""), True),
        (slip(IS_GOLD.astype(int)), True),
        (IS_GOLD | (np.arange(200) == 199), True),
        (slip(TRUTH, 10), False),
        (np.zeros(200), False),
        (TRUTH + np.random.default_rng(1).random(200), False),
        (np.arange(200) % 2, False),
    ],
)
def test_a_column_leaks_even_with_a_slip_or_in_other_words(labels, column, leaks):
    gold = dict(enumerate(labels[TRUTH[:40]].tolist()))
    assert leaking_columns(pd.DataFrame({"x": column}), gold) == ["x"] * leaks


def test_a_rare_class_does_not_make_a_steady_column_leak():
    column = (np.arange(200) == 100).astype(int)
    assert not leaking_columns(
        pd.DataFrame({"x": column}), {row: int(row < 2) for row in range(40)}
    )
