"""What the report shows of an item, cut down so that the page stays small."""

import base64
import io
from contextlib import suppress
from pathlib import Path

from unsure_learn._typing import Ints
from unsure_learn.features import FeatureOptions, Items
from unsure_learn.features.images import picture
from unsure_learn.project.cards import Content
from unsure_learn.project.display import MOST_NUMBERS, Display, NothingToShow
from unsure_learn.responses.values import text_of

LONGEST_TEXT, LONGEST_FIELD, THUMBNAIL = 4000, 300, 240


def previews(items: Items | None, rows: Ints) -> dict[int, Content]:
    """By row: the text, fields and picture that a labeller would see."""
    if items is None or items.table is None or not len(rows):
        return {}
    try:
        display = Display.choose(items, (), FeatureOptions())
    except NothingToShow:
        return {}
    chosen = items[rows]
    texts = chosen.column(display.text) if display.text else [""] * len(rows)
    columns = chosen.columns(display.fields[:MOST_NUMBERS])
    return {
        row: Content(
            _cut(text, LONGEST_TEXT),
            [(_cut(c.name, LONGEST_FIELD), _cut(c.iloc[k], LONGEST_FIELD)) for c in columns],
            _thumbnail(file) if file else None,
        )
        for k, (row, text, file) in enumerate(zip(rows, texts, display.files(chosen), strict=True))
    }


def _cut(cell: object, most: int) -> str:
    text = text_of(cell)
    return text if len(text) <= most else f"{text[:most]}…"


def _thumbnail(file: Path) -> str | None:
    # A fit to other columns needs no picture, so one that is gone must not cost the report.
    with suppress(ValueError):
        picture(file, THUMBNAIL).save(stream := io.BytesIO(), "jpeg", quality=80)
        return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
    return None
