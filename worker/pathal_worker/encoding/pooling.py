"""What a patch's features are: a network between a normalisation and a pooling."""

from typing import Any

import torch
from timm.data import resolve_model_data_config  # type: ignore[attr-defined]
from timm.models import EfficientNet, MobileNetV3
from torch import Tensor, nn
from torch.nn import functional

from pathal.core.encoders.presets import Pooling, Preset


class PooledNetwork(nn.Module):
    """uint8 [n, side, side, 3] to float32 [n, dimension]."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: Any, preset: Preset | None = None) -> None:
        super().__init__()
        self.network = network
        config = resolve_model_data_config(network)
        colours = preset.model_dump() if preset else config
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(colours[name]).view(3, 1, 1))
        # A transformer is run at the size that it was trained on; a convolutional network at any.
        embedding = getattr(network, "patch_embed", None)
        fixed = embedding is not None or network.pretrained_cfg.get("fixed_input_size")
        own_size = getattr(embedding, "img_size", None) or config["input_size"]
        self.fixed_px: int | None = own_size[-1] if fixed else None
        staged = not fixed and hasattr(network, "forward_intermediates")
        self.pooling: Pooling = preset.pooling if preset else "stages" if staged else "output"
        self.eval().requires_grad_(False)

    def forward(self, patches: Tensor) -> Tensor:
        images = patches.permute(0, 3, 1, 2).float()
        if self.fixed_px not in (None, images.shape[-1]):
            images = functional.interpolate(images, self.fixed_px, mode="bicubic", antialias=True)
        return pool(self.network, (images - self.mean) / self.std, self.pooling)


def pool(network: Any, images: Tensor, pooling: Pooling) -> Tensor:
    """One float32 row for each normalised image."""
    if pooling == "stages":
        return torch.cat([_mean_and_deviation(stage) for stage in _stages(network, images)], dim=1)
    if pooling == "class+mean":
        tokens = network.forward_features(images).float()
        return torch.cat([tokens[:, 0], tokens[:, network.num_prefix_tokens :].mean(dim=1)], dim=1)
    output: Tensor = network(images).float()
    # A transformer that is configured not to pool gives every token, the class token first.
    return output[:, 0] if output.ndim == 3 else output


def _stages(network: Any, images: Tensor) -> list[Tensor]:
    # Unasked, these two families give only the last stage at each resolution.
    every_stage = (
        {"extra_blocks": True, "indices": len(network.blocks)}
        if isinstance(network, EfficientNet | MobileNetV3)
        else {}
    )
    return list(network.forward_intermediates(images, intermediates_only=True, **every_stage))


def _mean_and_deviation(stage: Tensor) -> Tensor:
    # `torch.std` is several times slower over these axes on a CPU.
    values = stage.float()
    mean = values.mean(dim=(2, 3), keepdim=True)
    spread = values - mean
    return torch.cat([mean.flatten(1), (spread * spread).mean(dim=(2, 3)).sqrt()], dim=1)
