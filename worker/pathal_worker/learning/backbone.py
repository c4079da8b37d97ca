"""The finetune engine's backbone: any timm network, from bytes to one vector a patch."""

from typing import Any, cast

import torch
from torch import Tensor, nn

from pathal.core.errors import PathalError
from pathal.core.round_settings import Recipe
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.state import Integers

STATISTICS_PATCHES = 512
TINT = 0.1


class Backbone(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, recipe: Recipe, *, pretrained: bool) -> None:
        super().__init__()
        self.augment = recipe.augment
        self.body = _create(recipe, pretrained=pretrained)
        colours = cast(dict[str, Any], self.body.pretrained_cfg)
        self.register_buffer("mean", 255 * torch.tensor(colours["mean"]))
        self.register_buffer("deviation", 255 * torch.tensor(colours["std"]))
        self.width = self._try_out(recipe)

    def forward(self, patches: Tensor) -> Tensor:
        """uint8 [patches, size, size, 3] to [patches, width]."""
        pixels = augmented(patches) if self.training and self.augment else patches.float()
        # The permutation leaves the channels last in memory, where convolutions are fastest.
        images = ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)
        # bfloat16 has the range of float32, so gradients need no scaling.
        mixed = images.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast("cuda", torch.bfloat16, enabled=mixed, cache_enabled=False):
            features: Tensor = self.body(images)
        return features.float()

    def standardise_to(self, bags: PackedBags, rows: Integers) -> None:
        """Take the colours' mean and deviation from the first patch of evenly spaced slides."""
        firsts = bags.starts[rows[:: 1 + len(rows) // STATISTICS_PATCHES]]
        deviation, mean = torch.std_mean(bags.patches[firsts].float(), dim=(0, 1, 2))
        self.mean.copy_(mean)
        self.deviation.copy_(deviation.clamp(min=1))

    @torch.no_grad()
    def _try_out(self, recipe: Recipe) -> int:
        size = recipe.patch_size_px
        try:
            return int(self.eval()(torch.zeros(1, size, size, 3)).shape[1])
        except (RuntimeError, AssertionError) as error:
            raise PathalError(
                f"{recipe.network} cannot take patches of {size} px. Change the recipe's "
                f"patch_size_px. The network said: {error}"
            ) from error


def augmented(patches: Tensor) -> Tensor:
    """Each patch in one of its eight orientations, with its own slight change of stain."""
    count, device = len(patches), patches.device
    coins = torch.rand(3, count, 1, 1, 1, device=device) < 0.5
    patches = torch.where(coins[0], patches.flip(1), patches)
    patches = torch.where(coins[1], patches.flip(2), patches)
    patches = torch.where(coins[2], patches.transpose(1, 2), patches)
    # Scaling the distance from white changes the stain's strength, and leaves glass as it is.
    strength = torch.empty(count, 1, 1, 3, device=device).uniform_(1 - TINT, 1 + TINT)
    return (255 - (255 - patches.contiguous().float()) * strength).clamp(min=0)


def _create(recipe: Recipe, *, pretrained: bool) -> nn.Module:
    import timm  # It takes seconds, and no other engine needs it.

    if not timm.is_model(recipe.network):
        raise PathalError(f"timm has no network called '{recipe.network}'. Try efficientnet_b0.")
    try:
        config = timm.models.get_pretrained_cfg(recipe.network)
        is_fixed = config and config.fixed_input_size
        sized: dict[str, Any] = {"img_size": recipe.patch_size_px} if is_fixed else {}
        return timm.create_model(recipe.network, pretrained=pretrained, num_classes=0, **sized)
    except (OSError, RuntimeError) as error:
        raise PathalError(
            f"The weights of {recipe.network} could not be loaded. Check its name and the "
            f"connection to Hugging Face, or train from scratch. The cause: {error}"
        ) from error
