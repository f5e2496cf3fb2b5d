"""The former names of classes and labellers, so that the files which use them still fit."""

from collections.abc import Iterable
from typing import Any

from unsure_learn.project.catalogue import Catalogue
from unsure_learn.responses import label_key

#: The settings that hold pairs of a former name and the present one.
CLASSES, LABELLERS = "former_classes", "former_labellers"


def record(catalogue: Catalogue, kind: str, old: Any, new: Any) -> None:
    pairs = [*(catalogue.setting(kind) or ()), (old, old)]
    pairs = [(former, new if label_key(now) == label_key(old) else now) for former, now in pairs]
    catalogue.configure(**{kind: pairs})


def former_names(catalogue: Catalogue, kind: str, in_use: Iterable[Any]) -> dict[Any, Any]:
    """The present name for each former one that is not `in_use` again."""
    taken = set(map(label_key, in_use))
    pairs = {label_key(old): (old, new) for old, new in catalogue.setting(kind) or ()}
    return dict(pair for key, pair in pairs.items() if key not in taken)


def updated(names: Iterable[Any], former: dict[Any, Any]) -> list[Any]:
    """`names`, with each `former` one replaced in any letter case."""
    present = {label_key(old): new for old, new in former.items()}
    return [present.get(label_key(name), name) for name in names]
