"""How commands speak: results on standard output, progress and errors on standard error."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated

import typer

from pathal.core.progress import Progress

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def report(result: Mapping[str, object], summary: str, *, as_json: bool) -> None:
    typer.echo(json.dumps(result, allow_nan=False) if as_json else summary)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True, markup=False, highlight=False)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Bar(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        logged = None

        def update(stage: str, done: float) -> None:
            nonlocal logged
            bar.update(task, description=stage, completed=done)
            # A log file gets a line for each stage and each tenth, not an animation.
            step = (stage, int(done * 10))
            if not console.is_terminal and step != logged:
                logged = step
                console.print(f"{done:4.0%} {stage}")

        yield update
