"""The slides that need a final label, as the arrays that the mathematics takes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from uuid import UUID

import numpy as np
from sqlalchemy import func, select

from pathal.core.finishing import UNREAD, Knowledge
from pathal.core.finishing.goal import Doubles, Flags, Integers
from pathal.core.labels import LabelScheme
from pathal.platform.database import Session
from pathal.study.cohort.counting import HELD_OUT
from pathal.study.models.goals import ProjectGoal
from pathal.study.models.labelling import QueueEntry
from pathal.study.models.labels import SET_ASIDE, LabelState, SlideLabel
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Patient, Slide, SlideState
from pathal.study.rounds.evidence_file import DamagedEvidenceError, EvidenceFile
from pathal.study.rounds.service import last_trained_round
from pathal.study.samples.first_answers import first_answers

# Fewer say too little of how often readers differ.
MIN_PAIRS = 20


@dataclass(frozen=True, eq=False)
class Cohort:
    """A row for each usable slide that nobody has set aside. Classes are places in `scheme`."""

    scheme: LabelScheme
    ids: list[UUID]
    row_of: dict[UUID, int]
    label: Integers  # A person's, or UNREAD.
    patient: Integers
    disputed: Flags
    held_out: Flags
    pending: int  # Slides that will join it once they are encoded, and have an image to read.
    without_image: int

    @cached_property
    def unread(self) -> Flags:
        """Without a label, and not waiting for a verdict."""
        return np.asarray((self.label == UNREAD) & ~self.disputed)

    def rows(self, slide_ids: Iterable[UUID | None]) -> Integers:
        """-1 for a slide that is not in it."""
        return np.array([self.row_of.get(each, -1) if each else -1 for each in slide_ids], np.int64)

    def among(self, slide_ids: Iterable[UUID]) -> Flags:
        flags = np.zeros(len(self.ids) + 1, bool)
        flags[self.rows(slide_ids)] = True
        return flags[:-1]

    def slides(self, rows: Flags | Integers) -> set[UUID]:
        return {self.ids[row] for row in np.arange(len(self.ids))[rows].tolist()}

    def with_labels(self, labels: "Labels") -> Self | None:
        """None if one of them may move its slide into the cohort, or out of it."""
        rows, states = self.rows(labels), [state for state, _ in labels.values()]
        if (rows < 0).any() or set(states).intersection(SET_ASIDE):
            return None
        index = {name: place for place, name in enumerate(self.scheme.classes)}
        label, disputed = self.label.copy(), self.disputed.copy()
        label[rows] = [index.get(name or "", UNREAD) for _, name in labels.values()]
        disputed[rows] = [state == LabelState.DISPUTED for state in states]
        return replace(self, label=label, disputed=disputed)


Labels = dict[UUID, tuple[LabelState, str | None]]


def load_labels(
    session: Session, goal: ProjectGoal, only: Collection[UUID] | None = None
) -> Labels:
    labels = select(SlideLabel.slide_id, SlideLabel.state, SlideLabel.label)
    labels = labels.filter_by(question_id=goal.question_id)
    found = session.execute(labels if only is None else labels.where(SlideLabel.slide_id.in_(only)))
    return {slide_id: (state, label) for slide_id, state, label in found}


def load_cohort(session: Session, goal: ProjectGoal) -> Cohort:
    """Joining and sorting are left to Python, where they take a third of the time."""
    labels = load_labels(session, goal)
    set_aside = {key for key, (state, _) in labels.items() if state in SET_ASIDE}
    slides = select(Slide.id, Slide.patient_id, Slide.has_image, Slide.state == SlideState.READY)
    slides = slides.where(
        Slide.project_id == goal.project_id, Slide.state.in_((SlideState.READY, SlideState.PENDING))
    )
    patient_of, pending, without_image = {}, 0, 0
    for slide_id, patient_id, has_image, is_ready in session.connection().execute(slides):
        if slide_id in set_aside:
            continue
        if is_ready and (has_image or labels.get(slide_id, (None, None))[1]):
            patient_of[slide_id] = patient_id
        else:
            pending, without_image = pending + 1, without_image + is_ready
    ids = sorted(patient_of, key=lambda each: each.int)  # Which is random.
    patient = np.array([patient_of[each] for each in ids], np.int64)
    held_out = select(Patient.id).where(Patient.project_id == goal.project_id, HELD_OUT)
    cohort = Cohort(
        scheme=goal.question.scheme,
        ids=ids,
        row_of={slide_id: row for row, slide_id in enumerate(ids)},
        label=np.full(len(ids), UNREAD, np.int64),
        patient=patient,
        disputed=np.zeros(len(ids), bool),
        held_out=np.isin(patient, session.scalars(held_out).all()),
        pending=pending,
        without_image=without_image,
    ).with_labels({key: label for key, label in labels.items() if key in patient_of})
    assert cohort is not None
    return cohort


@dataclass(frozen=True, eq=False)
class Predictions:
    """The last model's, for each row of a cohort. UNREAD and NaN for a slide that is new to it."""

    round: Round
    label: Integers
    probabilities: Doubles
    misreading: float


