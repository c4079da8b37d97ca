"""Where a project stands, and stopping its work."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli.common import ProjectArgument, in_project, transaction
from pathal.cli.goal import describe_goal
from pathal.cli.output import JsonFlag, report

if TYPE_CHECKING:
    from pathal.platform.jobs.schemas import ListedJob
    from pathal.reports.dashboard.next_step import Status


def status(
    project: Annotated[str | None, typer.Argument(help="Every project, if unset.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show counts, unfinished jobs and the next step."""
    from pathal.platform.jobs.service import sweep
    from pathal.platform.projects import EVERY_PROJECT, get_project
    from pathal.reports.dashboard.next_step import status_of
    from pathal.study.goals.service import advance_goals

    with transaction() as session:
        sweep(session)  # So that the job of a process that has died is not shown as running.
        advance_goals(session)
        session.see_one_instant()
        asked = [get_project(session, project)] if project else session.scalars(EVERY_PROJECT).all()
        found = [status_of(session, each) for each in asked]
    results = [each.model_dump(mode="json") for each in found]
    summary = "\n\n".join(map(_describe, found)) or "There are no projects."
    report(results[0] if project else {"projects": results}, summary, as_json=as_json)


def _describe(status: "Status") -> str:
    from pathal.platform.models.jobs import JobState
    from pathal.study.models.labels import LabelState

    slides = ", ".join(f"{count:,} {state}" for state, count in status.slides.items())
    queued = Counter(_kind(job) for job in status.jobs if job.state == JobState.QUEUED)
    jobs = [
        *(
            f"{_kind(job)} at {job.progress:.0%}"
            for job in status.jobs
            if job.state == JobState.RUNNING
        ),
        *(f"{count:,} {kind} queued" for kind, count in queued.items()),
    ]
    goal = f"  {describe_goal(status.goal)}\n" if status.goal else ""
    return (
        f"{status.name}\n"
        f"  Slides: {slides}. Patients: {status.patients:,}.\n"
        f"{_tissue(status)}"
        f"  Labelled: {status.label_states[LabelState.LABELLED]:,}. "
        f"To grade: {status.queued_for_grading:,}. To review: {status.queued_for_review:,}. "
        f"Rounds: {status.rounds:,}.\n"
        f"  Jobs: {', '.join(jobs) or 'none'}. Workers: {status.live_workers:,}.\n"
        f"{goal}"
        f"  Next: {status.next_step}"
    )


def _tissue(status: "Status") -> str:
    coverage, lines = status.coverage, ""
    if coverage.tissue_share is not None:
        limit = f", in up to {coverage.max_patches:,} patches" if coverage.max_patches else ""
        lines += f"  Tissue seen: {coverage.tissue_share:.0%} of a slide's on average{limit}.\n"
    if coverage.outdated:
        lines += (
            f"  Slides whose patches release 0.1 chose, perhaps on ink: {coverage.outdated:,}. "
            "`pathal project encode` chooses them again.\n"
        )
    return lines


def _kind(job: "ListedJob") -> str:
    return "dry run" if job.dry_run else job.kind


def cancel(project: ProjectArgument, as_json: JsonFlag = False) -> None:
    """Stop a project's imports, encoding, round and other jobs. An erasure goes on."""
    from pathal.platform.jobs import service as jobs

    with in_project(project) as (session, found):
        stopped = jobs.cancel_all(session, None, jobs.unfinished(session, found))
    kinds = Counter(job.kind for job in stopped)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    report(
        {"cancelled": [{"id": job.id, "kind": job.kind} for job in stopped]},
        f"Cancelled jobs: {counts}." if stopped else "There is nothing to cancel.",
        as_json=as_json,
    )
