import os
import secrets
import shutil
from typing import Annotated

import typer

from pathal.cli.output import progress_bar
from pathal.cli.running import PortOption, address, listen, run_server


def demo(
    port: PortOption = 8000,
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard the earlier demo.")] = False,
) -> None:
    """Serve a ready project of synthetic biopsies, apart from any real data."""
    from pathal.cli.demo_project import build_demo_project
    from pathal.core.settings import Settings
    from pathal.platform.database import Database

    listener = listen("127.0.0.1", port)
    home = Settings().home / "demo"
    # In the environment, so that the worker process has them too.
    os.environ.update(PATHAL_HOME=str(home), PATHAL_IMPORT_FOLDERS=str(home / "slides"))
    for name in ("DATABASE_URL", "BROKER_URL", "PUBLIC_URL", "SMTP_URL", "OIDC_ISSUER"):
        os.environ.pop(f"PATHAL_{name}", None)
    built = home / "built"
    if fresh or not built.exists():
        shutil.rmtree(home, ignore_errors=True)
    database = Database.open()
    if not built.exists():
        with progress_bar() as progress:
            build_demo_project(database, home / "slides", progress)
        built.touch()
    token = secrets.token_urlsafe(16)
    typer.echo(
        f"\nThe demo is ready. Ctrl-C stops it. Open:\n\n  {address(listener)}/welcome#{token}\n"
    )
    run_server(database, listener, token)
