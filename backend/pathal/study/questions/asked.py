"""Finding a project's questions, and making them."""

import hashlib
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import joinedload, object_session

from pathal.core.errors import ConflictError, NotFoundError, PathalError
from pathal.core.labels import LabelScheme
from pathal.core.questions import (
    FIRST_KEY,
    FLAG_SCHEME,
    MAX_FURTHER_QUESTIONS,
    NewQuestion,
    QuestionTerms,
)
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.models.questions import Question, QuestionClass


def questions_of(project: Project, *, with_retired: bool = False) -> list[Question]:
    """The first question first."""
    session = object_session(project)
    assert session is not None
    query = select(Question).filter_by(project_id=project.id).order_by(Question.id)
    found = session.scalars(query.options(joinedload(Question.every_class))).unique()
    return [question for question in found if with_retired or not question.retired]


def first_question(project: Project) -> Question:
    return questions_of(project)[0]


def get_question(project: Project, key: str | None) -> Question:
    """The first, without a key."""
    asked = {question.key: question for question in questions_of(project)}
    if (question := asked.get(key or FIRST_KEY)) is None:
        raise NotFoundError(f"The project has no question '{key}'. It has {', '.join(asked)}.")
    return question


def question_with_classes(project: Project, key: str | None) -> Question:
    question = get_question(project, key)
    if question.scheme_kind is None:
        raise PathalError(f"'{question.title}' takes a {question.kind}, so it has no classes.")
    return question


def version_of(project: Project, questions: Sequence[Question]) -> str:
    """By it a page that has been open for long sees that it asks the wrong things."""
    terms = [
        [getattr(question, name) for name in ("id", *QuestionTerms.model_fields)]
        + [(each.name, each.description) for each in question.classes]
        for question in questions
    ]
    return hashlib.sha256(ascii((terms, project.options.instructions)).encode()).hexdigest()[:16]


def ask(session: Session, project: Project, wanted: NewQuestion) -> Question:
    """A question that was retired comes back, with its answers and classes."""
    scheme = _scheme_of(wanted)
    known = {question.key: question for question in questions_of(project, with_retired=True)}
    if sum(not each.retired for each in known.values()) > MAX_FURTHER_QUESTIONS:
        raise PathalError(f"A project asks at most {MAX_FURTHER_QUESTIONS} further questions.")
    if (question := known.get(wanted.key)) is None:
        question = new_question(project, scheme, **wanted.model_dump(exclude={"labels", "ordinal"}))
        session.add(question)
        return question
    if not question.retired:
        raise ConflictError(f"The project already has a question '{wanted.key}'.")
    require_same_kind(question, wanted)
    question.retired = False
    set_terms(question, wanted)
    return question


def as_asked(question: Question) -> NewQuestion:
    terms = {name: getattr(question, name) for name in QuestionTerms.model_fields}
    labels = None
    if question.kind == "class":
        labels = "isup" if question.scheme_kind == "isup" else ",".join(question.scheme.classes)
    return NewQuestion(
        key=question.key,
        kind=question.kind,
        subject=question.subject,
        labels=labels,
        ordinal=question.scheme_kind == "ordinal",
        **terms,
    )


def require_same_kind(question: Question, wanted: NewQuestion) -> None:
    """Its answers would otherwise be taken for answers to something else."""

    def meaning(asked: NewQuestion) -> object:
        return asked.kind, asked.subject, _scheme_of(asked)

    if meaning(as_asked(question)) != meaning(wanted):
        raise ConflictError(
            f"The key '{wanted.key}' belongs to a question of another kind, subject or classes. "
            "Choose another key."
        )


def set_terms(question: Question, terms: QuestionTerms) -> None:
    for name in QuestionTerms.model_fields:
        setattr(question, name, getattr(terms, name))
    question.required |= question.is_first


def _scheme_of(wanted: NewQuestion) -> LabelScheme | None:
    if (wanted.kind == "class") != (wanted.labels is not None):
        raise PathalError("A question that takes a class needs labels, and the others take none.")
    if wanted.labels is not None:
        return LabelScheme.from_text(wanted.labels, ordinal=wanted.ordinal)
    return FLAG_SCHEME if wanted.kind == "flag" else None


def new_question(project: Project, scheme: LabelScheme | None, **terms: object) -> Question:
    names = enumerate(scheme.classes if scheme else ())
    return Question(
        project_id=project.id,
        scheme_kind=scheme and scheme.kind,
        every_class=[QuestionClass(name=name, rank=rank) for rank, name in names],
        **terms,
    )
