"""Twenty readers at ten seconds a slide, under a goal: does any of them find the queue empty?

The readers and the service's heartbeat run `HASTE` times as fast as the clock. Rounds, steps and
requests cannot, so this is the real thing on a machine that is so many times as slow.
"""

import asyncio
import json
import random
import time
from typing import Any
from uuid import UUID, uuid4

import numpy as np
from sqlalchemy import insert

from benchmarks._http import Connection
from benchmarks.api import PROJECT, started_stack
from pathal.core.settings import Settings
from pathal.platform.database import Database
from pathal.study.models.slides import Patient, Slide
from pathal_worker.encoding.store import FeatureStore, make_key
from tests.support.images import CLASSES

READERS = 20
SLIDES = 10_000
HASTE = 6
SECONDS_A_SLIDE = 10 / HASTE
MAX_ERROR = 0.02
SUMMARY = (
    "{readers} readers at a sixth of ten seconds a slide, {slides:,} slides: the queue was found "
    "empty {found_empty} times before the end, in {readings:,} readings and {rounds} rounds."
)
# The classes' means lie so far apart that the best model there can be errs on about 6%.
SEPARATION = 2.6


def measure() -> dict[str, Any]:
    """On PostgreSQL, Redis and one Celery worker, until the goal is met."""
    heartbeat = Settings().heartbeat_seconds / HASTE
    with started_stack(one_machine=False, heartbeat_seconds=heartbeat) as stack:
        study = stack.project(ordinal=False)
        truth = _fill(stack.database, SLIDES)
        shift = _Shift(stack.port, truth)
        tokens = [study.member(f"reader-{number}").token for number in range(READERS)]
        study.admin.call("PUT", "goal", {"max_error": MAX_ERROR})
        asyncio.run(shift.run(study.admin.token, tokens))
        goal, rounds = study.admin.get("goal"), study.admin.items("rounds")
        final = study.admin.send("GET", "slides", download="json").json()
    # Once the last slide has been handed out, the others have to wait for its reader.
    waits = sum(moment < shift.last_handed_out for moment in shift.found_empty)
    return {
        "found_empty": waits,
        "slides": SLIDES,
        "readers": READERS,
        "readings": goal["readings"],
        "error": sum(row["final_label"] != truth[row["id"]] for row in final) / SLIDES,
        "rounds": len(rounds),
        "longest_round_seconds": max(
            each["metrics"]["seconds"] for each in rounds if each["metrics"]
        ),
        "next_slide_ms_95th": round(1000 * float(np.percentile(shift.latencies, 95))),
    }


def _fill(database: Database, count: int) -> dict[str, str]:
    """Generated features, and no label. Returns each slide's true class."""
    store, rng = FeatureStore(database.settings.features_folder), np.random.default_rng(0)
    classes = rng.integers(len(CLASSES), size=count)
    features = rng.normal(size=(count, 1, 32)) + SEPARATION * np.eye(32)[classes, None]
    ids: list[UUID] = [uuid4() for _ in range(count)]
    slides = []
    for number, slide_id in enumerate(ids):
        store.write(key := make_key(number), features[number].astype(np.float16))
        slides.append(
            {"id": slide_id, "project_id": 1, "patient_id": number // 4 + 1, "state": "ready"}
            | {"path": f"/generated/{number}", "file": f"{number:07}.svs", "stale": False}
            | {"feature_key": key}
        )
    patients = [{"project_id": 1, "identifier": f"{n:07}"} for n in range(-(-count // 4))]
    with database.transaction() as session:
        session.execute(insert(Patient), patients)
        session.execute(insert(Slide), slides)
    return {str(slide_id): CLASSES[own] for slide_id, own in zip(ids, classes, strict=True)}


class _Shift:
    def __init__(self, port: int, truth: dict[str, str]) -> None:
        self.port, self.truth = port, truth
        self.is_met = False
        self.found_empty: list[float] = []
        self.last_handed_out = 0.0
        self.latencies: list[float] = []

    async def run(self, admin: str, readers: list[str]) -> None:
        await asyncio.gather(self._watch(admin), *map(self._grade, readers))

    async def _call(self, token: str, *request: Any) -> Any:
        async with Connection(self.port, token) as connection:
            return json.loads(await connection.send(*request) or "null")

    async def _watch(self, token: str) -> None:
        while not self.is_met:
            await asyncio.sleep(SECONDS_A_SLIDE)
            self.is_met = (await self._call(token, "GET", f"{PROJECT}/goal"))["state"] == "met"

    async def _grade(self, token: str) -> None:
        rng, held = random.Random(token), set[int]()
        await asyncio.sleep(rng.uniform(0, SECONDS_A_SLIDE))
        while not self.is_met:
            asked = time.monotonic()
            leased = await self._call(token, "POST", f"{PROJECT}/queue/next")
            self.latencies.append(time.monotonic() - asked)
            if leased is None:
                self.found_empty.append(time.monotonic())
                await asyncio.sleep(SECONDS_A_SLIDE)
                continue
            if fresh := {each["id"] for each in (leased, leased["upcoming"]) if each} - held:
                held, self.last_handed_out = held | fresh, asked
            await asyncio.sleep(rng.uniform(0.5, 1.5) * SECONDS_A_SLIDE)
            answer = {"label": self.truth[leased["slide_id"]], "seconds": SECONDS_A_SLIDE}
            await self._call(token, "POST", f"/api/v1/assignments/{leased['id']}/reading", answer)
