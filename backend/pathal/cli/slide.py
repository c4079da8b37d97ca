from typing import Annotated, Literal

import typer

from pathal.cli.common import ProjectArgument, given, in_project
from pathal.cli.output import JsonFlag, progress_bar, report


def slide(
    project: ProjectArgument,
    file: Annotated[str, typer.Argument(help="As exports name it.")],
    override: Annotated[
        Literal["use", "exclude", "none"] | None, typer.Option(help="Overrule the quality check.")
    ] = None,
    mpp: Annotated[float | None, typer.Option(help="Its microns per pixel.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show whether a slide of a project can be used. Use it, exclude it, or give its scale."""
    from pathal.cli.waiting import owning_jobs, wait_for
    from pathal.platform.database import Database
    from pathal.platform.jobs.service import unfinished
    from pathal.platform.models.jobs import JobKind
    from pathal.reports.exports import find_slide
    from pathal.study.slide_changes import SlideChange, change_slide

    if asked := given(override=override, mpp=mpp):
        change = SlideChange.model_validate(
            asked | ({"override": None} if override == "none" else {})
        )
        database = Database.open()
        with owning_jobs(database), progress_bar() as progress:
            with in_project(project) as (session, found):
                changed = find_slide(session, found, file)
                change_slide(session, None, changed, change)
                chunks = unfinished(session, found, JobKind.ENCODE)
                own = [job.id for job in chunks if str(changed.id) in job.payload["slides"]]
            wait_for(database, own, progress)
    with in_project(project) as (session, found):
        shown = find_slide(session, found, file)
    result = {"id": str(shown.id), "state": shown.state, "problem": shown.problem, "mpp": shown.mpp}
    summary = f"It is {shown.state}. {shown.problem or ''}".strip()
    report(result, f"{summary} Its id is {shown.id}.", as_json=as_json)
