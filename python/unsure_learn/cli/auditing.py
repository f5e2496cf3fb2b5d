"""Reads the files that `evaluate` is given, and says what it found."""

from math import isinf, isnan
from pathlib import Path
from typing import Any

import pandas as pd

from unsure_learn.cli.console import say, warn
from unsure_learn.evaluation import Evaluation, smallest_sample
from unsure_learn.evaluation.audit import check_unique, find_role
from unsure_learn.features import Items
from unsure_learn.features.numbers import read_numbers
from unsure_learn.io import read_table
from unsure_learn.io.gold import GoldTable, match_gold
from unsure_learn.io.joining import Pool
from unsure_learn.io.reading import Question
from unsure_learn.io.sources import Reading
from unsure_learn.io.tables import about
from unsure_learn.responses import Responses
from unsure_learn.responses.layout import column_key, find_column, no_column
from unsure_learn.responses.values import counted, filled, listed

_FIGURES = {"precision": "precision", "recall": "recall", "f1": "F1"}


def read_labels(
    path: Path,
    item: str | None,
    label: str | None,
    tag: str | None,
    confidence: str | None,
    decimal: str | None,
    encoding: str,
) -> pd.DataFrame:
    """The file's item and label, and any confidence, answers and probabilities, by those names."""

    def numeric(header: Any) -> dict[str, str]:
        prefix = f"p_{label or tag or ''}_".lower()
        if not any(name.lower().startswith(prefix) for name in header):
            prefix = "p_"
        names = {n: f"p_{n[len(prefix) :]}" for n in header if n.lower().startswith(prefix)}
        stated = confidence and find_column(header, "confidence", confidence)
        if stated := stated or find_role(header, "confidence"):
            names = {stated: "confidence"}
        return names | {name: "answers" for name in header if column_key(name) == "answers"}

    expected = [name for name in (item, label, confidence, "confidence") if name]
    frame = read_table(path, names=expected, encoding=encoding, numbers=numeric)
    with about(path):
        items = Items.from_frame(frame, item, need_ids=True)
        check_unique(items.ids)
        named = label or next((n for n in frame if tag and column_key(n) == column_key(tag)), None)
        named = find_column(frame, "label", named) if named else find_role(frame, "label")
        if named is None:
            raise no_column("label", frame.columns)
        table = pd.DataFrame({"item": items.ids, "label": frame[named]})
        for name, usual in numeric(frame.columns).items():
            try:
                mark = decimal or frame.attrs.get("decimal")
                table[usual] = read_numbers([frame[name]], items.ids, mark)[:, 0]
            except ValueError as error:  # its advice would be about features
                raise ValueError(str(error).partition(" Correct or")[0]) from None
    return table


def read_truth(
    path: Path,
    labels: pd.DataFrame,
    item: str | None,
    label: str | None,
    tag: str | None,
    encoding: str,
) -> dict[Any, Any]:
    """By item: the labels in the column `label` of a file of gold, or else in its usual one."""
    ids, table = labels["item"].to_numpy(), GoldTable(path, item, encoding)
    with about(path):
        name = tag or label or "label"
        question = Question(name, Responses.from_array([]), {}, label or "label", tag)
        items, cells = table.of(question, Pool(ids, "item"), Reading(), alone=True)
        gold = match_gold(items, cells, ids, None).labels
        if gaps := len(cells) - int(filled(cells).sum()):
            warn(
                f"{path} leaves {counted(gaps, 'item')} without a label. If those are the hard "
                "ones, the figures are too good. Label the whole sample."
            )
    return dict(zip(ids[list(gold)], gold.values(), strict=True))


def say_figures(result: Evaluation, n_items: int) -> None:
    say(f"Sample:     {result.size:,} of {counted(n_items, 'item')}")
    if result.unanswered_only:
        say("            no person answered any of them, so the figures are for such items alone")
    say(f"Accuracy:   {result.accuracy:.1%} (95% interval {result.low:.1%} to {result.high:.1%})")
    if result.unlabelled:
        say(f"            {result.unlabelled:,} with an unsure or empty label, counted as wrong")
    say(f"Macro-F1:   {result.macro_f1:.1%}")
    rows = [["class", "items", *_FIGURES.values()]]
    for name, row in result.classes.iterrows():
        figures = (_figure(row[f], row[f"{f}_low"], row[f"{f}_high"]) for f in _FIGURES)
        rows.append([listed([name]), f"{row.support:,.0f}", *figures])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say()
    for name, *cells in rows:
        say("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))


def _figure(value: float, low: float, high: float) -> str:
    return "-" if isnan(value) else f"{value:.1%} ({100 * low:.0f}-{100 * high:.0f})"


def say_promise(result: Evaluation, n_items: int, max_error: float) -> pd.DataFrame:
    """Say which labels may be accepted, and give the others as a batch to check."""
    threshold, doubtful = result.threshold(max_error), result.to_check(max_error)
    error, needed = f"{100 * max_error:g}%", smallest_sample(max_error)
    say()
    if result.size < needed:
        say(f"Accept:     no label. A promise of {error} needs a sample of at least {needed:,}.")
    elif isinf(threshold):
        say(f"Accept:     no label. Even the surest are wrong too often to promise {error}.")
    else:
        accepted = counted(n_items - result.size - len(doubtful), "label")
        say(f"Accept:     {accepted} outside the sample, with a confidence of at least {threshold}")
        items = "the unanswered items" if result.unanswered_only else "all items"
        promise = f"with 95% confidence, at most {error} of {items} keep a wrong label"
        say(f"Promise:    {'none, as the sample is not fair' if result.fault else promise}")
    say(f"Check:      {counted(len(doubtful), 'item')} ({len(doubtful) / n_items:.1%})")
    confidence = result.confidence[doubtful.index]
    return doubtful[["item"]].assign(
        kind="check", suggested=doubtful["label"], confidence=confidence
    )
