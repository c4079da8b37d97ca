"""A study's tables, which all of its layers share. Foreign keys need them all."""

import pathal.platform.models  # noqa: F401
from pathal.study.models import (
    draws,
    goals,
    labelling,
    labels,
    marks,
    predictions,
    questions,
    reviews,
    rounds,
    samples,
    slides,
    unfinished_rounds,
)

__all__ = [
    "draws",
    "goals",
    "labelling",
    "labels",
    "marks",
    "predictions",
    "questions",
    "reviews",
    "rounds",
    "samples",
    "slides",
    "unfinished_rounds",
]
