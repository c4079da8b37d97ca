"""A project's packed features, kept on disk so that its next round need not read every file.

They are found by the slides' feature keys, so they cannot go stale. The folder is only a cache:
whatever is missing from it, or does not fit, is worked out again.
"""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pathal.core.errors import PathalError
from pathal.core.files import replacing, write_whole
from pathal.core.progress import Progress, no_progress
from pathal_worker.learning.bags import Arrays, FeatureBags, PackedBags
from pathal_worker.learning.projection import Projection
from pathal_worker.learning.state import Integers

# Raise it with any change to the projection, or to what is derived from packed bags.
FORMAT_VERSION = "1"
INDEX_FILE = "index.safetensors"
# Readers set a few slides aside in most rounds. The projection outlasts that, down to this share.
MIN_SHARE_LEFT = 0.9
_KINDS = {str(kind): kind for kind in (torch.float16, torch.bfloat16)}


class KeptBags:
    """See `Bags`. `keys` has each row's feature key. Nothing is written until the end."""

    def __init__(self, source: FeatureBags, keys: Sequence[str], folder: Path) -> None:
        self._source, self._keys, self._folder = source, list(keys), folder
        self._packed: PackedBags | None = None
        self._by_slide: Arrays = {}
        self._patches_file: str | None = None
        self._stored: set[str] = set()  # The names of what was derived, as the folder has them.

    def fitted(self, rows: Integers, progress: Progress = no_progress) -> PackedBags:
        if self._packed is None:
            with suppress(OSError, SafetensorError, KeyError, ValueError):
                self._packed = self._load(rows)
        if self._packed is None:
            self._packed = self._source.fitted(rows, progress)
        return self._packed.fitted(rows)

    def packed(self, projection: Projection | None, progress: Progress = no_progress) -> PackedBags:
        return self._source.packed(projection, progress)

    def frozen(self, rows: Integers, progress: Progress = no_progress) -> PackedBags:
        return self.fitted(rows, progress)

    def by_slide(self, name: str, work_out: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """An array with a row for each slide, which depends on that slide's features alone."""
        if name not in self._by_slide:
            self._by_slide[name] = work_out()
        return self._by_slide[name]

    @contextmanager
    def kept_unless(self, too_late: type[Exception]) -> Iterator[None]:
        """Store what is new, and delete it all if the block raises this: an erasure may have been.

        A full disk only costs the next round its head start.
        """
        if (packed := self._packed) and self._stored != {*packed.derived, *self._by_slide}:
            try:
                self._write(packed)
            except PathalError:
                self._forget()
        try:
            yield
        except too_late:
            self._forget()
            raise

    def _forget(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _write(self, packed: PackedBags) -> None:
        assert packed.projection is not None
        if self._patches_file is None:
            self._forget()
            self._patches_file = f"{uuid4().hex}.patches"
            with replacing(self._folder / self._patches_file) as file:
                file.write(packed.patches.view(torch.uint8).numpy().data)
        slides: Arrays = {"starts": packed.starts, "lengths": packed.lengths}
        slides["is_fitted_on"] = np.isin(np.arange(len(packed)), list(packed.fitted_on))
        parts = {"slides": slides, "by-slide": self._by_slide, **packed.derived}
        parts["projection"] = asdict(packed.projection)
        arrays = {
            f"{part}/{name}": np.ascontiguousarray(array)
            for part, own in parts.items()
            for name, array in own.items()
        }
        about = {"keys": self._keys, "file": self._patches_file, "shape": packed.patches.shape}
        about["kind"] = str(packed.patches.dtype)
        write_whole(self._folder / INDEX_FILE, save(arrays, {FORMAT_VERSION: json.dumps(about)}))

    def _load(self, rows: Integers) -> PackedBags | None:
        """None unless it has every slide, and was fitted on none that is now held out."""
        parts: dict[str, Arrays] = {}
        with safe_open(self._folder / INDEX_FILE, "numpy") as file:
            about = json.loads(file.metadata()[FORMAT_VERSION])
            for key in list(file.keys()):
                part, name = key.split("/")
                parts.setdefault(part, {})[name] = file.get_tensor(key)
        place = {key: at for at, key in enumerate(about["keys"])}
        places = np.array([place[key] for key in self._keys])
        slides, by_slide = (
            {name: array[places] for name, array in parts.pop(part, {}).items()}
            for part in ("slides", "by-slide")
        )
        fitted_on = frozenset(np.flatnonzero(slides["is_fitted_on"]).tolist())
        is_much_changed = slides["lengths"].sum() < MIN_SHARE_LEFT * about["shape"][0]
        if is_much_changed or not fitted_on.issubset(rows.tolist()):
            return None
        # Mapping fails if the file is shorter than this shape.
        mapped = np.memmap(self._folder / about["file"], np.int16, "c", shape=tuple(about["shape"]))
        patches = torch.from_numpy(mapped).view(_KINDS[about["kind"]])
        projection = Projection(**parts.pop("projection"))
        packed = PackedBags(self._source, projection, patches, slides["starts"], slides["lengths"])
        self._by_slide |= by_slide
        self._patches_file, self._stored = about["file"], {*parts, *by_slide}
        return replace(packed, fitted_on=fitted_on, derived=parts)
