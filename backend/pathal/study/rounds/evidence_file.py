"""A round's arrays that are too wide for the database, in a file that needs no torch to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from pathal.core.areas.class_map import Levels
from pathal.core.errors import ConflictError, PathalError
from pathal.core.files import write_whole
from pathal.core.settings import Settings
from pathal.study.models.rounds import Round
from pathal.study.models.slides import PatchBox

FORMAT_VERSION = 2  # Version 1 has no map and no outlines.
EVIDENCE_FILE = "evidence.safetensors"

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class RoundArrays:
    """One row for each slide. A loss trace is NaN for a slide that was not trained on."""

    probabilities: Floats
    embedding: Floats
    loss_trace: Floats
    attention: Sequence[Floats]
    outlines: Floats  # Mean features, which owe nothing to labels. 0 for an unlabelled slide.
    patches: Sequence[NDArray[np.int32]]  # For each slide, [patches, x y and side].
    maps: Sequence[Levels] = ()  # From a model that tells what each patch is.


class DamagedEvidenceError(ConflictError):
    """What the database holds of the round can still be shown."""


def write_evidence(path: Path, arrays: RoundArrays) -> None:
    # Imported features may come without their patches' places, and finetune sees only the first.
    attended = [
        np.column_stack([boxes[: len(weights)], weights])
        if len(boxes) >= len(weights)
        else np.empty((0, 4))
        for boxes, weights in zip(arrays.patches, arrays.attention, strict=True)
    ]
    trained = arrays.loss_trace[~np.isnan(arrays.loss_trace).any(axis=1)]
    lengths = np.linalg.norm(arrays.embedding, axis=1, keepdims=True).clip(min=1e-12)
    floats = {
        "probabilities": arrays.probabilities,
        "direction": arrays.embedding / lengths,
        "outlines": arrays.outlines,
        "loss_trace": arrays.loss_trace,
        "typical_loss_trace": trained.sum(axis=0) / max(len(trained), 1),
        "attended": np.concatenate(attended),
    }
    tensors: dict[str, NDArray[Any]] = {
        name: np.ascontiguousarray(values, dtype=np.float32) for name, values in floats.items()
    }
    tensors["attended_starts"] = np.cumsum([0, *map(len, attended)])
    if arrays.maps:
        placed = zip(arrays.maps, attended, strict=True)
        tensors["map"] = np.concatenate([levels[: len(own)] for levels, own in placed])
    _save(path, tensors)


def blank_rows(settings: Settings, round_: Round, rows: Sequence[int]) -> None:
    """Overwrite all that the file says about these slides. The other rows keep their numbers."""
    path = round_.file(settings, EVIDENCE_FILE)
    try:
        tensors = load_file(path)
    except (FileNotFoundError, SafetensorError):
        path.unlink(missing_ok=True)  # What is left of a damaged file may hold their rows.
        return
    starts = tensors["attended_starts"]
    for name in tensors.keys() & {"attended", "map"}:
        for row in rows:
            tensors[name][starts[row] : starts[row + 1]] = 0
    for name in tensors.keys() & {"probabilities", "direction", "outlines", "loss_trace"}:
        tensors[name][rows] = 0
    _save(path, tensors)


def _save(path: Path, tensors: dict[str, NDArray[Any]]) -> None:
    write_whole(path, save(tensors, metadata={"format_version": str(FORMAT_VERSION)}))


class EvidenceFile:
    def __init__(self, settings: Settings, round_: Round) -> None:
        try:
            self._file: Any = safe_open(round_.file(settings, EVIDENCE_FILE), "numpy")
        except (OSError, SafetensorError) as error:
            raise DamagedEvidenceError(
                f"The file with round {round_.number}'s probabilities and attention is missing "
                "or damaged. A new round makes them afresh."
            ) from error
        if int(self._file.metadata()["format_version"]) > FORMAT_VERSION:
            raise PathalError("This round's files come from a newer pathal. Upgrade pathal.")

    def probabilities(self, row: int) -> list[float]:
        return self._row("probabilities", row)

    def all_probabilities(self) -> Floats:
        probabilities: Floats = self._file.get_tensor("probabilities")
        return probabilities

    def outlines(self) -> Floats | None:
        """None from release 0.1."""
        return self._file.get_tensor("outlines") if "outlines" in self._file.keys() else None  # noqa: SIM118

    def loss_traces(self, row: int) -> tuple[list[float], list[float]]:
        """The slide's own, and the mean of all. Both are empty if the round ran no O2U."""
        typical = self._file.get_tensor("typical_loss_trace").tolist()
        own = self._row("loss_trace", row) if typical else []
        return ([], []) if np.isnan(own).any() else (own, typical)

    def attended_patches(self, row: int) -> list[tuple[PatchBox, float]]:
        rows = self._of_patches("attended", row)
        found = [] if rows is None else rows.tolist()
        return [((int(x), int(y), int(size)), weight) for x, y, size, weight in found]

    def map(self, row: int) -> Levels | None:
        """In the order of the attended patches. None without a map, or without their places."""
        return self._of_patches("map", row) if "map" in self._file.keys() else None  # noqa: SIM118

    def similarities(self, row: int) -> Floats:
        directions: Floats = self._file.get_tensor("direction")
        cosines: Floats = directions @ directions[row]
        return cosines

    def _row(self, name: str, row: int) -> list[float]:
        values: list[float] = self._file.get_slice(name)[row].tolist()
        return values

    def _of_patches(self, name: str, row: int) -> NDArray[Any] | None:
        start, end = self._file.get_slice("attended_starts")[row : row + 2].tolist()
        return self._file.get_slice(name)[start:end] if end > start else None
