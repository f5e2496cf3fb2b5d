"""`unsure-learn predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unsure_learn.cli import options
from unsure_learn.cli.console import check_not_input, counted, progress, say


def predict(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A model.npz, or the folder that has it.")
    ],
    features: Annotated[
        Path, Option(metavar="FILE", help="New items, of the kind that the model was fitted on.")
    ],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the predictions.")],
    item: options.ItemColumn = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Label new items: item, label, and a probability for each class."""
    from unsure_learn.features import read_items
    from unsure_learn.io import write_csv
    from unsure_learn.io.tables import about
    from unsure_learn.models import Model

    check_not_input([out], [model, model / "model.npz", features])
    fitted = Model.load(model)
    as_text = fitted.recipe.columns("category", "text", "image")
    with progress() as report, about(features):
        report("Reading", 0)
        items = read_items(features, item=item, encoding=encoding, as_text=as_text)
        predictions = fitted.predictions(items, report, decimal)
    write_csv(predictions, out)
    if out.is_file():
        say(f"Wrote {counted(len(predictions), 'prediction')} to {out}")
