"""Fifty readers and an admin on PostgreSQL, with a goal running: 100,000 slides beside 1,000."""

import argparse
import asyncio
import json
import random
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._http import Connection
from benchmarks._large_study import LABELLED_EVERY, analyse, make_study, require, true_label
from benchmarks._tables import table
from tests.support.servers import Postgres, Redis
from tests.support.stack import running_stack

READERS = 50
SECONDS_A_SLIDE = 10  # Far quicker than people read.
READINGS_A_SLIDE = 2  # So that the small project's slides last.
SMALL = 1000
PROJECT = "/api/v1/projects/study"
ADMIN_CALLS = {
    "Dashboard": ("outlook", "overview", "rounds", "readers", "review/summary"),
    "Lists": tuple(f"{name}?limit=50" for name in ("slides", "readings", "cases", "queue")),
}
KINDS = ("An answer", "The next slide", *ADMIN_CALLS)

Waits = dict[str, list[float]]


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks api", description=__doc__)
    parser.add_argument("--slides", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=30, help="After the goal's first round.")
    parser.add_argument(
        "--one-machine", action="store_true", help="On SQLite, with the server's own worker."
    )
    options = parser.parse_args(arguments)
    small, large = (_measure(slides, options) for slides in (SMALL, options.slides))
    usual, worst = (
        [_milliseconds(waits, percentile) for waits in (small, large)] for percentile in (95, 100)
    )
    slower = {kind: round(usual[1][kind] / usual[0][kind], 2) for kind in KINDS}
    sizes = [f"{SMALL:,} slides", f"{options.slides:,} slides"]
    return {
        "ratio": round(1 / max(slower.values()), 2),
        "milliseconds_95th": {str(SMALL): usual[0], str(options.slides): usual[1]},
        "milliseconds_longest": {str(SMALL): worst[0], str(options.slides): worst[1]},
        "summary": table(
            ["95th percentile, ms", *sizes, "Times as long", f"Longest, with {options.slides:,}"],
            [
                [kind, usual[0][kind], usual[1][kind], slower[kind], worst[1][kind]]
                for kind in KINDS
            ],
        ),
    }


def _milliseconds(waits: Waits, percentile: int) -> dict[str, int]:
    return {kind: round(1000 * np.percentile(waits[kind], percentile)) for kind in KINDS}


@contextmanager
def started_stack(*, one_machine: bool, **settings: object) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        if not one_machine:
            settings["database_url"] = running.enter_context(Postgres(durable=True)).new_database()
            settings["broker_url"] = running.enter_context(Redis(Path(scratch))).url
        yield running.enter_context(running_stack(Path(scratch), **settings))


def _measure(slides: int, options: argparse.Namespace) -> Waits:
    with started_stack(one_machine=options.one_machine) as stack:
        study = make_study(stack, slides, readings_per_slide=READINGS_A_SLIDE)
        tokens = [study.member(f"reader-{number}").token for number in range(READERS)]
        before = study.admin.call("PUT", "goal", {"max_error": 0.01})["readings"]
        analyse(stack.database)
        load = _Load(stack.port, options.seconds)
        asyncio.run(load.run(study.admin.token, tokens))
        _check(study.admin, slides, before, load.answered)
    return load.waits


def _check(admin: Any, slides: int, readings_before: int, answered: Counter[str]) -> None:
    """The server must say what the readers know that they did."""
    require("Readings of one slide, at most", max(answered.values()), READINGS_A_SLIDE)
    read = {key for key, readings in answered.items() if readings == READINGS_A_SLIDE}
    labels = admin.send("GET", "labels", download="json").json()
    require("Labels", len(labels), len(range(0, slides, LABELLED_EVERY)) + len(read))
    require("Missing labels", read - {row["id"] for row in labels}, set())
    require("Wrong labels", [row for row in labels if row["label"] != true_label(row["id"])], [])
    require("Labels on the dashboard", sum(admin.get("overview")["labels"].values()), len(labels))
    goal = admin.get("goal")
    require("The goal's slides", goal["slides"], slides)
    require("The goal's readings", goal["readings"], readings_before + answered.total())


class _Load:
    """From the start of the goal's first round, through its end and the step that follows it."""

    def __init__(self, port: int, seconds: int) -> None:
        self.port, self.seconds = port, seconds
        self.waits: Waits = defaultdict(list)
        self.answered = Counter[str]()
        self.going = True

    async def run(self, admin: str, readers: list[str]) -> None:
        await asyncio.gather(self._end(admin), self._watch(admin), *map(self._grade, readers))

    async def _timed(self, kind: str, connection: Connection, *request: Any) -> Any:
        started = time.perf_counter()
        answer = await connection.send(*request)
        self.waits[kind].append(time.perf_counter() - started)
        return json.loads(answer) if answer else None

    async def _grade(self, token: str) -> None:
        """The calls that the workstation makes for each slide, but for its pixels."""
        rng = random.Random(token)
        await asyncio.sleep(rng.uniform(0, SECONDS_A_SLIDE))
        while self.going:
            async with Connection(self.port, token) as connection:
                path = f"{PROJECT}/queue/next"
                leased = await self._timed("The next slide", connection, "POST", path)
                await connection.send("GET", f"{PROJECT}/queue/status")
            await asyncio.sleep(rng.uniform(0.5, 1.5) * SECONDS_A_SLIDE)
            if leased and self.going:
                async with Connection(self.port, token) as connection:
                    path = f"/api/v1/assignments/{leased['id']}/reading"
                    answer = {"label": true_label(leased["slide_id"])}
                    await self._timed("An answer", connection, "POST", path, answer)
                self.answered[leased["slide_id"]] += 1

    async def _watch(self, token: str) -> None:
        async with Connection(self.port, token) as connection:
            while self.going:
                for kind, paths in ADMIN_CALLS.items():
                    for path in paths:
                        await self._timed(kind, connection, "GET", f"{PROJECT}/{path}")
                        await asyncio.sleep(0.2)

    async def _end(self, token: str) -> None:
        round_ = {"state": "queued"}
        async with Connection(self.port, token) as connection:
            while round_["state"] in ("queued", "running"):
                await asyncio.sleep(1)
                round_ = json.loads(await connection.send("GET", f"{PROJECT}/rounds/1"))
        require(f"The goal's round ({round_['error']})", round_["state"], "done")
        await asyncio.sleep(self.seconds)
        self.going = False
