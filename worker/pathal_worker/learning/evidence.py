"""What O2U and curriculum classification found out about each slide."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pathal.core.progress import Progress, part_of
from pathal_worker.cores import meanwhile
from pathal_worker.learning import curriculum, o2u
from pathal_worker.learning.network import Network, Output
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.state import CohortState, Floats, Integers
from pathal_worker.learning.training import Trainer


@dataclass(frozen=True)
class Evidence:
    """One row a slide; NaN or -1 where a measure does not apply or was not asked for.

    `loss` and `entropy` are averages over O2U's epochs, less each epoch's mean, so 0 is
    ordinary. The traces are as measured. Without O2U they have one column: the trained model's.
    """

    loss: Floats
    entropy: Floats
    loss_trace: Floats
    entropy_trace: Floats
    group: Integers
    complexity: Integers
    map_xy: Floats
    embedding: Floats  # What the learner compares, for held-out slides too.


def gather_evidence(
    trainer: Trainer,
    network: Network,
    output: Output,
    state: CohortState,
    progress: Progress,
    *,
    with_o2u: bool,
    with_curriculum: bool,
) -> Evidence:
    rows = state.training_set

    def widen(values: NDArray[Any]) -> NDArray[Any]:
        """From a row for each slide of the training set to a row for each of the cohort."""
        blank = np.nan if values.dtype.kind == "f" else -1
        every = np.full((len(state.standing), *values.shape[1:]), blank, values.dtype)
        every[rows] = values
        return every

    def map_cohort() -> tuple[Floats, curriculum.Curriculum]:
        if not with_curriculum:
            unknown = np.full(len(rows), -1)
            return np.full((len(rows), 2), np.nan, "f4"), curriculum.Curriculum(unknown, unknown)
        points = torch.cat([output.embedding[rows], output.appearance[rows]], dim=1).numpy()
        outputs = trainer.objective.probabilities(output.logits[rows]).float().numpy()
        rng = stream(trainer.settings.seed, "curriculum")
        found = curriculum.classify(output.appearance[rows].float().numpy(), outputs, rng)
        return curriculum.draw_map(points, rng), found

    with meanwhile(map_cohort) as mapping:
        if with_o2u:
            loss, entropy = o2u.trace_cycles(trainer, network, state, part_of(progress, 0, 0.95))
        else:
            logits, target = output.logits[rows], trainer.target[rows]
            once = o2u.loss_and_entropy(trainer.objective, logits, target)
            loss, entropy = once[..., None].numpy()
        progress("Mapping the cohort", 0.95)
    map_xy, (group, complexity) = mapping.result()
    return Evidence(
        loss=widen(_centred_mean(loss)),
        entropy=widen(_centred_mean(entropy)),
        loss_trace=widen(loss),
        entropy_trace=widen(entropy),
        group=widen(group),
        complexity=widen(complexity),
        map_xy=widen(map_xy),
        embedding=output.embedding.numpy(),
    )


def _centred_mean(trace: Floats) -> Floats:
    centred: Floats = (trace - np.nanmean(trace, axis=0)).mean(axis=1)
    return centred
