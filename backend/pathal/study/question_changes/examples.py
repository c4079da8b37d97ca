"""Pictures that show readers what a class looks like."""

import base64

from sqlalchemy import select

from pathal.core.errors import NotFoundError, PathalError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.projects import Member, lock
from pathal.sources.imaging.plain import as_small_jpeg
from pathal.study.models.questions import ClassExample, Question, QuestionClass
from pathal.study.question_changes.classes import require_unmerged

MAX_EXAMPLES = 12  # For each class.
MAX_PICTURE_BYTES = 30 * 2**20
_LONGEST_SIDE_PX = 1600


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
