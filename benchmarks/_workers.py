"""A cohort imported through the service, by Celery workers that have a core each."""

import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import redis

from pathal_worker.encoding.store import FeatureStore
from tests.support.servers import Postgres, Process, Redis, wait_until
from tests.support.stack import PATHAL, running_stack


def two_beside_one(paths: list[Path]) -> dict[str, Any]:
    cores = sorted(os.sched_getaffinity(0))
    with Postgres(durable=True) as postgres:
        (one, alone), (two, shared) = (_import(paths, postgres, cores[:n]) for n in (1, 2))
    if len(alone) != len(paths) or not all(np.array_equal(alone[k], shared[k]) for k in alone):
        raise RuntimeError("Two workers did not give the features that one did.")
    return {
        "ratio": round(one / two, 2),
        "seconds": {"one": round(one, 1), "two": round(two, 1)},
        "summary": f"Two workers, {one / two:.2f}×: {len(paths)} biopsies in {two:.1f} seconds, "
        f"and one worker {one:.1f}.",
    }


def _import(
    paths: list[Path], postgres: Any, cores: list[int]
) -> tuple[float, dict[str, np.ndarray]]:
    """The seconds from the request until every slide is ready, and the features by their keys."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as running:
        scratch = Path(name)
        url = running.enter_context(Redis(scratch)).url
        stack = running.enter_context(
            running_stack(scratch, database_url=postgres.new_database(), broker_url=url)
        )
        stack.worker.stop()  # It would take every core.
        for core in cores:
            command = ["taskset", "--cpu-list", core, *PATHAL, "worker"]
            environment = stack.env | {"OMP_NUM_THREADS": "1"}
            running.enter_context(Process(command, scratch / f"{core}.log", env=environment))
        broker = running.enter_context(redis.Redis.from_url(url))
        wait_until(
            lambda: sum(each["cmd"] == "brpop" for each in broker.client_list()) == len(cores),
            "the workers",
        )
        for path in paths:
            (stack.slides / path.name).hardlink_to(path)
        study = stack.project()
        started = time.perf_counter()
        study.import_folder(stack.slides)
        seconds = time.perf_counter() - started
        store = FeatureStore(stack.database.settings.features_folder)
        stored = {path.stem: store.read(path.stem) for path in store.root.rglob("*.safetensors")}
    return seconds, {key: features for key, features in stored.items() if features.size}
