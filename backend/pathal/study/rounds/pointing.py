"""What readers can point at, and whether they are asked to."""

from pydantic import Field
from sqlalchemy import exists, select

from pathal.core.patch_classes import classes_shown, patch_classes
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.models.questions import Question
from pathal.study.models.slides import Slide
from pathal.study.questions.asked import questions_of
from pathal.study.rounds.service import last_trained_round


class Pointing(Output):
    """For one question. It is the same on every slide, so it tells a reader nothing."""

    question: str
    title: str
    classes: list[str] = Field(description="What a mark can be. The first is the background.")
    shown_by: dict[str, list[str]] = Field(
        description="For each positive answer, the classes that are there to point at."
    )
    invited: bool = Field(description="More marks would help the model.")


def pointing(session: Session, project: Project) -> list[Pointing]:
    """For each question with classes, the first question first."""
    whole_slides = exists().where(Slide.project_id == project.id, Slide.picture.is_not(None))
    has_places = project.encoding is None or bool(session.scalar(select(whole_slides)))
    return [
        Pointing(
            question=question.key,
            title=question.title,
            classes=patch_classes(question.scheme),
            shown_by=classes_shown(question.scheme),
            invited=has_places and _marks_help(session, project, question),
        )
        for question in questions_of(project)
        if question.scheme_kind
    ]


def _marks_help(session: Session, project: Project, question: Question) -> bool:
    """No model may ever learn a further question, so it asks for none until one has."""
    last = last_trained_round(session, project, question)
    return last.metrics.marks_help if last and last.metrics else question.is_first
