"""A model in transformers' format, made to look like one of timm's. None of its code is run."""

import logging
from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from pathal.core.encoders.presets import Preset
from pathal.core.errors import PathalError

Settings = dict[str, Any]

PROCESSOR_FILE = "preprocessor_config.json"
# By `model_type`: the library's own class for it, less any head.
FAMILIES = {
    "vit": "ViTModel",
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "dinov3_vit": "DINOv3ViTModel",
    "swin": "SwinModel",
    "convnext": "ConvNextModel",
    "resnet": "ResNetModel",
    "clip": "CLIPVisionModel",
}


class TransformersNetwork(nn.Module):
    def __init__(self, model: Any, side_px: int, mean: Any, std: Any) -> None:
        super().__init__()
        self.model = model
        self.num_prefix_tokens = 1 + getattr(model.config, "num_register_tokens", 0)
        self.pretrained_cfg = {
            "input_size": (3, side_px, side_px),
            "fixed_input_size": True,
            "mean": mean,
            "std": std,
        }

    def forward_features(self, images: Tensor) -> Tensor:
        tokens: Tensor = self.model(pixel_values=images, return_dict=True).last_hidden_state
        return tokens

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(pixel_values=images, return_dict=True)
        pooled: Tensor | None = output.pooler_output
        return output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)


def from_transformers(
    place: str, read: Callable[[str], Settings], preset: Preset | None
) -> nn.Module:
    """`place` is a folder or a hub id, and `read` gives one of its JSON files."""
    config = read("config.json")
    family = config["model_type"]
    # The first would load as the plain family, without its own layers. The second fetches kernels.
    if "AutoModel" in config.get("auto_map", {}) or "quantization_config" in config:
        raise PathalError("It needs code from outside transformers, which pathal does not run.")
    if family not in FAMILIES:
        raise PathalError(f"It is of the family {family!r}. These load: {', '.join(FAMILIES)}.")
    view = (
        (preset.patch_size_px, preset.mean, preset.std) if preset else _view(read(PROCESSOR_FILE))
    )
    # Its report would call a head that is left out, as it is meant to be, unexpected.
    transformers.logging.set_verbosity(logging.ERROR)
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model_class = getattr(transformers, FAMILIES[family])
    name, _, revision = (place, "", "") if place.startswith("/") else place.partition("@")
    model, loading = model_class.from_pretrained(
        name,
        revision=revision or "main",
        dtype=torch.float32,
        # Left to the config, this can name a kernel on the hub, which would be fetched and run.
        attn_implementation="sdpa" if model_class._supports_sdpa else "eager",
        ignore_mismatched_sizes=True,  # So that they are reported with the missing ones.
        output_loading_info=True,
        # A ViT's pooler is trained with a classifier or not at all. Its class token is the feature.
        **({"add_pooling_layer": False} if family == "vit" else {}),
    )
    if unfilled := len(loading["missing_keys"]) + len(loading["mismatched_keys"]):
        raise PathalError(f"Its weights do not fit its config.json in {unfilled} places.")
    return TransformersNetwork(model, *view)


def _view(processor: Settings) -> tuple[int, Any, Any]:
    """The side, mean and deviation of the images that it was trained on."""
    if not {"size", "image_mean", "image_std"} <= processor.keys():
        raise PathalError(f"It needs a {PROCESSOR_FILE} with its size, image_mean and image_std.")
    size = processor["crop_size" if processor.get("do_center_crop") else "size"]
    side_px = min(size.values()) if isinstance(size, dict) else size
    if not processor.get("do_normalize", True):
        return side_px, (0, 0, 0), (1, 1, 1)
    return side_px, processor["image_mean"], processor["image_std"]
