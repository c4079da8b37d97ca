"""Whether an import's slides can be used yet: the import and their encoding, seen as one job."""

from collections import Counter

from pydantic import Field
from sqlalchemy import select

from pathal.core.errors import ConflictError
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.jobs import Job, JobKind, JobState
from pathal.study.imports.schemas import ImportRecord
from pathal.study.models.slides import Slide, SlideState


class Readiness(Output):
    state: JobState = Field(description="`done` once each of its slides is ready or unusable.")
    error: str | None = None
    waiting: int = Field(default=0, description="Slides that have still to be checked or encoded.")
    ready: int = 0
    unusable: int = 0


def readiness(session: Session, job: Job) -> Readiness:
    """The caller's queries must see one instant, or a chunk could end between two of them."""
    if job.dry_run:
        raise ConflictError("A dry run registers no slides. Confirm it, and ask about that import.")
    if job.state != JobState.DONE:
        return Readiness(state=job.state, error=job.error)
    imported = set(ImportRecord.model_validate(job.result).slide_ids)
    found = select(Slide.id, Slide.state, Slide.stale).where(Slide.project_id == job.project_id)
    slides = [slide for slide in session.execute(found) if slide.id in imported]
    waiting = {str(slide.id) for slide in slides if slide.stale}
    checked = Counter(slide.state for slide in slides if not slide.stale)
    state, error = _encoding(session, job, waiting)
    return Readiness(
        state=state,
        error=error,
        waiting=len(waiting),
        ready=checked[SlideState.READY],
        unusable=checked[SlideState.UNUSABLE],
    )


def _encoding(session: Session, job: Job, waiting: set[str]) -> tuple[JobState, str | None]:
    if not waiting:
        return JobState.DONE, None

    def has_some(chunk: Job) -> bool:
        return not waiting.isdisjoint(chunk.payload["slides"])

    if any(map(has_some, jobs.unfinished(session, job.project, JobKind.ENCODE))):
        return JobState.RUNNING, None
    chunks = select(Job).filter_by(project_id=job.project_id, kind=JobKind.ENCODE)
    newest_first = session.scalars(chunks.order_by(Job.id.desc()))
    last = next(filter(has_some, newest_first), None)
    if last and last.state == JobState.FAILED:
        return JobState.FAILED, last.error
    return JobState.CANCELLED, "Encoding was stopped. Import again to take it up."
