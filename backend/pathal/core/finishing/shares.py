"""Each class's share of a finished cohort, allowing for the model's errors.

Reading the accepted slides would move some into a class and some out of it. The sample estimates
both counts, each with exact limits. The limits of their difference come from adding the distances
to those in squares (Zou and Donner's MOVER). So, unlike the bound, this interval is approximate.
"""

import numpy as np
from pydantic import BaseModel

from pathal.core.finishing import bound
from pathal.core.finishing.attempt import Assessment, Attempt
from pathal.core.finishing.goal import CONFIDENCE, UNREAD, Flags, Integers
from pathal.core.labels import LabelScheme


class ClassShare(BaseModel, frozen=True):
    """`share` is what reading every slide would give, and `low` to `high` its 95% interval."""

    name: str
    labelled: int
    share: float
    low: float
    high: float


def class_shares(
    scheme: LabelScheme, label: Integers, attempt: Attempt, assessment: Assessment
) -> list[ClassShare]:
    """For a goal that is met."""
    design, total = attempt.design, max(1, len(label))
    # The error at which the walk stopped counts too. Without it the estimate would be too low.
    reach = assessment.reach + 1
    reading = attempt.at_places(label)[:reach]
    is_seen = attempt.drawn[:reach] & (reading != UNREAD)
    said, read = attempt.label[:reach][is_seen], reading[is_seen]
    accepted = assessment.final[assessment.accepted]

    def unseen(found: Flags, most: int) -> tuple[float, float, float]:
        sizes = (design.population, design.sample, int(found.sum()), (1 - CONFIDENCE) / 2)
        likely = min(most, found.sum() * len(accepted) / max(1, len(said)))
        below = max(0, likely - bound.fewest_unseen(*sizes))
        return likely, below, max(0, min(most, bound.most_unseen(*sizes)) - likely)

    shares = []
    for index, name in enumerate(scheme.classes):
        own, labelled = int((accepted == index).sum()), int((assessment.final == index).sum())
        gain, gain_less, gain_more = unseen((said != index) & (read == index), len(accepted) - own)
        loss, loss_less, loss_more = unseen((said == index) & (read != index), own)
        count = labelled + gain - loss
        low, high = count - np.hypot(gain_less, loss_more), count + np.hypot(gain_more, loss_less)
        shares.append(
            ClassShare(
                name=name,
                labelled=labelled,
                share=count / total,
                low=low / total,
                high=high / total,
            )
        )
    return shares
