"""Predictions as a file, with columns for each class's probability and area."""

from typing import Any

from pydantic import create_model

from pathal.reports.writers import Rows
from pathal.study.predictions.schemas import PredictedSlide, PredictionResult


def prediction_rows(name: str, result: PredictionResult) -> Rows:
    columns: dict[str, Any] = {
        key: field.annotation
        for key, field in PredictedSlide.model_fields.items()
        if key not in ("probabilities", "model_areas", "groups")
    }
    columns |= {f"p_{label}": (float | None, None) for label in result.summary.labels}
    measured = (slide.model_areas for slide in result.slides if slide.model_areas)
    if fullest := max(measured, key=lambda areas: len(areas.classes), default=None):
        columns |= dict.fromkeys(fullest.as_columns(), (float | str | None, None))
    shape = create_model("PredictionRow", **columns)
    return Rows(name, shape, (shape(**_spread(slide)) for slide in result.slides))


def _spread(slide: PredictedSlide) -> dict[str, object]:
    probabilities = {f"p_{name}": value for name, value in slide.probabilities.items()}
    return {
        **dict(slide),
        **probabilities,
        **(slide.model_areas.as_columns() if slide.model_areas else {}),
    }
