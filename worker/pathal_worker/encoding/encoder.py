"""Running a frozen network over patches."""

import re
import threading
from contextlib import nullcontext
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from timm.data import resolve_model_data_config  # type: ignore[attr-defined]
from timm.models import EfficientNet, MobileNetV3
from torch import Tensor, nn
from torch.nn import functional

from pathal.encoders.presets import Pooling, Preset, find_preset
from pathal.errors import PathalError
from pathal.imaging.slide import Pixels
from pathal_worker.cores import FAST_FLOAT, on_device
from pathal_worker.cuda_graphs import replayed
from pathal_worker.encoding.fusing import folded, fused
from pathal_worker.encoding.networks import load_network, weights_identity
from pathal_worker.encoding.store import Features
from pathal_worker.gpu import DEVICE, ON_GPU

# A CPU is fastest when a batch's activations stay in its cache.
BATCH_PIXELS = (36 if ON_GPU else 4) * 256**2
FUSED_BATCH_PIXELS = 120 * 256**2 if ON_GPU else BATCH_PIXELS  # So light a network needs more.
# Images wait until they fill a few batches.
WAITING_BYTES = (64 if ON_GPU else 4) * 2**20
SHORT_FLOAT = torch.float16 if ON_GPU else FAST_FLOAT
MIN_SHORT_FLOAT_COSINE = 0.998
FUSED_ARCHITECTURES = r"efficientnet_b\d"


