"""Tables, the study report, overlays for QuPath, and a round's model."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

import typer

from pathal.cli.common import ProjectArgument, RoundOption, in_project
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import PathalError
from pathal.core.schemas import MAX_ID

TableName = Literal[
    "labels", "final", "cases", "patients", "readings", "pseudo-labels", "pool", "reviews", "scored"
]


def export(
    project: ProjectArgument,
    out: Annotated[Path, typer.Option(help="A .csv, .xlsx or .json file.")],
    table: Annotated[
        TableName,
        typer.Option(
            help="labels: people's only. final: every slide, with the model's. "
            "scored: a round's held-out slides, with its answers."
        ),
    ] = "labels",
    number: Annotated[
        int | None, typer.Option("--round", min=1, max=MAX_ID, help="final, scored: its model.")
    ] = None,
    goal: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_ID, help="final: its labels. Unset: the present one."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the labels with their sources, or another table."""
    from pathal.core.files import replacing
    from pathal.reports.exports import export_rows, named_table
    from pathal.reports.tables.final import Finisher
    from pathal.reports.writers import format_of
    from pathal.study.goals.service import up_to_date

    if table != "final" and (goal or (number and table != "scored")):
        raise PathalError("--goal is for --table final, and --round for final or scored.")
    file_format = format_of(out)
    with in_project(project) as (session, found), up_to_date(session, found):
        rows = named_table(session, found, table, Finisher(number, goal))
        with replacing(out) as file:
            count = export_rows(session, None, found, rows, file_format, file)
    report({"file": str(out), "rows": count}, f"Wrote {count:,} rows to {out}.", as_json=as_json)


def study_report(
    project: ProjectArgument,
    out: Annotated[Path, typer.Option(help="An .html file.")],
    number: RoundOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the study report: the flow of slides, the cohort, curves and scores."""
    from pathal.core.files import replacing
    from pathal.reports.exports import export_report

    _require_suffix(out, ".html")
    with in_project(project) as (session, found), replacing(out) as file:
        file.write(export_report(session, None, found, number).encode())
    report({"file": str(out)}, f"Wrote {out}.", as_json=as_json)


def geojson(
    project: ProjectArgument,
    out: Annotated[Path, typer.Option(help="A .zip file, or with --slide a .geojson file.")],
    slide: Annotated[str | None, typer.Option(help="One slide's file, as exports name it.")] = None,
    number: RoundOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the model's attention and the readers' marked regions for QuPath."""
    from pathal.core.files import replacing
    from pathal.reports import exports as service

    _require_suffix(out, ".geojson" if slide else ".zip")
    with in_project(project) as (session, found), replacing(out) as file:
        if slide:
            wanted = service.find_slide(session, found, slide)
            file.write(service.export_slide_geojson(session, None, wanted, number))
        else:
            file.writelines(service.export_project_geojson(session, None, found, number))
    report({"file": str(out)}, f"Wrote {out}.", as_json=as_json)


def model(
    project: ProjectArgument,
    out: Annotated[Path, typer.Option(help="A .safetensors file. The card goes beside it.")],
    number: RoundOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a round's model, and a card that states its data, settings and test score."""
    from pathal.core.files import replacing
    from pathal.reports.exports import export_model, export_model_card
    from pathal.study.rounds.service import trained_round

    _require_suffix(out, ".safetensors")
    card = out.with_suffix(".card.md")
    with (
        in_project(project) as (session, found),
        replacing(out) as weights,
        replacing(card) as text,
    ):
        number = trained_round(session, found, number).number
        text.write(export_model_card(session, None, found, number).encode())
        with export_model(session, None, found, number).open("rb") as stored:
            shutil.copyfileobj(stored, weights)
    written = {"file": str(out), "card": str(card), "round": number}
    report(written, f"Wrote round {number}'s model to {out}, and {card}.", as_json=as_json)


def _require_suffix(out: Path, suffix: str) -> None:
    if out.suffix.lower() != suffix:
        raise PathalError(f"This writes a {suffix} file, so --out must end in {suffix}.")
