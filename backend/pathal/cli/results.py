"""The study report, overlays for QuPath, and a round's model."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from pathal.cli.common import ProjectArgument, transaction
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import PathalError

RoundOption = Annotated[
    int | None,
    typer.Option("--round", min=1, max=2**31 - 1, help="The last that has a model, if unset."),
]


def study_report(
    project: ProjectArgument,
    out: Annotated[Path, typer.Option(help="An .html file.")],
    number: RoundOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the study report: the flow of slides, the cohort, curves and scores."""
    from pathal.core.files import replacing
    from pathal.platform.projects import get_project
    from pathal.reports.exports import export_report

    _require_suffix(out, ".html")
    with transaction() as session, replacing(out) as file:
        file.write(export_report(session, None, get_project(session, project), number).encode())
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
    from pathal.platform.projects import get_project
    from pathal.reports import exports as service

    _require_suffix(out, ".geojson" if slide else ".zip")
    with transaction() as session, replacing(out) as file:
        found = get_project(session, project)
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
    from pathal.platform.projects import get_project
    from pathal.reports.exports import export_model, export_model_card
    from pathal.study.rounds.service import trained_round

    _require_suffix(out, ".safetensors")
    card = out.with_suffix(".card.md")
    with transaction() as session, replacing(out) as weights, replacing(card) as text:
        found = get_project(session, project)
        number = trained_round(session, found, number).number
        text.write(export_model_card(session, None, found, number).encode())
        with export_model(session, None, found, number).open("rb") as stored:
            shutil.copyfileobj(stored, weights)
    written = {"file": str(out), "card": str(card), "round": number}
    report(written, f"Wrote round {number}'s model to {out}, and {card}.", as_json=as_json)


def _require_suffix(out: Path, suffix: str) -> None:
    if out.suffix.lower() != suffix:
        raise PathalError(f"This writes a {suffix} file, so --out must end in {suffix}.")
