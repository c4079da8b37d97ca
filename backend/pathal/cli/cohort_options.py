"""The options that say how to read a cohort, shared by import, predict, simulate and audit."""

from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pathal.core.errors import PathalError

if TYPE_CHECKING:
    from pathal.core.labels import LabelScheme
    from pathal.sources.manifests import Cohort, CohortOptions
    from pathal_worker.simulation.cohort import LabelledCohort

PANEL = "Reading the cohort"
MAX_PROBLEMS_SHOWN = 20


def _option(name: str, text: str, metavar: str | None = None) -> object:
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel=PANEL)


SourceArgument = Annotated[
    Path, typer.Argument(metavar="MANIFEST", help="A manifest, or a folder of slides.")
]
ManifestOption = Annotated[
    Path | None, _option("--manifest", "A CSV, TSV or xlsx file that lists the folder's slides.")
]
LabelsOption = Annotated[
    str | None, _option("--labels", "'isup', or classes such as a,b,c. Inferred if left out.")
]
OrdinalFlag = Annotated[bool, _option("--ordinal", "The --labels are grades, lowest first.")]


def _cohort_options(
    column: Annotated[
        list[str] | None,
        _option("--column", "Map a column, as in label=Diagnosis. Repeatable.", "NAME=HEADING"),
    ] = None,
    ignore_column: Annotated[
        list[str] | None,
        _option("--ignore-column", "Neither read nor keep this column. Repeatable.", "HEADING"),
    ] = None,
    feature_columns: Annotated[
        str | None,
        _option("--feature-columns", "Take a table's features by heading, as in ^area.", "REGEX"),
    ] = None,
    labels_from_folders: Annotated[
        bool, _option("--labels-from-folders", "Take each slide's label from its folder's name.")
    ] = False,
    patient_pattern: Annotated[
        str | None,
        _option(
            "--patient-pattern", "Find the patient in a file's name, as in '^(.+?)_'.", "REGEX"
        ),
    ] = None,
    sheet: Annotated[str | None, _option("--sheet", "The workbook's sheet to read.")] = None,
    encoding: Annotated[
        str | None, _option("--encoding", "The manifest's, if it is not Unicode or Windows-1252.")
    ] = None,
) -> "CohortOptions":
    from pathal.sources.manifests import CohortOptions

    columns = {}
    for mapping in column or []:
        name, equals, heading = mapping.partition("=")
        if not equals:
            raise PathalError(f"--column {mapping} needs two names, as in label=Diagnosis.")
        columns[name.strip().casefold()] = heading.strip()
    return CohortOptions(
        columns=columns,
        ignore=ignore_column or [],
        feature_columns=feature_columns,
        labels_from_folders=labels_from_folders,
        patient_pattern=patient_pattern,
        sheet=sheet,
        encoding=encoding,
    )


def with_cohort_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the flags above in place of a command's parameter `options`, which they then fill.

    Typer has no groups of options, but reads a function's signature.
    """
    flags = signature(_cohort_options).parameters
    own = [each for each in signature(command).parameters.values() if each.name != "options"]
    every = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *flags.values())]

    @wraps(command)
    def run(**values: Any) -> None:
        options = _cohort_options(**{name: values.pop(name) for name in flags})
        command(**values, options=options)

    run.__signature__ = Signature(every)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in every}
    return run


def given_scheme(labels: str | None, ordinal: bool) -> "LabelScheme | None":
    from pathal.core.labels import LabelScheme

    if ordinal and not labels:
        raise PathalError("--ordinal needs the order: add --labels with the lowest grade first.")
    return LabelScheme.from_text(labels, ordinal=ordinal) if labels else None


def folder_and_manifest(source: Path, manifest: Path | None) -> tuple[Path | None, Path | None]:
    """Tell apart the two things that a `SourceArgument` can be."""
    if not source.exists():
        raise PathalError(f"{source} does not exist. Give a manifest or a folder of slides.")
    return (source, manifest) if source.is_dir() or manifest else (None, source)


def echo_remarks(cohort: "Cohort | LabelledCohort") -> None:
    """Print what the reader assumed, and its first problems, on standard error."""
    for remark in [*cohort.notes, *cohort.problems[:MAX_PROBLEMS_SHOWN]]:
        typer.echo(remark, err=True)
    if len(cohort.problems) > MAX_PROBLEMS_SHOWN:
        typer.echo(f"... and {len(cohort.problems) - MAX_PROBLEMS_SHOWN} more problems.", err=True)
