"""Check and encode one chunk of slides."""

from uuid import UUID

from pathal.core.progress import Progress
from pathal.core.slide_facts import SlideOutcome
from pathal.platform.jobs.attempt import Attempt
from pathal.study.cohort.checking import SlideCheck, finish_chunk
from pathal_worker.encoding.pipeline import examine_slides, process_slides
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.tasks.giving_way import giving_way


def run(attempt: Attempt) -> None:
    with attempt.looking() as (session, job):
        check = SlideCheck(session, job.project, list(map(UUID, job.payload["slides"])))
    outcomes = encode(attempt, check, giving_way(attempt))
    with attempt.publishing() as (session, job):
        finish_chunk(session, job, check.save(session, job.project, outcomes))


def encode(attempt: Attempt, check: SlideCheck, progress: Progress) -> dict[UUID, SlideOutcome]:
    store = FeatureStore(attempt.database.settings.features_folder)
    asked, spec = list(check.requests.values()), check.spec
    done = process_slides(asked, spec, store, progress) if spec else examine_slides(asked, progress)
    return dict(zip(check.requests, done, strict=True))
