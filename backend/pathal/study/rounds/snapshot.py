"""What a round knows of each slide when it starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import func, select

from pathal.core.labels import LabelScheme
from pathal.core.positions import Position
from pathal.core.round_settings import Decision, Standing
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.labelling.mark_schemas import SlideMark
from pathal.study.labelling.marks import marks_to_train_on
from pathal.study.labelling.queue import open_entries
from pathal.study.models.labelling import NO_ANSWER, Purpose, QueueEntry, Reading
from pathal.study.models.labels import (
    LABEL_COLUMNS,
    SET_ASIDE,
    LabelSource,
    LabelState,
    SlideLabel,
)
from pathal.study.models.questions import Question
from pathal.study.models.rounds import PoolEntry, PseudoLabel, Round
from pathal.study.models.slides import Patient, Slide, SlideState, Split


@dataclass(frozen=True, slots=True)
class SlideRecord:
    id: UUID
    path: str
    feature_key: str | None
    patient_id: int
    has_patient_id: bool
    case_id: int | None
    has_image: bool
    site: str | None
    scanner: str | None
    state: SlideState
    label_state: LabelState
    label_source: LabelSource | None
    label: str | None
    gleason: str | None
    label_version: int

    @property
    def usable(self) -> bool:
        return self.state == SlideState.READY and self.label_state not in SET_ASIDE


class Guess(NamedTuple):
    """A pseudo-label, by its class's name today."""

    label: str
    from_pool: bool


@dataclass(frozen=True)
class Snapshot:
    """`slides`, `standings` and `targets` are in the order of the round's rows."""

    scheme: LabelScheme
    class_ids: list[int]
    slides: list[SlideRecord]
    standings: list[Standing]
    targets: list[str | None]
    test_slides: list[SlideRecord]  # With those that cannot be used.
    readings_used: int
    marks: dict[UUID, list[SlideMark]]  # Those that may train.


def with_whole_cases(snapshot: Snapshot, decisions: dict[int, Decision]) -> dict[int, Decision]:
    """The unread slides of a case are queued if one of them is."""
    queued = (row for row, decision in decisions.items() if decision == Decision.INFORMATIVE)
    cases = {snapshot.slides[row].case_id for row in queued} - {None}
    unread = (Standing.UNLABELLED, Standing.PSEUDO_LABELLED)
    return decisions | {
        row: Decision.INFORMATIVE
        for row, slide in enumerate(snapshot.slides)
        if slide.case_id in cases and snapshot.standings[row] in unread
    }


def slides_in(session: Session, question: Question, split: Split) -> list[SlideRecord]:
    """With their labels for this question, and without companions."""
    own = Slide.__table__.c
    found = session.execute(
        select(*(own[name] for name in SlideRecord.__slots__ if name in own), *LABEL_COLUMNS)
        .add_columns(Patient.identifier.is_not(None).label("has_patient_id"))
        .join_from(Slide, Patient)
        .outerjoin(SlideLabel, SlideLabel.of(question))
        .where(Slide.project_id == question.project_id, Patient.split == split)
        .where(~Slide.companion)
    )
    # Sorted here, because the two databases order text differently.
    records = [SlideRecord(**row) for row in found.mappings()]
    return sorted(records, key=lambda record: record.path)


def take_snapshot(session: Session, round_: Round) -> Snapshot:
    """The session must see one instant, so that the queries agree with each other."""
    project, question = round_.project, round_.question
    # Not what a lost attempt of this round has queued, so that it picks the same again.
    entries = open_entries(project, Purpose.GRADING, with_imageless=True)
    entries = entries.where(QueueEntry.round_id.is_distinct_from(round_.id))
    queued = set(session.scalars(entries.with_only_columns(QueueEntry.slide_id)))
    its_rounds = Round.question_id == question.id
    in_pool = (
        select(PoolEntry.slide_id).join(Round).where(its_rounds, PoolEntry.exited_at.is_(None))
    )
    pooled = set(session.scalars(in_pool))
    guesses = (
        _guesses(session, question) if round_.settings.learning.trains_on_pseudo_labels else {}
    )

    training = [slide for slide in slides_in(session, question, Split.TRAIN) if slide.usable]
    test_slides = slides_in(session, question, Split.TEST)
    held_out = [slide for slide in test_slides if slide.usable]
    roles: Sequence[tuple[Standing, str | None]] = [
        *(
            _position(slide, slide.id in queued, slide.id in pooled, guesses.get(slide.id)).role()
            for slide in training
        ),
        *[(Standing.HELD_OUT, None)] * len(held_out),
    ]
    return Snapshot(
        scheme=question.scheme,
        class_ids=question.class_ids,
        slides=training + held_out,
        standings=[standing for standing, _ in roles],
        targets=[target for _, target in roles],
        test_slides=test_slides,
        readings_used=_readings_used(session, project),
        marks=marks_to_train_on(session, project, question),
    )


def _position(slide: SlideRecord, queued: bool, pooled: bool, guess: Guess | None) -> Position[str]:
    return Position(
        label=slide.label,
        is_reviewed=slide.label_source == LabelSource.REVIEW,
        is_waiting=queued or slide.label_state == LabelState.DISPUTED,
        is_pooled=pooled,
        guess=guess.label if guess else None,
        guess_is_from_pool=bool(guess and guess.from_pool),
    )


def _guesses(session: Session, question: Question) -> dict[UUID, Guess]:
    in_force = (
        select(PseudoLabel, Round)
        .join(Round)
        .where(PseudoLabel.ended_at.is_(None), PseudoLabel.goal_id.is_(None))
    )
    found = session.execute(in_force.where(Round.question_id == question.id)).all()
    names = {round_: round_.names_now for round_ in {round_ for _, round_ in found}}
    return {each.slide_id: Guess(names[by][each.label], each.from_pool) for each, by in found}


def _readings_used(session: Session, project: Project) -> int:
    answers = (
        select(func.count())
        .join_from(Reading, Slide)
        .join(Patient)
        .where(Reading.project_id == project.id, Patient.split == Split.TRAIN, Reading.stands())
        .where(Reading.purpose != Purpose.STUDY, Reading.outcome.not_in(NO_ANSWER))
    )
    return session.scalars(answers).one()
