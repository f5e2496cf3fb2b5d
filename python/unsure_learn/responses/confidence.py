"""The confidence that an annotator, usually a language model, states beside an answer."""

from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Array, Floats
from unsure_learn.responses.values import factorize, texts_of


def probabilities(cells: Any, annotator: Array) -> Floats | None:
    """Stated confidences from 0 to 1, with NaN for a gap; None if there are none.

    An annotator with a number above 10 writes percentages. Words, and the grades of a short
    scale such as 1 to 5, are no probabilities and count as gaps.
    """
    codes, distinct = factorize(cells)
    texts = pd.Series([*texts_of(distinct), ""], dtype=object)
    numbers = pd.to_numeric(texts.str.rstrip("% ").str.replace(",", "."), errors="coerce")
    stated = np.where(texts.str.endswith("%"), numbers / 100, numbers).astype(np.float64)[codes]
    stated[(stated < 0) | (stated > 100)] = np.nan
    top = np.zeros(annotator.max() + 1)
    np.fmax.at(top, annotator, stated)
    stated /= np.select([top <= 1, top > 10], [1, 100], np.nan)[annotator]
    return None if np.isnan(stated).all() else stated
