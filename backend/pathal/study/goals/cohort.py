"""The slides that need a final label, as the arrays that the mathematics takes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

import numpy as np
from sqlalchemy import func, select

from pathal.core.finishing import UNREAD, Knowledge
from pathal.core.finishing.goal import Flags, Integers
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

    def rows(self, slide_ids: Iterable[UUID]) -> Integers:
        """-1 for a slide that is not in it."""
        return np.array([self.row_of.get(each, -1) for each in slide_ids], np.int64)

    def among(self, slide_ids: Iterable[UUID]) -> Flags:
        flags = np.zeros(len(self.ids) + 1, bool)
        flags[self.rows(slide_ids)] = True
        return flags[:-1]

    def slides(self, rows: Flags | Integers) -> list[UUID]:
        return [self.ids[row] for row in np.arange(len(self.ids))[rows].tolist()]


def load_cohort(session: Session, goal: ProjectGoal) -> Cohort:
    """Joining and sorting are left to Python, where they take a third of the time."""
    scheme, run = goal.question.scheme, session.connection().execute
    stored = select(SlideLabel.slide_id, SlideLabel.state, SlideLabel.label)
    labels = run(stored.filter_by(question_id=goal.question_id)).all()
    set_aside = {each.slide_id for each in labels if each.state in SET_ASIDE}
    label_of = {each.slide_id: scheme.classes.index(each.label) for each in labels if each.label}
    disputed = {each.slide_id for each in labels if each.state == LabelState.DISPUTED}
    slides = select(Slide.id, Slide.patient_id, Slide.has_image, Slide.state == SlideState.READY)
    slides = slides.where(
        Slide.project_id == goal.project_id, Slide.state.in_((SlideState.READY, SlideState.PENDING))
    )
    usable, pending, without_image = [], 0, 0
    for slide_id, patient_id, has_image, is_ready in run(slides):
        if slide_id in set_aside:
            continue
        if is_ready and (has_image or slide_id in label_of):
            usable.append((slide_id, patient_id))
        else:
            pending, without_image = pending + 1, without_image + is_ready
    usable.sort(key=lambda each: each[0].int)  # Which is random.
    ids = [slide_id for slide_id, _ in usable]
    patient = np.array([patient_id for _, patient_id in usable], np.int64)
    held_out = select(Patient.id).where(Patient.project_id == goal.project_id, HELD_OUT)
    return Cohort(
        scheme=scheme,
        ids=ids,
        row_of={slide_id: row for row, slide_id in enumerate(ids)},
        label=np.array([label_of.get(each, UNREAD) for each in ids], np.int64),
        patient=patient,
        disputed=np.array([each in disputed for each in ids], bool),
        held_out=np.isin(patient, session.scalars(held_out).all()),
        pending=pending,
        without_image=without_image,
    )


class Results(NamedTuple):
    """A round's, for each row of a cohort. -1 and UNREAD for a slide that is new to it."""

    stored_row: Integers  # `RoundSlide.row`.
    label: Integers


def load_results(session: Session, round_: Round, cohort: Cohort) -> Results:
    index: dict[str | None, int] = {name: at for at, name in enumerate(round_.scheme.classes)}
    results = select(RoundSlide.slide_id, RoundSlide.row, RoundSlide.prediction)
    found = session.connection().execute(results.filter_by(round_id=round_.id)).all()
    rows = cohort.rows(slide_id for slide_id, _, _ in found)
    # The last place takes the slides that have left the cohort.
    stored_row, label = np.full((2, len(cohort.ids) + 1), UNREAD)
    stored_row[rows] = [row for _, row, _ in found]
    label[rows] = [index[prediction] for _, _, prediction in found]
    return Results(stored_row[:-1], label[:-1])


@dataclass(frozen=True, eq=False)
class Model:
    """What the last model says of a cohort. Without one, `round` is None."""

    round: Round | None
    known: Knowledge
    unseen: Flags  # Slides that it could label, had they been there when it was trained.
    results: Results | None = None


def load_model(session: Session, goal: ProjectGoal, cohort: Cohort, spoken_for: Flags) -> Model:
    """It may not label the slides that are `spoken_for`, nor those that it is scored on."""
    may_label = cohort.unread & ~cohort.held_out & ~spoken_for
    round_, stored = last_trained_round(session, goal.project, goal.question), None
    if round_ and round_.has_todays_classes:
        with suppress(DamagedEvidenceError):
            stored = EvidenceFile(session.settings, round_).all_probabilities()
    if round_ is None or stored is None:
        return Model(None, Knowledge(cohort.scheme, cohort.label), may_label)
    results = load_results(session, round_, cohort)
    is_new = results.label == UNREAD
    doubt = select(func.avg(RoundSlide.doubt)).filter_by(round_id=round_.id)
    known = Knowledge(
        cohort.scheme,
        cohort.label,
        predicted=np.where(may_label | (cohort.label != UNREAD), results.label, UNREAD),
        probabilities=np.where(is_new[:, None], np.nan, stored[results.stored_row]).astype(float),
        patient=cohort.patient,
        misreading=session.scalar(doubt) or 0,
        disagreement=_disagreement(session, goal),
    )
    return Model(round_, known, may_label & is_new, results)


def _disagreement(session: Session, goal: ProjectGoal) -> float:
    """Where every slide has several readings, a verdict mends what they differ on."""
    options = goal.project.options
    if options.readings_per_slide > 1 or not options.double_read_share:
        return 0
    read_twice = QueueEntry.project_id == goal.project_id, QueueEntry.double_read.is_(True)
    found = first_answers(session, goal.question, *read_twice).values()
    grades = ([vote.class_id for vote in each.of_first_request if vote.class_id] for each in found)
    differ = [pair[0] != pair[1] for pair in grades if len(pair) > 1]
    return float(np.mean(differ)) if len(differ) >= MIN_PAIRS else 0
