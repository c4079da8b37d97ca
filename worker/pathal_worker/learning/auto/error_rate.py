"""How many labels are wrong, how sure that is, and whether the features can say at all."""

import numpy as np
from scipy.interpolate import CubicSpline

from pathal.core import intervals
from pathal.core.label_errors import LabelErrors
from pathal_worker.learning.auto.by_patient import Judgement
from pathal_worker.learning.auto.calibration import Prior, calibrate
from pathal_worker.learning.auto.label_fit import LabelFit
from pathal_worker.learning.seeding import at_most
from pathal_worker.learning.state import Doubles, Integers

RATES_TRIED = 9
MAX_LABELS = 4000
# The usual priors steady a model with few labels, but would then decide the rate in their place.
PRIOR_WIDENING = 25
MAX_WIDTH = 0.3  # A wider interval says nothing that a lab could act on.
MIN_AUROC = 0.75


def label_errors(slides: LabelFit, judged: Judgement, patient: Integers) -> LabelErrors:
    """Errors by slide and by patient are estimated apart. Their margins add in quadrature.

    The likelihood sees only errors that fall on clear slides as often as on ambiguous ones. Others
    look like the model's own, so the interval reaches up to all the labels that it opposes.
    """
    by_patient = np.zeros(3)
    if judged.has_records:
        by_patient = _profile(judged.by_others, np.arange(patient.max() + 1))
    elif judged.by_patient.any():
        # Each patient's labels are all wrong or not, with the chance that was found.
        chance, sizes = judged.by_patient, np.bincount(patient)[patient]
        margin = intervals.Z_95 * np.sqrt(sizes @ (chance * (1 - chance))) / len(patient)
        by_patient = (chance.mean() + margin * np.array([-1, 0, 1])).clip(min=0)
    by_slide = _profile(slides, np.flatnonzero(judged.has_records | (judged.by_patient < 0.5)))
    value = 1 - (1 - by_slide[1]) * (1 - by_patient[1])
    below, _, above = np.hypot(by_slide - by_slide[1], by_patient - by_patient[1])
    is_patients = bool(by_patient[0] > 0 and by_patient[1] > by_slide[1])
    disagrees = intervals.mean(judged.expected.argmax(axis=1) != slides.labels, patient)
    opposed = disagrees.value
    seen = by_patient[1] if judged.has_records else value
    if below + above > MAX_WIDTH or _auroc_but_for_errors(judged.by_others, seen) < MIN_AUROC:
        return LabelErrors(rate=None, by_patient=False, opposed=opposed)
    low = 0 if by_slide[0] == by_patient[0] == 0 else max(0, value - below)
    high = min(1, max(value + above, disagrees.high or opposed))
    rate = intervals.Estimate(value=value, low=low, high=high)
    return LabelErrors(rate=rate, by_patient=is_patients, opposed=opposed)


def _auroc_but_for_errors(fit: LabelFit, rate: float) -> float:
    """Random errors shrink its lead over ½ in proportion.

    A rare class bounds how often a random error can occur, and so narrows the interval even where
    the features say nothing. This tells that case apart.
    """
    classes = max(2, len(np.unique(fit.labels)))
    return 0.5 + (fit.auroc - 0.5) / max(0.1, 1 - rate * classes / (classes - 1))


def _profile(fit: LabelFit, rows: Integers) -> Doubles:
    """The 2.5%, 50% and 97.5% points of the rate's profile likelihood, taken as a density.

    At each rate the calibrator is fitted again. Scores that cannot tell the classes apart fit
    about as well at any rate, and the interval then spans most of them.
    """
    rows = at_most(rows, MAX_LABELS, np.random.default_rng(0))
    terms, ways = fit.terms[rows], fit.ways[rows]
    prior = Prior(fit.prior.start, PRIOR_WIDENING * fit.prior.variance)

    def log_likelihood(rate: float) -> float:
        chances = ways @ np.array([1 - rate, *rate * fit.mistakes])
        calibrator, _ = calibrate(terms, prior, chances[..., None])
        return float(np.log((calibrator.probabilities(terms) * chances).sum(axis=1)).sum())

    # The curve is smoother in the rate's root. Labels that are wrong half of the time mean
    # nothing with two classes, and little with more.
    roots = np.linspace(0.01, 0.5**0.5, RATES_TRIED)
    rates = np.linspace(0, 0.5, 2000)
    curve = CubicSpline(roots, [log_likelihood(root**2) for root in roots])(rates**0.5)
    mass = np.exp(curve - curve.max()).cumsum()
    points = np.interp([0.025, 0.5, 0.975], mass / mass[-1], rates)
    # A density has no weight at 0 itself, so the likelihood ratio decides if that is ruled out.
    points[0] *= 2 * (curve.max() - curve[0]) > intervals.Z_95**2
    return np.asarray(points)
