from typing import Annotated, Literal

import typer

from pathal.cli.common import ProjectArgument, given, in_project
from pathal.cli.output import JsonFlag, report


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
    from pathal.cli.waiting import awaiting_jobs
    from pathal.platform.jobs.service import unfinished
    from pathal.platform.models.jobs import JobKind
    from pathal.reports.exports import find_slide
    from pathal.study.slide_changes import SlideChange, change_slide

    if asked := given(override=override, mpp=mpp):
        if override == "none":
            asked["override"] = None
        with awaiting_jobs(project) as (session, found, awaited):
            changed = find_slide(session, found, file)
            change_slide(session, None, changed, SlideChange.model_validate(asked))
            chunks = unfinished(session, found, JobKind.ENCODE)
            awaited += (job for job in chunks if str(changed.id) in job.payload["slides"])
    with in_project(project) as (session, found):
        shown = find_slide(session, found, file)
    result = {"id": str(shown.id), "state": shown.state, "problem": shown.problem, "mpp": shown.mpp}
    summary = f"It is {shown.state}. {shown.problem or ''}".strip()
    report(result, f"{summary} Its id is {shown.id}.", as_json=as_json)
