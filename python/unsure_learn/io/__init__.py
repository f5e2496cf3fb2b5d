"""Tables in and out: files of answers, gold labels and items."""

from unsure_learn.io.gold import Gold, read_gold
from unsure_learn.io.output import atomic_write, csv_chunks, write_csv
from unsure_learn.io.reading import read_questions, read_responses
from unsure_learn.io.runs import question_folders
from unsure_learn.io.tables import read_table

__all__ = [
    "Gold",
    "atomic_write",
    "csv_chunks",
    "question_folders",
    "read_gold",
    "read_questions",
    "read_responses",
    "read_table",
    "write_csv",
]
