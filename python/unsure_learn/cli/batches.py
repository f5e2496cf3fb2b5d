"""Writes items for people to answer: as a table, or as tasks for Label Studio."""

import json
import os
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from unsure_learn.cli.console import say
from unsure_learn.features import Items
from unsure_learn.io import atomic_write, read_table, write_csv
from unsure_learn.responses.layout import GOLD, USUAL, column_key
from unsure_learn.responses.values import counted, filled, text_of

#: Columns of the items that would give the answer away.
_ANSWERS = ("label", *GOLD)
#: Names that would mean something else when the answers are read back: from a tool, or a table.
_TAKEN_IN_TASKS = ("id", "annotator")
_TAKEN_IN_TABLES = (*USUAL["annotator"], *USUAL["label"], "confidence")


def check_batch_file(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() not in (".csv", ".json", ""):
        raise ValueError(
            f"--out must be a .csv file for a table, or a .json file for Label Studio, not {out}."
        )
    if out.is_file() and out.suffix.lower() == ".csv":
        try:
            labels = read_table(out).get("label", [])
        except ValueError:
            return
        if filled(labels).any():
            raise ValueError(f"{out} holds answers, which would be lost. Choose another --out.")


def write_batch(batch: pd.DataFrame, items: Items | None, out: Path) -> None:
    """Write the rows of `batch`, each with the content of the same row of `items`.

    A table ends in an empty column `label`, for the answer.
    """
    batch = batch.reset_index(drop=True)
    as_tasks = out.suffix.lower() == ".json"
    taken = [*batch.columns, *(_TAKEN_IN_TASKS if as_tasks else _TAKEN_IN_TABLES)]
    table = pd.concat([batch, _content(items, taken)], axis=1)
    if as_tasks:
        if items is not None and "image" in table:
            table["image"] = [_local_address(items.folder, cell) for cell in table["image"]]
        # Label Studio refuses a task whose text is null.
        records = table.astype(object).where(table.notna(), "").to_dict("records")
        tasks = (json.dumps({"data": data}, ensure_ascii=False, default=str) for data in records)
        with atomic_write(out) as file:
            file.write(("[\n" + ",\n".join(tasks) + "\n]\n").encode())
    else:
        write_csv(table.assign(label=None), out)
    say(f"Wrote:      {counted(len(table), 'item')} to {out}")


def _content(items: Items | None, taken: list[str]) -> pd.DataFrame:
    """What a person needs to see of the items: every column but their vectors and answers."""
    if items is None or items.table is None:
        return pd.DataFrame()
    used = set(map(column_key, taken))
    return pd.DataFrame(
        {
            f"item_{name}" if column_key(name) in used else name: cells.reset_index(drop=True)
            for name, cells in items.table.items()
            if column_key(name) not in _ANSWERS
            and not any(isinstance(cell, list | np.ndarray) for cell in cells[:1])
        }
    )


def _local_address(folder: Path, cell: object) -> object:
    """Where Label Studio serves a file of the folder, if its document root is the one above."""
    name = text_of(cell)
    if name.startswith("/") or not os.path.isfile(folder / name):
        return cell
    return f"/data/local-files/?d={quote(f'{folder.resolve().name}/{name}')}"
