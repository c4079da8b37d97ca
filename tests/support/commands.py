"""The command line, run in the test's own process to spare it torch's start-up."""

import json

import pytest
from typer.testing import CliRunner

from pathal.cli import app

# For what no database has a part in.
on_sqlite_only = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def run_command(settings, *arguments):
    """What it prints with --json."""
    return json.loads(run_plain_command(settings, *arguments, "--json"))


def run_plain_command(settings, *arguments):
    """What it prints. An error is raised as it is."""
    env = {"PATHAL_HOME": str(settings.home), "PATHAL_DATABASE_URL": settings.database_url}
    done = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout
