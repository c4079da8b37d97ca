from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli.common import ProjectArgument, QuestionOption, given, in_project
from pathal.cli.output import JsonFlag, report
from pathal.core.questions import Kind, NewQuestion, Subject

if TYPE_CHECKING:
    from pathal.study.models.questions import QuestionClass
    from pathal.study.question_changes.classes import ClassEditor

classes = typer.Typer(help="Change a question's classes.", no_args_is_help=True)
questions = typer.Typer(help="Ask readers more than the label.", no_args_is_help=True)


@contextmanager
def _editing(project: str, key: str | None) -> Iterator["ClassEditor"]:
    """Ends by saying what the classes now are."""
    from pathal.study.question_changes.classes import ClassEditor
    from pathal.study.questions.asked import question_with_classes

    with in_project(project) as (session, found):
        editor = ClassEditor(session, None, found)
        yield editor
        question = question_with_classes(editor.project, key)
    typer.echo(f"'{question.title}' has {question.scheme.describe()}.")


def _called(editor: "ClassEditor", key: str | None, name: str) -> "QuestionClass":
    from pathal.study.question_changes.classes import class_called

    return class_called(editor.project, key, name)


@classes.command("add")
def add_class(
    project: ProjectArgument,
    name: str,
    before: Annotated[str | None, typer.Option(help="A class. Last if unset.")] = None,
    description: Annotated[str, typer.Option(help="For readers.")] = "",
    question: QuestionOption = None,
) -> None:
    """Add a class. No label changes."""
    from pathal.study.question_changes.classes import NewClass
    from pathal.study.questions.asked import question_with_classes

    with _editing(project, question) as editor:
        place = None if before is None else _called(editor, question, before).id
        wanted = NewClass(name=name, description=description, before=place)
        editor.add(question_with_classes(editor.project, question), wanted)


@classes.command()
def rename(project: ProjectArgument, old: str, new: str, question: QuestionOption = None) -> None:
    """Give a class another name. Labels follow, and readings keep their words."""
    from pathal.study.question_changes.classes import ClassChange

    with _editing(project, question) as editor:
        editor.change(_called(editor, question, old), ClassChange(name=new))


@classes.command()
def merge(
    project: ProjectArgument,
    merged: Annotated[str, typer.Argument(metavar="FROM")],
    into: str,
    question: QuestionOption = None,
) -> None:
    """Make one class part of another."""
    with _editing(project, question) as editor:
        editor.merge(_called(editor, question, merged), _called(editor, question, into))


@classes.command()
def reorder(project: ProjectArgument, names: list[str], question: QuestionOption = None) -> None:
    """Name every class, the lowest first."""
    with _editing(project, question) as editor:
        named = [_called(editor, question, name) for name in names]
        editor.reorder(named[0].question, [each.id for each in named])


@classes.command()
def read_again(project: ProjectArgument, name: str, question: QuestionOption = None) -> None:
    """Queue a class's slides, to split it. They have no label until they are read."""
    from pathal.study.question_changes import splitting

    with _editing(project, question) as editor:
        found = _called(editor, question, name)
        queued = splitting.read_again(editor.session, None, editor.project, found)
    typer.echo(f"Slides queued: {queued:,}.")


@questions.command("add")
def add_question(
    project: ProjectArgument,
    key: Annotated[str, typer.Argument(help="Its name in manifests and exports.")],
    title: Annotated[str | None, typer.Option(help="What readers see. The key if unset.")] = None,
    labels: Annotated[str | None, typer.Option(help="'isup', or classes such as a,b,c.")] = None,
    ordinal: Annotated[bool, typer.Option("--ordinal", help="Grades, lowest first.")] = False,
    kind: Annotated[Kind, typer.Option(help="A flag is a yes or no.")] = "class",
    of: Annotated[Subject, typer.Option(help="What it is asked of.")] = "slide",
    required: Annotated[bool, typer.Option("--required")] = False,
    unit: str | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    tolerance: Annotated[float | None, typer.Option(help="Further apart is a dispute.")] = None,
) -> None:
    """Ask another question."""
    from pathal.study.question_changes import questions as service

    wanted = NewQuestion.model_validate(
        given(key=key, title=title or key, kind=kind, subject=of, required=required)
        | given(labels=labels, ordinal=ordinal)
        | given(unit=unit, minimum=minimum, maximum=maximum, tolerance=tolerance)
    )
    with in_project(project) as (session, found):
        service.add_question(session, None, found, wanted)
    typer.echo(f"Readers are now asked '{wanted.title}'.")


@questions.command()
def retire(project: ProjectArgument, key: str) -> None:
    """Stop asking a question. Its answers are kept."""
    from pathal.study.question_changes.questions import retire_question

    with in_project(project) as (session, found):
        retire_question(session, None, found, key)
    typer.echo(f"'{key}' is no longer asked.")


@questions.command("list")
def list_questions(project: ProjectArgument, as_json: JsonFlag = False) -> None:
    """Each question, with its classes."""
    from pathal.study.questions.asked import questions_of
    from pathal.study.questions.schemas import QuestionView

    with in_project(project) as (_, found):
        views = [QuestionView.of(each) for each in questions_of(found)]
    lines = (
        f"{view.key}: {view.title}, of a {view.subject}; "
        + (view.choices.scheme.describe() if view.choices else f"a {view.kind}")
        for view in views
    )
    report({"questions": [view.model_dump() for view in views]}, "\n".join(lines), as_json=as_json)
