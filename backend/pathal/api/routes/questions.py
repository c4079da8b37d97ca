from typing import Annotated

from fastapi import APIRouter, Body, Depends, Response

from pathal.api.access import Admin, Db, Reader
from pathal.api.paging import Window
from pathal.core.questions import NewQuestion, QuestionTerms
from pathal.core.schemas import Id, Line, Page
from pathal.reports.dashboard.questions import QuestionProgress, question_progress
from pathal.study.models.questions import Question, QuestionClass
from pathal.study.question_changes import classes, questions, splitting
from pathal.study.question_changes.classes import (
    ClassChange,
    ClassEditor,
    ClassOrder,
    Merge,
    NewClass,
    ReadAgain,
    get_class,
)
from pathal.study.questions.asked import question_with_classes
from pathal.study.questions.schemas import QuestionView

router = APIRouter(prefix="/projects/{name}", tags=["questions"])


def _editor(session: Db, admin: Admin) -> ClassEditor:
    return ClassEditor(session, admin.user, admin.project)


def _named_question(admin: Admin, key: Line) -> Question:
    return question_with_classes(admin.project, key)


def _named_class(session: Db, admin: Admin, class_id: Id) -> QuestionClass:
    return get_class(session, admin.project, class_id)


Editor = Annotated[ClassEditor, Depends(_editor)]
NamedQuestion = Annotated[Question, Depends(_named_question)]
NamedClass = Annotated[QuestionClass, Depends(_named_class)]


@router.get("/questions")
def list_question_progress(session: Db, admin: Admin, window: Window) -> Page[QuestionProgress]:
    """Answers, disputes and agreement. The questions themselves come with the project."""
    return window.of(question_progress(session, admin.project))


@router.post("/questions", status_code=201)
def add_question(session: Db, admin: Admin, body: NewQuestion) -> QuestionView:
    return QuestionView.of(questions.add_question(session, admin.user, admin.project, body))


@router.put("/questions/{key}")
def change_question(session: Db, admin: Admin, key: Line, body: QuestionTerms) -> QuestionView:
    """The first question's key is `label`."""
    return QuestionView.of(questions.change_question(session, admin.user, admin.project, key, body))


@router.delete("/questions/{key}", status_code=204)
def retire_question(session: Db, admin: Admin, key: Line) -> None:
    """Stop asking it. Its answers are kept, and count again if it is added again."""
    questions.retire_question(session, admin.user, admin.project, key)


@router.post("/questions/{key}/classes", status_code=201)
def add_class(editor: Editor, question: NamedQuestion, body: NewClass) -> QuestionView:
    editor.add(question, body)
    return QuestionView.of(question)


@router.put("/questions/{key}/class-order")
def reorder_classes(editor: Editor, question: NamedQuestion, body: ClassOrder) -> QuestionView:
    editor.reorder(question, body.class_ids)
    return QuestionView.of(question)


@router.patch("/classes/{class_id}")
def change_class(editor: Editor, found: NamedClass, body: ClassChange) -> QuestionView:
    """A former name is still understood in answers and manifests."""
    editor.change(found, body)
    return QuestionView.of(found.question)


@router.post("/classes/{class_id}/merge")
def merge_class(editor: Editor, found: NamedClass, body: Merge) -> QuestionView:
    editor.merge(found, get_class(editor.session, editor.project, body.into))
    return QuestionView.of(found.question)


@router.post("/classes/{class_id}/restore")
def restore_class(editor: Editor, found: NamedClass) -> QuestionView:
    """Undo a merge."""
    editor.restore(found)
    return QuestionView.of(found.question)


@router.post("/classes/{class_id}/read-again")
def read_class_again(session: Db, admin: Admin, found: NamedClass) -> ReadAgain:
    """To split it: add the new classes first. Its slides have no label until they are read."""
    return ReadAgain(slides=splitting.read_again(session, admin.user, admin.project, found))


@router.post(
    "/classes/{class_id}/examples", status_code=201, max_body_size=classes.MAX_PICTURE_BYTES
)
def add_example(
    session: Db,
    admin: Admin,
    found: NamedClass,
    picture: Annotated[bytes, Body(media_type="application/octet-stream")],
    caption: Line = "",
) -> QuestionView:
    """A JPEG, PNG, BMP or WebP picture, which every reader can see."""
    classes.add_example(session, admin, found, picture, caption)
    session.flush()
    return QuestionView.of(found.question)


@router.get("/examples/{example_id}", response_class=Response)
def get_example(session: Db, reader: Reader, example_id: Id) -> Response:
    return Response(classes.picture_of(session, reader, example_id), media_type="image/jpeg")


@router.delete("/examples/{example_id}", status_code=204)
def remove_example(session: Db, admin: Admin, example_id: Id) -> None:
    classes.remove_example(session, admin, example_id)
