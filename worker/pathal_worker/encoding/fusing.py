"""An EfficientNet rebuilt for a CPU, where moving its large activations costs more than its sums.

Each convolution, its batch normalisation and its activation become one call to oneDNN. These are
the calls that `torch.compile` emits, without its need for a C++ compiler on every worker.
"""

import copy
from itertools import pairwise

import torch
from timm.layers.norm_act import BatchNormAct2d
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

_ACTIVATIONS: dict[type, str] = {nn.SiLU: "swish", nn.Identity: "none"}
# In bfloat16 these would lose the faint texture of glass and fat to rounding.
_ALWAYS_FLOAT32 = ("conv_stem", "blocks.0.")


def fused(network: nn.Module, dtype: torch.dtype) -> nn.Module:
    """A copy that computes in `dtype`, for timm's `efficientnet_b0` and its larger siblings."""
    network = copy.deepcopy(network)
    for path, parent in list(network.named_modules()):
        for (name, layer), (next_name, following) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(following, BatchNormAct2d):
                is_early = f"{path}.{name}".lstrip(".").startswith(_ALWAYS_FLOAT32)
                own_dtype = torch.float32 if is_early else dtype
                setattr(parent, name, _FusedConvolution(layer, following, own_dtype))
                setattr(parent, next_name, nn.Identity())
            elif isinstance(layer, SqueezeExcite):
                setattr(parent, name, _Gate(layer))
    return network


class _FusedConvolution(nn.Module):
    def __init__(self, convolution: nn.Conv2d, norm: BatchNormAct2d, dtype: torch.dtype) -> None:
        super().__init__()
        self._folded = folded = fuse_conv_bn_eval(convolution, norm).to(dtype)
        self._geometry = folded.padding, folded.stride, folded.dilation, folded.groups
        self._activation = _ACTIVATIONS[type(norm.act)]
        # oneDNN lays the weights out for the input's shape.
        self._packed: dict[torch.Size, Tensor] = {}

    def forward(self, images: Tensor) -> Tensor:
        weight, bias, shape = self._folded.weight, self._folded.bias, images.shape
        if shape not in self._packed:
            self._packed[shape] = torch.ops.mkldnn._reorder_convolution_weight(
                weight, *self._geometry, shape
            )
        output: Tensor = torch.ops.mkldnn._convolution_pointwise(
            images.to(weight.dtype),
            self._packed[shape],
            bias,
            *self._geometry,
            self._activation,
            [],
            "",
        )
        return output


class _Gate(nn.Module):
    """Squeeze and excitation, in place. Its few sums stay in float32."""

    def __init__(self, original: SqueezeExcite) -> None:
        super().__init__()
        self._activation, self._gate = original.act1, original.gate
        self._reduce, self._expand = (
            (layer.weight.flatten(1), layer.bias)
            for layer in (original.conv_reduce, original.conv_expand)
        )

    def forward(self, images: Tensor) -> Tensor:
        values = images.permute(0, 2, 3, 1).flatten(1, 2)
        # `mean` would first copy bfloat16 to float32.
        means = values.sum(dim=1).float() / values.shape[1]
        hidden = self._activation(functional.linear(means, *self._reduce))
        gate = self._gate(functional.linear(hidden, *self._expand))
        return images.mul_(gate.to(images.dtype)[:, :, None, None])
