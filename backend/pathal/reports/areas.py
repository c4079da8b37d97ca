"""The model's areas as columns, and how its figures agree with the readers' own."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field
from sqlalchemy import JSON, ColumnElement, Label, exists, select, type_coerce

from pathal.core.areas.closeness import Closeness, closeness
from pathal.core.areas.schemas import FIGURES, share_column, size_column
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.models.labels import SlideLabel
from pathal.study.models.questions import Question
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Patient, Slide, Split
from pathal.study.questions.asked import questions_of
from pathal.study.rounds.maps import MapClasses

_STORED = type_coerce(RoundSlide.areas, JSON)


class FigureAgreement(Output):
    figure: str = Field(description="The key of the readers' question.")
    title: str
    unit: str | None
    split: Literal[Split.TRAIN, Split.TEST]
    slides: int = Field(description="With both figures.")
    unmeasured: int = Field(description="With the readers' figure, but none from the model.")
    closeness: Closeness | None = Field(description="Null with too few patients.")


class AreasView(Output):
    round: int
    classes: list[str] = Field(description="Each has two columns in the final table.")
    figures: list[str] = Field(description="Each has a column `model_FIGURE` there.")
    agreement: list[FigureAgreement]


def has_areas(session: Session, round_: Round) -> bool:
    measured = exists().where(RoundSlide.round_id == round_.id, RoundSlide.areas.is_not(None))
    return bool(session.scalar(select(measured)))


def area_columns(round_: Round) -> Iterator[Label[Any]]:
    """For a query that has joined the round's `RoundSlide`."""
    classes = MapClasses(round_)
    for name in classes.names:
        places = [at for at, now in enumerate(classes.names_now.values()) if now == name]
        for key, column in (("share", share_column(name)), ("mm2", size_column(name))):
            first, *merged = (_number("classes", at, key) for at in places)
            yield sum(merged, first).label(column)
    for figure in _figures(round_):
        yield _number(figure).label(f"model_{figure}")
    yield _STORED["withheld"].as_string().label("model_areas_withheld")


def areas_view(session: Session, project: Project, round_: Round | None) -> AreasView | None:
    if round_ is None or not has_areas(session, round_):
        return None
    figures = _figures(round_)
    asked = [
        each
        for each in questions_of(project)
        if each.key in figures and (each.kind, each.subject) == ("number", "slide")
    ]
    return AreasView(
        round=round_.number,
        classes=MapClasses(round_).names,
        figures=figures,
        agreement=[
            _agreement(session, round_, question, split)
            for question in asked
            for split in (Split.TEST, Split.TRAIN)
        ],
    )


def _figures(round_: Round) -> list[str]:
    length, pattern_4 = FIGURES
    classes = MapClasses(round_)
    # The stored length would count a class that has been merged into the background since.
    is_current = list(classes.names_now.values()).count(classes.names[0]) == 1
    return [length] * is_current + [pattern_4] * (round_.scheme.kind == "isup")


def _number(*path: str | int) -> ColumnElement[float]:
    number: ColumnElement[float] = _STORED[path].as_float()
    return number


def _agreement(
    session: Session, round_: Round, question: Question, split: Split
) -> FigureAgreement:
    found = session.execute(
        select(_number(question.key), SlideLabel.label, Slide.patient_id)
        .join_from(RoundSlide, Slide)
        .join(Patient)
        .join(SlideLabel, SlideLabel.of(question))
        .where(RoundSlide.round_id == round_.id, Patient.split == split)
        .where(SlideLabel.label.is_not(None))
    ).all()
    both = np.array([tuple(row) for row in found if row[0] is not None], float).reshape(-1, 3)
    return FigureAgreement(
        figure=question.key,
        title=question.title,
        unit=question.unit,
        split=split,
        slides=len(both),
        unmeasured=len(found) - len(both),
        closeness=closeness(*both.T),
    )
