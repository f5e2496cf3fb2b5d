"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

ItemColumn = Annotated[
    str | None,
    Option("--item-column", "--item", metavar="NAME", help="The column or field of item ids."),
]
Encoding = Annotated[
    str, Option("--encoding", metavar="NAME", help="The encoding of text files, such as cp1252.")
]
Decimal = Annotated[
    str | None,
    Option("--decimal", metavar="MARK", help="'.' or ',', if the numbers do not tell."),
]
TextColumns = Annotated[
    list[str] | None, Option("--text", metavar="COLUMN", help="Read as text. Repeatable.")
]
CategoryColumns = Annotated[
    list[str] | None, Option("--category", metavar="COLUMN", help="Read as categories. Repeatable.")
]
UseColumns = Annotated[
    list[str] | None, Option("--use", metavar="COLUMN", help="Use only these columns. Repeatable.")
]
IgnoreColumns = Annotated[
    list[str] | None, Option("--ignore", metavar="COLUMN", help="Do not use. Repeatable.")
]
Encoder = Annotated[
    str | None,
    Option(
        "--encoder",
        metavar="NAME",
        help="A pretrained encoder of the texts or images: a Hugging Face name or a folder.",
    ),
]

# How files of answers are read.
Format = Annotated[
    str,
    Option(
        "--format",
        metavar="NAME",
        help="long, wide, transposed, counts, lists, label-studio, prodigy, mturk, toloka, "
        "argilla, appen or doccano.",
    ),
]
AnnotatorColumn = Annotated[
    list[str] | None,
    Option(
        "--annotator-column",
        "--annotator",
        metavar="NAME",
        help="Who answered. Repeat it to pick the columns of a wide table.",
    ),
]
LabelColumn = Annotated[
    list[str] | None,
    Option(
        "--label-column",
        "--question",
        metavar="NAME",
        help="The answers' column or question. Repeatable.",
    ),
]
QuestionColumn = Annotated[
    str | None,
    Option("--question-column", metavar="NAME", help="Says which question each row answers."),
]
Header = Annotated[
    str | None,
    Option("--header", metavar="A,B,C", help="Names the columns of answers that have no header."),
]
Unsure = Annotated[
    list[str] | None,
    Option("--unsure", metavar="TEXT", help="The label that means unsure. Repeatable."),
]
Missing = Annotated[
    list[str] | None,
    Option(
        "--missing", metavar="TEXT", help="A label that means 'not asked', such as NA. Repeatable."
    ),
]
Tag = Annotated[
    list[str] | None,
    Option(
        "--tag", metavar="NAME", help="Read only this tag, as a yes-or-no question. Repeatable."
    ),
]
TagSeparator = Annotated[
    str | None,
    Option(
        "--tag-separator", metavar="MARK", help="What joins an answer's tags; '' if nothing does."
    ),
]
NoTag = Annotated[
    list[str] | None,
    Option(
        "--no-tag", metavar="TEXT", help="The label that means no tag applies; '' is an empty one."
    ),
]
Gold = Annotated[
    Path | None, Option("--gold", metavar="FILE", help="A table of items whose label is known.")
]
Machines = Annotated[
    list[str] | None,
    Option(
        "--machine",
        metavar="NAME",
        help="An annotator that is a language model or a program. Repeatable.",
    ),
]
