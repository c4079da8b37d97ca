"""For each question: how far it has got, and how well readers agree on it."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from sqlalchemy import func, select

from pathal.core import metrics
from pathal.core.questions import Kind, Subject
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.agreement import (
    Agreement,
    FirstReading,
    Pair,
    agreement,
    first_blind_readings,
    pair_up,
)
from pathal.study.models.labelling import QueueEntry
from pathal.study.models.labels import LabelState, SlideLabel
from pathal.study.models.questions import Question
from pathal.study.models.slides import Slide, SlideState
from pathal.study.questions.asked import questions_of
from pathal.study.questions.values import Meanings, Value


class NumberAgreement(Output):
    """Lin's concordance correlation, with a 95% interval that respects patients."""

    pairs: int
    concordance: float | None
    low: float | None
    high: float | None
    mean_difference: float | None = Field(description="Absolute, in the question's unit.")
    within_tolerance: float | None = Field(description="The share of pairs that are no dispute.")


class QuestionProgress(Output):
    """Counts are of ready slides, or of cases. Agreement is measured as for the first question."""

    key: str
    title: str
    kind: Kind
    subject: Subject
    answered: int
    disputed: int
    agreement: Agreement | None = Field(description="For a class or a flag.")
    number_agreement: NumberAgreement | None


def question_progress(session: Session, project: Project) -> list[QuestionProgress]:
    return [_progress(session, question) for question in questions_of(project)]


def _progress(session: Session, question: Question) -> QuestionProgress:
    pairs = [] if question.kind == "text" else _pairs(session, question)
    return QuestionProgress(
        key=question.key,
        title=question.title,
        kind=question.kind,
        subject=question.subject,
        answered=_count(session, question, LabelState.LABELLED),
        disputed=_count(session, question, LabelState.DISPUTED),
        agreement=agreement(pairs, question.scheme) if question.scheme_kind else None,
        number_agreement=_of_numbers(pairs, question) if question.kind == "number" else None,
    )


def _count(session: Session, question: Question, state: LabelState) -> int:
    cases = func.count(Slide.case_id.distinct()) + func.count().filter(Slide.case_id.is_(None))
    counted = select(cases if question.subject == "case" else func.count())
    counted = counted.join_from(SlideLabel, Slide, SlideLabel.of(question))
    in_state = SlideLabel.state == state, Slide.state == SlideState.READY, ~Slide.companion
    return session.scalars(counted.where(*in_state)).one()


def _pairs(session: Session, question: Question) -> list[Pair]:
    double_read = QueueEntry.double_read.is_(True)
    readings = first_blind_readings(session, question, double_read)
    if question.subject == "case":
        entries = select(QueueEntry.id, Slide.case_id).join(Slide)
        found = session.execute(entries.where(Slide.project_id == question.project_id, double_read))
        readings = _first_about_each_case(readings, {row.id: row.case_id for row in found})
    return [pair for pairs in pair_up(readings).values() for pair in pairs]


def _first_about_each_case(
    readings: Sequence[FirstReading], cases: dict[int, int | None]
) -> list[FirstReading]:
    """A reader's answer is carried on to the case's other slides, and must count once."""
    first_entries: dict[int | None, int] = {}
    firsts: dict[tuple[int, str], FirstReading] = {}
    for reading in readings:
        entry_id = reading.entry_id
        if case_id := cases[entry_id]:
            entry_id = first_entries.setdefault(case_id, entry_id)
        firsts.setdefault((entry_id, reading.reader), reading._replace(entry_id=entry_id))
    return list(firsts.values())


def _of_numbers(pairs: Sequence[Pair], question: Question) -> NumberAgreement:
    meanings = Meanings(question)
    numbers = np.array([(float(pair.first), float(pair.second)) for pair in pairs]).reshape(-1, 2)
    close = [bool(meanings.agreed([Value(pair.first), Value(pair.second)])) for pair in pairs]
    found = metrics.concordance(numbers, [pair.patient_id for pair in pairs])
    return NumberAgreement(
        pairs=len(pairs),
        concordance=found and found.value,
        low=found and found.low,
        high=found and found.high,
        mean_difference=float(np.ptp(numbers, axis=1).mean()) if pairs else None,
        within_tolerance=sum(close) / len(close) if pairs else None,
    )
