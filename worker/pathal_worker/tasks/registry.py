"""Which function does which kind of job."""

import gc
from functools import cache
from importlib import import_module

from pathal.platform.database import Database
from pathal.platform.jobs.attempt import Attempt, Body, run_job
from pathal.platform.models.jobs import JobKind

# Named, not imported, so that registering slides does not wait for torch to load.
_MODULES = {
    JobKind.IMPORT: "pathal_worker.tasks.import_job",
    JobKind.ENCODE: "pathal_worker.tasks.encode_job",
    JobKind.ROUND: "pathal_worker.tasks.round_job",
    JobKind.ERASE: "pathal_worker.tasks.erase_job",
    JobKind.CLEAN_UP: "pathal_worker.tasks.erase_job",
    JobKind.SEALED_SCORE: "pathal_worker.tasks.sealed_score_job",
    JobKind.PREDICT: "pathal_worker.tasks.predict_job",
    JobKind.COMPARE: "pathal_worker.tasks.compare_job",
}


def do_job(database: Database, job_id: int) -> None:
    run_job(database, job_id, dispatch)


def dispatch(attempt: Attempt) -> None:
    _body(attempt.kind)(attempt)


def warm_up() -> None:
    for kind in _MODULES:
        _body(kind)


@cache
def _body(kind: JobKind) -> Body:
    body: Body = import_module(_MODULES[kind]).run
    gc.freeze()  # Else each full collection spends a third of a second on torch's own objects.
    return body