class Encoder:
    """A network with its normalisation, pooling and precision."""

    def __init__(self, network: Any, preset: Preset | None = None) -> None:
        self._network = network.eval().requires_grad_(False)
        self._network.to(DEVICE, memory_format=torch.channels_last)
        config = resolve_model_data_config(network)
        mean, std = (preset.mean, preset.std) if preset else (config["mean"], config["std"])
        self._mean = 255 * torch.tensor(mean, device=DEVICE)
        self._std = 255 * torch.tensor(std, device=DEVICE)
        # A transformer is run at the size that it was trained on; a convolutional network at any.
        embedding = getattr(network, "patch_embed", None)
        fixed = embedding is not None or self._network.pretrained_cfg.get("fixed_input_size")
        own_size = getattr(embedding, "img_size", None) or config["input_size"]
        self._input_px: int | None = own_size[-1] if fixed else None
        staged = not fixed and hasattr(network, "forward_intermediates")
        self._pooling: Pooling = preset.pooling if preset else "stages" if staged else "output"
        self._batch_pixels = FUSED_BATCH_PIXELS if _can_fuse(network) else BATCH_PIXELS
        self._autocast = False
        self._speed_up()
        self._run = replayed(self._forward) if ON_GPU else self._forward
        self._turn = threading.Lock()

    def encode(self, patches: Pixels) -> Features:
        """[n, side, side, 3] to [n, dimension]. A row does not depend on the other patches."""
        count, side = patches.shape[:2]
        size = max(1, self._batch_pixels // (self._input_px or side) ** 2)
        pixels = torch.from_numpy(np.require(patches, requirements=["WRITEABLE", "C"]))

        def encode_batch(start: int) -> Tensor:
            part = pixels[start : start + size]
            # Kernels are chosen by shape and round differently, so a short batch is padded.
            batch = torch.empty(size, side, side, 3, dtype=torch.uint8, pin_memory=ON_GPU)
            batch[: len(part)], batch[len(part) :] = part, 0
            return self._run(batch)[: len(part)].half()

        with self._turn:
            batches = on_device(DEVICE, encode_batch, range(0, count, size))
            features = torch.cat(list(batches)).cpu().numpy()
        if not np.isfinite(features).all():
            raise PathalError("The encoder gave features that are not finite. Check its weights.")
        return features

    @torch.no_grad()
    def _forward(self, batch: Tensor) -> Tensor:
        images = batch.permute(0, 3, 1, 2).float()
        side = self._input_px or images.shape[-1]
        if side != images.shape[-1]:
            images = functional.interpolate(images, side, mode="bicubic", antialias=True)
        # A row at a time: arithmetic along three colours is many times slower.
        rows = images.permute(0, 2, 3, 1).flatten(2)
        rows = rows.sub_(self._mean.repeat(side)).div_(self._std.repeat(side))
        images = rows.unflatten(2, (side, 3)).permute(0, 3, 1, 2)
        with (
            torch.autocast(DEVICE.type, SHORT_FLOAT, cache_enabled=False)
            if self._autocast
            else nullcontext()
        ):
            return pool(self._network, images, self._pooling)

    def _speed_up(self) -> None:
        """Take 16 bits if the hardware has them and a probe's features barely move."""
        plain, rebuilt = self._network, folded if ON_GPU else fused
        fusing = _can_fuse(plain)
        if torch.float32 != SHORT_FLOAT:
            exact = self._forward(_probe())
            self._network = rebuilt(plain, SHORT_FLOAT) if fusing else plain
            self._autocast = ON_GPU or not fusing
            agreement = functional.cosine_similarity(exact, self._forward(_probe())).min()
            if agreement >= MIN_SHORT_FLOAT_COSINE:
                if not fusing:
                    _cast_weights(plain)
                return
        self._network = rebuilt(plain, torch.float32) if fusing else plain
        self._autocast = False


def pool(network: Any, images: Tensor, pooling: Pooling) -> Tensor:
    """One float32 row for each image."""
    if pooling == "stages":
        return torch.cat([_mean_and_deviation(stage) for stage in _stages(network, images)], dim=1)
    if pooling == "class+mean":
        tokens = network.forward_features(images).float()
        return torch.cat([tokens[:, 0], tokens[:, network.num_prefix_tokens :].mean(dim=1)], dim=1)
    output: Tensor = network(images).float()
    # A transformer that is configured not to pool gives every token, the class token first.
    return output[:, 0] if output.ndim == 3 else output


def warm_encoder(encoder: str) -> Encoder:
    """The same object for as long as the same encoder is asked for."""
    return _load(encoder, weights_identity(encoder))


@lru_cache(maxsize=1)
def _load(encoder: str, _identity: str) -> Encoder:
    return Encoder(load_network(encoder), find_preset(encoder))


def _stages(network: Any, images: Tensor) -> list[Tensor]:
    # Unasked, these two families give only the last stage at each resolution.
    every_stage = (
        {"extra_blocks": True, "indices": len(network.blocks)}
        if isinstance(network, EfficientNet | MobileNetV3)
        else {}
    )
    return list(network.forward_intermediates(images, intermediates_only=True, **every_stage))


def _mean_and_deviation(stage: Tensor) -> Tensor:
    if stage.is_cuda:
        return torch.cat(torch.std_mean(stage, dim=(2, 3), correction=0)[::-1], dim=1).float()
    # `torch.std` is several times slower over these axes on a CPU.
    values = stage.permute(0, 2, 3, 1).flatten(1, 2).float()
    mean = values.mean(dim=1, keepdim=True)
    return torch.cat([mean[:, 0], (values - mean).square_().mean(dim=1).sqrt_()], dim=1)


def _probe() -> Tensor:
    """Pink and purple blotches, the same on every run."""
    blotches = np.random.default_rng(0).random((2, 32, 32, 1)).repeat(4, 1).repeat(4, 2)
    return torch.tensor((240, 200, 220) - blotches * (150, 160, 80)).to(DEVICE, torch.uint8)


def _can_fuse(network: Any) -> bool:
    known = re.fullmatch(FUSED_ARCHITECTURES, network.pretrained_cfg.get("architecture", ""))
    return bool(known) and (ON_GPU or torch.backends.mkldnn.is_available())


def _cast_weights(network: nn.Module) -> None:
    """Autocast would do this again for every batch."""
    for layer in network.modules():
        if type(layer) in (nn.Conv2d, nn.Linear):
            layer.to(SHORT_FLOAT)
