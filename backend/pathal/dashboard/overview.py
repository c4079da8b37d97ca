from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, SQLColumnExpression, func, select

from pathal.dashboard.schemas import Overview, PoolFlow
from pathal.database import Session
from pathal.grading import queue
from pathal.jobs import service as jobs
from pathal.jobs.models import JobKind
from pathal.projects.models import Project
from pathal.rounds.models import PoolEntry, PoolExit, PseudoLabel, Round
from pathal.slides.models import LabelSource, LabelState, Patient, Slide, SlideState, Split
from pathal.slides.tables import HAS_FINDINGS

_Value = TypeVar("_Value")


def overview(session: Session, project: Project) -> Overview:
    slides = select(func.count()).join_from(Slide, Patient).where(Slide.project == project)
    ready = Slide.state == SlideState.READY

    def tally(
        column: SQLColumnExpression[Any], values: Iterable[_Value], *only: ColumnElement[bool]
    ) -> dict[_Value, int]:
        found = session.execute(slides.add_columns(column).where(*only).group_by(column))
        counts = {value: count for count, value in found}
        return {value: counts.get(value, 0) for value in values}

    stale, with_findings, patients, anonymous = session.execute(
        slides.with_only_columns(
            func.count().filter(Slide.stale),
            func.count().filter(HAS_FINDINGS),
            func.count(Slide.patient_id.distinct()),
            func.count().filter(Patient.identifier.is_(None)),
        )
    ).one()
    pseudo_labels = select(func.count()).where(
        PseudoLabel.project_id == project.id, PseudoLabel.ended_at.is_(None)
    )
    pooled = select(func.count()).where(
        PoolEntry.project_id == project.id, PoolEntry.exited_at.is_(None)
    )
    return Overview(
        slides=tally(Slide.state, SlideState),
        waiting_for_encoding=stale,
        encoding_jobs=len(jobs.unfinished(session, project, JobKind.ENCODE)),
        with_findings=with_findings,
        patients=patients,
        slides_without_patient_id=anonymous,
        splits=tally(Patient.split, Split, ready),
        label_states=tally(Slide.label_state, LabelState, ready),
        label_sources=tally(Slide.label_source, LabelSource, ready, Slide.label.is_not(None)),
        labels=tally(Slide.label, project.scheme.classes, ready),
        queued_for_grading=len(queue.queued_slides(session, project, *queue.GRADING)),
        queued_for_review=len(queue.queued_slides(session, project, *queue.REVIEW)),
        pseudo_labels=session.scalars(pseudo_labels).one(),
        in_noisy_pool=session.scalars(pooled).one(),
        pool_flow=_pool_flow(session, project),
        live_workers=jobs.live_workers(session),
    )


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
