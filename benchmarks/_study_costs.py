"""What each command and screen of a generated study costs on SQLite. Every answer is checked."""

import csv
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from benchmarks._large_study import (
    LABELLED_EVERY,
    SLIDES_A_PATIENT,
    make_study,
    require,
    slide_id,
    true_label,
)
from benchmarks._measuring import Cost, measure, pathal, run_command
from pathal.api.app import API, create_api, create_app
from pathal.core.settings import Settings
from pathal.platform.database import Database
from tests.support.images import CLASSES
from tests.support.lab import Lab, Study

PROJECT = "study"
_BATCH = 50
_MAP = "/projects/{name}/rounds/{number}/map"
_NOT_FOR_A_SCREEN = re.compile(r"/(sso|docs|openapi|report|geojson|model|tiles)\b")

Costs = Iterator[tuple[str, Cost]]


@contextmanager
def _opened(home: Path) -> Iterator[Any]:
    database = Database.open(Settings(home=home, database_url=None, broker_url=None))
    yield Lab(database, TestClient(create_app(database)))
    database.engine.dispose()


def study_costs(slides: int, bag: tuple[int, int]) -> Costs:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        with _opened(home) as lab:
            make_study(lab, slides, bag)
        yield from _learning(home, slides)
        yield from _upkeep(home, slides)


def _learning(home: Path, slides: int) -> Costs:
    yield "`pathal round`", measure(pathal, home, "round", PROJECT, "--informative", _BATCH)
    yield "`pathal goal`", (goal := measure(pathal, home, "goal", PROJECT, "--max-error", 0.01))
    counts = goal.result["slides"], goal.result["by_people"]
    require("The goal's slides and labels", counts, (slides, len(range(0, slides, LABELLED_EVERY))))

    screens = measure(_visit_screens, home)
    waits = screens.result
    yield "The round's map", replace(screens, seconds=(own := waits.pop(_MAP)), cpu_seconds=own)
    for name, seconds in (("The slowest", max(waits.values())), ("All", sum(waits.values()))):
        yield f"{name} of the other pages", replace(screens, seconds=seconds, cpu_seconds=seconds)

    cost, rows = _export(home)
    right = sum(row["model_label"] == true_label(row["id"]) for row in rows) / slides
    require(f"The model gets {right:.0%} right, which is nearly all", right > 0.9, True)
    yield "`pathal export --table final`", cost
    page = home.parent / "report.html"
    yield "`pathal report`", measure(pathal, home, "report", PROJECT, "--out", page)
    require("The report counts the slides", f"{slides:,}" in page.read_text(), True)


def _upkeep(home: Path, slides: int) -> Costs:
    pathal(home, "goal", PROJECT, "--end")
    low, middle, _ = CLASSES
    merge = "classes", "merge", PROJECT, middle, low
    yield "`pathal classes merge`", measure(run_command, home, *merge)
    yield "`pathal erase`", measure(pathal, home, "erase", PROJECT, "P0000000", "--yes")
    archive, restored = home.parent / "backup.zip", home.parent / "restored"
    yield "`pathal backup`", measure(pathal, home, "backup", archive)
    yield "`pathal restore`", measure(pathal, restored, "restore", archive)

    _, rows = _export(restored)
    require("Slides after it all", len(rows), slides - SLIDES_A_PATIENT)
    truth = (true_label(str(slide_id(n))) for n in range(LABELLED_EVERY, slides, LABELLED_EVERY))
    expected = Counter(low if label == middle else label for label in truth)
    require("Labels after it all", Counter(row["label"] for row in rows if row["label"]), expected)


def _export(home: Path) -> tuple[Cost, list[dict[str, str]]]:
    out = home.parent / "final.csv"
    cost = measure(pathal, home, "export", PROJECT, "--table", "final", "--out", out)
    with out.open(newline="", encoding="utf-8-sig") as file:
        return cost, list(csv.DictReader(file))


def _visit_screens(home: Path) -> dict[str, float]:
    """The CPU seconds of every GET route that a page may call, once its queries are compiled."""
    routes = iter_route_contexts(create_api(with_demo=False).routes)
    paths = [each.path for each in routes if "GET" in (each.methods or ())]
    own = {"name": PROJECT, "slide_id": slide_id(2 * LABELLED_EVERY)}
    waits = {}
    with _opened(home) as lab:
        admin = Study(lab, PROJECT).admin
        for path in (each.removeprefix(API) for each in paths if each and each.startswith(API)):
            if _NOT_FOR_A_SCREEN.search(path):
                continue
            address = re.sub(r"\{(\w+)\}", lambda found: str(own.get(found[1], 1)), path)
            address += "?column=year" * path.endswith("/scores")
            for _ in range(2):
                started = time.process_time()
                answer = admin.send("GET", address)
                waits[path] = time.process_time() - started
            require(f"{path} fails", answer.is_server_error, False)
            if path == _MAP:
                points, training = (
                    answer.json()["slide_id"],
                    admin.get("overview")["splits"]["train"],
                )
                require("Points on the map", len(set(points)), training)
    return waits


def row_import_cost(slides: int, folder: Path) -> Cost:
    """From a table with a label, a patient, a case and features for each slide, and no images."""
    home, manifest = folder / "home", folder / "slides" / "rows.csv"
    manifest.parent.mkdir(parents=True)
    with manifest.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "label", "patient", "case", "f0", "f1"])
        for n in range(slides):
            writer.writerow([f"s{n}", CLASSES[n % 3], f"P{n // 4}", f"C{n // 2}", n % 7, n / 1000])
    pathal(home, "project", "create", PROJECT, "--labels", ",".join(CLASSES))
    sources = manifest.parent, "--manifest", manifest, "--features", manifest
    cost = measure(pathal, home, "import", PROJECT, *sources)
    require("Imported slides", (cost.result["new"], cost.result["labels"]), (slides, slides))
    return cost
