"""The strategies by name. `auto` is not here: it has a model and sets of its own."""

from collections.abc import Callable

from pathal.rounds.settings import StrategyName
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies import (
    badge,
    core_set,
    entropy,
    least_confidence,
    margin,
    mc_dropout,
    o2u_entropy,
    qbc,
    random,
    vaal,
)
from pathal_worker.learning.strategies.query import Query

STRATEGIES: dict[StrategyName, Callable[[Query], Ranking]] = {
    "pathal": o2u_entropy.rank,
    "random": random.rank,
    "least-confidence": least_confidence.rank,
    "margin": margin.rank,
    "entropy": entropy.rank,
    "badge": badge.rank,
    "mc-dropout": mc_dropout.rank,
    "qbc": qbc.rank,
    "vaal": vaal.rank,
    "core-set": core_set.rank,
}
