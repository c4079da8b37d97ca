"""How the two engines differ: their network, its schedule and the threads that they use."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from threadpoolctl import threadpool_limits

from pathal.core.round_settings import RoundSettings
from pathal_worker.gpu import DEVICE
from pathal_worker.learning.backbone import Backbone
from pathal_worker.learning.network import Network
from pathal_worker.learning.objectives import Objective
from pathal_worker.learning.projection import Projection
from pathal_worker.learning.state import Integers

# The frozen engine's recipe.
STEPS = 300
MIN_EPOCHS = 12
BATCH_SLIDES = 32
BATCH_PATCHES = 2**15
LEARNING_RATE = 0.01


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    shape: Callable[[float], float]  # The share of `learning_rate` at a share of the run.
    weight_decay: float = 0
    stop_at_accuracy: float | None = None


def cosine(share: float) -> float:
    return (1 + math.cos(math.pi * share)) / 2


def schedule_for(settings: RoundSettings, lengths: Integers) -> Schedule:
    """How to train on bags of these lengths."""
    if settings.engine == "finetune":
        recipe = settings.recipe
        return Schedule(
            epochs=recipe.epochs,
            batch_size=_slides_in(recipe.batch_patches, lengths),
            learning_rate=recipe.learning_rate,
            shape=cosine if recipe.stop_at_accuracy is None else lambda _: 1,
            stop_at_accuracy=recipe.stop_at_accuracy,
        )
    batch_size = min(BATCH_SLIDES, len(lengths), _slides_in(BATCH_PATCHES, lengths))
    return Schedule(
        epochs=max(MIN_EPOCHS, STEPS // (len(lengths) // batch_size)),
        batch_size=batch_size,
        learning_rate=LEARNING_RATE,
        shape=cosine,
        # A prior that fades as labels come in, as in logistic regression. The 100 keeps it from
        # drowning the very first labels.
        weight_decay=30 / (len(lengths) + 100),
    )


def new_network(
    settings: RoundSettings, objective: Objective, projection: Projection | None, *, loading: bool
) -> Network:
    """An untrained network. One whose weights the caller is `loading` fetches none."""
    if projection:
        return Network(objective, features=projection.components.shape[1])
    backbone = Backbone(settings.recipe, pretrained=settings.recipe.pretrained and not loading)
    network = Network(objective, backbone.width, backbone)
    return network.to(DEVICE)


@contextmanager
def threads_for(settings: RoundSettings) -> Iterator[None]:
    """Keep each of the frozen engine's operations to one thread. `cores` shares out its work."""
    before = torch.get_num_threads()
    if settings.engine == "frozen":
        torch.set_num_threads(1)
    try:
        with threadpool_limits(1 if settings.engine == "frozen" else None):
            yield
    finally:
        torch.set_num_threads(before)


def _slides_in(patches: int, lengths: Integers) -> int:
    return max(2, int(patches / lengths.mean()))
