"""Play one strategy through its rounds on one fold."""

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from pathal.core.labels import LabelScheme
from pathal.core.metrics import confusion_matrix
from pathal.core.positions import Position
from pathal.core.progress import Progress, part_of
from pathal.core.round_settings import Decision, RoundSettings, Standing
from pathal_worker.learning.bags import Bags, PackedBags
from pathal_worker.learning.curriculum import grade_concentration
from pathal_worker.learning.evidence import Evidence
from pathal_worker.learning.round import run_round
from pathal_worker.learning.seeding import at_most, draw_seed, stream
from pathal_worker.learning.state import CohortState, Flags, Floats, Integers
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.simulation.records import Snapshot, Step, StoredStep

MAP_POINTS = 1000
# As in the paper's figure 3: the highest 40%, the next 40%, and the rest.
RANK_BANDS = (0.4, 0.8)


@dataclass(frozen=True)
class Fold:
    """A round sees only the answers that it has paid for. `truth` is for scoring alone."""

    scheme: LabelScheme
    truth: Integers
    answers: Integers
    patient: Integers
    test_rows: Integers
    open_bags: Callable[[], Bags]
    cohort_key: str
    gleason: Mapping[int, str] = field(default_factory=dict)
    marks: Mapping[int, Flags] = field(default_factory=dict)

    @classmethod
    def of(
        cls, cohort: LabelledCohort, answers: Integers, test_rows: Integers, settings: RoundSettings
    ) -> Self:
        """`settings` say which engine the bags are for."""
        labels = cohort.scheme, cohort.truth, answers, cohort.patient, test_rows
        bags = partial(cohort.open_bags, settings)
        return cls(*labels, bags, cohort.key, cohort.gleason, cohort.marks)

    def state(self, positions: Mapping[int, Position[int]]) -> CohortState:
        """A Gleason score and marks come with a slide's reading, unless the reader got it wrong."""
        standing = np.full(len(self.truth), Standing.HELD_OUT, dtype=np.int64)
        target = np.full(len(self.truth), -1)
        for row, position in positions.items():
            standing[row], label = position.role()
            target[row] = -1 if label is None else label
        told = np.flatnonzero((standing == Standing.LABELLED) & (target == self.truth)).tolist()
        return CohortState(
            standing,
            target,
            self.patient,
            gleason={row: self.gleason[row] for row in told if row in self.gleason},
            marks={row: self.marks[row] for row in told if row in self.marks},
        )

    @cached_property
    def training_rows(self) -> Integers:
        return np.setdiff1d(np.arange(len(self.truth)), self.test_rows)

    @cached_property
    def bags(self) -> PackedBags:
        return self.open_bags().fitted(self.training_rows)

    @cached_property
    def key(self) -> str:
        arrays = np.concatenate([self.truth, self.answers, self.patient, self.test_rows])
        digest = hashlib.sha256(arrays.tobytes() + repr(self.gleason).encode())
        for row, marked in self.marks.items():
            digest.update(repr((row, np.flatnonzero(marked).tolist())).encode())
        return f"{self.cohort_key} {self.scheme!r} {digest.hexdigest()}"


def replay(
    fold: Fold,
    rounds: Sequence[RoundSettings],
    cache_folder: Path,
    progress: Progress,
    *,
    all_read: bool = False,
) -> list[Step]:
    """Run the rounds in turn, from no labels or from `all_read`. Finished rounds are not rerun."""
    positions: dict[int, Position[int]] = {
        row: Position(int(fold.answers[row]) if all_read else None)
        for row in fold.training_rows.tolist()
    }
    steps = []
    # Each key builds on the last, so a longer curve reuses the rounds of a shorter one.
    key = f"{fold.key} {all_read}"
    for number, settings in enumerate(rounds):
        stored = StoredStep(cache_folder, key, settings.model_dump_json())
        step = stored.load()
        if step is None:
            report = part_of(progress, number / len(rounds), (number + 1) / len(rounds))
            step = _play(fold, fold.state(positions), settings, stored.checkpoint, report)
            stored.save(step)
        key, positions = stored.key, _advance(positions, step, settings, fold.answers)
        steps.append(step)
    return steps


def _advance(
    positions: Mapping[int, Position[int]], step: Step, settings: RoundSettings, answers: Integers
) -> dict[int, Position[int]]:
    """Apply a round's decisions, with the reader answering at once."""
    afresh = settings.ends_pseudo_labels
    moved = {row: own.without_guess() if afresh else own for row, own in positions.items()}
    for decision, slides in step.decided.items():
        for row, predicted in slides:
            own = moved[row].after(decision, predicted)
            moved[row] = own.answered(int(answers[row])) if own.is_waiting else own
    return moved


def _play(
    fold: Fold, state: CohortState, settings: RoundSettings, checkpoint: Path, progress: Progress
) -> Step:
    read = state.rows(Standing.LABELLED, Standing.POOLED, Standing.RETURNED)
    # Seeded by the count of readings, a curve that reads everything ends at full supervision.
    seed = draw_seed(stream(settings.seed, f"{len(read)} read"))
    bags, settings = fold.bags, settings.model_copy(update={"seed": seed})
    started = time.perf_counter()
    result = run_round(
        bags, state, fold.scheme, settings, progress=progress, checkpoint=checkpoint, explain=False
    )
    seconds = time.perf_counter() - started
    predicted = result.predictions.label if result.predictions else np.full(len(fold.truth), -1)
    decided: dict[Decision, list[tuple[int, int]]] = {}
    for row, decision in result.decisions.items():
        decided.setdefault(decision, []).append((row, int(predicted[row])))
    confusion = None
    if len(read):
        # With too few labels for a model, the best guess is the commonest answer so far.
        guesses = np.where(predicted < 0, np.bincount(fold.answers[read]).argmax(), predicted)
        test, class_count = fold.test_rows, len(fold.scheme.classes)
        confusion = confusion_matrix(fold.truth[test], guesses[test], class_count).tolist()
    return Step(
        readings=len(read),
        patients_covered=len(set(fold.patient[read])) / len(set(fold.patient[fold.training_rows])),
        confusion=confusion,
        decided=decided,
        snapshot=_snapshot(result.evidence, state, fold.truth) if result.evidence else Snapshot(),
        seconds=seconds,
    )


def _snapshot(evidence: Evidence, state: CohortState, truth: Integers) -> Snapshot:
    snapshot = Snapshot()
    if (evidence.group >= 0).any():
        shown = at_most(state.training_set, MAP_POINTS, np.random.default_rng(0))
        places = evidence.map_xy[shown].astype(float).round(2)
        snapshot.map_points = list(zip(*places.T.tolist(), truth[shown].tolist(), strict=True))
        snapshot.grade_concentration = grade_concentration(evidence.group, truth)
    if evidence.loss_trace.shape[1] > 1:
        unread = state.rows(Standing.UNLABELLED)
        snapshot.loss_bands = _bands(evidence.loss_trace[state.trained_on])
        snapshot.entropy_bands = _bands(evidence.entropy_trace[unread])
    return snapshot


def _bands(traces: Floats) -> list[list[float]]:
    ranked = traces[np.argsort(-traces.mean(axis=1))].astype(float)
    bands = np.split(ranked, [round(share * len(ranked)) for share in RANK_BANDS])
    return [band.mean(axis=0).round(5).tolist() for band in bands] if all(map(len, bands)) else []
