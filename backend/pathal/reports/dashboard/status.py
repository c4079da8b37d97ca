"""The dashboard for someone at the command line."""

import shlex

from pathal.platform.database import Session
from pathal.platform.jobs.schemas import ListedJob
from pathal.platform.jobs.service import unfinished
from pathal.platform.models.jobs import JobState
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.overview import overview
from pathal.reports.dashboard.schemas import Overview
from pathal.study.cohort.coverage import coverage_of
from pathal.study.cohort.tissue_schemas import Coverage
from pathal.study.models.labels import LabelState
from pathal.study.models.slides import SlideState
from pathal.study.rounds.service import newest_first


class Status(Overview):
    name: str
    rounds: int  # Those that are done.
    jobs: list[ListedJob]  # Those that are queued or running.
    coverage: Coverage
    next_step: str


def status_of(session: Session, project: Project) -> Status:
    counts = overview(session, project)
    jobs = [ListedJob.model_validate(job) for job in unfinished(session, project)]
    return Status(
        **dict(counts),
        name=project.name,
        rounds=len(counts.pool_flow),
        jobs=jobs,
        coverage=coverage_of(session, project),
        next_step=_wait(project, counts, jobs) if jobs else _start(session, project, counts),
    )


def _wait(project: Project, counts: Overview, jobs: list[ListedJob]) -> str:
    name = shlex.quote(project.name)
    stop = f"or stop them with `pathal cancel {name}`."
    if not counts.live_workers and all(job.state == JobState.QUEUED for job in jobs):
        return f"No worker is running. Have `pathal serve` or `pathal worker` do the jobs, {stop}"
    only_new = counts.waiting_for_encoding == counts.slides[SlideState.PENDING]
    idle = len(jobs) == counts.encoding_jobs and not counts.queued_for_grading
    if counts.slides[SlideState.READY] and only_new and idle:
        return f"Wait for the encoding, or start with the ready slides: `pathal round {name}`."
    return f"Wait for the jobs, {stop}"


def _start(session: Session, project: Project, counts: Overview) -> str:
    name = shlex.quote(project.name)
    last = session.scalar(newest_first(project).limit(1))
    if counts.waiting_for_encoding:
        again = "project encode" if project.encoding else "import"
        return f"Encoding has stopped. `pathal {again} {name}` takes it up again."
    if not counts.slides[SlideState.READY]:
        return f"Import slides: `pathal import {name} FOLDER`."
    if last and last.job.state == JobState.FAILED:
        return f"Round {last.number} failed. {last.job.error} Then: `pathal round {name}`."
    if waiting := counts.queued_for_grading + counts.queued_for_review:
        slides = "1 slide" if waiting == 1 else f"{waiting:,} slides"
        return f"Have readers answer {slides} in the pages of `pathal serve`."
    if counts.label_states[LabelState.UNLABELLED] or not last:
        return f"Launch a round: `pathal round {name}`."
    return f"Every slide has been read. Save the labels: `pathal export {name} --out labels.csv`."
