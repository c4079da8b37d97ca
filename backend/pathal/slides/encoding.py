"""Asking workers to check and encode slides. Callers hold the project's lock."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from sqlalchemy import select, update

from pathal.accounts.models import User
from pathal.audit import service as audit
from pathal.database import Session
from pathal.encoders.spec import EncodingSpec
from pathal.errors import ConflictError
from pathal.jobs import service as jobs
from pathal.jobs.models import JobKind
from pathal.projects.models import Project
from pathal.projects.service import lock
from pathal.slides.models import Slide

# A chunk takes seconds to a minute, so a round never waits long behind an import.
_CHUNK_COST = 250
_WHOLE_SLIDE_COST = 25
_BYTES_PER_COST = 40_000


def schedule_encoding(session: Session, actor: User | None, project: Project) -> None:
    """Queue every stale slide that no job has yet."""
    taken = {
        slide_id
        for job in jobs.unfinished(session, project, JobKind.ENCODE)
        for slide_id in job.payload["slides"]
    }
    stale = select(Slide.id, Slide.path).where(Slide.project == project, Slide.stale)
    found = session.execute(stale.order_by(Slide.file))
    enqueue_encoding(session, actor, project, [row for row in found if str(row.id) not in taken])


def enqueue_encoding(
    session: Session, actor: User | None, project: Project, slides: Iterable[tuple[UUID, str]]
) -> None:
    payloads = ({"slides": chunk} for chunk in _chunks(slides))
    jobs.enqueue(session, actor, project, JobKind.ENCODE, *payloads)


def _chunks(slides: Iterable[tuple[UUID, str]]) -> Iterator[list[str]]:
    chunk: list[str] = []
    cost = 0
    for slide_id, path in slides:
        chunk.append(str(slide_id))
        cost += _cost(Path(path))
        if cost >= _CHUNK_COST:
            yield chunk
            chunk, cost = [], 0
    if chunk:
        yield chunk


def _cost(path: Path) -> int:
    with suppress(OSError):
        return min(1 + path.stat().st_size // _BYTES_PER_COST, _WHOLE_SLIDE_COST)
    return 1


def change_encoding(
    session: Session, actor: User | None, project: Project, spec: EncodingSpec
) -> None:
    """With the present spec, this takes up encoding that failed or was cancelled."""
    lock(session, project)
    if spec != project.encoding:
        require_no_round(session, project)
        project.encoding = spec
        session.execute(update(Slide).where(Slide.project_id == project.id).values(stale=True))
        audit.record(session, actor, "project.encoding", project, **spec.model_dump())
    schedule_encoding(session, actor, project)


def stop_encoding(session: Session, actor: User | None, project: Project) -> None:
    """The slides stay as they are until the next import, or until the encoder is saved again."""
    lock(session, project)
    jobs.cancel_all(session, actor, jobs.unfinished(session, project, JobKind.ENCODE))


def require_no_round(session: Session, project: Project) -> None:
    if jobs.unfinished(session, project, JobKind.ROUND):
        raise ConflictError("A round is under way. Wait for it, or cancel it.")
