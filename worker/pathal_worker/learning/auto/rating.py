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

from pathal_worker.learning.auto.ridge import Doubles
from pathal_worker.learning.auto.summary import HIGH
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.state import Flags, Floats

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
        shares = np.array([[_histogram(own) for own in _relative(each).T] for each in scores])
        patches = min(INDEPENDENT_PATCHES, sum(map(len, scores)) / len(scores))
        fits = [_fit(own, has[:, at], patches) for at, own in enumerate(shares.swapaxes(0, 1))]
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

    def __call__(self, scores: Floats) -> Floats:
        """[patches, findings], for one slide that has every finding."""
        return np.asarray(expit(self.slopes * (_relative(scores) - self.thresholds)))


def _relative(scores: Floats) -> Floats:
    return np.asarray(scores - OWN_MEAN * scores.clip(-HIGH, HIGH).mean(axis=0))


def _histogram(scores: Floats) -> Doubles:
    return np.bincount(np.digitize(scores, EDGES[1:-1]), minlength=len(EDGES) - 1) / len(scores)


def _fit(shares: Doubles, has: Floats, patches: float) -> tuple[float, float, float]:
    """The slope, the threshold, and the log of how much more lights up in slides with the finding.

    `shares` is each slide's histogram. The two kinds of slide count alike.
    """
    counts = np.array([(has == 1).sum(), (has == 0).sum()])
    if not counts.all():
        return 1, np.inf, 0
    with_it, without = shares[has == 1].mean(axis=0), shares[has == 0].mean(axis=0)
    z, size = (EDGES[1:] + EDGES[:-1]) / 2, patches / (1 / counts).sum()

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
