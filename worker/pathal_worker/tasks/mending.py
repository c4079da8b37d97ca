"""Before a round: slides whose file has changed or come back, or whose features have gone."""

from pathlib import Path
from uuid import UUID

from sqlalchemy import select, update

from pathal.imaging.formats import file_signature
from pathal.jobs.attempt import Attempt
from pathal.progress import part_of
from pathal.slides import damage
from pathal.slides.encoding import schedule_encoding
from pathal.slides.identity import SlideFile
from pathal.slides.models import Slide, SlideState
from pathal_worker.tasks.encode_job import encode

# The round waits for this many. Any others are encoded after it, and join the next one.
_MENDED_AT_ONCE = 100


def mend_slides(attempt: Attempt) -> None:
    """Features of a file that has since changed must not be used with the readings of the new."""
    with attempt.reading() as (session, job):
        damaged = damage.mendable(session, job.project)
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
