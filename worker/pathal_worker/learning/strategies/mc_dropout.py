"""MC-dropout: the entropy of the mean prediction with dropout left on (Gal et al. 2017)."""

import functools

import torch

from pathal_worker.learning.objectives import entropy
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.seeding import torch_seeded
from pathal_worker.learning.strategies.query import Query

PASSES = 50


@torch.no_grad()
def rank(query: Query) -> Ranking:
    network = query.network
    embedding = query.output.embedding[query.candidates].to(network.device)
    with torch_seeded(query.rng):
        passes = (network.classify(embedding, dropout=True) for _ in range(PASSES))
        total = functools.reduce(torch.add, map(network.objective.probabilities, passes))
    return Ranking(entropy(total / PASSES).cpu().numpy())
