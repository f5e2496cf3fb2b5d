"""The bundled example."""

from importlib.resources import files
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from unsure_learn.responses import UNSURE, Responses

__all__ = ["load_lidc"]

_FEATURES = (
    *("log_diameter", "log_volume", "log_surface_area", "log_height"),
    *("circularity", "solidity", "elongation"),
)


def load_lidc(*, return_X_y: bool = False) -> Any:
    """Radiologists' ratings of 2,673 lung nodules (LIDC-IDRI, CC BY 3.0), 38% of them unsure.

    Returns (X, y) with `return_X_y`, or else a Bunch of

    - `X` (or `data`): 7 measures of each nodule's outline, not scaled, and `feature_names`
    - `y` (or `target`): the 6,859 answers, as `Responses`
    - `truth`: the strict majority of the sure answers, or None. It is not pathology.
    - `DESCR`: the source, the credit and the licence

    >>> X, y = load_lidc(return_X_y=True)
    >>> X.shape, y.classes.tolist()
    ((2673, 7), ['Benign', 'Malignant'])
    """
    folder = files(__name__)
    with (folder / "lidc.npz").open("rb") as file, np.load(file) as arrays:
        X, items, row, slot, code = (arrays[k] for k in ("X", "item", "row", "slot", "code"))
    classes = np.array(["Benign", "Malignant"], object)
    slots = np.array(["r0", "r1", "r2", "r3"], object)
    y = Responses.from_codes(row, slot, code, items=items, annotators=slots, classes=classes)
    y.spellings = {UNSURE: ["Indeterminate"]}
    if return_X_y:
        return X, y
    benign, malignant, _ = y.counts().T
    truth = classes[(malignant > benign).astype(int)]
    truth[malignant == benign] = None
    about = (folder / "lidc.md").read_text("utf-8")
    return Bunch(
        X=X, y=y, truth=truth, feature_names=list(_FEATURES), DESCR=about, data=X, target=y
    )
