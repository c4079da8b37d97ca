"""The commands that run until they are stopped."""

import gc
import os
import select
import signal
import socket
import sys
import threading
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.core.errors import PathalError
from pathal.platform import stopping

if TYPE_CHECKING:
    from pathal.platform.database import Database

PortOption = Annotated[int, typer.Option(min=0, max=65535)]


def serve(
    host: Annotated[
        str, typer.Option(help="Only this machine can reach the default.")
    ] = "127.0.0.1",
    port: PortOption = 8000,
) -> None:
    """Run the service. Without a broker, it runs its own worker."""
    from pathal.platform.database import Database

    listener = listen(host, port)
    database = Database.open()
    typer.echo(f"pathal is at {address(listener)}", err=True)
    run_server(database, listener)


def worker(embedded: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Do imports and rounds: from Celery if there is a broker, else from the job table."""
    if embedded:  # First, because loading the rest can take long.
        threading.Thread(target=_keep_in_touch, daemon=True).start()
    # On a machine that also serves readers, they come first. Threads inherit this when they start,
    # and NumPy's start when it is loaded.
    os.nice(10)
    from pathal.platform.database import Database
    from pathal_worker.tasks.workers import work

    database = Database.open()
    _prepare_process(database)
    work(database)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise PathalError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port."
        ) from error


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_server(
    database: "Database", listener: socket.socket, demo_token: str | None = None
) -> None:
    import uvicorn

    from pathal.api.app import create_app
    from pathal.platform.jobs.supervisor import embedded_worker

    _prepare_process(database)
    # The application logs requests itself, without their addresses.
    config = uvicorn.Config(
        create_app(database, demo_token),
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=5,
    )
    gc.freeze()  # Else a full collection stops every request for a tenth of a second.
    with nullcontext() if database.settings.broker_url else embedded_worker(database):
        uvicorn.Server(config).run([listener])


def _prepare_process(database: "Database") -> None:
    from pathal.platform.logs import configure_logs

    configure_logs(database.settings.log_level)
    stopping.on_signals(SystemExit(0))


def _keep_in_touch() -> None:
    """Show the server that this process is not frozen, and stop when the server's end closes."""
    line = sys.stdin.fileno()  # A socket.
    with suppress(ConnectionError):
        while not select.select([line], [], [], 0.5)[0]:
            os.write(line, b".")
    os.kill(os.getpid(), signal.SIGTERM)
