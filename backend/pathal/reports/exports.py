"""Each export, with its audit event. Without a round's number, the last model is meant."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import select

from pathal.core.errors import NotFoundError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.reports import geojson
from pathal.reports.model_card import model_card
from pathal.study.goals.service import up_to_date
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Slide
from pathal.study.rounds.model_file import model_file
from pathal.study.rounds.service import last_trained_round, trained_round


def export_report(
    session: Session, actor: User | None, project: Project, number: int | None
) -> str:
    from pathal.reports.study_report.page import study_report

    with up_to_date(session, project):
        page = study_report(session, project, _round_if_any(session, project, number))
    audit_log.record(session, actor, "export", project, "report", round=number)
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
