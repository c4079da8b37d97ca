"""The checks that rest on a random sample. Each command shows its results unless told to start."""

from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli.common import ProjectArgument, given, in_project
from pathal.cli.output import JsonFlag, report
from pathal.cli.readers import describe_agreement
from pathal.core.errors import PathalError
from pathal.core.schemas import MAX_ID

if TYPE_CHECKING:
    from pathal.reports.spot_checks import SpotCheckView

StartFlag = Annotated[bool, typer.Option("--start", help="Draw the slides, and queue them.")]
SeedOption = Annotated[int | None, typer.Option(help="0 if unset.")]


def spot_check(
    project: ProjectArgument,
    start: StartFlag = False,
    slides: Annotated[int | None, typer.Option(help="100 if unset.")] = None,
    benign: Annotated[str | None, typer.Option(help="The class that is not cancer.")] = None,
    seed: SeedOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Have a sample of the slides that only the model has graded read blind, and count errors."""
    from pathal.reports.spot_checks import spot_checks
    from pathal.study.samples.schemas import NewSpotCheck
    from pathal.study.samples.spot_check import start_spot_check

    design = _design(start, slides=slides, benign=benign, seed=seed)
    with in_project(project) as (session, found):
        if start:
            start_spot_check(session, None, found, NewSpotCheck.model_validate(design))
        checks = spot_checks(session, found)
    summary = "\n".join(map(_describe_check, checks)) or "There is none yet. Add --start."
    result = {"spot_checks": [each.model_dump(mode="json") for each in checks]}
    report(result, summary, as_json=as_json)


def _describe_check(check: "SpotCheckView") -> str:
    parts = [f"Round {check.round}'s model. Sampled: {check.sampled:,} of {check.model_graded:,}."]
    parts.append(f"Unanswered: {check.unanswered:,}.")
    for name, tally in (("Errors", check.errors), ("Missed cancers", check.missed_cancers)):
        if tally and tally.rate:
            interval = f"95% interval {tally.rate.low:.1%} to {tally.rate.high:.1%}"
            parts.append(f"{name}: {tally.count:,} of {tally.of:,} ({interval}).")
    if check.unconfirmed:
        parts.append(f"Errors that rest on one reader: {check.unconfirmed:,}.")
    return " ".join(parts)


def reader_study(
    project: ProjectArgument,
    start: StartFlag = False,
    slides_per_group: Annotated[int | None, typer.Option(help="100 if unset.")] = None,
    readers: Annotated[int | None, typer.Option(help="For each slide; 2 if unset.")] = None,
    admins_read: Annotated[
        bool | None, typer.Option("--admins-read", help="Count on admins as readers.")
    ] = None,
    seed: SeedOption = None,
    stop: Annotated[bool, typer.Option("--stop", help="Take the unread slides back.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Have easy, hard and noisy slides read blind, and give each group's kappa."""
    from pathal.reports.reader_study import studies_of, study_view
    from pathal.study.samples.reader_study import start_study, stop_study
    from pathal.study.samples.schemas import NewStudy

    design = _design(
        start,
        slides_per_group=slides_per_group,
        readers=readers,
        admins_read=admins_read,
        seed=seed,
    )
    with in_project(project) as (session, found):
        for study in studies_of(session, found) if stop else ():
            stop_study(session, None, found, study.id)
        if start:
            start_study(session, None, found, NewStudy.model_validate(design))
        views = [study_view(session, each) for each in studies_of(session, found)]
    lines = []
    for view in views:
        lines.append(f"From round {view.round}, started {view.created_at:%Y-%m-%d}")
        for each in view.groups:
            lines += [
                f"  {each.group}: {each.finished:,} of {each.slides:,} read. "
                f"Short of readers: {each.stuck:,}. Readings not blind: {each.not_blind:,}.",
                f"    Between readers: {describe_agreement(each.all_readers)}",
                f"    With the label: {describe_agreement(each.all_with_label)}",
            ]
    result = {"reader_studies": [each.model_dump(mode="json") for each in views]}
    report(result, "\n".join(lines) or "There is none yet. Add --start.", as_json=as_json)


def _design(start: bool, **options: object) -> dict[str, object]:
    if (design := given(**options)) and not start:
        raise PathalError(f"--{next(iter(design)).replace('_', '-')} goes with --start.")
    return design


def sealed_set(
    project: ProjectArgument,
    score: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_ID, metavar="ROUND", help="Score its model. Only once."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show how far the sealed set has been read, or score one model on it."""
    from pathal.cli.waiting import awaiting_jobs
    from pathal.study.samples import sealed_set as service

    if score:
        with awaiting_jobs(project) as (session, found, awaited):
            awaited.append(service.start_scoring(session, None, found, score))
    with in_project(project) as (session, found):
        view = service.sealed_set(session, found)
    summary = f"Not scored. Slides: {view.slides:,}. Unread or disputed: {view.unanswered:,}."
    if view.result:
        summary = f"Round {view.round}: {view.result.describe()}"
    report(view.model_dump(mode="json"), summary, as_json=as_json)
