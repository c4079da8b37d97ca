"""From the detectors' scores for a slide's patches to what they say of the slide."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from pathal_worker.learning.state import Doubles, Floats, Integers

# A new stain or scanner moves all of a slide's scores alike. So most of their level is taken off,
# and their mean has little weight. The level is the mean of the scores cut off at ±HIGH, or a slide
# that is all tumour would show none.
OWN_MEAN = 0.75
MEAN_WEIGHT = 0.15
HIGH = 2.0
SHARPNESS = 3.0
SHARE_WEIGHT = 4.0  # Gives a share about the range of a score.


def slide_means(values: Doubles, lengths: Integers) -> Doubles:
    """From [patches, findings], with the slides end to end, to [slides, findings]."""
    return np.asarray(np.add.reduceat(values, lengths.cumsum() - lengths) / lengths[:, None])


def less_level(scores: Doubles, lengths: Integers, share: float) -> Doubles:
    """Each patch's scores less this share of its slide's level."""
    return scores - share * slide_means(scores.clip(-HIGH, HIGH), lengths).repeat(lengths, axis=0)


def end_to_end(scores: list[Floats]) -> tuple[Doubles, Integers]:
    """Every slide's patches in one array, and how many each slide has."""
    return np.concatenate(scores, dtype=float), np.array([len(own) for own in scores])


def summarise(scores: list[Floats]) -> Floats:
    """[slides, 3 × findings], from each slide's [patches, findings]. Higher means more of it.

    With z a score less OWN_MEAN of the slide's level, each finding has its *peak*, log mean exp z,
    which says whether it is there; the root of mean sigmoid(SHARPNESS × (z − HIGH)), which says how
    much of it; and the slide's mean. The peaks come first.
    """
    every, lengths = end_to_end(scores)
    z, mean = less_level(every, lengths, OWN_MEAN), slide_means(every, lengths)
    peak = np.log(slide_means(np.exp(z.clip(-50, 50)), lengths))
    share = np.sqrt(slide_means(expit(SHARPNESS * (z - HIGH)), lengths))
    return np.hstack([peak, SHARE_WEIGHT * share, MEAN_WEIGHT * mean]).astype(np.float32)


def correlations(values: Floats, has: Floats) -> Doubles:
    """Pearson's r of each column with the same column of `has`. It is 0 for a constant one."""
    values, has = values - values.mean(axis=0), has - has.mean(axis=0)
    lengths = np.linalg.norm(values, axis=0) * np.linalg.norm(has, axis=0)
    return np.asarray((values * has).sum(axis=0) / (lengths + 1e-6), float)


@dataclass(frozen=True, eq=False)
class Tally:
    """A class's score is the sum of its findings' peaks, each weighted by how well it does.

    That a high peak means the finding is known beforehand, so a dozen labels are enough for this,
    where a kernel model must learn even the sign.
    """

    centre: Floats  # [findings]
    weights: Floats  # [findings, classes]

    @classmethod
    def fitted(cls, summaries: Floats, has: Floats, of_labels: Floats) -> Self:
        """`has` is [slides, findings], and `of_labels` [classes, findings]. See `Findings`.

        A finding's weight is the slope of `has` on its peak, r sd(has) / sd(peak), with r taken as
        one standard error more than measured, and as at least that error.
        """
        peaks = summaries[:, : has.shape[1]]
        r = correlations(peaks, has).clip(min=0) + len(has) ** -0.5
        is_varied = peaks.std(axis=0) > 1e-3
        slopes = is_varied * r * has.std(axis=0) / (peaks.std(axis=0) + 1e-3)
        # A lone finding speaks both for its class and against the other.
        slopes *= 2 if is_varied.sum() == 1 else 1
        weights = (of_labels - of_labels.mean(axis=0)) * slopes
        return cls(peaks.mean(axis=0), np.ascontiguousarray(weights.T, np.float32))

    def __call__(self, summaries: Floats) -> Floats:
        return np.asarray((summaries[:, : len(self.centre)] - self.centre) @ self.weights)
