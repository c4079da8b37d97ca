"""What keeps any one slide's features out of a saved model, which outlives an erasure.

A model may hold means of GROUP slides or more, and statistics that are too coarse to give a slide
away when two rounds' are subtracted.
"""

import numpy as np

from pathal_worker.learning.seeding import at_most
from pathal_worker.learning.state import Floats, Integers

GROUP = 8
STEPS = 4  # In a standard deviation, and in a doubling.
ODD = 4


def moments(values: Floats, slide_rows: Integers | int = 1) -> tuple[Floats, Floats]:
    """Each column's mean and deviation, in which no slide stands out.

    Slides count alike, given how many rows each row's slide has, and an odd row counts less. It
    is odd if its squared distance is over ODD times what a group of slides, or half of all, reach.
    """
    distances = np.square(values - values.mean(axis=0)).sum(axis=1)
    weights = np.ones(len(values)) / slide_rows
    reached = np.quantile(distances, max(0.5, 1 - GROUP / weights.sum()))
    weights /= (distances / (ODD * reached + 1e-12)).clip(min=1)
    weights = (weights / weights.sum()).astype(np.float32)
    mean = values[0] + weights @ (values - values[0])  # Exact for a column that is constant.
    return mean, np.sqrt(weights @ np.square(values - mean))


def coarse_scale(scale: Floats) -> Floats:
    """Rounded to a power of 2^(1/STEPS)."""
    return np.asarray(np.exp2(np.round(STEPS * np.log2(scale)) / STEPS), np.float32)


def coarse_mean(mean: Floats, deviation: Floats) -> Floats:
    """Rounded to a step of the deviation. One slide among n moves it by about 1/n of that."""
    step = coarse_scale(np.where(deviation > 0, deviation, 1e-6)) / STEPS
    return np.asarray(np.round(mean / step) * step, mean.dtype)


def group_means(points: Floats) -> Floats:
    """[slides, width] to [groups, width]. No point is in two groups.

    Each group is the first point that is left, with its nearest neighbours among those left. The
    points add up to 0, so the groups give away the mean of the rest: a group's worth is left over.
    """
    half_squares, left = np.square(points).sum(axis=1) / 2, np.ones(len(points), bool)
    means = np.empty((max(0, len(points) // GROUP - 1), points.shape[1]), np.float32)
    for mean in means:
        farness = half_squares - points @ points[left.argmax()]
        members = np.argpartition(np.where(left, farness, np.inf), GROUP - 1)
        mean[:], left[members[:GROUP]] = points[members[:GROUP]].mean(axis=0), False
    return means


def landmarks(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Places among the points: their groups' means and, up to `count`, blends of two of those.

    A blend lets a kernel model bend in one more direction, and says no more of any slide. Means
    are shorter than points, so each blend is stretched to the points' usual length.
    """
    means = group_means(points)
    first, second = np.triu_indices(len(means), 1)
    pairs = at_most(np.arange(len(first)), max(0, count - len(means)), rng)
    blends = means[first[pairs]] + means[second[pairs]]
    length = np.linalg.norm(points, axis=1).mean()
    blends *= length / (np.linalg.norm(blends, axis=1, keepdims=True) + 1e-12)
    return np.concatenate([means, blends])
