"""From what people draw to rows, and which of those rows stand."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Label, Text, cast, exists, func, or_, select, type_coerce
from sqlalchemy.orm import aliased

from pathal.core.errors import PathalError
from pathal.core.patch_classes import PATTERNS, classes_named, classes_shown, patch_classes
from pathal.platform.columns import JoinedDocuments
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.study.labelling.mark_schemas import SlideMark
from pathal.study.models.labelling import GivenAnswer, Outcome, Purpose, Reading
from pathal.study.models.labels import SlideLabel
from pathal.study.models.marks import Drawn, Mark, Ring
from pathal.study.models.questions import Question, QuestionClass
from pathal.study.models.reviews import Review
from pathal.study.models.slides import Patient, Slide, Split
from pathal.study.questions.asked import question_with_classes, questions_of
from pathal.study.questions.values import Value


def new_marks(
    project: Project, slide_id: UUID, given: Iterable[Drawn], answers: Mapping[int, Value]
) -> list[Mark]:
    """For a reading or a verdict. A point takes its class from the answer, if that leaves one."""
    marks, question_of = [], cache(partial(question_with_classes, project))
    for drawn in given:
        question, name = question_of(drawn.question), drawn.label
        if name is None and len(drawn.points) == 1 and not drawn.wrong:
            answer = answers.get(question.id, Value())
            shown = classes_shown(question.scheme).get(answer.gleason or answer.text or "", [])
            name = shown[0] if len(shown) == 1 else None
        if (meaning := class_columns(question, name)) is None:
            names = ", ".join(patch_classes(question.scheme))
            raise PathalError(f"A mark cannot be '{name}'. Its classes are {names}.")
        marks.append(Mark(slide_id=slide_id, drawn=drawn, **meaning))
    return marks


def class_columns(question: Question, name: str | None) -> dict[str, int] | None:
    """Those of a `Mark` with this class. None if the question has no such class."""
    scheme, columns = question.scheme, {"question_id": question.id}
    if name and scheme.kind != "isup":
        with suppress(PathalError):  # It may be a former name.
            name = scheme.classes[scheme.parse(name).index]
    if not (found := classes_named(name, scheme)):
        return None
    if not name or len(found) > 1:
        return columns
    [at] = found
    if (name := patch_classes(scheme)[at]) in scheme.classes:
        return columns | {"class_id": question.class_ids[scheme.classes.index(name)]}
    return columns | ({"pattern": PATTERNS[at - 1]} if at else {"background": True})


def drawn_with_reading() -> Label[Any]:
    """A column for a query of readings."""
    own = select(cast(Mark.drawn, Text).label("drawn")).where(Mark.reading_id == Reading.id)
    in_order = own.order_by(Mark.id).correlate(Reading).subquery()
    joined = select(func.aggregate_strings(in_order.c.drawn, ",")).scalar_subquery()
    return type_coerce(joined, JoinedDocuments(list[Drawn])).label("marks")


def standing_marks(
    session: Session, project: Project, *conditions: ColumnElement[bool]
) -> dict[UUID, list[SlideMark]]:
    """By slide, oldest first. Conditions may be on the mark, its slide or its reading."""
    questions = {question.id: question for question in questions_of(project)}
    found = session.execute(
        select(Mark, Slide.origin, User.name)
        .join_from(Mark, Slide)
        .outerjoin(Reading, Reading.id == Mark.reading_id)
        .outerjoin(Review, Review.id == Mark.review_id)
        .outerjoin(User, User.id == func.coalesce(Reading.user_id, Review.user_id))
        .where(Mark.question_id.in_(questions), _stands(), *conditions)
        .order_by(Mark.id)
    )
    marks = defaultdict(list)
    for mark, origin, by in found:
        if not mark.drawn.points:
            continue
        corner = origin if mark.from_file_corner else (0, 0)
        question, drawn = questions[mark.question_id], mark.drawn
        marks[mark.slide_id].append(
            SlideMark(
                points=_counted_from(corner, drawn.points),
                holes=[_counted_from(corner, hole) for hole in mark.holes],
                question=question.key,
                label=_class_today(mark, question),
                wrong=drawn.wrong,
                note=drawn.note,
                source="reading" if mark.reading_id else "verdict" if mark.review_id else "import",
                source_id=mark.reading_id or mark.review_id or mark.import_id,
                by=by,
            )
        )
    return dict(marks)


def marks_on(session: Session, slide: Slide) -> list[SlideMark]:
    return standing_marks(session, slide.project, Mark.slide_id == slide.id).get(slide.id, [])


def marks_to_train_on(
    session: Session, project: Project, question: Question
) -> dict[UUID, list[SlideMark]]:
    """Of labelled training slides. A reader who was overruled pointed at something else."""
    said, now = aliased(QuestionClass), aliased(QuestionClass)
    agrees = (
        select(GivenAnswer.reading_id)
        .join(said, said.id == GivenAnswer.class_id)
        .join(now, now.id == func.coalesce(said.merged_into_id, said.id))
        .join(SlideLabel, (SlideLabel.question_id == question.id) & (SlideLabel.label == now.name))
        .where(GivenAnswer.reading_id == Mark.reading_id, GivenAnswer.question_id == question.id)
        .where(SlideLabel.slide_id == Mark.slide_id, ~GivenAnswer.set_aside)
    )
    return standing_marks(
        session,
        project,
        Mark.question_id == question.id,
        exists().where(Patient.id == Slide.patient_id, Patient.split == Split.TRAIN),
        exists().where(SlideLabel.of(question), SlideLabel.label.is_not(None)),
        Mark.reading_id.is_(None) | ((Reading.purpose != Purpose.STUDY) & agrees.exists()),
    )


def is_of_last_import() -> ColumnElement[bool]:
    """An import's marks for a slide take the place of all that earlier ones gave it."""
    later = aliased(Mark)
    replaced = exists().where(later.slide_id == Mark.slide_id, later.import_id > Mark.import_id)
    return Mark.import_id.is_not(None) & ~replaced


def _stands() -> ColumnElement[bool]:
    later = aliased(Review)
    overruled = exists().where(
        later.slide_id == Review.slide_id,
        later.question_id == Review.question_id,
        later.id > Review.id,
        ~later.set_aside,
    )
    return or_(
        (Reading.outcome != Outcome.WITHDRAWN) & Reading.stands(),
        ~Review.set_aside & ~overruled,
        is_of_last_import(),
    )


def _class_today(mark: Mark, question: Question) -> str | None:
    if mark.class_id:
        return question.classes_now[mark.class_id].name
    if mark.background:
        return patch_classes(question.scheme)[0]
    return f"pattern {mark.pattern}" if mark.pattern else None


def _counted_from(corner: Sequence[int], ring: Ring) -> Ring:
    return [(x - corner[0], y - corner[1]) for x, y in ring]
