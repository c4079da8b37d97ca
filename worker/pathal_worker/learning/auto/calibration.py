"""From scores to the probability of each true class, fitted on labels of which some are wrong.

Plain temperature scaling would learn how often the model agrees with the readers. Fitting their
mistakes along with it gives how often it is right, and how often they are.

    P(class k | slide i) = softmax(termsᵢ @ slopes + biases)ₖ
    P(labelᵢ | class k) = Σ over the ways of reading, of share × waysᵢₖ

It assumes that a mistake depends on the true class alone, and not on how the slide looks. Slides
may be picked by their features, but not by their labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from pathal_worker.learning.state import Doubles, Integers

# Before any label is seen: as if ten readings had been right, and half a reading had gone wrong
# in each way.
PRIOR_READINGS = (10, 0.5, 0.5)
# How far a slope may move from its start: by this share of it, or of the scores' own. Several
# views share the variance, as they share the start.
SLOPE_LEEWAY = 0.8
SCORE_SLOPE = 4.0


class Prior(NamedTuple):
    """Of each term's slope."""

    start: Doubles
    variance: Doubles


@dataclass(frozen=True, eq=False)
class Calibrator:
    slopes: Doubles  # [terms]
    biases: Doubles  # [classes]

    def probabilities(self, terms: Doubles) -> Doubles:
        """[slides, classes], from `terms_of`."""
        return np.asarray(softmax(terms @ self.slopes + self.biases, axis=1))

    def say_of_views(self, terms: Doubles, views: int, *, ordered: bool) -> Doubles:
        """Each view's share in how far the logits vary from slide to slide."""
        spreads = terms.std(axis=0).mean(axis=0) * np.abs(self.slopes) + 1e-9
        if ordered:
            spreads = spreads[:-1].reshape(2, -1).sum(axis=0)
        return np.asarray(spreads[:views] / spreads[:views].sum())


def terms_of(
    views: Sequence[Doubles], hints: Sequence[Doubles] = (), *, ordered: bool
) -> tuple[Doubles, Prior]:
    """What the logits are made of, [slides, classes, terms], and what their slopes should be.

    Each view and hint is a score, [slides, classes]. The views start with equal slopes, and the
    hints with none. For grades, a score's mean grade also pulls on the logits, against a term that
    favours the middle. Together they make a bell around that grade.
    """
    scores = [*views, *hints]
    terms, slopes = list(scores), [SCORE_SLOPE / len(views)] * len(views) + [0] * len(hints)
    if ordered:
        grades = np.linspace(-1, 1, scores[0].shape[1])
        terms += [np.outer(each @ grades, grades) for each in scores]
        terms.append(np.broadcast_to(-(grades**2) / 2, scores[0].shape))
        slopes = [*np.divide(slopes, 2), *np.multiply(slopes, 2), 2 * SCORE_SLOPE]
    variance = (SLOPE_LEEWAY * np.maximum(slopes, SCORE_SLOPE)) ** 2 / len(views)
    return np.stack(terms, axis=2).astype(float), Prior(np.array(slopes), variance)


def ways_to_read(labels: Integers, class_count: int, *, ordered: bool) -> Doubles:
    """The chance of each label under each true class, [slides, classes, ways].

    A reading is right, or is any other class, or, among grades, is the next one up or down.
    """
    right = np.eye(class_count)
    ways = [right, 1 - right]
    if ordered and class_count > 2:
        ways.append(np.eye(class_count, k=1) + np.eye(class_count, k=-1))
    return np.stack([(way / way.sum(axis=1, keepdims=True)).T[labels] for way in ways], axis=2)


def calibrate(terms: Doubles, of_slopes: Prior, ways: Doubles) -> tuple[Calibrator, Doubles]:
    """The likeliest calibrator, and how often each way of reading occurs.

    It maximises Σᵢ log Σₖ P(class k | termsᵢ) P(labelᵢ | class k), with normal priors on the slopes
    and biases, and a Dirichlet prior on how often each way of reading occurs. The terms must come
    from models that have not seen the slide's own label. Leaving a label out turns a useless model
    slightly against it, so a slope that starts above 0 may not go below 0.
    """
    prior = np.array(PRIOR_READINGS[: ways.shape[2]])
    start, variance = of_slopes
    cuts = np.cumsum([len(start), terms.shape[1]])

    def cost_and_gradient(parameters: Doubles) -> tuple[float, Doubles]:
        slopes, biases, odds = np.split(parameters, cuts)
        truth, shares = Calibrator(slopes, biases).probabilities(terms), softmax(odds)
        chances = ways @ shares
        of_label = (truth * chances).sum(axis=1, keepdims=True) + 1e-12
        excess = truth - truth * chances / of_label
        readings = np.tensordot(truth / of_label, ways) * shares + prior
        drift = (slopes - start) / variance
        penalty = (drift @ (slopes - start) + biases @ biases) / 2 - prior @ np.log(shares + 1e-12)
        gradient = [
            np.tensordot(excess, terms) + drift,
            excess.sum(axis=0) + biases,
            shares * readings.sum() - readings,
        ]
        return penalty - np.log(of_label).sum(), np.concatenate(gradient)

    initial = np.concatenate([start, np.zeros(terms.shape[1]), np.log(prior)])
    bounds = [(0 if each > 0 else None, None) for each in start]
    bounds += [(None, None)] * (len(initial) - len(start))
    found = minimize(cost_and_gradient, initial, jac=True, bounds=bounds, tol=1e-8)
    slopes, biases, odds = np.split(found.x, cuts)
    return Calibrator(slopes, biases), softmax(odds)
