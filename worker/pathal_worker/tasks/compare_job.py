"""Encode the labelled training slides with other encoders, and cross-validate each."""

from collections.abc import Sequence

import numpy as np

from pathal.core import metrics
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal.core.progress import Progress, part_of
from pathal.core.round_settings import Standing
from pathal.platform.jobs.attempt import Attempt
from pathal.study.comparisons.schemas import ComparedEncoder, Comparison, ComparisonRequest
from pathal.study.comparisons.trial import Trial, TrialSlide, require_enough
from pathal_worker.comparing import cross_validate, gain
from pathal_worker.encoding.pipeline import process_slides
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.learning.slide_bags import feature_bags
from pathal_worker.learning.state import CohortState
from pathal_worker.tasks.giving_way import giving_way
from pathal_worker.tasks.mending import mend_slides

ENCODING_SHARE = 0.8  # Of the progress bar.

Keys = list[str | None]  # For each slide of the trial, unless the encoder cannot use it.


def run(attempt: Attempt) -> None:
    mend_slides(attempt)
    with attempt.writing() as (session, job):
        request = ComparisonRequest.model_validate(job.payload)
        trial = Trial(session, job.project, request)
    store, progress = FeatureStore(attempt.database.settings.features_folder), giving_way(attempt)
    keys, failed = _encode(trial, request.encoders, store, part_of(progress, 0, ENCODING_SHARE))
    shared = [row for row, own in enumerate(zip(*keys.values(), strict=True)) if all(own)]
    slides, notes = [trial.slides[row] for row in shared], list(trial.notes)
    if lost := len(trial.slides) - len(slides):
        notes.append(f"Slides that one of the encoders cannot use are left out for all: {lost:,}.")
    require_enough(slides)
    usable = {spec: [str(own[row]) for row in shared] for spec, own in keys.items()}
    scored = _score(slides, usable, trial.scheme, store, part_of(progress, ENCODING_SHARE, 1))
    with attempt.publishing() as (_, job):
        job.result = Comparison(
            question=trial.title,
            slides=len(slides),
            patients=len({each.patient for each in slides}),
            encoders=[*scored, *failed],
            notes=notes,
        ).model_dump()


def _encode(
    trial: Trial, specs: Sequence[EncodingSpec], store: FeatureStore, progress: Progress
) -> tuple[dict[EncodingSpec | None, Keys], list[ComparedEncoder]]:
    """As the project's own encoding would, so that a change of encoder finds the features made."""
    keys = {trial.encoding: [each.record.feature_key for each in trial.slides]}
    requests, failed = [each.request for each in trial.slides], []
    for done, spec in enumerate(specs):
        if spec == trial.encoding:
            continue
        own = part_of(progress, done / len(specs), (done + 1) / len(specs))
        try:
            outcomes = list(process_slides(requests, spec, store, own))
            if all(each.problem for each in outcomes):
                raise PathalError(f"No slide can be used with {spec.encoder} at these settings.")
            keys[spec] = [each.feature_key for each in outcomes]
        except PathalError as error:
            failed.append(ComparedEncoder(encoding=spec, problem=str(error)))
    if len(keys) == 1:
        causes = " ".join(str(each.problem) for each in failed)
        raise PathalError(causes or "The project has changed to that encoder meanwhile.")
    return keys, failed


def _score(
    slides: Sequence[TrialSlide],
    keys: dict[EncodingSpec | None, list[str]],
    scheme: LabelScheme,
    store: FeatureStore,
    progress: Progress,
) -> list[ComparedEncoder]:
    state = CohortState(
        standing=np.full(len(slides), Standing.LABELLED, np.int64),
        target=np.array([scheme.classes.index(each.record.label) for each in slides]),
        patient=np.array([each.patient for each in slides]),
        gleason={row: own.record.gleason for row, own in enumerate(slides) if own.record.gleason},
    )
    answers = []
    for at, own in enumerate(keys.values()):
        part = part_of(progress, at / len(keys), (at + 1) / len(keys))
        answers.append(cross_validate(feature_bags(own, store), state, scheme, part))
    return [
        ComparedEncoder(
            encoding=spec,
            score=metrics.score(state.target, own, state.patient, scheme),
            gain=None if own is answers[0] else gain(state, answers[0], own, scheme),
        )
        for spec, own in zip(keys, answers, strict=True)
    ]
