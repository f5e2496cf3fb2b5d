"""The project of `unsure-learn demo --label`: scikit-learn's copy of the UCI handwritten digits."""

from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from unsure_learn.active import Session
from unsure_learn.project import Catalogue, Project
from unsure_learn.project.creating import editing

HINTS = (
    "A 0 is one ring, hollow through the middle.",
    "A 1 is a single upright stroke, sometimes with a flag or a foot.",
    "A 2 ends in a flat base; a 3 curls back to the left.",
    "A 3 has two bulges to the right, and is open on the left.",
    "A 4 has a crossbar through its stem, and is usually open at the top.",
    "A 5 starts with a flat top and drops on the left before it curves.",
    "A 6 has its loop at the bottom, and nothing at the top right.",
    "A 7 has a flat top and a slanting stem, often crossed.",
    "An 8 is two loops with a narrow waist; a 9 is open at the lower left.",
    "A 9 has its loop at the top, and a tail down the right.",
)


def make_digits(folder: Path) -> None:
    with editing(folder):
        if Project.exists(folder):
            return
        digits = load_digits()
        rows = np.concatenate([np.flatnonzero(digits.target == k)[::40] for k in range(10)])
        gold = {row: digits.target[row] for row in rows}
        ink = (255 - digits.images * 255 / 16).astype(np.uint8)
        images = [Image.fromarray(x).resize((48, 48), Image.Resampling.BICUBIC) for x in ink]
        with closing(Catalogue(folder)) as catalogue:
            catalogue.configure(question="Which digit is this?")
            catalogue.put(range(len(images)), images=images)
        why = {row: HINTS[digit] for row, digit in gold.items()}
        Session(digits.data, range(10), gold, why, path=folder, random_state=0).close()