def load_predictions(session: Session, goal: ProjectGoal, cohort: Cohort) -> Predictions | None:
    round_ = last_trained_round(session, goal.project, goal.question)
    if round_ is None or not round_.has_todays_classes:
        return None
    try:
        stored = EvidenceFile(session.settings, round_).all_probabilities()
    except DamagedEvidenceError:
        return None
    index: dict[str | None, int] = {name: at for at, name in enumerate(round_.scheme.classes)}
    results = select(RoundSlide.slide_id, RoundSlide.row, RoundSlide.prediction)
    found = session.connection().execute(results.filter_by(round_id=round_.id)).all()
    rows = cohort.rows(slide_id for slide_id, _, _ in found)
    # The last place takes the slides that have left the cohort.
    label, stored_row = np.full((2, len(cohort.ids) + 1), UNREAD)
    label[rows] = [index[prediction] for _, _, prediction in found]
    stored_row[rows] = [row for _, row, _ in found]
    probabilities = np.where((label != UNREAD)[:, None], stored[stored_row], np.nan).astype(float)
    doubt = select(func.avg(RoundSlide.doubt)).filter_by(round_id=round_.id)
    return Predictions(round_, label[:-1], probabilities[:-1], session.scalar(doubt) or 0)


@dataclass(frozen=True, eq=False)
class Model:
    """What the last model says of a cohort. Without one, `round` is None."""

    round: Round | None
    known: Knowledge
    unseen: Flags  # Slides that it could label, had they been there when it was trained.


def model_of(
    cohort: Cohort, predictions: Predictions | None, disagreement: float, spoken_for: Flags
) -> Model:
    """It may not label the slides that are `spoken_for`, nor those that it is scored on."""
    may_label = cohort.unread & ~cohort.held_out & ~spoken_for
    if predictions is None:
        return Model(None, Knowledge(cohort.scheme, cohort.label), may_label)
    known = Knowledge(
        cohort.scheme,
        cohort.label,
        predicted=np.where(may_label | (cohort.label != UNREAD), predictions.label, UNREAD),
        probabilities=predictions.probabilities,
        patient=cohort.patient,
        misreading=predictions.misreading,
        disagreement=disagreement,
    )
    return Model(predictions.round, known, may_label & (predictions.label == UNREAD))


def load_disagreement(session: Session, goal: ProjectGoal) -> float:
    """Where every slide has several readings, a verdict mends what they differ on."""
    options = goal.project.options
    if options.readings_per_slide > 1 or not options.double_read_share:
        return 0
    read_twice = QueueEntry.project_id == goal.project_id, QueueEntry.double_read.is_(True)
    found = first_answers(session, goal.question, *read_twice).values()
    grades = ([vote.class_id for vote in each.of_first_request if vote.class_id] for each in found)
    differ = [pair[0] != pair[1] for pair in grades if len(pair) > 1]
    return float(np.mean(differ)) if len(differ) >= MIN_PAIRS else 0
