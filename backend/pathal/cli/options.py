from typing import Annotated

import typer

from pathal.cli.common import ProjectArgument, in_project
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import PathalError


def options(
    name: ProjectArgument,
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="OPTION=VALUE...", help="As test_share=0.2")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a project's options, or change some."""
    from pathal.core.project_options import ProjectOptions
    from pathal.study.projects import change_options

    pairs = [change.partition("=") for change in changes or []]
    if not all(equals for _, equals, _ in pairs):
        raise PathalError("Write each change as OPTION=VALUE, such as readings_per_slide=2.")
    wanted = ProjectOptions.model_validate({key.replace("-", "_"): it for key, _, it in pairs})
    with in_project(name) as (session, project):
        if pairs:
            change_options(session, None, project, wanted)
        values = project.options.model_dump()
    report(values, "\n".join(f"{key}={value}" for key, value in values.items()), as_json=as_json)
