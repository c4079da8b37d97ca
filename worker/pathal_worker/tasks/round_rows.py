"""Between a study's records and the learning code's arrays, which have a row for each slide."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from pathal.core.intervals import numbered_in_order
from pathal.core.round_settings import Complexity
from pathal.platform.database import Session
from pathal.sources.manifests.marks import Mark
from pathal.study.rounds.patches import tissue_of
from pathal.study.rounds.snapshot import SlideRecord, Snapshot
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.marking import marked_patches
from pathal_worker.learning.model import Predictions
from pathal_worker.learning.round import RoundResult
from pathal_worker.learning.slide_bags import EncodedSlide
from pathal_worker.learning.state import CohortState, Flags


def encoded(session: Session, slides: Sequence[SlideRecord], engine: str) -> list[EncodedSlide]:
    """Only the engine that reads pixels needs to know where the patches lie."""
    placed = tissue_of(session, slides if engine == "finetune" else ())
    boxes = {key: list(map(tuple, own.boxes_level0.tolist())) for key, own in placed.items()}
    return [
        EncodedSlide(Path(slide.path), str(slide.feature_key), boxes.get(slide.id, ()))
        for slide in slides
    ]


def marked_rows(session: Session, snapshot: Snapshot) -> dict[int, Flags]:
    """For `CohortState.marks`. A slide's may all have missed its patches."""
    rows = {
        slide.id: row for row, slide in enumerate(snapshot.slides) if slide.id in snapshot.marks
    }
    placed = tissue_of(session, (snapshot.slides[row] for row in rows.values()))
    findings, marked = Findings(snapshot.scheme), {}
    for slide_id, row in rows.items():
        said, denied = (
            [Mark(own.shape(), own.label) for own in snapshot.marks[slide_id] if own.wrong == wrong]
            for wrong in (False, True)
        )
        marked[row] = marked_patches(said, placed[slide_id].boxes_level0.tolist(), findings, denied)
    return marked


def cohort_state(snapshot: Snapshot, marked: Mapping[int, Flags]) -> CohortState:
    index_of = {None: -1} | {name: index for index, name in enumerate(snapshot.scheme.classes)}
    return CohortState(
        standing=np.array(snapshot.standings, dtype=np.int64),
        target=np.array([index_of[target] for target in snapshot.targets], dtype=np.int64),
        patient=numbered_in_order(slide.patient_id for slide in snapshot.slides),
        gleason={row: slide.gleason for row, slide in enumerate(snapshot.slides) if slide.gleason},
        marks={row: own for row, own in marked.items() if own.any()},
    )


def note_on(result: RoundResult, marked: Mapping[int, Flags]) -> str | None:
    if not (astray := sum(not own.any() for own in marked.values())):
        return result.note
    return (
        f"Slides whose marks all miss their patches, and were not used: {astray:,}. Imported marks "
        f"need full-resolution pixels, and imported features need `coords`. {result.note or ''}"
    ).strip()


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
    assert predictions is not None
    assert evidence is not None
    complexities = [*Complexity, None]  # -1 stands for none.
    doubt, errors, names = result.doubt, result.label_errors, [*classes, None]
    if doubt is None or (errors and errors.rate is None):
        doubt = np.full(len(evidence.loss), np.nan)
    rival = np.full(len(doubt), -1) if result.rival is None else result.rival
    return {
        "prediction": [classes[index] for index in predictions.label],
        "confidence": _nullable(predictions.confidence),
        "doubt": _nullable(doubt),
        "rival": [names[index] for index in rival],
        "loss": _nullable(evidence.loss),
        "entropy": _nullable(evidence.entropy),
        "group": [None if group < 0 else group for group in evidence.group.tolist()],
        "complexity": [complexities[index] for index in evidence.complexity],
        "map_x": _nullable(evidence.map_xy[:, 0]),
        "map_y": _nullable(evidence.map_xy[:, 1]),
    }


def _nullable(values: NDArray[np.floating[Any]]) -> list[float | None]:
    return [round(value, 6) if math.isfinite(value) else None for value in values.tolist()]
