from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pathal.cli.common import ProjectArgument, given, in_project
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import NotFoundError, PathalError

if TYPE_CHECKING:
    from pathal.reports.goal import GoalView


def goal(
    project: ProjectArgument,
    max_error: Annotated[
        float | None, typer.Option(help="Set the goal: the largest share of errors, as 0.02.")
    ] = None,
    error: Annotated[
        Literal["any", "far", "missed"] | None,
        typer.Option(help="any difference (if unset), over one grade, or missed positives."),
    ] = None,
    end: Annotated[bool, typer.Option("--end", help="End the goal. Readings stay.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Set, show or end the goal to which `pathal serve` runs the study."""
    from pathal.core.finishing import Goal
    from pathal.reports.goal import goal_view
    from pathal.study.goals import service

    terms = given(max_error=max_error, error=error)
    if end and terms:
        raise PathalError("Give --end or a goal, not both.")
    with in_project(project) as (session, found):
        if terms:
            service.set_goal(session, None, found, Goal.model_validate(terms))
        elif end:
            service.end_goal(session, None, found)
        else:
            service.catch_up(session, found, wholly=True)
        try:
            view = goal_view(session, service.get_goal(session, found))
        except NotFoundError as none:
            raise NotFoundError(str(none), hint="Set one with --max-error 0.02.") from none
    report(view.model_dump(mode="json"), describe_goal(view), as_json=as_json)


def describe_goal(view: "GoalView") -> str:
    if view.sentence:
        return f"The goal is met, after {view.readings:,} readings. {view.sentence}"
    parts = [f"Goal: {view.aim.lower()}. State: {view.state}. Readings: {view.readings:,}."]
    if left := view.readings_left:
        hours = view.hours_left
        time = f", or {hours.low:.1f} to {hours.high:.1f} hours" if hours else ""
        parts.append(f"To go: {left.low:,} to {left.high:,}{time}.")
    if view.out_of_reach:
        parts.append("Nearly every slide will have to be read.")
    if view.within_reach:
        parts.append(f"--max-error {view.within_reach:g} would spare many.")
    return " ".join(filter(None, [*parts, view.problem]))
