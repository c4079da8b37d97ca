"""Predictions as a file, with columns for each class's probability and area."""

from typing import IO, Any

from pydantic import create_model

from pathal.reports.writers import Format, write_table
from pathal.study.predictions.schemas import PredictedSlide, PredictionResult


def write_predictions(result: PredictionResult, file_format: Format, file: IO[bytes]) -> None:
    columns: dict[str, Any] = {
        name: field.annotation
        for name, field in PredictedSlide.model_fields.items()
        if name not in ("probabilities", "model_areas", "groups")
    }
    columns |= {f"p_{name}": (float | None, None) for name in result.summary.labels}
    measured = (slide.model_areas for slide in result.slides if slide.model_areas)
    if fullest := max(measured, key=lambda areas: len(areas.classes), default=None):
        columns |= dict.fromkeys(fullest.as_columns(), (float | str | None, None))
    shape = create_model("PredictionRow", **columns)
    write_table(shape, (shape(**_spread(slide)) for slide in result.slides), file_format, file)


def _spread(slide: PredictedSlide) -> dict[str, object]:
    probabilities = {f"p_{name}": value for name, value in slide.probabilities.items()}
    return {
        **dict(slide),
        **probabilities,
        **(slide.model_areas.as_columns() if slide.model_areas else {}),
    }
