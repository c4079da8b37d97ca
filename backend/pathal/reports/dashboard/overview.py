from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from pydantic import Field
from sqlalchemy import ColumnElement, false, func, select, true

from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.jobs import UNFINISHED, Job, JobKind
from pathal.platform.models.projects import Project
from pathal.study.cohort.counting import (
    NOT_READY,
    of_patients,
    outside_training,
    row_count,
    slide_count,
)
from pathal.study.labelling import queue
from pathal.study.models.labels import LabelSource, LabelState, SlideLabel
from pathal.study.models.questions import Question
from pathal.study.models.rounds import PoolEntry, PoolExit, PseudoLabel, Round
from pathal.study.models.slides import HAS_FINDINGS, Patient, Slide, SlideState, Split
from pathal.study.questions.asked import first_question

_Value = TypeVar("_Value")


class PoolFlow(Output):
    """Exits count towards the round that returned the slide, or the last one before it left."""

    round: int
    entered: int
    returned_original: int
    returned_pseudo: int
    reviewed: int
    relabelled: int


class Overview(Output):
    slides: dict[SlideState, int]
    without_image: int = Field(description="Slides that have only features, and cannot be read.")
    waiting_for_encoding: int
    encoding_jobs: int = Field(description="Queued or running.")
    with_findings: int
    patients: int
    slides_without_patient_id: int
    # These four count ready slides only, and the last three the first question.
    splits: dict[Split, int]
    label_states: dict[LabelState, int]
    label_sources: dict[LabelSource, int]
    labels: dict[str, int]
    queued_for_grading: int
    queued_for_review: int
    pseudo_labels: int
    in_noisy_pool: int
    pool_flow: list[PoolFlow]
    live_workers: int


def overview(session: Session, project: Project) -> Overview:
    count, rows_of = partial(slide_count, project), partial(row_count, project)
    is_ready = Slide.state == SlideState.READY
    counts = session.execute(
        select(
            count().label("slides"),
            count(Slide.state == SlideState.PENDING).label("pending"),
            count(Slide.state == SlideState.UNUSABLE).label("unusable"),
            count(Slide.state == SlideState.COMPANION).label("companions"),
            count(Slide.has_image == false()).label("without_image"),
            # In any state, which lets the index find them.
            count(Slide.state.in_(SlideState), Slide.stale == true()).label("stale"),
            count(HAS_FINDINGS).label("with_findings"),
            count(of_patients(project, Patient.identifier.is_(None))).label("anonymous"),
            rows_of(Patient.project_id).label("patients"),
            rows_of(PseudoLabel.project_id, PseudoLabel.ended_at.is_(None)).label("pseudo_labels"),
            rows_of(PoolEntry.project_id, PoolEntry.exited_at.is_(None)).label("pooled"),
            rows_of(Job.project_id, Job.kind == JobKind.ENCODE, Job.state.in_(UNFINISHED)).label(
                "encoding"
            ),
        )
    ).one()
    ready = counts.slides - counts.pending - counts.unusable - counts.companions
    held = _kinds(
        session,
        project,
        [Patient.split],
        Slide.patient_id == Patient.id,
        is_ready,
        outside_training(project),
    )
    question = first_question(project)
    read = _labels_of_ready_slides(session, question)
    return Overview(
        slides={
            SlideState.PENDING: counts.pending,
            SlideState.READY: ready,
            SlideState.UNUSABLE: counts.unusable,
            SlideState.COMPANION: counts.companions,
        },
        without_image=counts.without_image,
        waiting_for_encoding=counts.stale,
        encoding_jobs=counts.encoding,
        with_findings=counts.with_findings,
        patients=counts.patients,
        slides_without_patient_id=counts.anonymous,
        splits=_tally(held, "split", Split) | {Split.TRAIN: ready - _total(held)},
        label_states=_tally(read, "state", LabelState)
        | {LabelState.UNLABELLED: ready - _total(read)},
        label_sources=_tally([kind for kind in read if kind.label], "source", LabelSource),
        labels=_tally(read, "label", question.scheme.classes),
        queued_for_grading=queue.queue_length(session, project, *queue.GRADING),
        queued_for_review=queue.queue_length(session, project, *queue.REVIEW),
        pseudo_labels=counts.pseudo_labels,
        in_noisy_pool=counts.pooled,
        pool_flow=_pool_flow(session, project),
        live_workers=jobs.live_workers(session),
    )


def _kinds(
    session: Session, project: Project, traits: Sequence[Any], *conditions: ColumnElement[bool]
) -> Sequence[Any]:
    """How many slides have each combination of the traits."""
    kinds = select(*traits, func.count().label("slides")).group_by(*traits)
    return session.execute(kinds.where(Slide.project == project, *conditions)).all()


def _labels_of_ready_slides(session: Session, question: Question) -> Sequence[Any]:
    traits = SlideLabel.state, SlideLabel.source, SlideLabel.label
    unready = select(Slide.id).where(Slide.project_id == question.project_id, NOT_READY)
    return session.execute(
        select(*traits, func.count().label("slides"))
        .where(SlideLabel.question_id == question.id, SlideLabel.state != LabelState.UNLABELLED)
        .where(SlideLabel.slide_id.not_in(unready))
        .group_by(*traits)
    ).all()


def _total(kinds: Iterable[Any]) -> int:
    return sum(kind.slides for kind in kinds)


def _tally(kinds: Sequence[Any], trait: str, values: Iterable[_Value]) -> dict[_Value, int]:
    return {each: _total(kind for kind in kinds if getattr(kind, trait) == each) for each in values}


def _pool_flow(session: Session, project: Project) -> list[PoolFlow]:
    stays = session.execute(
        select(Round.number, PoolEntry.exit_round, PoolEntry.exit_reason)
        .join(Round)
        .where(PoolEntry.project_id == project.id)
    ).all()
    entered = Counter(stay.number for stay in stays)
    left = Counter((stay.exit_round, stay.exit_reason) for stay in stays)
    done = select(Round.number).where(Round.project == project, Round.metrics.is_not(None))
    return [
        PoolFlow(
            round=number,
            entered=entered[number],
            returned_original=left[number, PoolExit.RETURN_ORIGINAL],
            returned_pseudo=left[number, PoolExit.RETURN_PSEUDO],
            reviewed=left[number, PoolExit.REVIEWED],
            relabelled=left[number, PoolExit.RELABELLED],
        )
        for number in session.scalars(done.order_by(Round.number))
    ]
