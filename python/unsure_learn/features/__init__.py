"""From tables, texts and images to X."""

from typing import TYPE_CHECKING, Any

from unsure_learn.features.items import Items, read_item_blocks, read_items
from unsure_learn.features.kinds import FeatureOptions
from unsure_learn.features.recipe import Recipe

if TYPE_CHECKING:
    from unsure_learn.features.transformer import Featurizer

__all__ = ["FeatureOptions", "Featurizer", "Items", "Recipe", "read_item_blocks", "read_items"]


def __getattr__(name: str) -> Any:
    if name == "Featurizer":  # only on demand, since `predict` starts without scikit-learn
        from unsure_learn.features.transformer import Featurizer

        return Featurizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
