"""The network of both engines: an optional backbone, then attention pooling and a classifier."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pathal_worker.cores import FAST_FLOAT, joined, on_device
from pathal_worker.cuda_graphs import filled_up
from pathal_worker.learning.backbone import Backbone
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.objectives import Objective
from pathal_worker.learning.state import Integers

WIDTH = 64
DROPOUT = 0.25
SHORT_BAG = 16
# Numbers in one batch of an inference pass. A CPU is fastest while they fit in its cache.
INFERENCE_VALUES = {"cpu": 2**20, "cuda": 2**26}
GPU_STEP = 128  # Patches.


class Output(NamedTuple):
    logits: Tensor  # [slides, outputs]
    embedding: Tensor  # [slides, width]: what the classifier sees.
    appearance: Tensor  # [slides, features]: the patches' own features, pooled by attention.
    attention: Tensor  # [patches]; each slide's weights sum to 1.


class Network(nn.Module):
    """Maps bags of patches to logits, an embedding and attention weights."""

    def __init__(
        self,
        objective: Objective,
        features: int,
        backbone: Backbone | None = None,
        width: int = WIDTH,
    ) -> None:
        super().__init__()
        self.objective = objective
        self.backbone = backbone
        self.embed = nn.Linear(features, width)
        self.attend = nn.Linear(width, 1, bias=False)
        self.classifier = nn.Linear(width, objective.outputs)
        nn.init.zeros_(self.attend.weight)

    @property
    def device(self) -> torch.device:
        return self.embed.weight.device

    def features(self, patches: Tensor) -> Tensor:
        if self.backbone is None:
            return patches.to(FAST_FLOAT)
        on_gpu = self.device.type == "cuda"
        features: Tensor = self.backbone(filled_up(patches, GPU_STEP) if on_gpu else patches)
        return features[: len(patches)]

    def forward(self, features: Tensor, lengths: Integers) -> Tensor:
        """The logits. The bags lie end to end, and `lengths` says how long each is."""
        embedding, _ = self._attend_to(features, lengths)
        return self.classify(embedding, dropout=self.training)

    def explain(self, features: Tensor, lengths: Integers) -> Output:
        embedding, attention = self._attend_to(features, lengths)
        appearance = _sum_bags(features * attention[:, None], self._owners(lengths), len(lengths))
        return Output(self.classify(embedding, dropout=False), embedding, appearance, attention)

    def classify(self, embedding: Tensor, *, dropout: bool) -> Tensor:
        # With these at unit length, decay of the layer below acts as a ridge penalty. Decay of
        # two free layers would instead erase weak signals, such as a rare class, altogether.
        directions = functional.normalize(self.classifier.weight, dim=1)
        kept = functional.dropout(embedding, DROPOUT, dropout)
        return functional.linear(kept, directions, self.classifier.bias)

    def _attend_to(self, features: Tensor, lengths: Integers) -> tuple[Tensor, Tensor]:
        """Each slide's embedding, and each patch's weight in it: a softmax within its bag."""
        weight, bias = self.embed.weight.to(features.dtype), self.embed.bias.to(features.dtype)
        hidden = functional.linear(features, weight, bias).relu_().float()
        if len(hidden) == len(lengths):  # Bags of one need no pooling.
            return hidden, hidden.new_ones(len(hidden))
        owners, slides = self._owners(lengths), len(lengths)
        # In a long bag a small focus has more patches to outweigh, so the scores are sharper.
        sharpness = np.sqrt(lengths / SHORT_BAG, dtype=np.float32).clip(min=1).repeat(lengths)
        scores = self.attend(hidden)[:, 0] * self._here(sharpness)
        tops = scores.new_full((slides,), -torch.inf)
        weights = (scores - tops.scatter_reduce(0, owners, scores.detach(), "amax")[owners]).exp()
        totals = _sum_bags(weights, owners, slides)
        embedding = _sum_bags(hidden * weights[:, None], owners, slides) / totals[:, None]
        return embedding, weights.detach() / totals.detach()[owners]

    def _owners(self, lengths: Integers) -> Tensor:
        return self._here(np.arange(len(lengths)).repeat(lengths))

    def _here(self, values: NDArray[Any]) -> Tensor:
        # Nothing in a step waits for a GPU, so the next batch is gathered while it works.
        return torch.from_numpy(values).to(self.device, non_blocking=True)


def _sum_bags(values: Tensor, owners: Tensor, slides: int) -> Tensor:
    return values.new_zeros(slides, *values.shape[1:]).index_add_(0, owners, values)


def infer(network: Network, bags: PackedBags, rows: Integers) -> Output:
    """The network's answers for `rows`, on the CPU."""
    return Output(*_in_batches(network, network.explain, bags, rows))


def infer_logits(network: Network, bags: PackedBags, rows: Integers) -> Tensor:
    [logits] = _in_batches(network, lambda *batch: [network(*batch)], bags, rows)
    return logits


def _in_batches(
    network: Network,
    answer: Callable[[Tensor, Integers], Sequence[Tensor]],
    bags: PackedBags,
    rows: Integers,
) -> list[Tensor]:
    @torch.no_grad()
    def run(batch: Integers) -> Sequence[Tensor]:
        patches, lengths = bags.take(batch)
        return answer(network.features(patches), lengths)

    device = network.eval().device
    batches = bags.batches(rows, INFERENCE_VALUES[device.type])
    return [whole.cpu() for whole in joined(on_device(device, run, batches))]
