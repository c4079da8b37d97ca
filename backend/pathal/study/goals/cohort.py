"""The slides that need a final label, as the arrays that the mathematics takes."""

from dataclasses import dataclass
from functools import cached_property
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
from pathal.study.models.labels import LABEL_STATE, SET_ASIDE, LabelState, SlideLabel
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
    label: Integers  # A person's, or UNREAD.
    patient: Integers
    disputed: Flags
    held_out: Flags
    pending: int  # Slides that will join it once they are encoded, and have an image to read.
    without_image: int

    @cached_property
    def row_of(self) -> dict[UUID, int]:
        return {slide_id: row for row, slide_id in enumerate(self.ids)}

    @cached_property
    def unread(self) -> Flags:
        """Without a label, and not waiting for a verdict."""
        return np.asarray((self.label == UNREAD) & ~self.disputed)

    def among(self, slide_ids: set[UUID]) -> Flags:
        return np.array([slide_id in slide_ids for slide_id in self.ids], bool)

    def slides(self, rows: Flags | Integers) -> set[UUID]:
        return {self.ids[row] for row in np.arange(len(self.ids))[rows]}


def load_cohort(session: Session, goal: ProjectGoal) -> Cohort:
    found = session.execute(
        select(Slide.id, Slide.state, Slide.patient_id, SlideLabel.label, LABEL_STATE)
        .add_columns(Slide.has_image, HELD_OUT.label("held_out"))
        .join_from(Slide, Patient)
        .outerjoin(SlideLabel, SlideLabel.of(goal.question))
        .where(Slide.project_id == goal.project_id)
        .where(
            Slide.state.in_((SlideState.READY, SlideState.PENDING)), LABEL_STATE.not_in(SET_ASIDE)
        )
        .order_by(Slide.id)  # Which is random.
    ).all()
    encoded = [slide for slide in found if slide.state == SlideState.READY]
    ready = [slide for slide in encoded if slide.has_image or slide.label]
    scheme = goal.question.scheme
    index = {name: place for place, name in enumerate(scheme.classes)}
    return Cohort(
        scheme=scheme,
        ids=[slide.id for slide in ready],
        label=np.array([index.get(slide.label, UNREAD) for slide in ready], np.int64),
        patient=np.array([slide.patient_id for slide in ready], np.int64),
        disputed=np.array([slide.label_state == LabelState.DISPUTED for slide in ready], bool),
        held_out=np.array([bool(slide.held_out) for slide in ready], bool),
        pending=len(found) - len(ready),
        without_image=len(encoded) - len(ready),
    )


@dataclass(frozen=True, eq=False)
class Model:
    """What the last model says of a cohort. Without one, `round` is None."""

    round: Round | None
    known: Knowledge
    unseen: Flags  # Slides that it could label, had they been there when it was trained.


def load_model(session: Session, goal: ProjectGoal, cohort: Cohort, spoken_for: Flags) -> Model:
    """It may not label the slides that are `spoken_for`, nor those that it is scored on."""
    may_label = cohort.unread & ~cohort.held_out & ~spoken_for
    without = Model(None, Knowledge(cohort.scheme, cohort.label), may_label)
    round_ = last_trained_round(session, goal.project, goal.question)
    if round_ is None or not round_.has_todays_classes:
        return without
    try:
        stored = EvidenceFile(session.settings, round_).all_probabilities()
    except DamagedEvidenceError:
        return without

    classes = round_.scheme.classes
    predicted, stored_row = np.full((2, len(cohort.ids)), UNREAD)
    results = select(RoundSlide.slide_id, RoundSlide.row, RoundSlide.prediction)
    for slide_id, row, prediction in session.execute(results.filter_by(round_id=round_.id)):
        if (own := cohort.row_of.get(slide_id)) is not None:
            predicted[own], stored_row[own] = classes.index(prediction), row
    is_seen = predicted != UNREAD
    doubt = select(func.avg(RoundSlide.doubt)).filter_by(round_id=round_.id)
    known = Knowledge(
        cohort.scheme,
        cohort.label,
        predicted=np.where(may_label | (cohort.label != UNREAD), predicted, UNREAD),
        probabilities=np.where(is_seen[:, None], stored[stored_row], np.nan).astype(float),
        patient=cohort.patient,
        misreading=session.scalar(doubt) or 0,
        disagreement=_disagreement(session, goal),
    )
    return Model(round_, known, may_label & ~is_seen)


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
