"""The one thing to do next, from an empty project to the download."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal

from pydantic import Field

from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.jobs.schemas import ListedJob
from pathal.platform.jobs.service import unfinished
from pathal.platform.models.jobs import Job, JobKind, JobState
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.overview import Overview, overview
from pathal.reports.goal import GoalView, goal_view
from pathal.study.cohort.tissue import Coverage, coverage_of
from pathal.study.goals.service import present_goal
from pathal.study.models.goals import GoalState, ProjectGoal
from pathal.study.models.labels import LabelState
from pathal.study.models.slides import SlideState
from pathal.study.rounds.service import newest_first
from pathal.study.samples.panel import blind_readers

Code = Literal[
    "start-worker",
    "import",
    "encode",
    "wait",
    "goal",
    "invite",
    "rounds",
    "read",
    "review",
    "download",
]


class NextStep(Output):
    code: Code
    text: str
    command: str | None = Field(default=None, description="Does it from a terminal.")


class Outlook(Output):
    goal: GoalView | None
    next_step: NextStep


class Status(Overview):
    """The dashboard, for someone at the command line."""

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


def outlook(session: Session, project: Project, counts: Overview) -> Outlook:
    goal, jobs = present_goal(session, project), unfinished(session, project)
    in_order = chain(
        [_ARCHIVED] if project.archived_at else [],
        _to_have_slides(project, counts, jobs),
        _to_meet(session, goal, counts) if goal else _with_no_goal(session, project, counts, jobs),
    )
    code, text, command = next(in_order)
    line = command and f"pathal {command.format(shlex.quote(project.name))}"
    return Outlook(
        goal=goal and goal_view(session, goal),
        next_step=NextStep(code=code, text=text, command=line),
    )


_Steps = Iterator[tuple[Code, str, str | None]]
_EXPORT = "export {} --table final --out final.csv"
_ARCHIVED: tuple[Code, str, str] = (
    "download",
    "The project is archived. Its results can still be downloaded.",
    _EXPORT,
)
_NEEDS_READER = (
    "Invite a reader who is not an admin. Only they can check the model blind, so without one "
    "every slide has to be read."
)


def _to_have_slides(project: Project, counts: Overview, jobs: Sequence[Job]) -> _Steps:
    if jobs and not counts.live_workers and all(job.state == JobState.QUEUED for job in jobs):
        yield "start-worker", "No worker is running, so jobs wait. Start one.", "serve"
    if counts.waiting_for_encoding and not jobs:
        again = "project encode {}" if project.encoding else "import {}"
        yield "encode", "Encoding has stopped. Take it up again.", again
    if not (counts.slides[SlideState.READY] or jobs):
        yield "import", "Import slides.", "import {} FOLDER"


def _to_meet(session: Session, goal: ProjectGoal, counts: Overview) -> _Steps:
    state, problem = goal.progress.state, goal.progress.problem
    if state == GoalState.MET:
        yield "download", "Download the final table.", _EXPORT
    if problem:
        yield "goal" if state == GoalState.BLOCKED else "rounds", problem, None
    if not blind_readers(session, goal.project):
        yield "invite", _NEEDS_READER, "user add NAME --project {}"
    yield from _to_empty_the_queues(counts)
    if goal.progress.without_image:
        text = "Import the images of the slides that have only features, or exclude those slides."
        yield "import", text, "import {} FOLDER"
    yield "wait", "Nothing for now. The study goes on by itself.", None


def _with_no_goal(
    session: Session, project: Project, counts: Overview, jobs: Sequence[Job]
) -> _Steps:
    last = session.scalar(newest_first(project).limit(1))
    if last and last.job.state == JobState.FAILED:
        yield "rounds", f"Round {last.number} failed. {last.job.error}", "round {}"
    yield from _to_empty_the_queues(counts)
    is_unfinished = counts.label_states[LabelState.UNLABELLED] or counts.waiting_for_encoding
    if is_unfinished and all(job.kind == JobKind.ENCODE for job in jobs):
        text = "Set a goal, and pathal runs the study. Or launch rounds by hand."
        yield "goal", text, "goal {} --max-error 0.02"
    if jobs:
        yield "wait", "Wait for the jobs, or stop them.", "cancel {}"
    yield "download", "Every slide has been read. Download the final table.", _EXPORT


def _to_empty_the_queues(counts: Overview) -> _Steps:
    def slides(count: int) -> str:
        return "1 slide" if count == 1 else f"{count:,} slides"

    if counts.queued_for_grading:
        yield "read", f"Have readers grade {slides(counts.queued_for_grading)}.", None
    if counts.queued_for_review:
        yield "review", f"Have a reviewer look at {slides(counts.queued_for_review)}.", None
