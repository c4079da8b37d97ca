"""Kill the service's processes at random while readers grade and rounds run, then check the books.

python -m tests.faults.storm --kills 100 --seed 0 [--one-machine] [--max-error 0.05]
"""

import argparse
import json
import os
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support.images import CLASSES, write_cohort
from tests.support.lab import FINISHED
from tests.support.servers import Postgres, Redis, children, is_running, wait_until
from tests.support.stack import running_stack

# A worker counts as dead after twelve missed heartbeats, so this keeps the run short.
QUICK_RECOVERY = {"heartbeat_seconds": 0.5, "lease_seconds": 20}
ROUND = {"informative": 2, "confident": 1, "noisy": 1}


def persistently(caller, method, path, body=None):
    """As the browser does: the same request again, until the service answers it."""

    def answered():
        response = caller.send(method, path, body)
        if response.status_code == 503:
            time.sleep(0.3)
            return None
        assert response.status_code < 500, f"{method} {path}: {response.text}"
        return response

    return wait_until(answered, path, errors=[httpx2.TransportError], pause=0.3)


class Storm:
    def __init__(self, stack, services, readers, slides, seed, max_error):
        self.stack, self.services, self.rng = stack, services, random.Random(seed)
        self.max_error = max_error
        self.study = stack.project(readings_per_slide=3 if max_error else 10, test_share=0.1)
        rows = write_cohort(stack.slides, slides)
        self.study.import_rows(stack.slides, rows, labelled=0 if max_error else slides // 3)
        if max_error:
            self.study.admin.call("PUT", "goal", {"max_error": max_error})
        else:
            self.study.run_round(informative=0.3)
        self.truth = {key: self.study.truth[s["file"]] for key, s in self.study.slides().items()}
        self.readers = [self.study.member(f"reader-{number}") for number in range(readers)]
        self.calm, self.over = threading.Event(), threading.Event()
        self.acknowledged, self.kills, self.orphans = [], Counter(), []

    def blow(self, kills):
        with ThreadPoolExecutor(len(self.readers) + 1) as pool:
            seeds = [self.rng.random() for _ in self.readers]
            people = [
                pool.submit(self.grade, *each) for each in zip(self.readers, seeds, strict=True)
            ]
            people.append(pool.submit(self.launch_rounds))
            try:
                victims = [*self.services] * kills
                for name in self.rng.sample(victims[:kills], kills):
                    time.sleep(self.rng.uniform(0.5, 6))
                    self.kill(name)
            finally:
                self.calm.set()
            while not all(person.done() for person in people):
                self.revive()
                time.sleep(0.2)
        for person in people:
            person.result()

    def kill(self, name):
        if process := self.services[name]:
            self.orphans += children(process.popen.pid)
            process.kill()
            time.sleep(self.rng.uniform(0, 1))
        else:
            workers = wait_until(lambda: children(self.stack.server.popen.pid), "the worker")
            with suppress(ProcessLookupError):
                os.kill(workers[0], signal.SIGKILL)
        self.kills[name] += 1
        self.revive()
        self.stack.wait_for_server()

    def revive(self):
        """Only what a restart policy would do."""
        for process in filter(None, self.services.values()):
            if process.popen.poll() is not None:
                process.start()

    def grade(self, reader, seed):
        rng = random.Random(seed)
        while not self.over.wait(rng.uniform(0.2, 4)):
            leased = persistently(reader, "POST", "queue/next")
            if leased.status_code == 204:
                continue
            assignment, previous = leased.json(), None
            truth = self.truth[assignment["slide_id"]]
            slip = [CLASSES[CLASSES.index(truth) - 1]] if rng.random() < 0.1 else []
            for label in [*slip, truth]:
                answer = {"label": label, "supersedes": previous}
                path = f"/assignments/{assignment['id']}/reading"
                stored = persistently(reader, "POST", path, answer)
                assert stored.is_success, stored.text
                previous = stored.json()["id"]
                self.acknowledged.append((previous, reader.name, assignment["slide_id"], label))

    def launch_rounds(self):
        admin = self.study.admin
        try:
            # A goal launches its own, which give way to these.
            while not self.calm.wait(30 if self.max_error else 1):
                persistently(admin, "POST", "rounds", ROUND)
            if self.max_error:
                wait_until(self.is_goal_met, "the goal", seconds=1200, pause=1)
        finally:
            self.over.set()

        def settled():
            jobs = persistently(admin, "GET", "jobs").json()["items"]
            return all(job["state"] in FINISHED for job in jobs)

        wait_until(settled, "every job to end", seconds=300, pause=0.5)

    def is_goal_met(self):
        return persistently(self.study.admin, "GET", "goal").json()["state"] == "met"

    def check(self):
        admin = self.study.admin
        wait_until(lambda: not any(map(is_running, self.orphans)), "dead servers' workers to stop")
        stored = [
            (row["id"], row["reader"], row["slide_id"], row["label"])
            for row in admin.send("GET", "readings", download="json").json()
            if row["reader"]
        ]
        assert sorted(stored) == sorted(self.acknowledged), "Readings were lost or doubled."
        rounds, jobs = admin.items("rounds"), admin.items("jobs")
        for round_ in rounds:
            self.check_round(round_)
        assert all(job["state"] != "failed" or job["error"] for job in jobs)
        return {
            "kills": dict(self.kills),
            "readers": len(self.readers),
            "readings_acknowledged": len(self.acknowledged),
            "readings_stored": len(stored),
            "rounds": dict(Counter(round_["state"] for round_ in rounds)),
            "jobs_tried_again": sum(job["attempts"] > 1 for job in jobs),
            "causes_of_failure": sorted({job["error"] for job in jobs if job["error"]}),
        } | (self.check_goal() if self.max_error else {})

    def check_goal(self):
        """Every slide has one final label, and each sampled one was queued once."""
        admin, slides = self.study.admin, self.study.slides()
        goal = admin.get("goal")
        assert goal["state"] == "met"
        assert all(slide["final_label"] for slide in slides.values())
        by_model = sorted(key for key, slide in slides.items() if slide["final_source"] == "model")
        logged = sorted(row["slide_id"] for row in admin.items("pseudo-labels") if row["goal"])
        assert (by_model, len(by_model)) == (logged, goal["by_model"])
        draws = admin.items("audit", action="goal.sample-drawn")
        states = ("open", "done", "withdrawn")
        queued = sum(admin.get("queue", reason="sample", state=each)["total"] for each in states)
        assert queued == sum(draw["detail"]["slides"] for draw in draws)
        wrong = sum(slides[key]["final_label"] != label for key, label in self.truth.items())
        assert wrong <= self.max_error * len(slides)
        return {"by_model": len(by_model), "wrong": wrong, "samples": len(draws)}

    def check_round(self, round_):
        """All that it reports is there, once. Of a failed round there is nothing."""
        admin, number, metrics = self.study.admin, round_["number"], round_["metrics"]
        queued = Counter(
            entry["reason"]
            # What it had queued before it failed is withdrawn, unless it has been read.
            for state in (("open", "done", "withdrawn") if metrics else ("open",))
            for entry in admin.items("queue", state=state)
            if entry["round"] == number
        )
        found = {
            "informative": queued["informative"],
            "held_out_queued": queued["held-out"],
            "controls": queued["control"],
            "noisy": admin.get("noisy-pool", round=number, history=True)["total"],
            "confident": sum(
                not (row["from_pool"] or row["goal"])
                for row in admin.items("pseudo-labels", round=number, history=True)
            ),
        }
        assert (metrics is not None) == (round_["state"] == "done")
        assert found == {name: metrics[name] if metrics else 0 for name in found}
        recorded = admin.get(f"rounds/{number}/slides")["total"]
        assert recorded == (len(self.truth) if metrics else 0)
        has_trained = bool(metrics and metrics["labels_used"])  # A goal's first has no labels.
        assert admin.send("GET", f"rounds/{number}/model").is_success == has_trained


@contextmanager
def deployment(folder, one_machine):
    """The stack, and its processes by name. None stands for the server's own worker."""
    with ExitStack() as running:
        services, settings = {}, dict(QUICK_RECOVERY)
        if not one_machine:
            services["postgresql"] = running.enter_context(Postgres(durable=True))
            services["redis"] = running.enter_context(Redis(folder))
            settings["database_url"] = services["postgresql"].new_database()
            settings["broker_url"] = services["redis"].url
        stack = running.enter_context(running_stack(folder, **settings))
        yield (
            stack,
            services | {"server": stack.server, "worker": None if one_machine else stack.worker},
        )


def run(folder, *, kills, seed, one_machine, readers=20, slides=600, max_error=None):
    with deployment(folder, one_machine) as (stack, services):
        storm = Storm(stack, services, readers, slides, seed, max_error)
        started = time.monotonic()
        storm.blow(kills)
        return storm.check() | {"seconds": round(time.monotonic() - started)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--one-machine", action="store_true", help="SQLite, and no broker.")
    parser.add_argument("--max-error", type=float, help="Set this goal, and go on until it is met.")
    parser.add_argument("--slides", type=int, default=600)
    scratch = Path(tempfile.mkdtemp(prefix="pathal-faults-"))
    figures = run(scratch, **vars(parser.parse_args()))
    print(json.dumps(figures | {"logs": str(scratch)}, indent=1))
