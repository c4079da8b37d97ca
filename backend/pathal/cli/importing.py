from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli import cohort_options as cohort
from pathal.cli.common import ProjectArgument
from pathal.cli.output import JsonFlag, progress_bar, report
from pathal.errors import PathalError

if TYPE_CHECKING:
    from pathal.slides.schemas import ImportRequest


def import_slides(
    project: ProjectArgument,
    folder: Annotated[Path, typer.Argument(help="The slides are read in place.")],
    manifest: cohort.ManifestOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List every problem, and change nothing.")
    ] = False,
    features: Annotated[
        Path | None,
        typer.Option(help="Use the lab's own: a folder of TRIDENT or CLAM files, or a table."),
    ] = None,
    column: cohort.ColumnOption = None,
    labels_from_folders: cohort.LabelsFromFoldersFlag = False,
    patient_pattern: cohort.PatientPatternOption = None,
    sheet: cohort.SheetOption = None,
    encoding: cohort.EncodingOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Register a folder's slides and labels, and encode them. Safe to run again."""
    from pathal.slides.schemas import ImportRequest

    request = ImportRequest(
        folder=str(folder.absolute()),
        manifest=str(manifest.absolute()) if manifest else None,
        features=str(features.absolute()) if features else None,
        options=cohort.cohort_options(
            column, labels_from_folders, patient_pattern, sheet, encoding
        ),
        dry_run=dry_run,
    )
    _run(project, request, as_json=as_json)


def relink(
    project: ProjectArgument,
    folder: Annotated[Path, typer.Argument(help="Where the imported folder is now.")],
    as_json: JsonFlag = False,
) -> None:
    """Find slides whose folder has moved. Each must have the same content as before."""
    from pathal.slides.schemas import ImportRequest

    _run(project, ImportRequest(folder=str(folder.absolute()), relink=True), as_json=as_json)


def _run(project: str, request: "ImportRequest", *, as_json: bool) -> None:
    from pathal.cli.steps import import_and_encode
    from pathal.database import Database

    with progress_bar() as progress:
        result = import_and_encode(Database.open(), project, request, progress)
    for remark in [*result.notes, *result.problems]:
        typer.echo(remark, err=True)
    summary = (
        f"{'Would import' if request.dry_run else 'Imported'} {result.slides:,} slides of "
        f"{result.patients:,} patients, with {result.labels:,} labels. New: {result.new:,}. "
        f"Relinked: {result.relinked:,}. Problems: {len(result.problems):,}."
    )
    report(result.model_dump(mode="json"), summary, as_json=as_json)
    if result.problems and not result.slides:
        raise PathalError("No slide can be used. The causes are listed above.")
