"""How often each machine is right, as far as people's answers show."""

import numpy as np
import pandas as pd

from unsure_learn._typing import Array
from unsure_learn.crowd.inference import Inference
from unsure_learn.evaluation.intervals import wilson
from unsure_learn.responses import Responses

COLUMNS = ["machine", "label", "answers", "checked", "accuracy", "low", "high"]


def machine_table(y: Responses, found: Inference) -> pd.DataFrame:
    """For the machines' answers `y`: a row for each machine, and one for each label that it gave.

    `accuracy` is the agreement with people's label on the `checked` items. As those are often the
    hard ones, it is moved by how much more the prior trusts the machine on all its items. The 95%
    interval allows for half that move being wrong, and for people's own mistakes: where nothing
    confirms a person's answer, they may be no better than the machine.
    """
    y = y.select(y.code < len(y.classes))
    if found.prior is None or not len(y.row):
        return pd.DataFrame(columns=COLUMNS)
    peoples, lone = np.full(len(y), -1), np.zeros(len(y), bool)
    if people := found.people:
        sure = ~people.annotators.blank
        alone = people.annotators.latest * people.annotators.shares
        peoples[people.rows[sure]] = alone[sure].argmax(axis=1)
        lone[people.rows] = sure & ~people.annotators.checked
    place, checked = found.rows.searchsorted(y.row), peoples[y.row] >= 0
    expected, believed = found.prior[place, y.code], found.proba[place, y.code]

    # Each answer counts in its machine's first line, and in that of its label.
    width = len(y.classes) + 1
    lines = np.r_[y.annotator * width, y.annotator * width + 1 + y.code]
    used, lines = np.unique(lines, return_inverse=True)

    def total(values: Array) -> Array:
        return np.bincount(lines, np.tile(values, 2))

    answers, n = np.bincount(lines), total(checked)
    size = np.where(n > 0, n, np.nan)
    shift = total(expected) / answers - total(expected * checked) / size
    agreement = total(peoples[y.row] == y.code) / size
    # Two annotators of equal skill agree beyond chance by the square of that skill.
    chance = 1 / len(y.classes)
    equal = chance + np.sqrt((agreement - chance).clip(0) * (1 - chance))
    corrected = agreement + (equal - agreement) * total(lone[y.row]) / size
    corrected = np.maximum(corrected, total(believed * checked) / size).clip(agreement)
    low = wilson(np.nan_to_num(agreement) * n, n)[0] + np.nan_to_num(shift - abs(shift) / 2)
    high = wilson(np.nan_to_num(corrected) * n, n)[1] + np.nan_to_num(shift + abs(shift) / 2)
    labels = np.array([None, *y.classes.tolist()], object)[used % width]
    figures = [rate.clip(0, 1) for rate in (agreement + shift, low, high)]
    table = [y.annotators[used // width], pd.Series(labels, dtype=object), answers, n.astype(int)]
    return pd.DataFrame(dict(zip(COLUMNS, table + figures, strict=True)))
