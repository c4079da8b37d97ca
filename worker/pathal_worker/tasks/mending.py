"""Before a round or the sealed score, look again at the slides that need it."""

from pathal.core.progress import part_of
from pathal.platform.jobs.attempt import Attempt
from pathal.study.cohort.checking import SlideCheck
from pathal.study.cohort.damage import MENDED_AT_ONCE, Inspection
from pathal.study.cohort.encoding import schedule_encoding
from pathal_worker.tasks.encode_job import encode


def mend_slides(attempt: Attempt) -> None:
    with attempt.looking() as (session, job):
        found = Inspection(session, job.project, attempt.progress)
    if not found:
        return
    with attempt.writing() as (session, job):
        found.record(session)
        schedule_encoding(session, None, job.project, found.damaged)
        check = SlideCheck(session, job.project, found.damaged[:MENDED_AT_ONCE])
    outcomes = encode(attempt, check, part_of(attempt.progress, 0, 0.02))
    with attempt.writing() as (session, job):
        check.save(session, job.project, outcomes)
