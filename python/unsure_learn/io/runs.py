"""The folder that `unsure-learn fit` writes."""

import re
from pathlib import Path

from unsure_learn.io.output import PathLike
from unsure_learn.io.tables import read_table

OUTPUTS = (
    "model.npz",
    "labels.csv",
    "consensus.csv",
    "annotators.csv",
    "issues.csv",
    "machines.csv",
    "report.html",
)
#: Lists the questions and their folders, if there are several.
QUESTIONS = "questions.csv"
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d")  # on Windows


def folder_names(questions: list[str]) -> list[str]:
    """A name for each question that any file system takes, and tells from the others."""
    names: dict[str, str] = {}
    for question in questions:
        name = stem = re.sub(r"[^\w-]+", "-", question)[:60].strip("-") or "question"
        number = 1
        while name.casefold() in names or _RESERVED.fullmatch(name.casefold()):
            number += 1
            name = f"{stem}-{number}"
        names[name.casefold()] = name
    return list(names.values())


def question_folders(out: PathLike) -> dict[str, Path]:
    """The folder of each question of the run in `out`; empty if it had only one question.

    >>> question_folders("run")
    {}
    """
    file = Path(out) / QUESTIONS
    if not file.is_file() or not file.read_bytes().lstrip(b"\xef\xbb\xbf").startswith(
        b"question,folder"
    ):
        return {}
    table = read_table(file, names=["question", "folder"])
    return {row.question: Path(out) / Path(row.folder).name for row in table.itertuples()}
