"""Check and encode one chunk of slides."""

from uuid import UUID

from pathal.core.progress import Progress, part_of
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
    encoded = {key: each for key, each in check.requests.items() if key in check.to_encode}
    opened = {key: each for key, each in check.requests.items() if key not in encoded}
    share = len(encoded) / max(1, len(check.requests))
    done: list[SlideOutcome] = []
    if check.spec and encoded:
        done += process_slides([*encoded.values()], check.spec, store, part_of(progress, 0, share))
    done += examine_slides([*opened.values()], part_of(progress, share, 1))
    return dict(zip([*encoded, *opened], done, strict=True))
