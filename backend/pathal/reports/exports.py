"""Each export, with its audit event. Without a round's number, the last model is meant.

The reports are imported only when they are asked for, because matplotlib is slow to load.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from pydantic import BaseModel
from sqlalchemy import select

from pathal.core.errors import NotFoundError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.listing import Listing
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.reports import geojson
from pathal.reports.model_card import model_card
from pathal.reports.tables.cases import cases_table, patients_table
from pathal.reports.tables.final import Finisher
from pathal.reports.tables.reviews import reviews_table
from pathal.reports.tables.rounds import pool_table, pseudo_labels_table
from pathal.reports.tables.scored import scored_rows
from pathal.reports.tables.slides import labels_table, slides_table
from pathal.reports.writers import Format, Rows, write_table
from pathal.study.goals.service import up_to_date
from pathal.study.labelling.listings import readings_table
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Slide
from pathal.study.predictions.scoring import prediction_scores
from pathal.study.predictions.service import get_prediction
from pathal.study.rounds.model_file import model_file
from pathal.study.rounds.service import last_trained_round, trained_round


def named_table(session: Session, project: Project, name: str, finisher: Finisher) -> Rows:
    if name == "scored":
        return scored_rows(session, trained_round(session, project, finisher.round))
    tables: dict[str, Callable[[Project], Listing[BaseModel]]] = {
        "labels": labels_table,
        "final": lambda project: slides_table(session, project, finisher=finisher),
        "cases": cases_table,
        "patients": patients_table,
        "readings": readings_table,
        "pseudo-labels": pseudo_labels_table,
        "pool": pool_table,
        "reviews": reviews_table,
    }
    table = tables[name](project)
    return Rows(table.name, table.row, table.rows(session))


def export_rows(
    session: Session,
    actor: User | None,
    project: Project | None,
    table: Rows,
    file_format: Format,
    file: IO[bytes],
) -> int:
    """Returns the number of rows."""
    count = write_table(table.shape, table.rows, file_format, file)
    session.commit()  # It may have been reading at one instant, which cannot write.
    audit_log.record(session, actor, "export", project, table.name, format=file_format)
    return count


def export_report(
    session: Session, actor: User | None, project: Project, number: int | None
) -> str:
    from pathal.reports.study_report.page import study_report

    with up_to_date(session, project):
        page = study_report(session, project, _round_if_any(session, project, number))
    audit_log.record(session, actor, "export", project, "report", round=number)
    return page


def export_prediction_report(
    session: Session, actor: User | None, project: Project, job_id: int
) -> str:
    from pathal.reports.prediction_report import prediction_report

    scores = prediction_scores(session, project, job_id)
    job = get_prediction(session, project, job_id)
    assert job.summary is not None
    page = prediction_report(f"round {job.round} of {project.name}", job.summary, scores)
    audit_log.record(session, actor, "export", project, f"prediction-{job_id}", format="html")
    return page


def export_project_geojson(
    session: Session, actor: User | None, project: Project, number: int | None
) -> Iterator[bytes]:
    """The parts of a zip file. Making them needs no session."""
    overlays = geojson.Overlays(session, project, _round_if_any(session, project, number))
    audit_log.record(session, actor, "export", project, "geojson", round=number)
    return overlays.zipped()


def export_slide_geojson(
    session: Session, actor: User | None, slide: Slide, number: int | None
) -> bytes:
    round_ = _round_if_any(session, slide.project, number)
    overlays = geojson.Overlays(session, slide.project, round_, slide.id)
    audit_log.record(
        session, actor, "export", slide.project, slide.id, format="geojson", round=number
    )
    return overlays.only()


def find_slide(session: Session, project: Project, file: str) -> Slide:
    slide = session.scalar(select(Slide).where(Slide.project == project, Slide.file == file))
    if slide is None:
        raise NotFoundError(f"The project has no slide '{file}'. Write it as `pathal export` does.")
    return slide


def export_model(
    session: Session, actor: User | None, project: Project, number: int | None
) -> Path:
    round_ = trained_round(session, project, number)
    path = model_file(session.settings, round_)
    audit_log.record(session, actor, "export", project, "model", round=round_.number)
    return path


def export_model_card(
    session: Session, actor: User | None, project: Project, number: int | None
) -> str:
    round_ = trained_round(session, project, number)
    card = model_card(session, round_)
    audit_log.record(session, actor, "export", project, "model-card", round=round_.number)
    return card


def _round_if_any(session: Session, project: Project, number: int | None) -> Round | None:
    if number is None:
        return last_trained_round(session, project)
    return trained_round(session, project, number)
