"""How much readers have done, and how well they agree."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from pydantic import Field
from sqlalchemy import ColumnElement, func, select, true

from pathal.core import metrics
from pathal.core.labels import LabelScheme
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.study.models.labelling import (
    Assignment,
    GivenAnswer,
    Outcome,
    Purpose,
    QueueEntry,
    Reading,
)
from pathal.study.models.questions import Question
from pathal.study.models.reviews import Review
from pathal.study.models.slides import Slide
from pathal.study.questions.asked import first_question


class Agreement(Output):
    """Quadratic weighted kappa for ordered labels, else Cohen's. The interval is 95%."""

    pairs: int
    kappa: float | None
    low: float | None
    high: float | None
    exact: float | None = Field(description="The share of pairs with the same label.")


class ReaderPair(Agreement):
    readers: tuple[str, str]


class ReaderProgress(Output):
    name: str
    graded: int
    deferred: int
    other_outcomes: int
    verdicts: int
    mean_seconds: float | None


class Readers(Output):
    """Agreement uses only the first, blind readings of the random double-read share."""

    progress: list[ReaderProgress]
    agreement: Agreement
    pairs: list[ReaderPair]


class FirstReading(NamedTuple):
    entry_id: int
    patient_id: int
    reader: str
    label: str
    blind: bool


class Pair(NamedTuple):
    patient_id: int
    first: str
    second: str


def readers(session: Session, project: Project) -> Readers:
    overall, pairs = double_read_agreement(session, project, true())
    return Readers(progress=_progress(session, project), agreement=overall, pairs=pairs)


def double_read_agreement(
    session: Session, project: Project, entries: ColumnElement[bool]
) -> tuple[Agreement, list[ReaderPair]]:
    """Of all readers, and of each two."""
    question = first_question(project)
    readings = first_blind_readings(session, question, entries & QueueEntry.double_read.is_(True))
    by_readers = pair_up(readings)
    every_pair = [pair for pairs in by_readers.values() for pair in pairs]
    return agreement(every_pair, question.scheme), reader_pairs(by_readers, question.scheme)


def first_blind_readings(
    session: Session, question: Question, entries: ColumnElement[bool]
) -> list[FirstReading]:
    return [each for each in first_readings(session, question, entries) if each.blind]


def first_readings(
    session: Session, question: Question, entries: ColumnElement[bool]
) -> list[FirstReading]:
    """Each reader's first answer, in today's classes. A correction may follow talk with others."""
    firsts = (
        select(func.min(Reading.id))
        .join(Assignment)
        .join(QueueEntry)
        .where(QueueEntry.project_id == question.project_id, entries)
        .where(Reading.outcome == Outcome.GRADED)
        .group_by(Reading.assignment_id)
    )
    found = session.execute(
        select(
            Assignment.entry_id,
            Slide.patient_id,
            User.name,
            GivenAnswer.class_id,
            GivenAnswer.value,
            Reading.blind,
        )
        .join_from(Reading, Assignment)
        .join(Slide, Slide.id == Reading.slide_id)
        .join(User, User.id == Reading.user_id)
        .join(GivenAnswer, GivenAnswer.reading_id == Reading.id)
        .where(GivenAnswer.question_id == question.id)
        .where(Reading.id.in_(firsts.correlate(None)))
        .order_by(User.name, Reading.id)
    )
    now = question.classes_now
    return [
        FirstReading(
            entry_id, patient_id, reader, now[class_id].name if class_id else value or "", blind
        )
        for entry_id, patient_id, reader, class_id, value, blind in found
    ]


def pair_up(readings: Iterable[FirstReading]) -> dict[tuple[str, str], list[Pair]]:
    by_entry = defaultdict(list)
    for reading in readings:
        by_entry[reading.entry_id].append(reading)
    pairs = defaultdict(list)
    for of_one_slide in by_entry.values():
        for one, other in combinations(of_one_slide, 2):
            pairs[one.reader, other.reader].append(Pair(one.patient_id, one.label, other.label))
    return pairs


def reader_pairs(pairs: dict[tuple[str, str], list[Pair]], scheme: LabelScheme) -> list[ReaderPair]:
    return [
        ReaderPair(**dict(agreement(pairs[names], scheme)), readers=names)
        for names in sorted(pairs)
    ]


def agreement(pairs: Sequence[Pair], scheme: LabelScheme) -> Agreement:
    count = len(scheme.classes)
    first = [scheme.classes.index(pair.first) for pair in pairs]
    second = [scheme.classes.index(pair.second) for pair in pairs]
    patients = [pair.patient_id for pair in pairs]
    kappa = metrics.kappa_estimate(first, second, patients, count, quadratic=scheme.ordered)
    return Agreement(
        pairs=len(pairs),
        kappa=kappa and kappa.value,
        low=kappa and kappa.low,
        high=kappa and kappa.high,
        exact=sum(pair.first == pair.second for pair in pairs) / len(pairs) if pairs else None,
    )


def _progress(session: Session, project: Project) -> list[ReaderProgress]:
    verdicts = (
        select(func.count(Review.assignment_id.distinct()))
        .where(Review.project_id == project.id, Review.user_id == User.id)
        .scalar_subquery()
    )
    in_queue = Reading.purpose != Purpose.REVIEW
    graded = Reading.outcome == Outcome.GRADED
    deferred = Reading.outcome == Outcome.DEFERRED
    found = session.execute(
        select(User.name, verdicts.label("verdicts"))
        .add_columns(func.count().filter(in_queue, graded).label("graded"))
        .add_columns(func.count().filter(in_queue, deferred).label("deferred"))
        .add_columns(func.count().filter(in_queue, ~graded, ~deferred).label("other_outcomes"))
        .add_columns(func.avg(Reading.seconds).filter(in_queue, graded).label("mean_seconds"))
        .join_from(Reading, User)
        .where(Reading.project_id == project.id, Reading.stands())
        .where(Reading.outcome != Outcome.WITHDRAWN)
        .group_by(User.id)
        .order_by(User.name)
    )
    return [ReaderProgress.model_validate(row) for row in found]
