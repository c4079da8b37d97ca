"""Cross-validation folds that keep a patient's slides, and copies of an image, on one side."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from pathal.core.errors import PathalError
from pathal.sources.manifests import Entry
from pathal_worker.learning.state import Integers
from pathal_worker.simulation.plan import SplitBy

DEFAULT_FOLDS = 4
# With fewer, a fold is a patient or two, and whole classes go missing from training or test.
MIN_PATIENTS = 12
OPTIMISTIC = "One patient's tissue can be in both training and test, so scores may be optimistic."


@dataclass(frozen=True)
class Folds:
    test_rows: list[Integers]
    """For each fold. All other rows are its training set."""
    notes: list[str]


def make_folds(
    entries: Sequence[Entry],
    truth: Integers,
    duplicates: Sequence[Sequence[int]],
    *,
    count: int | None = None,
    split_by: SplitBy = "auto",
    seed: int = 0,
) -> Folds:
    """Follow the manifest's `fold` or `split` column if it has one, or else stratify by label."""
    given = _given_folds(entries, count)
    by_patient, notes = _choose_unit(entries, split_by, count, given is not None)
    patients = rows_by_key(entry.patient for entry in entries) if by_patient else []
    group = _link(len(entries), [*patients, *duplicates])
    if duplicates:
        copies = len({row for rows in duplicates for row in rows})
        notes.append(f"{copies:,} images are copies of one another. Copies share a fold.")
    if given is None:
        folds = count or DEFAULT_FOLDS
        fold = stratify(truth, group, folds, seed)
        notes.insert(0, f"{folds} folds, stratified by label.")
    else:
        fold, folds, note = given
        for rows in patients:
            if len(set(fold[rows])) > 1:
                raise PathalError(
                    f"The fold column separates patient {entries[rows[0]].patient}. Put each "
                    "patient in one fold, or ignore the column with --column fold="
                )
        # Copies follow the first of their group.
        fold = fold[np.unique(group, return_index=True)[1]][group]
        notes.insert(0, note)
    test_rows = [np.flatnonzero(fold == number) for number in range(folds)]
    if not all(0 < len(rows) < len(entries) for rows in test_rows):
        raise PathalError("A fold has no test slide or no training slide. Use fewer --folds.")
    return Folds(test_rows, notes)


def rows_by_key(keys: Iterable[Hashable | None]) -> list[list[int]]:
    rows: dict[Hashable, list[int]] = {}
    for row, key in enumerate(keys):
        if key is not None:
            rows.setdefault(key, []).append(row)
    return list(rows.values())


def _given_folds(entries: Sequence[Entry], count: int | None) -> tuple[Integers, int, str] | None:
    """Each slide's fold by the manifest (-1: never tested), how many there are, and a note."""
    if any(entry.fold for entry in entries):
        if blank := next((entry for entry in entries if not entry.fold), None):
            raise PathalError(
                f"Row {blank.row} has no fold, and others do. "
                "Fill it in, or ignore the column with --column fold="
            )
        names, fold = np.unique([str(entry.fold) for entry in entries], return_inverse=True)
        count = count or len(names)
        if not 2 <= count <= len(names):
            raise PathalError(
                f"The fold column has {len(names)} values, too few for {max(2, count)} folds. "
                "Ask for fewer, or ignore the column with --column fold="
            )
        merged = f", merged into {count}" if count < len(names) else ""
        return fold % count, count, f"The manifest's own {len(names)} folds{merged}."
    is_test = np.array([entry.split == "test" for entry in entries])
    if count is None and is_test.any():
        return np.where(is_test, 0, -1), 1, "One test set, from the manifest's split column."
    return None


def _choose_unit(
    entries: Sequence[Entry], split_by: SplitBy, count: int | None, is_given: bool
) -> tuple[bool, list[str]]:
    patients = len({entry.patient for entry in entries} - {None})
    nameless = sum(entry.patient is None for entry in entries)
    if not patients:
        if split_by == "patient":
            raise PathalError(
                "No slide has a patient. Add a patient column, or use --patient-pattern."
            )
        return False, [f"There are no patient ids. {OPTIMISTIC}"]
    if split_by == "image":
        return False, [f"Split by image, as asked. {OPTIMISTIC}"]
    if split_by == "auto" and not is_given and patients + nameless < max(MIN_PATIENTS, count or 0):
        return False, [
            f"Split by image, because {patients} patients are too few "
            f"(--split-by patient overrides this). {OPTIMISTIC}"
        ]
    notes = [f"No patient of the {patients:,} is in both training and test."]
    if nameless:
        notes.append(f"{nameless:,} slides have no patient id. {OPTIMISTIC}")
    return True, notes


def _link(size: int, together: Iterable[Sequence[int]]) -> Integers:
    """Number the groups that arise when each list of rows must stay together."""
    pairs = np.array([(rows[0], row) for rows in together for row in rows], dtype=np.int64)
    links = coo_array((np.ones(len(pairs)), pairs.reshape(-1, 2).T), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def stratify(truth: Integers, group: Integers, folds: int, seed: int) -> Integers:
    if min(group.max() + 1, np.bincount(truth).max()) < folds:
        raise PathalError(
            f"{len(truth)} slides in {group.max() + 1} independent groups are too few for "
            f"{folds} folds. Use fewer --folds, or a larger cohort."
        )
    fold = np.empty(len(truth), dtype=np.int64)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for number, (_, test) in enumerate(splitter.split(truth, truth, group)):
            fold[test] = number
    return fold
