"""Encoders known by a short name, each with what its makers say is needed to run it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

DEFAULT_ENCODER = "efficientnet-b0"

Colour = tuple[float, float, float]
# stages: mean and standard deviation of every stage of a convolutional network.
# output: the network's own pooled output. class+mean: the class token, then the mean patch token.
Pooling = Literal["stages", "output", "class+mean"]


class Preset(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    description: str
    licence: str
    gated: bool = False  # its makers must grant access before it can be downloaded
    source: str  # what `timm.create_model` is given
    arguments: dict[str, JsonValue] = {}
    mean: Colour = (0.485, 0.456, 0.406)
    std: Colour = (0.229, 0.224, 0.225)
    pooling: Pooling = "output"
    dimension: int
    patch_mpp: float = 0.5
    patch_size_px: int = 224


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            name=DEFAULT_ENCODER,
            description="EfficientNet-B0, trained on ImageNet. Fast on a CPU.",
            licence="Apache-2.0",
            source="efficientnet_b0.ra_in1k",
            pooling="stages",
            dimension=1568,
            patch_mpp=2.0,
            patch_size_px=256,
        ),
    )
}
