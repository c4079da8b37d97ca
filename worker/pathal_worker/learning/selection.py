"""PathAL's informative, confident and noisy sets, and the returns from the noisy pool.

Algorithm 3 of Li et al. 2022. Scores have a row for each slide, and the highest is taken first.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pathal.core.round_settings import Decision, RoundSettings, Standing
from pathal_worker.learning.curriculum import HARD
from pathal_worker.learning.evidence import Evidence
from pathal_worker.learning.ranking import Ranking, Scores, picks
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.state import CohortState, Integers

# Sizes are shares of the whole training set, which can dwarf the first few labels.
MAX_FLAGGED_SHARE = 0.2

RankRows = Callable[[Integers], Ranking]


def foremost(scores: Scores, training_set: Integers, count: int) -> Integers:
    """The `count` highest of the whole training set, among which a pooled slide must be to return.

    Against the unlabelled slides alone, every pooled one would win once they had thinned out.
    """
    return training_set[np.argsort(-scores[training_set], kind="stable")[:count]]


@dataclass
class Selection:
    """Collects a round's decisions. A slide gets one at most, so the sets never overlap."""

    state: CohortState
    settings: RoundSettings
    decisions: dict[int, Decision] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def rng(self) -> np.random.Generator:
        return stream(self.settings.seed, "selection")

    @property
    def note(self) -> str | None:
        return " ".join(self.notes) or None

    def queue(self, count: int, rank: RankRows, *, with_pool: bool) -> None:
        """Pick `count` slides to read: unlabelled ones while they last, then pseudo-labelled."""

        def in_order(rows: Integers) -> Iterator[int]:
            rows = self.rng.permutation(rows)
            patient = self.state.patient[rows]
            for position in picks(rank(rows), patient, self.settings.patient_aware, self.rng):
                yield int(rows[position])

        left = count
        for standing in (Standing.UNLABELLED, Standing.PSEUDO_LABELLED):
            pool = self.undecided(Standing.POOLED) if with_pool else np.empty(0, np.int64)
            outcomes = Decision.INFORMATIVE, Decision.RETURN_ORIGINAL
            left -= self._contest(self.undecided(standing), pool, left, in_order, *outcomes)
        if left == count > 0:
            self.notes.append("No slide is left to queue: each is labelled or awaits a reading.")
        elif left:
            self.notes.append(f"Only {count - left} of the {count} slides asked for were left.")

    def pseudo_label(self, count: int, evidence: Evidence) -> None:
        def eligible(standing: Standing) -> Integers:
            rows = self.undecided(standing)
            return rows[evidence.complexity[rows] != HARD] if self.settings.curriculum else rows

        rows = eligible(Standing.UNLABELLED)
        limit = len(self.state.read_by_people)
        if min(count, len(rows)) > limit:
            self.notes.append(f"Pseudo-labels were limited to {limit}, one for each label so far.")
        surest = foremost(-evidence.entropy, self.state.training_set, count)
        self._contest(
            rows,
            np.intersect1d(eligible(Standing.POOLED), surest),
            min(count, limit),
            lambda rows: self._highest_first(rows, -evidence.entropy),
            Decision.CONFIDENT,
            Decision.RETURN_PSEUDO,
        )

    def flag(self, count: int, evidence: Evidence) -> None:
        rows = self.undecided(Standing.LABELLED)
        if self.settings.curriculum:
            rows = rows[evidence.complexity[rows] != HARD]
        # Without O2U the paper's ablation goes by entropy.
        self.flag_among(rows, count, evidence.loss if self.settings.o2u else evidence.entropy)

    def flag_among(self, rows: Integers, count: int, doubt: Scores) -> None:
        labels = self.state.target[self.state.read_by_people]
        limit = round(MAX_FLAGGED_SHARE * len(labels))
        if min(count, len(rows)) > limit:
            self.notes.append(f"Flags were limited to {limit}, a fifth of the labels so far.")
        kept = np.bincount(labels)
        for row in self._highest_first(rows, doubt):
            if len(labels) - kept.sum() >= min(count, limit):
                break
            # A class's last label stays, or the model could never learn that class again.
            if kept[self.state.target[row]] > 1:
                kept[self.state.target[row]] -= 1
                self.decisions[row] = Decision.NOISY

    def _contest(
        self,
        rows: Integers,
        pool: Integers,
        places: int,
        in_order: Callable[[Integers], Iterable[int]],
        decision: Decision,
        on_return: Decision,
    ) -> int:
        """Fill `places` from `rows`. Pooled slides that rank among them return, using no place.

        With a place for every row, ranking among them shows nothing, and the pool stays as it is.
        """
        wanted = left = min(places, len(rows))
        if not wanted:
            return 0
        for row in in_order(np.concatenate([rows, pool]) if len(rows) > places else rows):
            is_pooled = self.state.standing[row] == Standing.POOLED
            self.decisions[row] = on_return if is_pooled else decision
            left -= int(not is_pooled)
            if not left:
                break
        return wanted

    def _highest_first(self, rows: Integers, scores: Scores) -> Iterator[int]:
        rows = self.rng.permutation(rows)
        return map(int, rows[np.argsort(-scores[rows], kind="stable")])

    def undecided(self, standing: Standing) -> Integers:
        return np.setdiff1d(self.state.rows(standing), list(self.decisions))
