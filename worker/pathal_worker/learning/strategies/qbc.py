"""Query by committee: the Jensen–Shannon divergence among models trained on resampled labels."""

import torch
from torch import Tensor

from pathal.core.progress import part_of
from pathal_worker.learning.objectives import entropy
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.strategies.query import Query

# The round's own model sits on the committee too.
RESAMPLED_MEMBERS = 4


def rank(query: Query) -> Ranking:
    lesson, votes = query.learner.lesson, [query.probabilities]
    labelled, share = lesson.state.trained_on, 1 / RESAMPLED_MEMBERS
    for member in range(RESAMPLED_MEMBERS):
        stage = f"Training committee member {member + 1}"
        rows = stream(lesson.trainer.settings.seed, stage).choice(labelled, len(labelled))
        progress = part_of(query.progress, member * share, (member + 1) * share)
        votes.append(query.learner.grader.retrained(rows, query.candidates, stage, progress))
    return Ranking(jensen_shannon(torch.stack(votes)).numpy())


def jensen_shannon(votes: Tensor) -> Tensor:
    """[members, slides, classes] to [slides]: 0 where the members agree."""
    return entropy(votes.mean(dim=0)) - entropy(votes).mean(dim=0)
