"""Counts of slides that stay quick in a large project: the few are counted, and the rest follow."""

from sqlalchemy import ColumnElement, ScalarSelect, func, or_, select
from sqlalchemy.orm import Mapped

from pathal.platform.models.projects import Project
from pathal.study.models.slides import Patient, Slide, SlideState, Split

# Listed, because an index cannot look up what is not equal.
NOT_READY = Slide.state.in_([state for state in SlideState if state != SlideState.READY])
HELD_OUT = Patient.split.in_([split for split in Split if split != Split.TRAIN])


def row_count(
    project: Project, owner: Mapped[int], *conditions: ColumnElement[bool]
) -> ScalarSelect[int]:
    """`owner` is a table's `project_id`."""
    return select(func.count()).where(owner == project.id, *conditions).scalar_subquery()


def slide_count(project: Project, *conditions: ColumnElement[bool]) -> ScalarSelect[int]:
    return row_count(project, Slide.project_id, *conditions)


def of_patients(project: Project, condition: ColumnElement[bool]) -> ColumnElement[bool]:
    return Slide.patient_id.in_(
        select(Patient.id).where(Patient.project_id == project.id, condition)
    )


def outside_training(project: Project) -> ColumnElement[bool]:
    return of_patients(project, or_(HELD_OUT, Patient.split.is_(None)))
