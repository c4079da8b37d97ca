"""Labels against scores that have not seen them: the likely classes, and the likely mistakes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from sklearn.metrics import roc_auc_score

from pathal_worker.learning.auto.calibration import calibrate, terms_of
from pathal_worker.learning.state import Doubles, Integers


class LabelFit:
    """`views` and `hints` are as for `terms_of`, and `ways` is from `ways_to_read`.

    `expected` is P(class | slide), and `chances` is P(its label | class), both [slides, classes].
    `shares` is how often each way of reading occurs, the right one first.
    """

    def __init__(
        self, views: Sequence[Doubles], hints: Sequence[Doubles], ways: Doubles, *, ordered: bool
    ) -> None:
        self.ways, self.ordered = ways, ordered
        self.terms, self.prior = terms_of(views, hints, ordered=ordered)
        self.calibrator, self.shares = calibrate(self.terms, self.prior, ways)
        self.expected = self.calibrator.probabilities(self.terms)
        self.chances = ways @ self.shares

    @property
    def labels(self) -> Integers:
        return np.asarray(self.ways[..., 0].argmax(axis=1))

    @property
    def mistakes(self) -> Doubles:
        """How the wrong labels divide among the ways of being wrong."""
        return np.asarray(self.shares[1:] / self.shares[1:].sum())

    @property
    def auroc(self) -> float:
        """Of each label against the rest, weighted by how common it is."""
        classes, sizes = np.unique(self.labels, return_counts=True)
        if len(classes) < 2:
            return 0.5
        each = [roc_auc_score(self.labels == own, self.expected[:, own]) for own in classes]
        return float(np.average(each, weights=sizes))

    @cached_property
    def belief(self) -> Doubles:
        """The probability of each class, with the label itself taken into account."""
        return posterior(self.expected, self.chances)


def posterior(expected: Doubles, chances: Doubles) -> Doubles:
    """Bayes's rule, along each row."""
    joint = expected * chances + 1e-300
    return np.asarray(joint / joint.sum(axis=1, keepdims=True))
