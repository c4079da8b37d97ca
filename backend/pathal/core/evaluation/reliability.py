"""Calibration: of the slides that are given 80%, are eight in ten positive?"""

import numpy as np
from scipy.special import expit, logit

from pathal.core import intervals
from pathal.core.evaluation.schemas import Band, Reliability
from pathal.core.intervals import Doubles, Estimate, Flags, Integers
from pathal.core.metrics import equal_bands

MIN_EVENTS = 10  # Positive slides, and negative ones, for a slope.
LEAST_CHANCE = 1e-6
MAX_STEPS = 50


def reliability(name: str, truth: Flags, chance: Doubles, patient: Integers) -> Reliability:
    def band(rows: Integers | slice) -> Band:
        observed = intervals.mean(truth[rows], patient[rows])
        return Band(predicted=chance[rows].mean(), observed=observed)

    return Reliability(
        name=name,
        overall=band(slice(None)),
        bands=list(map(band, equal_bands(chance))),
        slope=_slope(truth, chance, patient),
        brier=intervals.mean(np.square(chance - truth), patient),
    )


def _slope(truth: Flags, chance: Doubles, patient: Integers) -> Estimate | None:
    """Cox's (1958): b in the regression logit P(positive) = a + b logit(chance).

    None where no finite b is best, as when a threshold parts the classes. A patient is left out
    by one step of Newton's method from the whole fit.
    """
    if min(truth.sum(), (~truth).sum()) < MIN_EVENTS:
        return None
    odds = logit(chance.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
    if odds[truth].min() >= odds[~truth].max() or odds[truth].max() <= odds[~truth].min():
        return None
    design, fit = np.column_stack([np.ones_like(odds), odds]), np.zeros(2)
    for _ in range(MAX_STEPS):
        fitted = expit(design @ fit)
        gradients = design * (truth - fitted)[:, None]
        curvatures = np.einsum("s,si,sj->sij", fitted * (1 - fitted), design, design)
        step = np.linalg.pinv(curvatures.sum(axis=0)) @ gradients.sum(axis=0)
        fit += step
        if np.abs(step).max() < 1e-8:
            break
    else:
        return None
    of_others = curvatures.sum(axis=0) - intervals.totals_by(patient, curvatures)
    shifts = np.linalg.pinv(of_others) @ intervals.totals_by(patient, gradients)[..., None]
    if (margin := intervals.jackknife_margin(shifts[:, 1, 0])) is None:
        return Estimate(value=fit[1], low=None, high=None)
    return Estimate(value=fit[1], low=fit[1] - margin, high=fit[1] + margin)
