"""Where features lie, and whether they are whole. The worker's store reads and writes them."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open

FORMAT_VERSION = 1
HDF5_SUFFIXES = (".h5", ".hdf5")  # Of a lab's own.


class FeatureFiles:
    def __init__(self, root: Path) -> None:
        self.root = root

    def has(self, feature_key: str) -> bool:
        return self._metadata(feature_key) is not None

    def stamp(self, feature_keys: Iterable[str]) -> str:
        """Changes when any of these files is written to, replaced or lost. It opens none."""
        digest, root = hashlib.sha256(), str(self.root)
        for key in feature_keys:
            with suppress(OSError):
                found = os.stat(f"{root}/{_name(key)}")  # noqa: PTH116 (a Path takes longer)
                digest.update(f"{found.st_ino} {found.st_size} {found.st_ctime_ns}".encode())
            digest.update(key.encode())
        return digest.hexdigest()

    def dimension(self, feature_key: str) -> int:
        with safe_open(self._path(feature_key), "numpy") as file:
            return int(file.get_slice("features").get_shape()[1])

    def _metadata(self, feature_key: str) -> dict[str, str] | None:
        """None unless the file is there and whole."""
        try:
            with safe_open(self._path(feature_key), "numpy") as file:
                return dict(file.metadata())
        except (OSError, SafetensorError):
            return None

    def _path(self, feature_key: str, suffix: str = ".safetensors") -> Path:
        return self.root / _name(feature_key, suffix)


def _name(feature_key: str, suffix: str = ".safetensors") -> str:
    if not re.fullmatch("[0-9a-f]{64}", feature_key):
        raise ValueError(f"{feature_key!r} is not a feature key")
    return f"v{FORMAT_VERSION}/{feature_key[:2]}/{feature_key}{suffix}"
