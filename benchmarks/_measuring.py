"""The time and memory that a piece of work takes, in a process of its own. Linux only."""

import gc
import json
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from typer.testing import CliRunner

from pathal.cli import app


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    result: Any

    def figures(self) -> dict[str, float]:
        return {name: round(value, 2) for name, value in vars(self).items() if name != "result"}


def measure(work: Callable[..., Any], *arguments: object) -> Cost:
    """The libraries are loaded first, as they are in a running worker."""
    context = get_context("forkserver")
    context.set_forkserver_preload([__name__, "pathal.cli.steps", "pathal_worker.tasks.round_job"])
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(_measure_here, work, *arguments).result()


def _measure_here(work: Callable[..., Any], *arguments: object) -> Cost:
    gc.freeze()  # As a worker does. A command that needs no torch would not have loaded it.
    started, cpu_started = time.perf_counter(), time.process_time()
    result = work(*arguments)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    [peak_kib] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return Cost(seconds, cpu_seconds, int(peak_kib) * 1024 / 1e9, result)


def pathal(home: Path, *arguments: object) -> Any:
    """Returns the command's JSON."""
    return json.loads(run_command(home, *arguments, "--json"))


def run_command(home: Path, *arguments: object) -> str:
    """In this process, on a database of its own."""
    unset = dict.fromkeys(name for name in os.environ if name.startswith("PATHAL_"))
    done = CliRunner().invoke(
        app,
        list(map(str, arguments)),
        env=unset | {"PATHAL_HOME": str(home)},
        catch_exceptions=False,
    )
    if done.exit_code:
        raise RuntimeError(done.output)
    return done.stdout


def timed_import(home: Path, folder: Path) -> float:
    """The seconds that `pathal import` takes to fill a new project, named after the folder."""
    pathal(home, "project", "create", folder.name, "--labels", "isup")
    started = time.perf_counter()
    import_folder(home, folder.name, folder)
    return time.perf_counter() - started


def import_folder(home: Path, project: str, folder: Path) -> None:
    if problems := pathal(home, "import", project, folder)["problems"]:
        raise RuntimeError(f"The import had problems: {problems}")
