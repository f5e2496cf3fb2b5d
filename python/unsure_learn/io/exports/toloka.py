"""The results that Toloka gives to download."""

from functools import reduce

import pandas as pd

from unsure_learn.io.exports.base import Export, prefixed, statuses
from unsure_learn.responses.layout import column_key
from unsure_learn.responses.values import mapped, text_of


def read_toloka(frame: pd.DataFrame) -> Export:
    inputs, outputs, gold = (prefixed(frame, p) for p in ("input:", "output:", "golden:"))
    own = {column_key(name): column for name, column in prefixed(frame, "assignment:").items()}
    item = own.get("taskid")
    if item is None:
        item = reduce(
            lambda left, right: mapped(left, text_of) + " | " + mapped(right, text_of),
            (column for _, column in inputs.items()),
        )
    status = statuses(own.get("status"), len(frame))
    return Export(item, inputs, status, own.get("workerid"), outputs, own.get("started"), gold=gold)
