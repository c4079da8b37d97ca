from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli import cohort_options as reading
from pathal.cli.common import ProjectArgument, full_path
from pathal.cli.output import JsonFlag, progress_bar, report
from pathal.core.errors import PathalError

if TYPE_CHECKING:
    from pathal.sources.manifests import CohortOptions
    from pathal.study.imports.schemas import ImportReport, ImportRequest


@reading.with_cohort_options
def import_slides(
    project: ProjectArgument,
    folder: Annotated[
        Path, typer.Argument(help="Read in place. With --features, it need hold no slides.")
    ],
    manifest: reading.ManifestOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List every problem and change, and change nothing.")
    ] = False,
    features: Annotated[
        Path | None,
        typer.Option(help="Use the lab's own: a folder of TRIDENT or CLAM files, or a table."),
    ] = None,
    marks: Annotated[
        Path | None,
        typer.Option(help="A folder with NAME.geojson (QuPath) or NAME.xml (ASAP) for slides."),
    ] = None,
    as_json: JsonFlag = False,
    *,
    options: "CohortOptions",
) -> None:
    """Register a folder's slides and labels, and encode them. Safe to run again."""
    from pathal.study.imports.schemas import ImportRequest

    request = ImportRequest(
        folder=str(folder.absolute()),
        manifest=full_path(manifest),
        features=full_path(features),
        marks=full_path(marks),
        options=options,
        dry_run=dry_run,
    )
    _run(project, request, as_json=as_json)


def relink(
    project: ProjectArgument,
    folder: Annotated[Path, typer.Argument(help="Where the imported folder is now.")],
    as_json: JsonFlag = False,
) -> None:
    """Find slides whose folder has moved. Each must have the same content as before."""
    from pathal.study.imports.schemas import ImportRequest

    _run(project, ImportRequest(folder=str(folder.absolute()), relink=True), as_json=as_json)


def undo_import(
    project: ProjectArgument,
    job_id: Annotated[
        int | None, typer.Option("--job", help="The import's job. Unset: the last import.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Remove the slides that an import added, unless someone has read one, and undo its changes."""
    from pathal.cli.waiting import awaiting_jobs
    from pathal.platform.jobs.service import unfinished
    from pathal.study.imports.schemas import ImportReport
    from pathal.study.imports.service import get_import, last_import, undo

    with awaiting_jobs(project) as (session, found, awaited):
        job = get_import(session, found, job_id) if job_id else last_import(session, found)
        earlier = set(unfinished(session, found))
        undo(session, None, job)
        awaited += set(unfinished(session, found)) - earlier
        undone = ImportReport.model_validate(job.result)
    summary = f"Undid import {job.id}. Removed: {undone.new:,}. Changes: {len(undone.changes):,}."
    report(undone.model_dump(mode="json"), summary, as_json=as_json)


def _consequences(result: "ImportReport") -> Iterator[str]:
    """A dry run lists every change. `--json` has everything."""
    from pathal.sources.manifests.columns import listing

    shown = None if result.dry_run else reading.MAX_PROBLEMS_SHOWN
    changes = [change for change in result.changes if change.field not in ("path", "features")]
    for change in changes[:shown]:
        before, after = change.before or "nothing", change.after or "nothing"
        what = f"{change.field} '{change.name}'" if change.name else change.field
        yield f"{change.file}: The {what} goes from {before} to {after}."
    for title, count in {
        "Slides with marks": result.marked,
        "Cases": result.cases,
        "Companions, which readers open beside their case's slides": result.companions,
        "With features and no image, so not shown to readers yet": result.without_image,
        **{f"Answers to {key}": count for key, count in result.answers.items()},
    }.items():
        if count:
            yield f"{title}: {count:,}."
    if result.erased:
        yield f"Given to an erased patient, and so erased for good: {result.erased:,}."
    for title, files in {
        "In the project but not in the manifest, so left as they are": result.omitted,
        "With no patient, so each counts as a patient of its own": result.without_patient,
    }.items():
        if files:
            yield f"{title} ({len(files):,}): {listing(files)}"


def _run(project: str, request: "ImportRequest", *, as_json: bool) -> None:
    from pathal.cli.steps import import_and_encode
    from pathal.platform.database import Database

    with progress_bar() as progress:
        result = import_and_encode(Database.open(), project, request, progress)
    for remark in [*result.notes, *result.problems, *_consequences(result)]:
        typer.echo(remark, err=True)
    summary = (
        f"{'Would import' if request.dry_run else 'Imported'} {result.slides:,} slides of "
        f"{result.patients:,} patients, with {result.labels:,} labels. New: {result.new:,}. "
        f"Relinked: {result.relinked:,}. Changes: {len(result.changes):,}. "
        f"Problems: {len(result.problems):,}."
    )
    report(result.model_dump(mode="json"), summary, as_json=as_json)
    if result.problems and not result.slides:
        raise PathalError("No slide can be used. The causes are listed above.")
