"""`unsure-learn fit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unsure_learn.cli import options
from unsure_learn.cli.console import check_not_input

#: The package and class of each method.
METHODS = {
    "crowd": ("crowd", "CrowdClassifier"),
    "leur": ("leur", "LEUR"),
    "leur-naive": ("leur", "LEURNaive"),
    "leur-pc": ("leur", "LEURPC"),
    "raykar": ("crowd", "Raykar"),
    "pc": ("crowd", "PC"),
    "sspc": ("crowd", "SSPC"),
    "dawid-skene": ("crowd", "DawidSkene"),
    "majority-vote": ("crowd", "MajorityVote"),
}


def fit(
    answers: Annotated[
        list[Path],
        Argument(
            metavar="ANSWERS...",
            help="Tables of answers, labelling tools' exports, or folders of them; oldest first.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    features: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table with an item column, an .npz, or a folder of tables or images. By "
            "default, any text that ANSWERS hold.",
        ),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")] = "crowd",
    report: Annotated[bool, Option(help="Cross-validate, and write report.html.")] = True,
    show_items: Annotated[
        bool, Option(help="Put the texts and pictures of up to 50 items in report.html.")
    ] = True,
    gold: options.Gold = None,
    machines: options.Machines = None,
    unsure: options.Unsure = None,
    missing: options.Missing = None,
    format: options.Format = "auto",
    item: options.ItemColumn = None,
    annotator: options.AnnotatorColumn = None,
    label: options.LabelColumn = None,
    question_column: options.QuestionColumn = None,
    header: options.Header = None,
    tag: options.Tag = None,
    tag_separator: options.TagSeparator = None,
    no_tag: options.NoTag = None,
    text: options.TextColumns = None,
    category: options.CategoryColumns = None,
    use: options.UseColumns = None,
    ignore: options.IgnoreColumns = None,
    encoder: options.Encoder = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Learn a label for each item, a classifier and a report on the annotators from answers."""
    from unsure_learn.cli.inputs import Reading, read_inputs
    from unsure_learn.features import FeatureOptions
    from unsure_learn.io.runs import OUTPUTS, QUESTIONS
    from unsure_learn.responses.layout import column_key

    known = {column_key(n): home for key, home in METHODS.items() for n in (key, home[1])}
    if column_key(method) not in known:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder, but {out} is a file.")
    if out.resolve() in (path.resolve() for path in answers):
        raise ValueError(
            f"{out} holds the answers, and so would the results. Choose another --out."
        )
    given = [*answers, features, gold]
    check_not_input([out / name for name in (*OUTPUTS, QUESTIONS)], given)
    reading = Reading(
        format, item, annotator or None, label or None, question_column, header, unsure or None,
        missing or None, tag or None, tag_separator, no_tag or None, encoding,
    )  # fmt: skip
    kinds = FeatureOptions(text or (), category or (), use or (), ignore or (), encoder, decimal)
    inputs = read_inputs(
        answers, features, gold, kinds, reading, machines or (), out=out, learn=True
    )
    # Only now, so that bad input is refused without the wait for scikit-learn.
    from unsure_learn.cli.training import train

    train(inputs, *known[column_key(method)], out, report, show_items)
