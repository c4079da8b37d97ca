"""The simulated reader, who is wrong about a fixed share of the slides."""

import numpy as np

from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal_worker.learning.state import Integers
from pathal_worker.simulation.plan import NoiseKind


def reader_labels(
    truth: Integers, scheme: LabelScheme, noise: float, kind: NoiseKind, rng: np.random.Generator
) -> Integers:
    """What the reader would answer for each slide. Exactly `noise` of the answers are wrong."""
    class_count = len(scheme.classes)
    wrong = rng.permutation(len(truth))[: round(noise * len(truth))]
    labels = truth.copy()
    if kind == "uniform":
        labels[wrong] = (truth[wrong] + rng.integers(1, class_count, len(wrong))) % class_count
        return labels
    if not scheme.ordered:
        raise PathalError(
            "Noise between neighbouring grades needs ordered labels. "
            "Give their order with --labels and --ordinal, or use --noise-kind uniform."
        )
    slip = rng.choice([-1, 1], len(wrong))
    leaves_scale = ~np.isin(truth[wrong] + slip, range(class_count))
    labels[wrong] += np.where(leaves_scale, -slip, slip)
    return labels
