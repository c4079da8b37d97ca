"""Features that a lab already has: TRIDENT's or CLAM's HDF5 files, or a table."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from pathal.core.encoders.feature_files import HDF5_SUFFIXES
from pathal.core.errors import PathalError
from pathal.core.slide_facts import ExternalFeatures, Patch
from pathal.sources.manifests.columns import HEADINGS
from pathal.sources.manifests.tables import Row, heading_key, parse_number, read_table
from pathal_worker.encoding.store import FeatureStore, make_key

MAX_VALUES_A_SLIDE = 10**9

Bag = tuple[NDArray[Any], list[Patch]]


def feature_names(source: Path) -> list[str]:
    """The slides that it has features for, as it spells them."""
    return [name for name, _ in _bags(source)]


def import_features(
    source: Path, store: FeatureStore | None, only: Container[str] | None = None
) -> Iterator[ExternalFeatures]:
    """Check each slide's features, and copy them into the store if one is given.

    A bad file or row is one item's problem.
    """
    dimension = 0
    for name, read in _bags(source):
        if only is not None and name not in only:
            continue
        try:
            values, patches = read()
            _check(values, dimension)
        except PathalError as error:
            yield ExternalFeatures(name, None, [], 0, str(error))
            continue
        dimension = values.shape[1]
        features = np.ascontiguousarray(values, dtype=np.float16)
        key = make_key("external", features.shape, hashlib.sha256(features.data).hexdigest())
        if store and not store.has(key):
            store.write(key, features)
        yield ExternalFeatures(name, key, patches, dimension, None)


def _bags(source: Path) -> Iterator[tuple[str, Callable[[], Bag]]]:
    is_hdf5 = source.is_dir() or source.suffix.lower() in HDF5_SUFFIXES
    names: set[str] = set()
    for name, read in _hdf5_bags(source) if is_hdf5 else _table_bags(source):
        if name and name in names:
            raise PathalError(f"{source.name} has features for '{name}' twice. Keep one of them.")
        names.add(name)
        yield name, read
    if not names:
        raise PathalError(f"{source.name} has a header and no rows. Give it a row for each slide.")


def _check(values: NDArray[Any], dimension: int) -> None:
    if not values.size:
        raise PathalError("There are no features: no tissue may have been found. Extract again.")
    if dimension and values.shape[1] != dimension:
        raise PathalError(
            f"There are {values.shape[1]} features where earlier slides have {dimension}. "
            "Extract them all with one encoder."
        )
    limit = float(np.finfo(np.float16).max)
    if not (values.min() >= -limit and values.max() <= limit):
        raise PathalError(
            f"A feature is not a number between -{limit:,.0f} and {limit:,.0f}. "
            "Extract the features again, or standardise them."
        )


def _hdf5_bags(source: Path) -> Iterator[tuple[str, Callable[[], Bag]]]:
    found = [
        path
        for path in (sorted(source.rglob("*")) if source.is_dir() else [source])
        if path.suffix.lower() in HDF5_SUFFIXES and not path.name.startswith(".")
    ]
    if not found:
        raise PathalError(
            f"{source} has no .h5 files. Name CLAM's h5_files folder or TRIDENT's features folder; "
            ".pt files are not read, because loading one can run code."
        )
    # One job's folder holds coordinates, and perhaps several encoders' features, side by side.
    folders = sorted({str(path.parent) for path in found})
    if len(folders) > 1:
        raise PathalError(
            f"Several folders hold .h5 files: {', '.join(folders[:8])}. "
            "Name the one with the features."
        )
    return ((path.stem, partial(_read_hdf5, path)) for path in found)


def _read_hdf5(path: Path) -> Bag:
    try:
        with h5py.File(path, "r") as file:
            features = file.get("features")
            if not isinstance(features, h5py.Dataset) or features.dtype.kind not in "fiu":
                raise PathalError(
                    "The file has no numeric dataset called 'features'. If it holds only patch "
                    "coordinates, extract the features first."
                )
            # A slide encoder writes one vector, and some exports keep a batch axis of one.
            if not features.shape or set(features.shape[:-2]) - {1}:
                raise PathalError(
                    f"The features have the shape {features.shape}. Save a row for each patch."
                )
            if features.size > MAX_VALUES_A_SLIDE:
                raise PathalError(
                    f"The file has over {MAX_VALUES_A_SLIDE:,} values. Extract fewer patches."
                )
            values = features[()].reshape(-1, max(1, features.shape[-1]))
            return values, _read_patches(file.get("coords"), len(values))
    except (OSError, ValueError) as error:
        raise PathalError(
            f"The file is not readable as HDF5 ({error}). Copy or extract it again."
        ) from error


def _read_patches(coords: Any, count: int) -> list[Patch]:
    if not isinstance(coords, h5py.Dataset) or coords.shape not in ((count, 2), (1, count, 2)):
        return []
    corners = coords[()].reshape(count, 2).astype(int)
    # TRIDENT records the size. CLAM does not, so it is the usual distance between neighbours.
    size = coords.attrs.get("patch_size_level0")
    if size is None:
        steps = np.abs(np.diff(corners, axis=0)).max(axis=1)
        sizes, counts = np.unique(steps[steps > 0], return_counts=True)
        if not len(sizes):
            return []
        size = sizes[counts.argmax()]
    return [(x, y, int(size)) for x, y in corners.tolist()]


def _table_bags(path: Path) -> Iterator[tuple[str, Callable[[], Bag]]]:
    table = read_table(path, HEADINGS["file"])
    keys = [heading_key(heading) for heading in table.header]
    name_column = next(
        (keys.index(key) for key in map(heading_key, HEADINGS["file"]) if key in keys), None
    )
    if name_column is None:
        raise PathalError(f"{path.name} has no column of slide names. Call that column 'file'.")
    columns = _feature_columns(keys, path)

    def read(row: Row) -> Bag:
        try:
            if not row.cells[name_column] or len(row.cells) > len(keys):
                raise PathalError("It has no slide name, or more cells than the header.")
            return np.array([[parse_number(row.cells[column]) for column in columns]]), []
        except PathalError as error:
            raise PathalError(f"Row {row.number}: {error} Correct or remove the row.") from error

    return ((row.cells[name_column], partial(read, row)) for row in table.rows)


def _feature_columns(keys: Sequence[str], path: Path) -> list[int]:
    """The largest family of numbered headings, so that a label or a fold is never a feature."""
    families: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for column, key in enumerate(keys):
        if numbered := re.fullmatch(r"(.*?)(\d{1,9})", key):
            families[numbered[1]].append((int(numbered[2]), column))
    largest = max(families.values(), key=len, default=[])
    if len(largest) < 2:
        raise PathalError(
            f"{path.name} has no numbered feature columns. Head them f0, f1, f2 and so on."
        )
    return [column for _, column in sorted(largest)]
