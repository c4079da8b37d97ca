"""Every strategy, by the name that a round's settings give it."""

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
    "auto": o2u_entropy.rank,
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
