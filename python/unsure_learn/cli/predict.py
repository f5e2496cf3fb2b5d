"""`unsure-learn predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unsure_learn.cli import options
from unsure_learn.cli.console import check_not_input, say


def predict(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A model.npz, or the folder that `fit` wrote.")
    ],
    features: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="New items, of the kind that the model was fitted on. CSV and Parquet files, or "
            "a folder of them, may be larger than memory.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the predictions.")],
    min_confidence: Annotated[
        float,
        Option(
            metavar="P",
            min=0,
            max=1,
            help="Answer 'unsure' where no class is at least this probable.",
        ),
    ] = 0.0,
    item: options.ItemColumn = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Label new items: item, label, and a probability for each class."""
    from unsure_learn.cli.stream import ItemStream, check_outside
    from unsure_learn.io import atomic_write, csv_chunks, question_folders
    from unsure_learn.io.tables import about
    from unsure_learn.models import Model, predict_questions
    from unsure_learn.responses import UNSURE
    from unsure_learn.responses.values import counted

    folders = question_folders(model) or {"": model}
    check_not_input([out], [model, features, *(f / "model.npz" for f in folders.values())])
    check_outside(out, features)
    models = {question: Model.load(folder) for question, folder in folders.items()}
    recipe = next(iter(models.values())).recipe
    as_text = recipe.columns("category", "text", "image")
    stream = ItemStream(features, item, encoding, as_text, need_ids=False)
    written = unsure = 0
    with atomic_write(out) as file, about(features):
        for items, step in stream.blocks("Predicting"):
            frame = predict_questions(models, items, step, decimal, min_confidence=min_confidence)
            file.writelines(csv_chunks(frame, header=not written))
            if min_confidence:
                unsure += int((frame.iloc[:, 1 : 1 + len(models)] == UNSURE).sum(axis=None))
            written += len(items)
    if out.is_file():
        doubts = f", with {counted(unsure, 'unsure label')}" if min_confidence else ""
        say(f"Wrote {counted(written, 'prediction')} to {out}{doubts}")
