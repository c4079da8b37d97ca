"""Each class's share of a finished cohort, allowing for the model's errors.

Reading the accepted slides would move some into a class and some out of it. The sample estimates
both counts, each with exact limits. The limits of their difference come from adding the distances
to those in squares. So, unlike the bound, this interval is approximate.
"""

import numpy as np
from pydantic import BaseModel

from pathal.core.finishing import bound
from pathal.core.finishing.attempt import Assessment, Attempt
from pathal.core.finishing.goal import CONFIDENCE, UNREAD, Doubles, Flags, Integers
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
    places = slice(assessment.reach + 1)
    said, read, drawn = (
        attempt.label[places],
        attempt.at_places(label)[places],
        attempt.drawn[places],
    )
    accepted = assessment.final[assessment.accepted]

    def unseen(is_found: Flags, most: int) -> Doubles:
        """Among the accepted slides: the likely count, and how far its limits lie below and above.

        The sample speaks of all that were not drawn, of which some have been read since.
        """
        seen, beside = int((is_found & drawn).sum()), int((is_found & ~drawn).sum())
        sizes = (design.population, design.sample, seen, (1 - CONFIDENCE) / 2)
        likely = seen * (design.population - design.sample) / max(1, design.sample)
        outside = np.array([bound.fewest_unseen(*sizes), likely, bound.most_unseen(*sizes)])
        low, likely, high = np.sort(outside - beside).clip(0, most)
        return np.array([likely, likely - low, high - likely])

    shares = []
    for index, name in enumerate(scheme.classes):
        own, labelled = int((accepted == index).sum()), int((assessment.final == index).sum())
        gain, gain_less, gain_more = unseen((said != index) & (read == index), len(accepted) - own)
        is_lost = (said == index) & (read != index) & (read != UNREAD)
        loss, loss_less, loss_more = unseen(is_lost, own)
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
