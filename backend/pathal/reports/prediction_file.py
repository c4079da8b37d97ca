"""Predictions as a file, with a column for each class's probability."""

from collections.abc import Iterable
from typing import IO, Any

from pydantic import create_model

from pathal.reports.writers import Format, write_table
from pathal.study.predictions.schemas import PredictedSlide, PredictionResult


def write_predictions(result: PredictionResult, file_format: Format, file: IO[bytes]) -> None:
    columns: dict[str, Any] = {
        name: field.annotation
        for name, field in PredictedSlide.model_fields.items()
        if name != "probabilities"
    }
    columns |= _spread((name, (float | None, None)) for name in result.summary.labels)
    shape = create_model("PredictionRow", **columns)
    rows = (shape(**dict(slide), **_spread(slide.probabilities.items())) for slide in result.slides)
    write_table(shape, rows, file_format, file)


def _spread(by_class: Iterable[tuple[str, object]]) -> dict[str, object]:
    return {f"p_{name}": value for name, value in by_class}
