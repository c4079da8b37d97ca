from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

from sqlalchemy import func, select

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
    # One pass over the slides. Their kinds are few, so the rest is counted here.
    traits = (
        *(Slide.state, Slide.stale, Slide.label_state, Slide.label_source, Slide.label),
        *(Patient.split, HAS_FINDINGS.label("has_findings")),
        Patient.identifier.is_(None).label("anonymous"),
    )
    kinds = session.execute(
        select(*traits, func.count().label("slides"))
        .join_from(Slide, Patient)
        .where(Slide.project == project)
        .group_by(*traits)
    ).all()
    ready = [kind for kind in kinds if kind.state == SlideState.READY]
    patients = select(func.count(Slide.patient_id.distinct())).where(Slide.project == project)
    pseudo_labels = select(func.count()).where(
        PseudoLabel.project_id == project.id, PseudoLabel.ended_at.is_(None)
    )
    pooled = select(func.count()).where(
        PoolEntry.project_id == project.id, PoolEntry.exited_at.is_(None)
    )
    return Overview(
        slides=_tally(kinds, "state", SlideState),
        waiting_for_encoding=sum(kind.slides for kind in kinds if kind.stale),
        encoding_jobs=len(jobs.unfinished(session, project, JobKind.ENCODE)),
        with_findings=sum(kind.slides for kind in kinds if kind.has_findings),
        patients=session.scalars(patients).one(),
        slides_without_patient_id=sum(kind.slides for kind in kinds if kind.anonymous),
        splits=_tally(ready, "split", Split),
        label_states=_tally(ready, "label_state", LabelState),
        label_sources=_tally([kind for kind in ready if kind.label], "label_source", LabelSource),
        labels=_tally(ready, "label", project.scheme.classes),
        queued_for_grading=queue.queue_length(session, project, *queue.GRADING),
        queued_for_review=queue.queue_length(session, project, *queue.REVIEW),
        pseudo_labels=session.scalars(pseudo_labels).one(),
        in_noisy_pool=session.scalars(pooled).one(),
        pool_flow=_pool_flow(session, project),
        live_workers=jobs.live_workers(session),
    )


def _tally(kinds: Iterable[Any], trait: str, values: Iterable[_Value]) -> dict[_Value, int]:
    counts: Counter[_Value] = Counter()
    for kind in kinds:
        counts[getattr(kind, trait)] += kind.slides
    return {value: counts[value] for value in values}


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
