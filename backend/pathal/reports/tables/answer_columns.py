"""A column for each further question, and for each that a model has learnt."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, Field, create_model
from sqlalchemy import ColumnElement, Double, Label, SQLColumnExpression, case, cast, func, null
from sqlalchemy.orm import aliased

from pathal.platform.listing import Listing
from pathal.study.models.labels import SlideLabel
from pathal.study.models.questions import Question
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Slide

Row = TypeVar("Row", bound=BaseModel)


def grade_now(round_: Round | None, grade: SQLColumnExpression[str | None]) -> ColumnElement[Any]:
    """A round's grade, as its class is called today."""
    return case(round_.names_now, value=grade) if round_ else cast(null(), SlideLabel.label.type)


def with_answers(
    table: Listing[Row], questions: Sequence[Question], models: Mapping[Question, Round | None]
) -> Listing[Row]:
    """A column is named by its question's key, and a model's is `model_KEY`."""
    query, added = table.query, dict[str, type]()

    def free(name: str) -> str:
        taken = name in added or name in query.selected_columns
        return free(f"{name}_answer") if taken else name

    for question in questions:
        own = aliased(SlideLabel)
        value: SQLColumnExpression[Any] = func.coalesce(own.gleason, own.label)
        value = cast(own.label, Double) if question.kind == "number" else value
        name = free(question.key)
        added[name] = float if question.kind == "number" else str
        its_label = (own.slide_id == Slide.id) & (own.question_id == question.id)
        query = query.add_columns(value.label(name)).outerjoin_from(Slide, own, its_label)
        if round_ := models.get(question):
            result, name = aliased(RoundSlide), free(f"model_{question.key}")
            added[name] = str
            in_round = (result.slide_id == Slide.id) & (result.round_id == round_.id)
            query = query.add_columns(grade_now(round_, result.prediction).label(name))
            query = query.outerjoin_from(Slide, result, in_round)
    row = _widened(table.row, tuple(added.items())) if added else table.row
    return replace(table, row=row, query=query)


def with_columns(table: Listing[Row], columns: Sequence[Label[Any]]) -> Listing[Row]:
    kinds: tuple[tuple[str, type], ...] = tuple(
        (column.name, column.type.python_type) for column in columns
    )
    return replace(table, row=_widened(table.row, kinds), query=table.query.add_columns(*columns))


@lru_cache(maxsize=64)
def _widened(row: type[Row], columns: tuple[tuple[str, type], ...]) -> type[Row]:
    """By aliases, because a key such as `copy` could not be an attribute."""
    fields: dict[str, Any] = {
        f"answer_{place}": (kind | None, Field(alias=name))
        for place, (name, kind) in enumerate(columns, len(row.model_fields))
    }
    return create_model(row.__name__, __base__=row, **fields)
