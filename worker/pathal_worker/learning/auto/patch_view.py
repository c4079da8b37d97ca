"""The view of a bag by its patches: the detectors, and what is fitted on their scores."""

import numpy as np

from pathal_worker.learning.auto.describing import Describer, Scaler
from pathal_worker.learning.auto.detecting import detect
from pathal_worker.learning.auto.rating import Rating
from pathal_worker.learning.auto.summary import Tally, correlations, summarise
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.state import CohortState, Floats

SUMMARY_SLACK = 1.0  # In a summary, length says as much as direction.
# A finding is well known once this many slides have it, and its peak correlates so well with that.
WELL_KNOWN_SLIDES = 40
WELL_KNOWN_CORRELATION = 0.6


class PatchView:
    """`scores` and `points` have a row for every slide.

    `unseen` has the points of `state.read_by_people`, by detectors that have not learnt from them,
    and `unseen_scores` their patches' scores.
    """

    def __init__(
        self,
        describer: Describer,
        bags: PackedBags,
        state: CohortState,
        findings: Findings,
        rng: np.random.Generator,
    ) -> None:
        self.detectors, unseen_scores = detect(describer, bags, state, findings, rng)
        self.unseen_scores = unseen_scores
        self.scores = self.detectors.scores(describer, bags, np.arange(len(bags)))
        summaries = summarise(self.scores)
        self.scaler = Scaler.fitted(summaries[state.training_set], SUMMARY_SLACK)
        self.points, self.unseen = self.scaler(summaries), self.scaler(summarise(unseen_scores))
        self._has = findings.of_slides(state, state.read_by_people)
        self.tally = Tally.fitted(self.unseen, self._has, findings.of_labels)
        self.rating = Rating.fitted(unseen_scores, self._has, findings)

    @property
    def is_well_known(self) -> bool:
        """Whether each finding that is shown is, so that more marks would add next to nothing."""
        is_clear = correlations(self.unseen[:, : self._has.shape[1]], self._has)
        has_many = (self._has == 1).sum(axis=0) >= WELL_KNOWN_SLIDES
        is_known = ((is_clear >= WELL_KNOWN_CORRELATION) & has_many)[self.rating.is_shown]
        return bool(len(is_known) and is_known.all())

    def is_contradicted_by(self, class_scores: Floats) -> bool:
        """Whether these scores for every slide, [slides, classes], fall as the tally's rise.

        Among slides that were picked for lying near the boundary, a higher peak can by chance go
        with a negative label. A model that learns that would invert the rest of the cohort.
        """
        centred = class_scores - class_scores.mean(axis=0)
        return bool((centred * self.tally(self.points)).sum() < 0)
