"""Fifty readers and an admin on PostgreSQL while a round runs: 100,000 slides beside 1,000."""

import argparse
import asyncio
import json
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from sqlalchemy import insert, text

from benchmarks._http import Connection
from benchmarks._labelling import import_labels
from pathal.platform.database import Database
from pathal.study.models.slides import Patient, Slide
from pathal_worker.encoding.store import FeatureStore, make_key
from tests.support.images import CLASSES
from tests.support.servers import Postgres, Redis
from tests.support.stack import running_stack

READERS = 50
SECONDS_A_SLIDE = 10  # Far quicker than people read.
PROJECT = "/api/v1/projects/study"
ADMIN_CALLS = {
    "dashboard": ("overview", "rounds", "readers", "review/summary"),
    "lists": tuple(f"{name}?limit=50" for name in ("slides", "readings", "pseudo-labels", "queue")),
}
_DISTINCT_FEATURES = 999


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks api", description=__doc__)
    parser.add_argument("--slides", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=60, help="At least, and one whole round.")
    parser.add_argument(
        "--one-machine", action="store_true", help="On SQLite, with the server's own worker."
    )
    options = parser.parse_args(arguments)
    small, large = (_measure(slides, options) for slides in (1000, options.slides))
    slower = {kind: round(large[kind] / small[kind], 2) for kind in small}
    return {
        "ratio": round(1 / max(slower.values()), 2),
        "milliseconds_95th": {"1000": small, str(options.slides): large},
        "summary": "\n".join(
            f"{kind}: 95th percentile {large[kind]:g} ms with {options.slides:,} slides and "
            f"{small[kind]:g} ms with 1,000, so {slower[kind]} times as long"
            for kind in small
        ),
    }


@contextmanager
def started_stack(*, one_machine: bool) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        services = {}
        if not one_machine:
            services["database_url"] = running.enter_context(Postgres(durable=True)).new_database()
            services["broker_url"] = running.enter_context(Redis(Path(scratch))).url
        yield running.enter_context(running_stack(Path(scratch), **services))


def _measure(slides: int, options: argparse.Namespace) -> dict[str, float]:
    with started_stack(one_machine=options.one_machine) as stack:
        # Several readings a slide, so that the small project's queue lasts.
        study = stack.project(readings_per_slide=3)
        _fill(stack.database, slides)
        study.run_round(informative=500)
        if not options.one_machine:  # As PostgreSQL does by itself within a minute.
            with stack.database.engine.connect() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.execute(text("VACUUM ANALYZE"))
        tokens = [study.member(f"reader-{number}").token for number in range(READERS)]
        waits = asyncio.run(_Load(stack.port, options.seconds).run(study.admin.token, tokens))
    return {kind: round(1000 * float(np.percentile(waits[kind], 95)), 1) for kind in sorted(waits)}


def _fill(database: Database, count: int) -> None:
    """Generated features, and a label on every tenth slide. Rounds and queues read no file."""
    store, rng = FeatureStore(database.settings.features_folder), np.random.default_rng(0)
    keys = [make_key(number) for number in range(_DISTINCT_FEATURES)]
    for number, key in enumerate(keys):
        store.write(key, (rng.normal(size=(1, 64)) + number % 3).astype(np.float16))
    ids = [uuid4() for _ in range(count)]
    slides = [
        {"id": ids[number], "project_id": 1, "patient_id": number // 4 + 1, "state": "ready"}
        | {"path": f"/generated/{number}", "file": f"{number:07}.svs", "stale": False}
        | {"feature_key": keys[number % len(keys)]}
        for number in range(count)
    ]
    labels = {ids[number]: CLASSES[number % 3] for number in range(0, count, 10)}
    patients = [{"project_id": 1, "identifier": f"{n:07}"} for n in range(-(-count // 4))]
    with database.transaction() as session:
        session.execute(insert(Patient), patients)
        session.execute(insert(Slide), slides)
        import_labels(session, labels)


class _Load:
    def __init__(self, port: int, seconds: int) -> None:
        self.port, self.end = port, time.monotonic() + seconds
        self.waits: dict[str, list[float]] = defaultdict(list)
        self.going = True

    async def run(self, admin: str, readers: list[str]) -> dict[str, list[float]]:
        await asyncio.gather(self._launch(admin), self._watch(admin), *map(self._grade, readers))
        return self.waits

    async def _timed(self, kind: str, connection: Connection, *request: Any) -> Any:
        started = time.perf_counter()
        answer = await connection.send(*request)
        self.waits[kind].append(time.perf_counter() - started)
        return json.loads(answer) if answer else None

    async def _grade(self, token: str) -> None:
        """The calls that the workstation makes for each slide, but for its tiles."""
        rng = random.Random(token)
        await asyncio.sleep(rng.uniform(0, SECONDS_A_SLIDE))
        while self.going:
            async with Connection(self.port, token) as connection:
                leased = await self._timed("grading", connection, "POST", f"{PROJECT}/queue/next")
                await self._timed("grading", connection, "GET", f"{PROJECT}/queue/status")
            await asyncio.sleep(rng.uniform(0.5, 1.5) * SECONDS_A_SLIDE)
            async with Connection(self.port, token) as connection:
                path = f"/api/v1/assignments/{leased['id']}/reading"
                await self._timed("grading", connection, "POST", path, {"label": "low"})

    async def _watch(self, token: str) -> None:
        async with Connection(self.port, token) as connection:
            while self.going:
                for kind, paths in ADMIN_CALLS.items():
                    for path in paths:
                        await self._timed(kind, connection, "GET", f"{PROJECT}/{path}")
                        await asyncio.sleep(0.1)

    async def _launch(self, token: str) -> None:
        """One round after another, so that one is running all the time."""
        async with Connection(self.port, token) as connection:
            while time.monotonic() < self.end:
                settings = {"informative": 10, "confident": 10, "noisy": 1}
                round_ = json.loads(await connection.send("POST", f"{PROJECT}/rounds", settings))
                while round_["state"] in ("queued", "running"):
                    await asyncio.sleep(0.5)
                    address = f"{PROJECT}/rounds/{round_['number']}"
                    round_ = json.loads(await connection.send("GET", address))
                if round_["error"]:
                    raise RuntimeError(round_["error"])
        self.going = False
