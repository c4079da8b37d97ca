"""The `pathal` command. Heavy imports stay inside the commands, so that help is instant."""

import typer

from pathal.errors import PathalError

app = typer.Typer(
    help="Get a pathology cohort graded, and a model trained, with few expert readings.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except PathalError as error:
        typer.echo(f"Error: {error}", err=True)
        raise SystemExit(1) from error
