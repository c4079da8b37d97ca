"""Encoded slides as the bags that a round trains on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathal.core.errors import PathalError
from pathal.core.round_settings import RoundSettings
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.learning.bags import Bags, FeatureBags, Patches, PixelBags
from pathal_worker.tissue.pixels import read_patches


@dataclass(frozen=True)
class EncodedSlide:
    path: Path
    feature_key: str
    patches: Sequence[tuple[int, int, int]]  # x_level0, y_level0, size_level0


def feature_bags(keys: Sequence[str], store: FeatureStore) -> FeatureBags:
    return FeatureBags(len(keys), lambda row: store.read(keys[row]), store.root)


def open_bags(slides: Sequence[EncodedSlide], store: FeatureStore, settings: RoundSettings) -> Bags:
    """Bags for the settings' engine, a row for each slide. Nothing is read until it is needed."""
    features = feature_bags([slide.feature_key for slide in slides], store)
    if settings.engine == "frozen":
        return features
    recipe = settings.recipe

    def read_pixels(row: int) -> Patches:
        slide = slides[row]
        try:
            return read_patches(
                slide.path, slide.patches[: recipe.max_patches], recipe.patch_size_px
            )
        except PathalError as error:
            raise PathalError(f"{slide.path.name}: {error}") from error

    return PixelBags(features, read_pixels)
