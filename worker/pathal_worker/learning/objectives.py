"""What a network's outputs mean, for ordered grades and for unordered classes."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pathal.core.labels import LabelScheme


@dataclass(frozen=True)
class Ordinal:
    """Output k says whether the grade is above k, so grade 2 of 0–5 is 1, 1, 0, 0, 0."""

    outputs: int

    def encode(self, labels: Tensor) -> Tensor:
        return (labels[:, None] > torch.arange(self.outputs, device=labels.device)).float()

    def activate(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        each = functional.binary_cross_entropy_with_logits(
            logits, self.encode(labels), reduction="none"
        )
        return each.sum(dim=1)

    def labels(self, logits: Tensor) -> Tensor:
        return logits.sigmoid().sum(dim=1).round().long()

    def probabilities(self, logits: Tensor) -> Tensor:
        # Nothing makes the outputs fall as the grade rises. Sorting does, and keeps their sum,
        # so the predicted grade is this distribution's rounded mean.
        above = logits.double().sort(dim=1, descending=True).values.sigmoid()
        return functional.pad(above, (1, 0), value=1) - functional.pad(above, (0, 1), value=0)


@dataclass(frozen=True)
class Softmax:
    outputs: int

    def encode(self, labels: Tensor) -> Tensor:
        return functional.one_hot(labels, self.outputs).float()

    def activate(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=1)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(logits, labels, reduction="none")

    def labels(self, logits: Tensor) -> Tensor:
        return logits.argmax(dim=1)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.double().softmax(dim=1)


Objective = Ordinal | Softmax


def objective_for(scheme: LabelScheme) -> Objective:
    count = len(scheme.classes)
    return Ordinal(count - 1) if scheme.ordered else Softmax(count)


def entropy(probabilities: Tensor) -> Tensor:
    """In nats, over the last axis."""
    nats: Tensor = torch.special.entr(probabilities)
    return nats.sum(dim=-1)
