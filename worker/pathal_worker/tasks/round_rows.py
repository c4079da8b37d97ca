"""Between a study's records and the learning code's arrays, which have a row for each slide."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from pathal.core.round_settings import Complexity
from pathal.study.rounds.snapshot import SlideRecord, Snapshot
from pathal_worker.learning.model import Predictions
from pathal_worker.learning.round import RoundResult
from pathal_worker.learning.slide_bags import EncodedSlide
from pathal_worker.learning.state import CohortState


def encoded(slide: SlideRecord) -> EncodedSlide:
    assert slide.feature_key is not None
    return EncodedSlide(Path(slide.path), slide.feature_key, slide.patches)


def cohort_state(snapshot: Snapshot) -> CohortState:
    index_of = {None: -1} | {name: index for index, name in enumerate(snapshot.scheme.classes)}
    # Numbered by first slide, so that the selection does not depend on the database's ids.
    patients: dict[int, int] = {}
    return CohortState(
        standing=np.array(snapshot.standings, dtype=np.int64),
        target=np.array([index_of[target] for target in snapshot.targets], dtype=np.int64),
        patient=np.array(
            [patients.setdefault(slide.patient_id, len(patients)) for slide in snapshot.slides],
            dtype=np.int64,
        ),
        gleason={row: slide.gleason for row, slide in enumerate(snapshot.slides) if slide.gleason},
    )


def answers(
    slides: Sequence[SlideRecord], predictions: Predictions | None
) -> dict[UUID, tuple[int, float]]:
    if predictions is None:
        return {}
    graded = zip(predictions.label.tolist(), predictions.confidence.tolist(), strict=True)
    return dict(zip((slide.id for slide in slides), graded, strict=True))


def measurements(result: RoundResult, classes: tuple[str, ...]) -> dict[str, list[Any]]:
    """The columns of `RoundSlide` that need a model."""
    predictions, evidence = result.predictions, result.evidence
    if predictions is None or evidence is None:
        return {}
    complexities = [*Complexity, None]  # -1 stands for none.
    doubt = np.full(len(evidence.loss), np.nan) if result.doubt is None else result.doubt
    return {
        "prediction": [classes[index] for index in predictions.label],
        "confidence": _nullable(predictions.confidence),
        "doubt": _nullable(doubt),
        "loss": _nullable(evidence.loss),
        "entropy": _nullable(evidence.entropy),
        "group": [None if group < 0 else group for group in evidence.group.tolist()],
        "complexity": [complexities[index] for index in evidence.complexity],
        "map_x": _nullable(evidence.map_xy[:, 0]),
        "map_y": _nullable(evidence.map_xy[:, 1]),
    }


def _nullable(values: NDArray[np.floating[Any]]) -> list[float | None]:
    return [round(value, 6) if math.isfinite(value) else None for value in values.tolist()]
