"""PathAL's informative set: the highest entropy over the O2U cycles (Li et al. 2022)."""

from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    return Ranking(query.evidence.entropy[query.candidates])
