"""Before a round: slides whose file has changed or come back, or whose features are unfit."""

from pathlib import Path
from uuid import UUID

from sqlalchemy import select, update

from pathal.core.progress import part_of
from pathal.platform.jobs.attempt import Attempt
from pathal.sources.identity import SlideFile
from pathal.sources.imaging.formats import file_signature
from pathal.study.cohort import damage
from pathal.study.cohort.encoding import schedule_encoding
from pathal.study.cohort.misreading import was_misread
from pathal.study.models.slides import Slide, SlideState
from pathal_worker.tasks.encode_job import encode

# The round waits for this many. Any others are encoded after it, and join the next one.
_MENDED_AT_ONCE = 100


def mend_slides(attempt: Attempt) -> None:
    """Features of a file that has since changed must not be used with the readings of the new."""
    misread = _find_misread(attempt)
    with attempt.reading() as (session, job):
        damaged = [*misread, *damage.mendable(session, job.project)]
        # Such as a slide whose tissue was corrected after the round was launched.
        stale = select(Slide.id).filter_by(project=job.project, state=SlideState.READY, stale=True)
        if len(waiting := session.scalars(stale).all()) <= _MENDED_AT_ONCE:
            damaged = [*waiting, *damaged]
        ready = select(Slide.id, Slide.path, Slide.signature, Slide.content_hash).where(
            Slide.project == job.project, Slide.state == SlideState.READY
        )
        slides = session.execute(ready).all()
    redated: dict[UUID, str] = {}
    for slide in slides:
        path = Path(slide.path)
        if (signature := file_signature(path)) not in ("", slide.signature):
            attempt.progress("Checking files with new dates", 0)
            if SlideFile(path).content_hash == slide.content_hash:
                redated[slide.id] = signature
            else:
                damaged.append(slide.id)
    if not (damaged or redated):
        return
    with attempt.writing() as (session, job):
        session.execute(update(Slide), [{"id": key, "signature": redated[key]} for key in redated])
        damage.look_again(session, damaged)
        schedule_encoding(session, None, job.project)
    save = encode(attempt, damaged[:_MENDED_AT_ONCE], part_of(attempt.progress, 0, 0.02))
    with attempt.writing() as (session, job):
        save(session, job.project)


def _find_misread(attempt: Attempt) -> list[UUID]:
    """Among those that release 0.1 read. Those that it read rightly are not opened again."""
    with attempt.reading() as (session, job):
        unchecked = select(Slide).where(Slide.project == job.project, Slide.misread.is_not(False))
        slides = session.scalars(unchecked).all()
    verdicts = {}
    for slide in slides:
        attempt.progress("Checking how the slides were read", 0)
        verdicts[slide.id] = was_misread(slide)
    if right := [key for key, misread in verdicts.items() if misread is False]:
        with attempt.writing() as (session, _):
            session.execute(update(Slide), [{"id": key, "misread": False} for key in right])
    return [key for key, misread in verdicts.items() if misread]
