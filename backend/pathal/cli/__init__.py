"""The `pathal` command. Heavy imports stay inside the commands, so that help is instant."""

import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import typer
from pydantic import ValidationError

from pathal.cli import (
    accounts,
    api,
    audit,
    compose,
    demo,
    erasing,
    goal,
    importing,
    inspect,
    operations,
    predict,
    projects,
    questions,
    readers,
    results,
    rounds,
    running,
    samples,
    simulate,
    slide,
    status,
)
from pathal.core.buckets import refuse_bucket
from pathal.core.errors import PathalError
from pathal.core.garbage import collect_garbage_seldom
from pathal.core.invalid import describe_invalid
from pathal.platform import stopping

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
_PANELS: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "Start": {"demo": demo.demo, "serve": running.serve, "project": projects.app},
    "Slides": {
        "import": importing.import_slides,
        "undo-import": importing.undo_import,
        "relink": importing.relink,
        "inspect": inspect.inspect,
        "slide": slide.slide,
        "erase": erasing.erase,
    },
    "The study": {
        "goal": goal.goal,
        "status": status.status,
        "cancel": status.cancel,
        "round": rounds.launch_round,
        "rounds": rounds.list_rounds,
        "spot-check": samples.spot_check,
        "reader-study": samples.reader_study,
        "sealed-set": samples.sealed_set,
        "questions": questions.questions,
        "classes": questions.classes,
    },
    "Results": {
        "export": results.export,
        "report": results.study_report,
        "geojson": results.geojson,
        "model": results.model,
        "predict": predict.predict,
    },
    "People": {"token": accounts.token, "user": accounts.users, "readers": readers.app},
    "With no project": {
        "simulate": simulate.simulate,
        "audit": audit.audit,
        "compose": compose.compose,
    },
    "The service": {
        "worker": running.worker,
        "doctor": operations.doctor,
        "backup": operations.backup,
        "restore": operations.restore,
        "migrate": operations.migrate,
        "webhook": operations.webhook,
        "api": api.api,
    },
}
for panel, commands in _PANELS.items():
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"pathal {metadata.version('pathal')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the release.")
    ] = False,
) -> None:
    """Get a pathology cohort graded, and a model trained, with few expert readings."""


def main() -> None:
    collect_garbage_seldom()
    stopping.on_signals(KeyboardInterrupt())
    try:
        refuse_bucket(" ".join(sys.argv[1:]))
        app()
    except PathalError as error:
        raise SystemExit(f"Error: {error.with_hint()}") from error
    except ValidationError as error:
        raise SystemExit(f"Error: {describe_invalid(error.errors())}") from error
    except OSError as error:
        raise SystemExit(f"Error: {error}") from error
    except Exception as error:
        from sqlalchemy.exc import OperationalError

        if isinstance(error, OperationalError):
            raise SystemExit(f"Error: The database failed: {error.orig}") from error
        raise
