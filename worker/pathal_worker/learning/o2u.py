"""O2U: swing a trained network between over- and underfitting, and watch every slide.

Algorithm 2 of Li et al. 2022. A wrong label is forgotten at each swing, so a high mean loss is
suspect. A high mean entropy marks a slide that is worth reading.
"""

import copy
from dataclasses import replace

import torch
from torch import Tensor

from pathal.core.progress import Progress
from pathal_worker.learning.engines import cosine
from pathal_worker.learning.network import Network, infer_logits
from pathal_worker.learning.objectives import Objective, entropy
from pathal_worker.learning.state import CohortState, Floats, Integers
from pathal_worker.learning.training import Trainer

CYCLES = 3
CYCLE_EPOCHS = 5
LOWEST_RATE = 0.01  # As a share of the highest, which is the rate that training starts from.


def trace_cycles(
    trainer: Trainer, network: Network, state: CohortState, progress: Progress
) -> tuple[Floats, Floats]:
    """Loss and entropy after each epoch, both [training set, epochs]. `network` is left as it is.

    A slide that is not trained on has NaN for its loss.
    """
    swung = copy.deepcopy(network)
    rows, trained_on = state.training_set, state.trained_on
    schedule = replace(
        trainer.schedule(trained_on),
        epochs=CYCLES * CYCLE_EPOCHS,
        shape=cyclic_rate,
        stop_at_accuracy=None,
    )

    def observe() -> Tensor:
        logits = infer_logits(swung, trainer.bags, rows)
        return loss_and_entropy(trainer.objective, logits, trainer.target[rows])

    seen = trainer.fit(swung, trained_on, schedule, "Running O2U", progress, observe)
    loss_trace, entropy_trace = torch.stack(seen, dim=2).numpy()
    return loss_trace, entropy_trace


def cyclic_rate(share: float) -> float:
    """Equation 7 of Li et al. 2022, as a share of the highest rate."""
    return LOWEST_RATE + (1 - LOWEST_RATE) * cosine(share * CYCLES % 1)


def loss_and_entropy(objective: Objective, logits: Tensor, target: Integers) -> Tensor:
    """[2, slides]. The loss is NaN where the target is -1."""
    labels = torch.from_numpy(target).long()
    loss = objective.loss(logits, labels.clamp(min=0)).masked_fill(labels < 0, torch.nan)
    return torch.stack([loss, entropy(objective.probabilities(logits)).float()])
