"""PathAL's informative set: the highest entropy over the O2U cycles (Li et al. 2022)."""

from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies import entropy
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    if not query.learner.lesson.trainer.settings.o2u:
        return entropy.rank(query)
    return Ranking(query.learner.explain().entropy[query.candidates])
