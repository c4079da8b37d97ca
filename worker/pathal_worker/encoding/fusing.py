"""An EfficientNet rebuilt, because moving its large activations costs more than its sums.

This is for timm's `efficientnet_b0` and its larger siblings.
"""

import copy
from collections.abc import Iterator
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


def folded(network: nn.Module, dtype: torch.dtype) -> nn.Module:
    """A copy for a GPU, in which each convolution does its own batch normalisation."""
    network = copy.deepcopy(network)
    for path, convolution, activation in _take_out_norms(network):
        network.set_submodule(path, nn.Sequential(convolution, activation))
    return network.to(dtype)


def fused(network: nn.Module, dtype: torch.dtype) -> nn.Module:
    """A copy for a CPU, in which each does its activation too, in one call to oneDNN.

    These are the calls that `torch.compile` emits, without its need for a compiler on every worker.
    """
    network = copy.deepcopy(network)
    for path, convolution, activation in _take_out_norms(network):
        own_dtype = torch.float32 if path.startswith(_ALWAYS_FLOAT32) else dtype
        network.set_submodule(path, _FusedConvolution(convolution.to(own_dtype), activation))
    for path, layer in list(network.named_modules()):
        if isinstance(layer, SqueezeExcite):
            network.set_submodule(path, _Gate(layer))
    return network


def _take_out_norms(network: nn.Module) -> Iterator[tuple[str, nn.Conv2d, nn.Module]]:
    """For each: the path of the convolution before it, the two folded, and its activation."""
    for (path, layer), (norm_path, norm) in pairwise(list(network.named_modules())):
        if isinstance(layer, nn.Conv2d) and isinstance(norm, BatchNormAct2d):
            network.set_submodule(norm_path, nn.Identity())
            yield path, fuse_conv_bn_eval(layer, norm), norm.act


class _FusedConvolution(nn.Module):
    def __init__(self, convolution: nn.Conv2d, activation: nn.Module) -> None:
        super().__init__()
        self._folded = own = convolution
        self._geometry = own.padding, own.stride, own.dilation, own.groups
        self._activation = _ACTIVATIONS[type(activation)]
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
