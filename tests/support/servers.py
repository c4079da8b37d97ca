"""Throwaway servers on loopback. Each can be killed and started again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import redis

from tests.support import programs


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=180, errors=(), pause=0.05):
    """Return the condition's first true value. Asking often would slow what is waited for."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < seconds:
        with suppress(*errors):
            if value := condition():
                return value
        time.sleep(max(pause, min(waited / 4, 0.5)))
    raise TimeoutError(f"Gave up waiting for {what}")


def children(pid):
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    return [int(child) for child in listed.split()]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


class Process:
    stop_signal = signal.SIGTERM

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(part) for part in command], log, options
        self.popen = None

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, process_group=0, **self.options
            )
        return self

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def stop(self):
        self.popen.send_signal(self.stop_signal)
        try:
            self.popen.wait(20)
        except subprocess.TimeoutExpired:
            self.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Postgres(Process):
    stop_signal = signal.SIGINT

    def __init__(self, *, durable=False):
        binaries = programs.postgres_folder()
        assert binaries, "PostgreSQL is not installed. `make test` installs it."
        # Not under pytest's folder, which the user that stands in for root cannot enter.
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="pathal-pg-")), free_port()
        options = {"cwd": self.folder}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        create = [binaries / "initdb", "-D", "data", "-U", "pathal", "-A", "trust", "-E", "UTF8"]
        subprocess.run(
            [*create, "--no-sync", "--no-locale"], check=True, capture_output=True, **options
        )
        serve = [binaries / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        spared = [] if durable else ["-F", "--autovacuum=off", "--full_page_writes=off"]
        super().__init__([*serve, *spared], self.folder / "log", **options)

    def url(self, database):
        return f"postgresql://pathal@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)
        return True

    def start(self):
        def is_up():
            # After a kill it refuses to start until its old children have noticed.
            if self.popen is None or self.popen.poll() is not None:
                Process.start(self)
            return self.execute("SELECT 1")

        wait_until(is_up, "PostgreSQL", errors=[psycopg.OperationalError])
        return self

    def new_database(self, copy_of="template1"):
        """`copy_of` is a database's name or URL."""
        name = f"test_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
        return self.url(name)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Process):
    def __init__(self, folder):
        assert programs.redis_server(), "Redis is not installed. `make test` installs it."
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = [programs.redis_server(), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def start(self):
        super().start()
        with redis.Redis.from_url(self.url) as client:
            wait_until(client.ping, "Redis", errors=[redis.ConnectionError])
        return self
