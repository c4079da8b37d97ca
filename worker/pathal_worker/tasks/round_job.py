"""A live round: snapshot the project, run the round, and publish all of its results at once."""

import json
import shutil
import time
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from sqlalchemy import select

from pathal.core.areas.class_map import Levels, as_levels
from pathal.core.areas.measuring import Tissue, measure_all
from pathal.core.areas.schemas import Areas
from pathal.core.files import make_durable
from pathal.core.labels import LabelScheme
from pathal.core.progress import part_of
from pathal.core.round_settings import Decision
from pathal.platform.database import Session
from pathal.platform.jobs.attempt import Attempt, ClaimLostError
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock_cohort
from pathal.sources.imaging.formats import file_hash
from pathal.study.cohort.splitting import split_new_patients
from pathal.study.models.rounds import Round
from pathal.study.rounds.evidence_file import EVIDENCE_FILE, RoundArrays, write_evidence
from pathal.study.rounds.filling import fill_queue
from pathal.study.rounds.model_file import MODEL_FILE
from pathal.study.rounds.next_round import launch_if_read_already
from pathal.study.rounds.patches import tissue_of
from pathal.study.rounds.publishing import RoundOutcome, RoundPublisher, record_slides
from pathal.study.rounds.scoring import score_held_out
from pathal.study.rounds.service import require_features
from pathal.study.rounds.snapshot import take_snapshot
from pathal_worker.cores import on_all_cores
from pathal_worker.learning.kept_bags import KeptBags
from pathal_worker.learning.model import MODEL_FORMAT
from pathal_worker.learning.round import RoundResult, run_round
from pathal_worker.learning.slide_bags import feature_bags, open_bags
from pathal_worker.learning.slide_means import AveragingStore
from pathal_worker.tasks.mending import mend_slides
from pathal_worker.tasks.round_rows import (
    answers,
    cohort_state,
    encoded,
    marked_rows,
    measurements,
    note_on,
)
from pathal_worker.tasks.unlike_slides import without_unlike_slides

MEASURED_PATCHES = 2**14  # At once.


def run(attempt: Attempt) -> None:
    started = time.monotonic()
    attempt.progress("Checking the slides", 0)
    mend_slides(attempt)
    with attempt.writing(partial(_give_sides, attempt.job_id)) as (session, job):
        round_ = session.scalars(select(Round).where(Round.job == job)).one()
        project = job.project
        session.refresh(project, ["feature_columns"])
    with attempt.database.one_instant() as session:
        snapshot = take_snapshot(session, session.get_one(Round, round_.id))
        slides = encoded(session, snapshot.slides, round_.settings.engine)
        marked = marked_rows(session, snapshot)

    settings = attempt.database.settings
    home = round_.home(settings)
    folder = home / attempt.claim.hex
    home.mkdir(parents=True, exist_ok=True)
    checkpoint = home / "checkpoint.safetensors"
    store = AveragingStore(settings.features_folder)
    keys = [slide.feature_key for slide in slides]
    kept = KeptBags(feature_bags(keys, store), keys, settings.cache_folder(project.id) / "bags")

    def fill_early(decisions: dict[int, Decision]) -> None:
        with attempt.writing() as (session, _):
            fill_queue(session, session.get_one(Round, round_.id), snapshot, decisions)

    result = run_round(
        kept if round_.settings.engine == "frozen" else open_bags(slides, store, round_.settings),
        cohort_state(snapshot, marked),
        snapshot.scheme,
        round_.settings,
        progress=part_of(attempt.progress, 0.02, 0.95),
        checkpoint=checkpoint,
        on_picked=fill_early,
    )
    attempt.progress("Saving", 0.95)
    columns = {}
    if said := result.predictions:
        means = kept.by_slide("means", lambda: store.means(keys))
        result, unlike = without_unlike_slides(result, snapshot, means)
        with attempt.looking() as (session, _):
            placed = tissue_of(session, snapshot.slides)
        tissue = [placed.get(slide.id) for slide in snapshot.slides]
        maps = list(map(as_levels, said.patch_probabilities or ()))
        _write_files(folder, project, round_.number, result, tissue, maps)
        columns = measurements(result, snapshot.scheme.classes)
        columns["unlike_training"] = list(map(unlike.get, range(len(keys))))
        if maps:
            columns["areas"] = _areas(maps, tissue, snapshot.scheme)
    graded = answers(snapshot.slides, result.predictions)
    test = score_held_out(snapshot.test_slides, graded, snapshot.scheme)
    outcome = RoundOutcome(
        result.decisions, note_on(result, marked), columns, result.marks_help, result.label_errors
    )

    record = partial(record_slides, round_.id, snapshot, outcome)
    with kept.kept_unless(ClaimLostError), attempt.publishing(record) as (session, _):
        round_ = session.get_one(Round, round_.id)
        RoundPublisher(session, round_, snapshot, outcome).publish(test, time.monotonic() - started)
        if result.model:
            round_.folder = str(folder.relative_to(settings.rounds_folder))
            round_.model_format, round_.model_sha256 = MODEL_FORMAT, file_hash(folder / MODEL_FILE)
        launch_if_read_already(session, round_)
    checkpoint.unlink(missing_ok=True)
    for of_lost_attempt in set(home.iterdir()) - {folder}:
        shutil.rmtree(of_lost_attempt, ignore_errors=True)


def _give_sides(job_id: int, session: Session) -> None:
    round_ = session.scalars(select(Round).filter_by(job_id=job_id)).one()
    lock_cohort(session, round_.project)
    require_features(session, round_.project, round_.settings)
    split_new_patients(session, round_.project, round_.settings.seed)


def _areas(
    maps: Sequence[Levels], tissue: Sequence[Tissue | None], scheme: LabelScheme
) -> list[Areas | None]:
    placed = [(levels, own) for levels, own in zip(maps, tissue, strict=True) if own]
    size = max(1, MEASURED_PATCHES * len(maps) // sum(map(len, maps)))
    parts = (placed[start : start + size] for start in range(0, len(placed), size))
    found = chain.from_iterable(on_all_cores(partial(measure_all, scheme=scheme), parts))
    return [next(found) if own else None for own in tissue]


def _write_files(
    folder: Path,
    project: Project,
    number: int,
    result: RoundResult,
    tissue: Sequence[Tissue | None],
    maps: Sequence[Levels],
) -> None:
    assert result.model and result.predictions and result.evidence  # noqa: PT018
    assert result.outlines is not None
    folder.mkdir()
    about = {
        "project": project.name,
        "round": str(number),
        "encoding": project.encoding.model_dump_json() if project.encoding else "null",
        "feature_columns": json.dumps([] if project.encoding else project.feature_columns),
    }
    result.model.save(folder / MODEL_FILE, about)
    arrays = RoundArrays(
        probabilities=result.predictions.probabilities,
        embedding=result.evidence.embedding,
        loss_trace=result.evidence.loss_trace,
        outlines=result.outlines,
        attention=result.predictions.attention,
        patches=[own.boxes_level0 if own else np.empty((0, 3), np.int32) for own in tissue],
        maps=maps,
    )
    write_evidence(folder / EVIDENCE_FILE, arrays)
    make_durable(folder, *folder.parents[:3])
