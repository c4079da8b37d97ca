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
INIT = 0.3
# Values in one batch of an inference pass, small enough to stay in a processor's cache.
INFERENCE_VALUES = 2**20


class Output(NamedTuple):
    logits: Tensor  # [slides, outputs]
    embedding: Tensor  # [slides, width]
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
        with torch.no_grad():
            self.embed.weight *= INIT
            self.attend.weight.zero_()

    @property
    def device(self) -> torch.device:
        return self.embed.weight.device

    def forward(self, patches: Tensor, lengths: Integers) -> Output:
        """`patches` holds the bags end to end, and `lengths` says how many belong to each."""
        patches = patches.to(self.device)
        features = self.backbone(patches) if self.backbone else patches
        hidden = functional.relu(self.embed(features.float()))
        embedding, attention = self._pool(hidden, lengths)
        return Output(self.classify(embedding, dropout=self.training), embedding, attention)

    def classify(self, embedding: Tensor, *, dropout: bool) -> Tensor:
        logits: Tensor = self.classifier(functional.dropout(embedding, DROPOUT, dropout))
        return logits

    def _pool(self, hidden: Tensor, lengths: Integers) -> tuple[Tensor, Tensor]:
        longest = int(lengths.max())
        if longest == 1:
            return hidden, hidden.new_ones(len(hidden))
        present = torch.from_numpy(np.arange(longest) < lengths[:, None]).to(self.device)
        slots = present.flatten().nonzero()[:, 0]
        if len(slots) < present.numel():
            hidden = hidden.new_zeros(present.numel(), hidden.shape[1]).index_copy(0, slots, hidden)
        bags = hidden.view(*present.shape, -1)
        weights = self.attend(bags)[..., 0].masked_fill(~present, -torch.inf).softmax(dim=1)
        return torch.bmm(weights[:, None], bags)[:, 0], weights.flatten()[slots]


@torch.no_grad()
def infer(network: Network, bags: PackedBags, rows: Integers) -> Output:
    """The network's answers for `rows`, on the CPU, in batches of bounded size."""
    network.eval()
    batch_of_row = bags.lengths[rows].cumsum() * bags.patches[0].numel() // INFERENCE_VALUES
    batches = np.split(rows, np.flatnonzero(np.diff(batch_of_row)) + 1)
    outputs = [network(*bags.take(batch)) for batch in batches]
    return Output(*(torch.cat(parts).cpu() for parts in zip(*outputs, strict=True)))
