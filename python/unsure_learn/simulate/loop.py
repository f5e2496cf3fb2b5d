"""Runs a session against simulated labellers."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from unsure_learn._typing import Features
from unsure_learn.active import Session
from unsure_learn.active.model import sure_votes
from unsure_learn.simulate.labellers import Labeller


def run(
    session: Session,
    labellers: Labeller | Sequence[Labeller] | Mapping[Any, Labeller],
    rounds: int,
    *,
    truth: Any = None,
    test: tuple[Features, Any] | None = None,
    every: int = 1,
) -> pd.DataFrame:
    """Let the labellers take turns for `rounds` questions, or until none has anything left.

    Returns a row for the start, every `every` rounds and the end: `round`; with `test`, which is
    (X, y), the classifier's `accuracy`; and with `truth`, the true label of each row of the
    session, how many items are `labelled` and how many of those have a `wrong` label. Gold items,
    and items that have only unsure answers, are not counted.

    >>> from unsure_learn.simulate import RecordedLabeller
    >>> session, truth = Session([[0.0], [1.0]], ["a", "b"]), ["a", "b"]
    >>> run(session, RecordedLabeller(dict(enumerate(truth))), 2, truth=truth)["labelled"].tolist()
    [0, 1, 2]
    """
    if not isinstance(labellers, Mapping):
        labellers = dict(enumerate(labellers if isinstance(labellers, Sequence) else [labellers]))
    if not labellers or every < 1 or rounds < 0:
        raise ValueError("run needs a labeller, rounds >= 0 and every >= 1.")
    if truth is not None and len(truth) != session.evidence().n_items:
        raise ValueError("truth must have a label for each row of the session's X.")

    def measure() -> dict[str, float]:
        row: dict[str, float] = {"round": done}
        if test is not None:
            row["accuracy"] = np.mean(session.predict(test[0]) == np.asarray(test[1]))
        if truth is not None:
            labels = session.labels()
            wrong = labels["label"].to_numpy() != np.asarray(truth)[labels["item"]]
            sure = np.isin(labels["item"], sure_votes(session.evidence())[0])
            row |= {"labelled": sure.sum(), "wrong": wrong[sure].sum()}
        return row

    done = idle = 0
    curve, turns = [measure()], cycle(labellers.items())
    while done < rounds and idle < len(labellers):
        name, labeller = next(turns)
        if (query := session.ask(name)) is None:
            idle += 1
            continue
        feedback = session.tell(query, labeller.answer(query.item))
        if query.kind == "gold":
            labeller.learn(query.item, feedback.label)
        done, idle = done + 1, 0
        if done % every == 0:
            curve.append(measure())
    return pd.DataFrame([*curve, measure()] if done % every else curve)
