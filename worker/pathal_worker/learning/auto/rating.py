"""From a patch's score to the chance that it shows a finding, with no patch's class known.

Let z be a score less OWN_MEAN of its slide's level, as in `summary`. The slides with a finding hold
a share b of patches like those of the slides without it, and the rest are the finding. If the
finding's log odds are linear in z, the two kinds of slide have densities of z in the ratio

    R(z) = b + exp(a (z − t)),

and a patch of a slide with the finding shows it with the chance exp(a (z − t)) / R(z). The three
numbers are fitted by how well R / (1 + R) tells which kind of slide a patch is from, on scores by
detectors that have not seen the slide.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pathal_worker.learning.auto.summary import end_to_end, less_level
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.state import Doubles, Flags, Floats, Integers

OWN_MEAN = 0.5
# Normal priors on log a, t and log b: their means, then their deviations.
PRIOR = np.array([[0.7, 3, -0.1], [0.4, 2, 0.7]])
# R levels off here, so that a focus which a reader missed cannot flatten the fit.
MAX_RATIO = 50
INDEPENDENT_PATCHES = 30  # A slide counts as no more than this many.
EDGES = np.linspace(-6, 14, 81)
# A class whose patches are not even this many times as common in its own slides may be negative,
# if another's log ratio is twice its own, and clear of chance. A share of FEW patches says nothing.
COMMON = 4
CLEAR = 0.25
FEW = 0.005


@dataclass(frozen=True, eq=False)
class Rating:
    """The chance is sigmoid(slope × (z − threshold)). An infinite threshold is never shown."""

    slopes: Floats  # [findings]
    thresholds: Floats
    is_mapped: Flags  # One value: whether patches decide the label, so that a map says something.

    @classmethod
    def fitted(cls, scores: list[Floats], has: Floats, findings: Findings) -> Self:
        """`scores` has each slide's [patches, findings], and `has` is [slides, findings]."""
        every, lengths = end_to_end(scores)
        bins = np.digitize(less_level(every, lengths, OWN_MEAN), EDGES[1:-1])
        fits = [_fit(*own, lengths) for own in zip(bins.T, has.T, strict=True)]
        slopes, thresholds, excess = np.array(fits, np.float32).T
        if findings.may_hide_the_negative:
            # Normal tissue is commoner in negative slides, but is no finding.
            least = excess.argmin()
            if excess[least] < min(np.log(COMMON), excess.max() / 2) and excess.max() > CLEAR:
                thresholds[least] = np.inf
        return cls(slopes.copy(), thresholds.copy(), np.array([True]))

    @property
    def is_shown(self) -> Flags:
        return np.asarray(np.isfinite(self.thresholds))

    def __call__(self, scores: Doubles, lengths: Integers) -> Doubles:
        """[patches, findings], of slides that lie end to end, if each had every finding."""
        z = less_level(scores, lengths, OWN_MEAN)
        return np.asarray(expit(self.slopes * (z - self.thresholds)))


def _fit(bins: Integers, has: Floats, lengths: Integers) -> tuple[float, float, float]:
    """The slope, the threshold, and the log of how much more lights up in slides with the finding.

    `bins` has each patch's place among EDGES. The two kinds of slide count alike.
    """
    counts = np.array([(has == 1).sum(), (has == 0).sum()])
    if not counts.all():
        return 1, np.inf, 0
    z = (EDGES[1:] + EDGES[:-1]) / 2
    size = min(INDEPENDENT_PATCHES, lengths.mean()) / (1 / counts).sum()
    with_it, without = (
        np.bincount(bins, np.repeat(kind / kind.sum() / lengths, lengths), len(z))
        for kind in (has == 1, has == 0)
    )

    def cost(parameters: Doubles) -> float:
        log_slope, middle, log_alike = parameters
        odds = np.logaddexp(log_alike, np.exp(log_slope) * (z - middle))
        odds -= np.logaddexp(0, odds - np.log(MAX_RATIO))
        misfit = with_it @ np.logaddexp(0, -odds) + without @ np.logaddexp(0, odds)
        return float(size * misfit + np.square((parameters - PRIOR[0]) / PRIOR[1]).sum() / 2)

    log_slope, middle, log_alike = minimize(cost, PRIOR[0]).x
    slope = np.exp(log_slope)
    threshold = middle + log_alike / slope
    lit = expit(slope * (z - threshold)) + FEW
    return slope, threshold, np.log((with_it @ lit) / (without @ lit))
