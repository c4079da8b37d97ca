"""A live round: snapshot the project, run the round, and publish all of its results at once."""

import shutil
import time
from collections import Counter
from functools import partial
from pathlib import Path

from sqlalchemy import select

from pathal.core.files import make_durable
from pathal.core.progress import part_of
from pathal.core.round_settings import Decision
from pathal.platform import audit_log
from pathal.platform.jobs.attempt import Attempt
from pathal.platform.models.projects import Project
from pathal.sources.imaging.formats import file_hash
from pathal.study.cohort.splitting import split_new_patients
from pathal.study.models.rounds import Round
from pathal.study.models.scores import RoundMetrics
from pathal.study.rounds.evidence_file import EVIDENCE_FILE, RoundArrays, write_evidence
from pathal.study.rounds.model_file import MODEL_FILE
from pathal.study.rounds.service import require_features
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.learning.model import MODEL_FORMAT
from pathal_worker.learning.round import RoundResult, run_round
from pathal_worker.learning.slide_bags import open_bags
from pathal_worker.learning.state import Standing
from pathal_worker.tasks.mending import mend_slides
from pathal_worker.tasks.round_results import RoundPublisher, measurements, record_slides
from pathal_worker.tasks.scoring import score_held_out
from pathal_worker.tasks.snapshot import Snapshot, take_snapshot


def run(attempt: Attempt) -> None:
    started = time.monotonic()
    attempt.progress("Checking the slides", 0)
    mend_slides(attempt)
    with attempt.writing() as (session, job):
        round_ = session.scalars(select(Round).where(Round.job == job)).one()
        project = job.project
        require_features(session, project, round_.settings)
        split_new_patients(session, project, round_.settings.seed)
    with attempt.database.one_instant() as session:
        # `auto` decides them afresh, and trains on none.
        keeps_guesses = round_.settings.strategy != "auto"
        snapshot = take_snapshot(session, project, with_pseudo_labels=keeps_guesses)

    settings = attempt.database.settings
    home = round_.home(settings)
    folder = home / attempt.claim.hex
    home.mkdir(parents=True, exist_ok=True)
    checkpoint = home / "checkpoint.safetensors"
    store = FeatureStore(settings.features_folder)
    result = run_round(
        open_bags([slide.encoded for slide in snapshot.slides], store, round_.settings),
        snapshot.cohort_state(project.scheme),
        project.scheme,
        round_.settings,
        progress=part_of(attempt.progress, 0.02, 0.95),
        checkpoint=checkpoint,
    )
    attempt.progress("Saving", 0.95)
    _write_files(folder, project, round_.number, snapshot, result)
    test = score_held_out(snapshot.test_slides, snapshot.slides, result.predictions, project.scheme)

    measured = measurements(result, project.scheme.classes)
    record = partial(record_slides, round_.id, snapshot, result, measured)

    with attempt.publishing(record) as (session, job):
        round_ = session.get_one(Round, round_.id)
        applied = RoundPublisher(session, round_, snapshot, result, measured).publish()
        decided = Counter(applied.decisions.values())
        standings = Counter(snapshot.standings if result.model else ())
        round_.encoding, round_.note = project.encoding, applied.note
        if result.model:
            round_.folder = str(folder.relative_to(settings.rounds_folder))
            round_.model_format, round_.model_sha256 = MODEL_FORMAT, file_hash(folder / MODEL_FILE)
        round_.metrics = RoundMetrics(
            test=test,
            training_slides=sum(each != Standing.HELD_OUT for each in snapshot.standings),
            labels_used=standings[Standing.LABELLED] + standings[Standing.REVIEWED],
            pseudo_labels_used=standings[Standing.PSEUDO_LABELLED] + standings[Standing.RETURNED],
            readings_used=snapshot.readings_used,
            informative=decided[Decision.INFORMATIVE],
            confident=decided[Decision.CONFIDENT],
            noisy=decided[Decision.NOISY],
            returned=decided[Decision.RETURN_ORIGINAL] + decided[Decision.RETURN_PSEUDO],
            dropped=len(result.decisions) - len(applied.decisions),
            held_out_queued=applied.held_out_queued,
            controls=applied.controls,
            seconds=round(time.monotonic() - started, 2),
        )
        audit_log.record(session, None, "round.done", job.project, job.id, number=round_.number)
    checkpoint.unlink(missing_ok=True)
    for of_lost_attempt in set(home.iterdir()) - {folder}:
        shutil.rmtree(of_lost_attempt, ignore_errors=True)


def _write_files(
    folder: Path, project: Project, number: int, snapshot: Snapshot, result: RoundResult
) -> None:
    if not (result.model and result.predictions and result.evidence):
        return
    folder.mkdir()
    about = {
        "project": project.name,
        "round": str(number),
        "encoding": project.encoding.model_dump_json() if project.encoding else "null",
    }
    result.model.save(folder / MODEL_FILE, about)
    arrays = RoundArrays(
        probabilities=result.predictions.probabilities,
        embedding=result.evidence.embedding,
        loss_trace=result.evidence.loss_trace,
        attention=result.predictions.attention,
        patches=[slide.patches for slide in snapshot.slides],
    )
    write_evidence(folder / EVIDENCE_FILE, arrays)
    make_durable(folder, *folder.parents[:3])
