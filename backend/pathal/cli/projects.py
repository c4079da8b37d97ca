from typing import Annotated

import typer

from pathal.cli.common import ProjectArgument, given, in_project, transaction
from pathal.cli.encoders import (
    EncoderOption,
    MaxPatchesOption,
    PatchMppOption,
    compare,
    encode,
    given_encoding,
)
from pathal.cli.erasing import delete
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import PathalError

app = typer.Typer(help="Create, change, archive and delete projects.", no_args_is_help=True)


@app.command()
def create(
    name: str,
    labels: Annotated[str, typer.Option(help="'isup', or classes such as a,b,c.")],
    ordinal: Annotated[
        bool, typer.Option("--ordinal", help="The classes are grades, lowest first.")
    ] = False,
    test_share: Annotated[float | None, typer.Option(help="Of patients; 0.1 if unset.")] = None,
    sealed_share: Annotated[float | None, typer.Option(help="Of patients, scored once.")] = None,
    readings_per_slide: Annotated[int | None, typer.Option(help="1 if unset.")] = None,
    double_read_share: Annotated[float | None, typer.Option(help="Of slides.")] = None,
    encoder: EncoderOption = None,
    patch_mpp: PatchMppOption = None,
    max_patches: MaxPatchesOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Create a project. Its classes and settings can be changed later."""
    from pathal.core.encoders.spec import EncodingSpec
    from pathal.core.labels import LabelScheme
    from pathal.core.project_options import ProjectOptions
    from pathal.study.projects import create_project

    scheme = LabelScheme.from_text(labels, ordinal=ordinal)
    options = ProjectOptions.model_validate(
        given(
            test_share=test_share,
            sealed_share=sealed_share,
            readings_per_slide=readings_per_slide,
            double_read_share=double_read_share,
        )
    )
    encoding = EncodingSpec.model_validate(given_encoding(encoder, patch_mpp, max_patches))
    with transaction() as session:
        create_project(session, None, name, scheme, options, encoding)
    result = {"name": name, "scheme": scheme.model_dump()}
    report(result, f"Created '{name}', with {scheme.describe()}.", as_json=as_json)


@app.command("list")
def list_projects(as_json: JsonFlag = False) -> None:
    """Name the projects."""
    from pathal.platform.projects import EVERY_PROJECT

    with transaction() as session:
        found = session.scalars(EVERY_PROJECT).all()
    archived = [each.name for each in found if each.archived_at]
    lines = (f"{each.name} (archived)" if each.archived_at else each.name for each in found)
    result = {"projects": [each.name for each in found], "archived": archived}
    report(result, "\n".join(lines) or "There are no projects.", as_json=as_json)


@app.command()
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


@app.command()
def archive(name: ProjectArgument, as_json: JsonFlag = False) -> None:
    """Stop a project's jobs and goal, and close it to readers. Its results can still be taken."""
    from pathal.study import closing

    with in_project(name) as (session, project):
        closing.archive(session, None, project)
    report({"name": name, "archived": True}, f"'{name}' is archived.", as_json=as_json)


@app.command()
def unarchive(name: ProjectArgument, as_json: JsonFlag = False) -> None:
    """Bring an archived project back, as it was."""
    from pathal.study import closing

    with in_project(name) as (session, project):
        closing.unarchive(session, None, project)
    report({"name": name, "archived": False}, f"'{name}' is open again.", as_json=as_json)


for command in (encode, compare, delete):
    app.command()(command)
