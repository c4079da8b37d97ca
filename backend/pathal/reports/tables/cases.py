"""Cases and patients, each with the highest grade that people have given one of its slides."""

from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Select, case, func, null, select
from sqlalchemy.orm import aliased

from pathal.core.schemas import Output
from pathal.platform.listing import Listing, matching
from pathal.platform.models.projects import Project
from pathal.platform.search import mentioning
from pathal.reports.tables.answer_columns import with_answers
from pathal.study.models.labels import SlideLabel
from pathal.study.models.questions import Question
from pathal.study.models.slides import Case, Override, Patient, Slide, Split
from pathal.study.questions.asked import first_question, questions_of


class _Graded(Output):
    id: int
    patient: str | None
    split: Split | None
    slides: int = Field(description="Without companions.")
    labelled: int = Field(description="While it is below `slides`, the grade may still rise.")
    highest_label: str | None = Field(description="Null if the classes have no order.")
    highest_gleason: str | None
    companions: int


class PatientRow(_Graded):
    cases: int


class CaseRow(_Graded):
    """Each question that is asked of cases adds a column named by its key."""

    case: str


def patients_table(
    project: Project, search: str | None = None, split: Split | None = None
) -> Listing[PatientRow]:
    cases = select(func.count()).where(Case.patient_id == Patient.id).label("cases")
    patients = (
        select(Patient.id, cases)
        .where(Patient.project_id == project.id, *matching((Patient.split, split)))
        .where(*mentioning(search, Patient.identifier))
        .order_by(Patient.identifier.nulls_last(), Patient.id)
    )
    query = _with_grades(patients, first_question(project), "patient_id", Patient)
    return Listing("patients", PatientRow, query, counted=patients)


def cases_table(
    project: Project, search: str | None = None, split: Split | None = None
) -> Listing[CaseRow]:
    first, *further = questions_of(project)
    cases = (
        select(Case.id, Case.identifier.label("case"))
        .outerjoin_from(Case, Patient)
        .where(Case.project_id == project.id, *matching((Patient.split, split)))
        .where(*mentioning(search, Case.identifier, Patient.identifier))
        .order_by(Case.identifier, Case.id)
    )
    of_cases = [question for question in further if question.subject == "case"]
    table = Listing("cases", CaseRow, _with_grades(cases, first, "case_id", Case), counted=cases)
    return with_answers(table, of_cases, {})


def _with_grades(
    query: Select[*tuple[Any, ...]], question: Question, key: str, owner: type[Case | Patient]
) -> Select[*tuple[Any, ...]]:
    """Joins each row to its highest slide, which also carries a case's answers."""
    slide, label = aliased(Slide), aliased(SlideLabel)
    is_theirs = getattr(slide, key) == owner.id
    counts = ~slide.companion & slide.override.is_distinct_from(Override.EXCLUDE)
    its_label = (label.slide_id == slide.id) & (label.question_id == question.id)
    ranks = {name: rank for rank, name in enumerate(question.scheme.classes)}
    highest = (
        select(slide.id)
        .outerjoin(label, its_label)
        .where(is_theirs, counts)
        .order_by(case(ranks, value=label.label).desc().nulls_last())
        .order_by(label.gleason.desc().nulls_last(), label.state.nulls_first(), slide.id)
        .limit(1)
        .correlate(owner)
    )

    def count(*conditions: ColumnElement[bool]) -> Select[int]:
        return (
            select(func.count()).select_from(slide).where(is_theirs, *conditions).correlate(owner)
        )

    labelled = count(counts, label.label.is_not(None)).join(label, its_label)
    grade = SlideLabel.label if question.scheme.ordered else null().cast(SlideLabel.label.type)
    return (
        query.add_columns(Patient.identifier.label("patient"), Patient.split)
        .add_columns(count(~slide.companion).label("slides"), labelled.label("labelled"))
        .add_columns(grade.label("highest_label"), SlideLabel.gleason.label("highest_gleason"))
        .add_columns(count(slide.companion.is_(True)).label("companions"))
        .outerjoin_from(owner, Slide, Slide.id == highest.scalar_subquery())
        .outerjoin_from(Slide, SlideLabel, SlideLabel.of(question))
    )
