"""Query by committee: the Jensen–Shannon divergence among models trained on resampled labels."""

import torch
from torch import Tensor

from pathal.core.progress import part_of
from pathal_worker.learning.network import infer_logits
from pathal_worker.learning.objectives import entropy
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.strategies.query import Query

# The round's own model sits on the committee too.
RESAMPLED_MEMBERS = 4


def rank(query: Query) -> Ranking:
    trainer = query.trainer
    votes = [query.probabilities]
    for member in range(RESAMPLED_MEMBERS):
        stage = f"Training committee member {member + 1}"
        rows = stream(trainer.settings.seed, stage).choice(query.labelled, len(query.labelled))
        share = 1 / RESAMPLED_MEMBERS
        network = trainer.train(
            rows, stage, part_of(query.progress, member * share, (member + 1) * share)
        )
        logits = infer_logits(network, trainer.bags, query.candidates)
        votes.append(trainer.objective.probabilities(logits))
    return Ranking(jensen_shannon(torch.stack(votes)).numpy())


def jensen_shannon(votes: Tensor) -> Tensor:
    """[members, slides, classes] to [slides]: 0 where the members agree."""
    return entropy(votes.mean(dim=0)) - entropy(votes).mean(dim=0)
