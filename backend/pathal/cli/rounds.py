from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli.common import ProjectArgument, given, in_project
from pathal.cli.output import JsonFlag, progress_bar, report
from pathal.core.round_settings import (
    Engine,
    LearnerName,
    PatientAware,
    RoundSettings,
    StrategyName,
)

if TYPE_CHECKING:
    from pathal.study.rounds.schemas import RoundView


def _size(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)


def _size_option(what: str) -> object:
    return typer.Option(parser=_size, metavar="SIZE", help=f"{what}: a count, or a fraction.")


def launch_round(
    project: ProjectArgument,
    question: Annotated[str | None, typer.Option(help="The key of the one to learn.")] = None,
    strategy: Annotated[StrategyName | None, typer.Option(help="auto if unset.")] = None,
    learner: Annotated[LearnerName | None, typer.Option(help="The strategy's if unset.")] = None,
    informative: Annotated[float | None, _size_option("Slides to queue")] = None,
    confident: Annotated[float | None, _size_option("Slides to pseudo-label")] = None,
    noisy: Annotated[float | None, _size_option("Labels to flag")] = None,
    held_out: Annotated[float | None, _size_option("Held-out labels to check at random")] = None,
    patient_aware: Annotated[PatientAware | None, typer.Option(help="One slide a patient.")] = None,
    engine: Annotated[Engine | None, typer.Option()] = None,
    recipe: Annotated[str | None, typer.Option(help="How the finetune engine trains.")] = None,
    seed: Annotated[int | None, typer.Option()] = None,
    wait: Annotated[bool, typer.Option(help="Return when the round is done.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Train, then queue, pseudo-label and flag slides."""
    from pathal.cli.steps import run_round
    from pathal.platform.database import Database

    sizes = given(informative=informative, confident=confident, noisy=noisy, held_out=held_out)
    method = given(strategy=strategy, patient_aware=patient_aware, engine=engine, recipe=recipe)
    settings = RoundSettings.model_validate(
        sizes | method | given(question=question, learner=learner, seed=seed)
    )
    with progress_bar() as progress:
        round_ = run_round(Database.open(), project, settings, progress, wait=wait)
    report(round_.model_dump(mode="json"), _summary(round_), as_json=as_json)


def list_rounds(project: ProjectArgument, as_json: JsonFlag = False) -> None:
    """Show every round, with its test score or the cause of its failure."""
    from pathal.study.rounds.schemas import RoundView
    from pathal.study.rounds.service import newest_first

    with in_project(project) as (session, found):
        views = [RoundView.of(each) for each in session.scalars(newest_first(found)).all()][::-1]
    summary = "\n".join(map(_summary, views)) or "There has been no round."
    report({"rounds": [each.model_dump(mode="json") for each in views]}, summary, as_json=as_json)


def _summary(round_: "RoundView") -> str:
    metrics = round_.metrics
    if metrics is None:
        return f"Round {round_.number} is {round_.state}. {round_.error or ''}".strip()
    lines = [
        f"Round {round_.number} took {metrics.seconds:.1f} s. Queued: {metrics.informative:,}, "
        f"and {metrics.held_out_queued:,} held out. Pseudo-labelled: {metrics.confident:,}. "
        f"Flagged: {metrics.noisy:,}. Back from the pool: {metrics.returned:,}.",
        metrics.test.describe(),
        round_.note,
    ]
    return "\n".join(filter(None, lines))
