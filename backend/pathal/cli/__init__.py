"""The `pathal` command. Heavy imports stay inside the commands, so that help is instant."""

import signal
import sys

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

app = typer.Typer(
    help="Get a pathology cohort graded, and a model trained, with few expert readings.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(running.serve)
app.command()(running.worker)
app.add_typer(projects.app, name="project")
app.add_typer(questions.questions, name="questions")
app.add_typer(questions.classes, name="classes")
app.add_typer(accounts.users, name="user")
app.add_typer(readers.app, name="readers")
app.command()(accounts.token)
app.command("import")(importing.import_slides)
app.command()(importing.relink)
app.command()(importing.undo_import)
app.command()(inspect.inspect)
app.command()(slide.slide)
app.command()(goal.goal)
app.command("round")(rounds.launch_round)
app.command("rounds")(rounds.list_rounds)
app.command()(samples.spot_check)
app.command()(samples.reader_study)
app.command()(samples.sealed_set)
app.command()(status.status)
app.command()(status.cancel)
app.command()(operations.webhook)
app.command()(results.export)
app.command("report")(results.study_report)
app.command()(results.geojson)
app.command()(results.model)
app.command()(predict.predict)
app.command()(simulate.simulate)
app.command()(audit.audit)
app.command()(compose.compose)
app.command()(erasing.erase)
app.command()(operations.backup)
app.command()(operations.restore)
app.command()(operations.migrate)
app.command()(operations.doctor)
app.command()(api.api)


def main() -> None:
    collect_garbage_seldom()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clears up as Ctrl-C does.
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
