"""What a patch can be, and what a reading says about its slide's patches.

A label scheme has *patch classes*, of which the first is the background. Each other one has a
*finding*: among unordered classes "a patch of this class", and among grades or Gleason patterns
"a patch of this one or worse".
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pathal.core.labels import GRADE_GROUPS, LabelScheme
from pathal.core.patch_classes import PATTERNS, patch_classes
from pathal_worker.learning.state import CohortState, Doubles, Flags, Floats, Integers


@dataclass(frozen=True)
class Findings:
    scheme: LabelScheme

    @cached_property
    def patch_classes(self) -> tuple[str, ...]:
        return patch_classes(self.scheme)

    @property
    def may_hide_the_negative(self) -> bool:
        """Every class has a finding, though one may be negative under a name that does not say."""
        return len(self.patch_classes) > len(self.scheme.classes)

    @cached_property
    def of_patch_classes(self) -> Flags:
        """[patch classes, findings]: whether such a patch shows the finding."""
        count = len(self.patch_classes)
        return (np.tri if self.scheme.ordered else np.eye)(count, count - 1, -1, dtype=bool)

    @cached_property
    def of_labels(self) -> Floats:
        """[classes, findings]: 1 if such a slide has the finding, 0 if not, and ½ if it may."""
        if self.scheme.kind == "isup":
            worst = [[0], *(_worst_patterns(group) for group in range(1, 6))]
            has = np.array([np.greater_equal.outer(each, PATTERNS).mean(axis=0) for each in worst])
            return np.where(has % 1, 0.5, has).astype(np.float32)
        if self.scheme.ordered:
            return self.of_patch_classes.astype(np.float32)
        return np.equal.outer(self.scheme.classes, self.patch_classes[1:]).astype(np.float32)

    def of_slides(self, state: CohortState, rows: Integers) -> Floats:
        """As `of_labels`, for these labelled slides. A Gleason score says more than a group."""
        has = self.of_labels[state.target[rows]]
        for at, row in enumerate(rows.tolist()):
            if score := state.gleason.get(row):
                has[at] = np.greater_equal(max(map(int, score.split("+"))), PATTERNS)
        return has

    def chances(self, shown: Doubles) -> Doubles:
        """From [patches, findings], the chance that each shows, to [patches, patch classes]."""
        if self.scheme.ordered:
            # A patch is of pattern 4 or worse no more often than it is of 3 or worse. Where the
            # detectors say otherwise, they meet half way.
            upper = np.maximum.accumulate(shown[:, ::-1], axis=1)[:, ::-1]
            at_least = (np.minimum.accumulate(shown, axis=1) + upper) / 2
            return np.asarray(-np.diff(at_least, axis=1, prepend=1, append=0))
        return np.column_stack([(1 - shown.sum(axis=1)).clip(min=0), shown])


def _worst_patterns(group: int) -> list[int]:
    return [int(max(score.split("+"))) for score, own in GRADE_GROUPS.items() if own == group]
