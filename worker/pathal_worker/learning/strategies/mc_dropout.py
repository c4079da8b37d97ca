"""MC-dropout: the entropy of the mean prediction with dropout left on (Gal et al. 2017)."""

import functools

import torch

from pathal_worker.learning.objectives import entropy
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query

PASSES = 50


def rank(query: Query) -> Ranking:
    passes = query.learner.grader.with_dropout(query.candidates, query.rng, PASSES)
    return Ranking(entropy(functools.reduce(torch.add, passes) / PASSES).numpy())
