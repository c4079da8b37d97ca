"""The dashboard for someone at the command line."""

from pathal.platform.database import Session
from pathal.platform.jobs.schemas import ListedJob
from pathal.platform.jobs.service import unfinished
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.next_step import outlook
from pathal.reports.dashboard.overview import overview
from pathal.reports.dashboard.schemas import Overview
from pathal.reports.goal import GoalView
from pathal.study.cohort.coverage import coverage_of
from pathal.study.cohort.tissue_schemas import Coverage


class Status(Overview):
    name: str
    rounds: int  # Those that are done.
    jobs: list[ListedJob]  # Those that are queued or running.
    coverage: Coverage
    goal: GoalView | None
    next_step: str


def status_of(session: Session, project: Project) -> Status:
    counts = overview(session, project)
    jobs = [ListedJob.model_validate(job) for job in unfinished(session, project)]
    ahead = outlook(session, project, counts)
    step = ahead.next_step
    return Status(
        **dict(counts),
        name=project.name,
        rounds=len(counts.pool_flow),
        jobs=jobs,
        coverage=coverage_of(session, project),
        goal=ahead.goal,
        next_step=f"{step.text} `{step.command}`" if step.command else step.text,
    )
