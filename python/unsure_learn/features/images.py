"""A folder of images, and the names by which answers refer to them."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from unsure_learn.responses.values import counted, listed, text_of

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".bmp", ".gif", ".tiff", ".tif"),
)
#: Pictures that Pillow does not read.
_UNREAD = (".heic", ".heif", ".svg", ".dcm", ".jxl", ".dng", ".cr2", ".nef", ".arw")
_ADDRESS = re.compile(rf"(.*?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))}))(?:[?&#].*)?", re.I)
#: Label Studio puts this before the name of an uploaded file.
_UPLOADED = re.compile(r"[0-9a-f]{8}-")


def image_name(cell: Any) -> str | None:
    """The path in an image's address, such as a URL with a query; None for anything else."""
    found = _ADDRESS.fullmatch(text_of(cell))
    return None if found is None else unquote(found[1]).replace("\\", "/")


def image_files(folder: Path) -> list[str]:
    found = (file.relative_to(folder) for file in folder.rglob("*"))
    shown = sorted(f.as_posix() for f in found if not any(p.startswith(".") for p in f.parts))
    files = [file for file in shown if file.lower().endswith(IMAGE_SUFFIXES)]
    if unread := [file for file in shown if file.lower().endswith(_UNREAD)]:
        warnings.warn(
            f"{folder}: left out {counted(len(unread), 'picture')} in a format that cannot be "
            f"read ({listed(unread, 3)}). Save them as JPEG or PNG.",
            stacklevel=2,
        )
    if not files:
        raise ValueError(f"The folder has no images ({', '.join(IMAGE_SUFFIXES)}).")
    return files


def match_images(files: list[str], addresses: Mapping[Any, Any]) -> dict[str, str]:
    """The file for each id whose address names exactly one.

    An address may end in the file's path or its name, with or without the suffix.
    """
    aliases = [
        (alias, file)
        for file, path in zip(files, map(PurePosixPath, map(text_of, files)), strict=True)
        for alias in {str(path), str(path.with_suffix("")), path.name, path.stem}
    ]
    uses = Counter(alias for alias, _ in aliases)
    named = {alias: file for alias, file in aliases if uses[alias] == 1}
    matched = {}
    for item, address in addresses.items():
        parts = re.split(r"/|\?d=", text_of(image_name(address) or address))
        ends = ["/".join(parts[k:]) for k in range(len(parts))]
        for end in (text_of(address), *ends, _UPLOADED.sub("", parts[-1], count=1)):
            if end in named:
                matched[text_of(item)] = named[end]
                break
    return matched


def picture(source: Any, longest: int | None = None) -> Any:
    """A file or Pillow image as both labellers and encoders see it: upright, in 8-bit RGB.

    It is shrunk to `longest` pixels a side, and has no metadata, which could name the label.
    """
    from PIL import Image, ImageOps

    try:
        with source.copy() if isinstance(source, Image.Image) else Image.open(source) as image:
            if longest and not image.mode.startswith("I;16"):  # which Pillow cannot shrink
                image.thumbnail((longest, longest))
            shown = ImageOps.exif_transpose(image)
            if shown.mode.startswith(("I", "F")):  # more than 8 bits, which convert would clip
                grey = np.asarray(shown, np.float64)
                known = grey[np.isfinite(grey)]
                low, high = (known.min(), known.max()) if known.size else (0, 0)
                grey = np.nan_to_num(grey, nan=low, posinf=high, neginf=low)
                shown = Image.fromarray(((grey - low) * 255 / (high - low or 1)).astype(np.uint8))
                shown.thumbnail((longest, longest) if longest else shown.size)
            if shown.has_transparency_data:  # or black ink would vanish on black
                paper = Image.new("RGBA", shown.size, "white")
                shown = Image.alpha_composite(paper, shown.convert("RGBA"))
            shown = shown.convert("RGB")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{source} cannot be read as an image: {error}") from None
    shown.info.clear()
    return shown
