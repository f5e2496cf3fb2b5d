"""`unsure-learn evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unsure_learn.cli import options
from unsure_learn.cli.console import check_not_input


def evaluate(
    labels: Annotated[
        Path,
        Argument(
            metavar="LABELS",
            help="A table of item, label and confidence, such as labels.csv or any predictions.",
        ),
    ],
    gold: Annotated[
        Path, Option(metavar="FILE", help="The true labels of a random sample of the items.")
    ],
    max_error: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Find the confidence below which people must check, so that at most this share "
            "of all the items, such as 0.05, keeps a wrong label.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write the items to check: a .csv table, or .json tasks for Label Studio. "
            "--max-error is then 0.05 by default.",
        ),
    ] = None,
    features: Annotated[
        Path | None, Option(metavar="FILE", help="The items, whose content --out then holds.")
    ] = None,
    item: options.ItemColumn = None,
    label: Annotated[
        str | None,
        Option("--label-column", "--question", metavar="NAME", help="The labels' column."),
    ] = None,
    tag: Annotated[
        str | None, Option(metavar="NAME", help="The tag that the labels say yes or no to.")
    ] = None,
    confidence: Annotated[
        str | None, Option("--confidence-column", metavar="NAME", help="The confidences' column.")
    ] = None,
    unsure: options.Unsure = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Measure labels against a random sample of known truth, and say which ones to check."""
    from unsure_learn import evaluation
    from unsure_learn.cli import auditing
    from unsure_learn.cli.batches import check_batch_file, write_batch
    from unsure_learn.cli.stream import ItemStream, check_outside
    from unsure_learn.evaluation.intervals import check_max_error

    if labels.is_dir():
        labels = labels / "labels.csv"
    if out is not None:
        check_not_input([out], [labels, gold, features])
        check_outside(out, features)
        check_batch_file(out)
        max_error = 0.05 if max_error is None else max_error
    if max_error is not None:
        check_max_error(max_error)
    table = auditing.read_labels(labels, item, label, tag, confidence, decimal, encoding)
    truth = auditing.read_truth(gold, table, item, label, tag, encoding)
    result = evaluation.evaluate(table, truth, unsure_label=unsure or None)
    auditing.say_figures(result, len(table))
    if max_error is not None:
        doubtful = auditing.say_promise(result, len(table), max_error)
        if out is not None:
            ids = doubtful["item"].to_numpy()
            content = ItemStream(features, item, encoding).content(ids) if features else None
            write_batch(doubtful, content, out)
