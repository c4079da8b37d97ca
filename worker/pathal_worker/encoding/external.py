"""Reading features that a lab already has: TRIDENT's, CLAM's or STAMP's HDF5 files, or a table."""

import hashlib
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pathal.core.errors import PathalError
from pathal.core.slide_facts import ExternalFeatures, Patch
from pathal.sources.manifests.feature_table import FeatureTable
from pathal.sources.manifests.features import FeatureSource
from pathal.sources.manifests.tables import Row
from pathal_worker.encoding.store import FeatureStore, make_key

MAX_VALUES_A_SLIDE = 10**9
MAX_MAGNITUDE = 1e30
MAX_ROUNDING = 0.1  # Of a feature's deviation among the slide's patches.

Bag = tuple[NDArray[Any], list[Patch]]


def import_features(
    source: FeatureSource,
    store: FeatureStore | None,
    only: Container[str | None] | None = None,
    usual_dimension: int = 0,
) -> Iterator[ExternalFeatures]:
    """Check each slide's features, and copy them into the store if one is given.

    A bad file or row is one item's problem. So is a file whose number of features is not that of
    most; `usual_dimension` settles a tie.
    """

    def is_wanted(name: str) -> bool:
        return only is None or name in only

    bags: Iterator[tuple[str, Callable[[], Bag]]]
    if table := source.table:
        bags = ((name, partial(_read_row, table, row)) for name, row in table.rows())
    else:
        files = [file for file in source.files if is_wanted(file.stem)]
        dimension = _commonest_dimension(files, usual_dimension)
        bags = ((file.stem, partial(_read_hdf5, file, dimension)) for file in files)
    for name, read in bags:
        if not is_wanted(name):
            continue
        try:
            values, patches = read()
            features = _for_storing(values)
        except PathalError as error:
            yield ExternalFeatures(name, None, [], 0, str(error))
            continue
        key = make_key("external", features.shape, hashlib.sha256(features.data).hexdigest())
        if store and not store.has(key):
            store.write(key, features)
        yield ExternalFeatures(name, key, patches, features.shape[1], None)


def _for_storing(values: NDArray[Any]) -> NDArray[np.floating]:
    """In 16 bits, unless that would blur a feature, such as one of a tiny scale or a large offset.

    One vector does not show how its features vary, so it must fit exactly.
    """
    if not values.size:
        raise PathalError("There are no features: no tissue may have been found. Extract again.")
    if not (float(values.min()) >= -MAX_MAGNITUDE and float(values.max()) <= MAX_MAGNITUDE):
        raise PathalError(
            f"A feature is not a number between -{MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}. "
            "Extract the features again."
        )
    with np.errstate(over="ignore"):
        short = np.ascontiguousarray(values, np.float16)
    some = slice(None, None, 1 + len(values) // 1024)
    exact = values[some].astype(np.float64)
    rounding = np.sqrt(np.square(short[some] - exact).mean(axis=0))
    if np.isfinite(short).all() and (rounding <= MAX_ROUNDING * exact.std(axis=0)).all():
        return short
    return np.ascontiguousarray(values, np.float64)


def _read_row(table: FeatureTable, row: Row) -> Bag:
    return np.array([table.values(row)]), []


def _commonest_dimension(files: list[Path], usual: int) -> int:
    counts: Counter[int] = Counter()
    for path in files:
        with suppress(PathalError), _opened(path) as features:
            counts[features.shape[-1]] += 1
    return max(counts, key=lambda each: (counts[each], each == usual, each), default=0)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.Dataset]:
    try:
        with h5py.File(path, "r") as file:
            features = file.get("features", file.get("feats"))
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
            yield features
    except (OSError, ValueError, TypeError) as error:
        raise PathalError(
            f"The file is not readable as HDF5 ({error}). Copy or extract it again."
        ) from error


def _read_hdf5(path: Path, dimension: int) -> Bag:
    with _opened(path) as features:
        if features.size and features.shape[-1] != dimension:
            raise PathalError(
                f"There are {features.shape[-1]} features where the other slides have "
                f"{dimension}. Extract them all with one encoder."
            )
        if features.size > MAX_VALUES_A_SLIDE:
            raise PathalError(
                f"The file has over {MAX_VALUES_A_SLIDE:,} values. Extract fewer patches."
            )
        values = features[()].reshape(-1, max(1, features.shape[-1]))
        return values, _read_patches(features.file, len(values))


def _read_patches(file: h5py.File, count: int) -> list[Patch]:
    coords = file.get("coords")
    if not isinstance(coords, h5py.Dataset) or coords.shape not in ((count, 2), (1, count, 2)):
        return []
    if file.attrs.get("unit") == "um" or "tile_size_um" in file.attrs:  # STAMP's are in microns.
        return []
    corners = coords[()].reshape(count, 2).astype(int)
    size = _recorded_size(coords.attrs) or _usual_step(corners)
    return [(x, y, size) for x, y in corners.tolist()] if size > 0 else []


def _recorded_size(attributes: h5py.AttributeManager) -> int:
    """In full-resolution pixels, as TRIDENT gives it. CLAM's is in those of a level."""

    def number(name: str, otherwise: float) -> float:
        return float(np.ravel(attributes.get(name, otherwise))[0])

    downsample = number("downsample", 1 if number("patch_level", -1) == 0 else 0)
    return round(number("patch_size_level0", number("patch_size", 0) * downsample))


def _usual_step(corners: NDArray[np.int_]) -> int:
    """From a patch to its nearest neighbour."""
    places = np.unique(corners, axis=0)
    if len(places) < 2:
        return 0
    steps = KDTree(places).query(places, k=[2], p=np.inf)[0].ravel().astype(int)
    sizes, counts = np.unique(steps, return_counts=True)
    return int(sizes[counts.argmax()])
