"""pathal as real processes, started by the commands that an operator would type."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx2
import redis
from sqlalchemy import select

from pathal.core.settings import Settings
from pathal.platform.database import Database
from pathal.platform.jobs import broker
from pathal.platform.jobs import service as jobs
from pathal.platform.models.jobs import UNFINISHED, Job
from pathal.platform.models.projects import Project
from tests.support.lab import Lab
from tests.support.servers import Process, free_port, wait_until

PATHAL = [sys.executable, "-m", "pathal"]
ENDLESS_ROUND = {
    "engine": "finetune",
    "recipe": {"network": "resnet18", "pretrained": False, "patch_size_px": 64, "epochs": 1000},
}


def environment(**settings):
    return os.environ | {f"PATHAL_{name.upper()}": str(value) for name, value in settings.items()}


def run_pathal(env, *arguments, check=True):
    done = subprocess.run([*PATHAL, *map(str, arguments)], env=env, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done


class Stack(Lab):
    """`slides` is a folder from which admins may import."""

    def __init__(self, folder, **settings):
        self.slides = folder / "slides"
        self.slides.mkdir(exist_ok=True)
        settings |= {"home": folder / "home", "import_folders": str(self.slides)}
        self.port = port = free_port()
        self.url = settings["public_url"] = f"http://127.0.0.1:{port}"
        self.env = environment(**settings)
        self.server = Process(
            [*PATHAL, "serve", "--port", port], folder / "server.log", env=self.env
        )
        self.worker = Process([*PATHAL, "worker"], folder / "worker.log", env=self.env)
        http = httpx2.Client(base_url=self.url, timeout=60, trust_env=False)
        super().__init__(Database.open(Settings(**settings)), http)

    def cli(self, *arguments, check=True):
        return run_pathal(self.env, *arguments, check=check)

    def wait_for_worker(self):
        def is_alive():
            assert self.worker.popen.poll() is None, self.worker.log.read_text()
            with redis.Redis.from_url(self.database.settings.broker_url) as client:
                return any(each["cmd"] == "brpop" for each in client.client_list())

        wait_until(is_alive, "the worker")

    def leave_worker_idle(self):
        """Cancel what is left, and return once the Celery worker has let go of it."""
        with self.database.transaction() as session:
            busy = select(Project).join(Job).where(Job.state.in_(UNFINISHED))
            for project in set(session.scalars(busy)):
                jobs.cancel_all(session, None, jobs.unfinished(session, project))
        # It takes one message at a time, so it is free once it has taken one that comes last.
        url = self.database.settings.broker_url
        broker.send(url, [broker.Message(0, 9)])
        with redis.Redis.from_url(url) as client:
            wait_until(
                lambda: all(
                    b"_kombu" in key or b"unacked_mutex" in key for key in client.scan_iter()
                ),
                "the worker to be idle",
            )

    def wait_for_server(self):
        wait_until(
            lambda: self.http.get("/healthz").is_success, "the server", errors=[httpx2.HTTPError]
        )


@contextmanager
def running_stack(folder, **settings):
    """With a `broker_url` there is a Celery worker. Without, the server runs its own."""
    stack = Stack(folder, **settings)
    with ExitStack() as running:
        running.callback(stack.database.engine.dispose)
        running.enter_context(stack.http)
        running.enter_context(stack.server)
        if "broker_url" in settings:
            running.enter_context(stack.worker)
            stack.wait_for_worker()
        stack.wait_for_server()
        yield stack
