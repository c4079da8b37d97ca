"""Asking workers to check and encode slides. Callers hold the project's lock."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from uuid import UUID

from sqlalchemy import select, update

from pathal.core.encoders.choosing import choose_encoding
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import ConflictError
from pathal.platform import audit_log
from pathal.platform.database import Session, in_parts
from pathal.platform.jobs import service as jobs
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import UNFINISHED, Job, JobKind
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.cohort import damage
from pathal.study.cohort.state import IS_OUTDATED, look_again
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Patient, Slide

# A chunk's slides become ready together: ten whole slides, or up to 250 small images.
_CHUNK_COST = 250
_WHOLE_SLIDE_COST = 25
_BYTES_PER_COST = 40_000


def schedule_encoding(
    session: Session, actor: User | None, project: Project, only: Sequence[UUID] | None = None
) -> None:
    """Queue every stale slide that no job has yet. `only` leaves the others stopped, if they are.

    Patients come in a random order, so that those who are ready at any time are a fair sample of
    the cohort, for a round to queue from and to hold out of.
    """
    taken = {
        slide_id
        for job in jobs.unfinished(session, project, JobKind.ENCODE)
        for slide_id in job.payload["slides"]
    }
    stale = (
        select(Slide.id, Slide.size_bytes, Slide.file, Patient.identifier)
        .join(Patient)
        .where(Slide.project == project, Slide.stale)
    )
    parts = [stale] if only is None else [stale.where(Slide.id.in_(ids)) for ids in in_parts(only)]
    found = [row for part in parts for row in session.execute(part) if str(row.id) not in taken]
    found.sort(key=lambda row: (sha256((row.identifier or row.file).encode()).digest(), row.file))
    enqueue_encoding(session, actor, project, [(row.id, row.size_bytes) for row in found])


def enqueue_encoding(
    session: Session,
    actor: User | None,
    project: Project,
    slides: Iterable[tuple[UUID, int | None]],
) -> None:
    payloads = ({"slides": chunk} for chunk in _chunks(slides))
    jobs.enqueue(session, actor, project, JobKind.ENCODE, *payloads)


def _chunks(slides: Iterable[tuple[UUID, int | None]]) -> Iterator[list[str]]:
    chunk: list[str] = []
    cost = 0
    for slide_id, size_bytes in slides:
        chunk.append(str(slide_id))
        cost += _cost(size_bytes)
        if cost >= _CHUNK_COST:
            yield chunk
            chunk, cost = [], 0
    if chunk:
        yield chunk


def _cost(size_bytes: int | None) -> int:
    if size_bytes is None:
        return _WHOLE_SLIDE_COST
    return min(1 + size_bytes // _BYTES_PER_COST, _WHOLE_SLIDE_COST)


def change_encoding(
    session: Session, actor: User | None, project: Project, spec: EncodingSpec
) -> None:
    """With the present spec, this takes up encoding that stopped, and mends what is damaged.

    That includes patches which an earlier release chose, and which may lie on ink.
    """
    spec = choose_encoding(spec, project.encoding)
    damaged = damage.mendable(session, project)
    lock(session, project)
    look_again(session, damaged)
    session.execute(update(Slide).where(Slide.project == project, IS_OUTDATED).values(stale=True))
    if spec != project.encoding:
        set_encoding(session, actor, project, spec)
    schedule_encoding(session, actor, project)


def set_encoding(
    session: Session, actor: User | None, project: Project, spec: EncodingSpec
) -> None:
    require_no_round(session, project)
    project.encoding = spec
    session.execute(update(Slide).where(Slide.project_id == project.id).values(stale=True))
    audit_log.record(session, actor, "project.encoding", project, **spec.model_dump())


def stop_encoding(session: Session, actor: User | None, project: Project) -> None:
    """The slides stay as they are until the next import, or until the encoder is saved again."""
    lock(session, project)
    jobs.cancel_all(session, actor, jobs.unfinished(session, project, JobKind.ENCODE))


def cancel_goals_round(session: Session, project: Project) -> None:
    """A goal trains so often that an admin would seldom find a gap. It starts again by itself."""
    goals_rounds = select(Round.job_id).where(Round.goal_id.is_not(None))
    own = select(Job).where(Job.project == project, Job.state.in_(UNFINISHED))
    jobs.cancel_all(session, None, session.scalars(own.where(Job.id.in_(goals_rounds))).all())


def require_no_round(session: Session, project: Project) -> None:
    cancel_goals_round(session, project)
    if jobs.unfinished(session, project, JobKind.ROUND):
        raise ConflictError(
            "A round is under way. Wait for it, or cancel it.",
            hint="See `pathal status` and `pathal cancel`.",
        )
