"""How readers do, and what they are given."""

from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli.common import ProjectArgument, QuestionOption, given, in_project
from pathal.cli.output import JsonFlag, report

if TYPE_CHECKING:
    from pathal.reports.dashboard.agreement import Agreement
    from pathal.reports.dashboard.overturned import Share

app = typer.Typer(help="See how readers do, and choose what they read.", no_args_is_help=True)


@app.command("list")
def list_readers(
    project: ProjectArgument,
    question: QuestionOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Each reader's overturned answers and confusions, and how well they all agree."""
    from pathal.reports.dashboard.agreement import readers
    from pathal.reports.dashboard.overturned import reader_records
    from pathal.study.questions.asked import question_with_classes

    with in_project(project) as (session, found):
        work = readers(session, found)
        records = reader_records(session, question_with_classes(found, question))
    lines = []
    for each in records:
        lines += [
            f"{each.name}. Answers: {each.answers:,}. Set aside: {each.set_aside:,}.",
            f"  Overturned, of those read twice: {_share(each.of_double_read)}",
            f"  Overturned, of those reviewed (no error rate): {_share(each.of_reviewed)}",
            *(f"  Said {it.said}, ruled {it.ruled}: {_share(it.share)}" for it in each.confusions),
        ]
    lines.append(f"On the labels of the slides read twice: {describe_agreement(work.agreement)}.")
    overturned = [each.model_dump(mode="json") for each in records]
    result = work.model_dump(mode="json") | {"overturned": overturned}
    report(result, "\n".join(lines), as_json=as_json)


def _share(share: "Share | None") -> str:
    if share is None:
        return "none yet"
    waiting = f", and {share.unsettled:,} with no verdict" if share.unsettled else ""
    interval = f"95% interval {share.low:.0%} to {share.high:.0%}"
    return f"{share.overturned:,} of {share.of:,}{waiting} ({interval})"


def describe_agreement(found: "Agreement") -> str:
    if found.kappa is None:
        return f"no kappa from {found.pairs:,} pairs"
    interval = "" if found.low is None else f" (95% interval {found.low:.2f} to {found.high:.2f})"
    return f"kappa {found.kappa:.2f}{interval} from {found.pairs:,} pairs"


@app.command()
def set_aside(
    project: ProjectArgument,
    name: str,
    undo: Annotated[bool, typer.Option("--undo", help="Count their answers again.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Let no label rest on a reader's answers so far, and have others read those slides again."""
    from pathal.platform.accounts.service import get_user
    from pathal.study import setting_aside

    with in_project(project) as (session, found):
        change = setting_aside.restore if undo else setting_aside.set_aside
        counts = change(session, None, found, get_user(session, name)).model_dump()
    summary = "Readings that count again: {readings:,}."
    if not undo:
        summary = "Readings set aside: {readings:,}. Slides queued: {queued:,}."
    report(counts, summary.format(**counts), as_json=as_json)


@app.command()
def queue(
    project: ProjectArgument,
    slides: Annotated[list[str], typer.Argument(help="Their files, as exports name them.")],
    reader: Annotated[str | None, typer.Option(help="Who is to read them.")] = None,
    readings: Annotated[int | None, typer.Option(help="Of each slide; 1 if unset.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Have slides read, or read again, blind: by anyone, or by a named reader."""
    from pathal.study.labelling.requests import queue_re_read
    from pathal.study.labelling.schemas import ReRead

    request = ReRead.model_validate(given(slides=slides, reader=reader, readings=readings))
    with in_project(project) as (session, found):
        done = queue_re_read(session, None, found, request)
    summary = f"Queued: {done.queued:,}. In the queue already: {done.already_queued:,}."
    if done.already_read:
        summary += f" Left out, since '{reader}' has had them: {done.already_read:,}."
    report(done.model_dump(), summary, as_json=as_json)
