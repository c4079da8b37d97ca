"""The feature store: one safetensors file for each slide, named by its content and settings."""

import hashlib
import json
import math
import weakref
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open

from pathal.core.encoders.feature_files import FORMAT_VERSION, FeatureFiles
from pathal.core.errors import PathalError
from pathal.core.files import replacing, write_whole
from pathal.core.slide_facts import SlideFacts

Features = NDArray[np.float16]

MAX_BYTES_IN_MEMORY = 2**24
# For an entry that is kept for its facts, by which an erasure finds it and its picture.
NO_FEATURES: Features = np.empty((0, 0), np.float16)

_FACTS = TypeAdapter(SlideFacts)


def make_key(*parts: object) -> str:
    """A feature key from everything that decides the features."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class FeaturesOnDisk:
    """Filled like an array. The file has no name, so not even a crash leaves it behind."""

    def __init__(self, folder: Path, shape: tuple[int, int]) -> None:
        self.shape = shape
        folder.mkdir(parents=True, exist_ok=True)
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __setitem__(self, rows: NDArray[np.intp], features: Features) -> None:
        for row, values in zip(rows.tolist(), features, strict=True):
            self._file.seek(row * values.nbytes)
            self._file.write(values.data)

    def blocks(self) -> Iterator[bytes]:
        self._file.seek(0)
        while block := self._file.read(MAX_BYTES_IN_MEMORY):
            yield block


class FeatureStore(FeatureFiles):
    """Any number of processes may share one. Identical files with equal settings share a key."""

    def read(self, feature_key: str) -> Features:
        """[patches, dimension]"""
        try:
            with safe_open(self._path(feature_key), "numpy") as file:
                return np.asarray(file.get_tensor("features"))
        except (OSError, SafetensorError) as error:
            raise PathalError(
                f"The features {feature_key[:12]} are missing from {self.root}, or damaged. "
                "The next round, or saving the encoder again, restores them."
            ) from error

    def facts(self, feature_key: str) -> SlideFacts | None:
        metadata = self._metadata(feature_key)
        return _FACTS.validate_json(metadata["facts"]) if metadata and "facts" in metadata else None

    def blank(self, shape: tuple[int, int]) -> Features | FeaturesOnDisk:
        """To fill and then write. A resection at 0.5 µm has hundreds of megabytes of features."""
        if 2 * math.prod(shape) > MAX_BYTES_IN_MEMORY:
            return FeaturesOnDisk(self.root, shape)
        return np.empty(shape, np.float16)

    def write(
        self,
        feature_key: str,
        features: NDArray[np.floating] | FeaturesOnDisk,
        facts: SlideFacts | None = None,
    ) -> None:
        """In 16 bits, unless they come in 64."""
        is_long = not isinstance(features, FeaturesOnDisk) and features.dtype == np.float64
        item_bytes = 8 if is_long else 2
        metadata = {"format_version": str(FORMAT_VERSION)}
        if facts is not None:
            metadata["facts"] = _FACTS.dump_json(facts).decode()
        # The safetensors library would need all of the features in memory.
        size = item_bytes * math.prod(features.shape)
        layout = {"dtype": f"F{8 * item_bytes}", "shape": features.shape, "data_offsets": (0, size)}
        header = json.dumps({"__metadata__": metadata, "features": layout}).encode()
        header += b" " * (-len(header) % 8)
        with replacing(self._path(feature_key)) as file:
            file.write(len(header).to_bytes(8, "little") + header)
            if isinstance(features, FeaturesOnDisk):
                file.writelines(features.blocks())
            else:
                file.write(features.astype(f"<f{item_bytes}").tobytes())

    def picture_name(self, feature_key: str) -> str:
        """Relative to the root."""
        return self._path(feature_key, ".jpg").relative_to(self.root).as_posix()

    def write_picture(self, feature_key: str, jpeg: bytes) -> None:
        write_whole(self._path(feature_key, ".jpg"), jpeg)

    def keys_of(self, content_hashes: set[str]) -> set[str]:
        """Every key made from one of these files, with any settings. Reads all headers."""
        keys = (path.stem for path in self.root.glob(f"v{FORMAT_VERSION}/*/*.safetensors"))
        return {
            key
            for key in keys
            if (facts := self.facts(key)) and facts.content_hash in content_hashes
        }

    def delete(self, feature_key: str) -> None:
        self._path(feature_key).unlink(missing_ok=True)
        self._path(feature_key, ".jpg").unlink(missing_ok=True)
