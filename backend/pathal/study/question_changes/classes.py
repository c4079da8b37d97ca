"""Changing a question's classes and their pictures. Readings keep their words; labels follow."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, StringConstraints
from sqlalchemy import select, update

from pathal.core.errors import ConflictError, NotFoundError, PathalError
from pathal.core.labels import MAX_CLASS_NAME_LENGTH, MAX_CLASSES, LabelScheme
from pathal.core.schemas import Id, Input, Output, Paragraph
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member, lock
from pathal.sources.imaging.plain import as_small_jpeg
from pathal.study.labelling import current_label
from pathal.study.models.labels import SlideLabel
from pathal.study.models.questions import ClassExample, Question, QuestionClass
from pathal.study.questions.asked import question_with_classes

ClassName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True,
        min_length=1,
        max_length=MAX_CLASS_NAME_LENGTH,
        pattern=r"^[^\x00-\x1f]*$",
    ),
]
MAX_EXAMPLES = 12  # For each class.
MAX_PICTURE_BYTES = 30 * 2**20
_LONGEST_SIDE_PX = 1600


class NewClass(Input):
    name: ClassName
    description: Paragraph = ""
    before: Id | None = Field(default=None, description="A class's id. Unset: it comes last.")


class ClassChange(Input):
    name: ClassName | None = None
    description: Paragraph | None = None


class Merge(Input):
    into: Id


class ClassOrder(Input):
    class_ids: list[Id] = Field(max_length=MAX_CLASSES, description="All of them, lowest first.")


class ReadAgain(Output):
    slides: int = Field(description="How many were queued.")


def get_class(session: Session, project: Project, class_id: int) -> QuestionClass:
    asked = select(QuestionClass).join(Question).filter_by(project_id=project.id, retired=False)
    if (found := session.scalar(asked.where(QuestionClass.id == class_id))) is None:
        raise NotFoundError(f"The project has no class {class_id}.")
    return found


def class_called(project: Project, key: str | None, name: str) -> QuestionClass:
    """By today's name only: a command that is run twice must not reach another class."""
    question = question_with_classes(project, key)
    scheme = LabelScheme(kind=question.scheme_kind, classes=question.scheme.classes)
    return question.classes[scheme.parse(name).index]


def require_unmerged(found: QuestionClass) -> None:
    if found.merged_into_id:
        now = found.question.classes_now[found.id]
        raise ConflictError(f"'{found.name}' has been merged into '{now.name}'.")


@dataclass(frozen=True)
class ClassEditor:
    """It takes the project's lock when it is made."""

    session: Session
    actor: User | None
    project: Project

    def __post_init__(self) -> None:
        lock(self.session, self.project)

    def add(self, question: Question, wanted: NewClass) -> None:
        ids, added = question.class_ids, QuestionClass(**wanted.model_dump(exclude={"before"}))
        if wanted.before is not None and wanted.before not in ids:
            raise ConflictError("The class that it should come before is no longer there.")
        classes = question.classes
        classes.insert(len(ids) if wanted.before is None else ids.index(wanted.before), added)
        _arrange(question, classes)
        question.every_class.append(added)
        self._record("class.added", added)

    def change(self, found: QuestionClass, change: ClassChange) -> None:
        require_unmerged(found)
        if change.description not in (None, found.description):
            found.description = change.description or ""
            self._record("class.described", found)
        if change.name is None or change.name == found.name:
            return
        question, before = found.question, found.name
        _check(question, [change.name if each is found else each.name for each in question.classes])
        found.name, found.former_names = change.name, [*found.former_names, before]
        # It is the same label, so whatever hangs on it stays.
        labels = update(SlideLabel).filter_by(question_id=question.id, label=before)
        self.session.execute(labels.values(label=found.name))
        self._record("class.renamed", found, before=before)

    def reorder(self, question: Question, class_ids: Sequence[int]) -> None:
        if sorted(class_ids) != sorted(question.class_ids):
            raise ConflictError("Name each of today's classes once. They may have changed.")
        if list(class_ids) != question.class_ids:
            classes = [question.classes_now[each] for each in class_ids]
            _arrange(question, classes)
            self._record("classes.reordered", classes[0], order=[each.name for each in classes])

    def merge(self, found: QuestionClass, into: QuestionClass) -> None:
        """Answers keep their own class, so that `restore` can undo it."""
        if found.merged_into_id == into.id:
            return
        if found is into or found.question is not into.question:
            raise PathalError("Merge a class into another class of the same question.")
        require_unmerged(found)
        require_unmerged(into)
        _check(found.question, [each.name for each in found.question.classes if each is not found])
        found.merged_into_id = into.id
        self._record("class.merged", found, into=into.name)
        current_label.refresh_class(self.session, self.project, found)

    def restore(self, found: QuestionClass) -> None:
        """Answers from before the merge part again. Those given since stay where they are."""
        if found.merged_into_id is None:
            return
        _check(found.question, [*(each.name for each in found.question.classes), found.name])
        found.merged_into_id = None
        self._record("class.restored", found)
        current_label.refresh_class(self.session, self.project, found)

    def _record(self, action: str, found: QuestionClass, **details: str | list[str]) -> None:
        self.session.flush()
        self.session.expire(found.question, ["every_class"])
        about = {"question": found.question.key, "name": found.name} | details
        audit_log.record(self.session, self.actor, action, self.project, found.id, **about)


def _arrange(question: Question, classes: Sequence[QuestionClass]) -> None:
    _check(question, [each.name for each in classes])
    for rank, each in enumerate(classes):
        each.rank = rank


def _check(question: Question, names: Sequence[str]) -> None:
    if question.kind == "flag" or question.scheme_kind == "isup":
        fixed = "A yes or no has" if question.kind == "flag" else "The ISUP grade groups are"
        raise PathalError(f"{fixed} fixed classes. For others, add a question.")
    if any("," in name for name in names):
        raise PathalError("A class's name cannot hold a comma.")
    LabelScheme(kind=question.scheme_kind, classes=tuple(names))


def add_example(
    session: Session, admin: Member, found: QuestionClass, picture: bytes, caption: str
) -> None:
    """Only its pixels are kept, since a file's name and tags may name a patient."""
    jpeg = base64.b64encode(as_small_jpeg(picture, _LONGEST_SIDE_PX)).decode()
    lock(session, admin.project)
    require_unmerged(found)
    same = select(ClassExample).filter_by(class_id=found.id, jpeg_base64=jpeg)
    if example := session.scalar(same):
        example.caption = caption
        return
    if len(found.examples) >= MAX_EXAMPLES:
        raise PathalError(f"A class has at most {MAX_EXAMPLES} pictures. Remove one first.")
    found.examples.append(ClassExample(caption=caption, jpeg_base64=jpeg))
    audit_log.record(session, admin.user, "class.example-added", admin.project, found.id)


def remove_example(session: Session, admin: Member, example_id: int) -> None:
    lock(session, admin.project)
    example = _get(session, admin, example_id)
    session.delete(example)
    audit_log.record(session, admin.user, "class.example-removed", admin.project, example.class_id)


def picture_of(session: Session, reader: Member, example_id: int) -> bytes:
    return base64.b64decode(_get(session, reader, example_id).jpeg_base64)


def _get(session: Session, member: Member, example_id: int) -> ClassExample:
    own = select(ClassExample).join(QuestionClass).join(Question)
    own = own.where(Question.project_id == member.project.id, ClassExample.id == example_id)
    if (example := session.scalar(own)) is None:
        raise NotFoundError(f"The project has no picture {example_id}.")
    return example
