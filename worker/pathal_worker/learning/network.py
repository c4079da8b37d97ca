"""The network of both engines: an optional backbone, then attention pooling and a classifier."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pathal_worker.learning.backbone import Backbone
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.objectives import Objective
from pathal_worker.learning.state import Integers

WIDTH = 64
DROPOUT = 0.25
SHORT_BAG = 16
# Numbers in one batch of an inference pass. A CPU is fastest while they fit in its cache.
INFERENCE_VALUES = {"cpu": 2**20, "cuda": 2**24}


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

    def forward(self, patches: Tensor, lengths: Integers) -> Output:
        """`patches` holds the bags end to end, and `lengths` says how many belong to each."""
        patches = patches.to(self.device)
        features = (self.backbone(patches) if self.backbone else patches).float()
        hidden = functional.relu(self.embed(features))
        if len(hidden) == len(lengths):  # Bags of one need no pooling.
            embedding, appearance, attention = hidden, features, hidden.new_ones(len(hidden))
        else:
            attention = self._attention(hidden, lengths)
            embedding = _pool(hidden, attention, lengths)
            appearance = _pool(features.detach(), attention.detach(), lengths)
        logits = self.classify(embedding, dropout=self.training)
        return Output(logits, embedding, appearance, attention)

    def classify(self, embedding: Tensor, *, dropout: bool) -> Tensor:
        # With these at unit length, decay of the layer below acts as a ridge penalty. Decay of
        # two free layers would instead erase weak signals, such as a rare class, altogether.
        directions = functional.normalize(self.classifier.weight, dim=1)
        kept = functional.dropout(embedding, DROPOUT, dropout)
        return functional.linear(kept, directions, self.classifier.bias)

    def _attention(self, hidden: Tensor, lengths: Integers) -> Tensor:
        """A softmax within each bag."""
        present = torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]).to(self.device)
        # In a long bag a small focus has more patches to outweigh, so the scores are sharper.
        sharpness = np.sqrt(lengths / SHORT_BAG).clip(min=1).repeat(lengths)
        scores = self.attend(hidden)[:, 0] * hidden.new_tensor(sharpness)
        padded = hidden.new_full(present.shape, -torch.inf).masked_scatter(present, scores)
        return padded.softmax(dim=1)[present]


def _pool(values: Tensor, weights: Tensor, lengths: Integers) -> Tensor:
    starts = torch.from_numpy(lengths.cumsum() - lengths).to(values.device)
    every = torch.arange(len(values), device=values.device)
    return functional.embedding_bag(every, values, starts, mode="sum", per_sample_weights=weights)


@torch.no_grad()
def infer(network: Network, bags: PackedBags, rows: Integers) -> Output:
    """The network's answers for `rows`, on the CPU, in batches of bounded size."""
    network.eval()
    values = bags.lengths[rows] * bags.patches[0].numel()
    batch_of_row = values.cumsum() // INFERENCE_VALUES[network.device.type]
    batches = np.split(rows, np.flatnonzero(np.diff(batch_of_row)) + 1)
    outputs = [network(*bags.take(batch)) for batch in batches]
    return Output(*(torch.cat(parts).cpu() for parts in zip(*outputs, strict=True)))
