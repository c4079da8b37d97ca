"""A table with a row of features for each slide, and which of its columns those are."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from pathal.core.errors import PathalError
from pathal.sources.manifests.cells import UNKNOWN
from pathal.sources.manifests.columns import HEADINGS, LABEL_COLUMNS, known_headings, listing
from pathal.sources.manifests.schemas import CohortOptions, Setting
from pathal.sources.manifests.tables import Row, Sheet, heading_key, parse_number, read_table

ROWS_SAMPLED = 500
CELLS_SAMPLED = 200  # Of a row, to tell the decimal mark.
MAX_SHARE_MISSING = 0.05  # Of a column, for it to be taken unasked.
MAX_SHARE_FILLED = 0.25  # Of a row.
MAX_NAME_BYTES = 255
# Only in a short heading: "Area of Gleason pattern 4 in tumour" is a measurement.
_SHORT_HEADING_WORDS = 4
_IDENTIFIER = re.compile(r"\b(id|uuid|barcode|mrn|accession|unnamed)\b|^(index|idx|row|nr|no)$")
_LIKE_A_LABEL = re.compile(
    r"\b(labels?|grade|gleason|isup|class(?! \d)|target|outcome|diagnosis|split|fold)\b|^y$"
)
_SURELY_DECIMAL = re.compile(r"[-−+]?(?:0([.,])\d+|[\d.,'\s]*\d([.,])(?:\d\d?|\d{4,}))")
_NUMBERED = re.compile(r"(.*?)(\d{1,9})")
_PLAIN_STEMS = {"", "f", "feat", "feature", "features", "dim", "emb", "embedding", "pc", "v", "x"}


class FeatureTable:
    def __init__(self, path: Path, options: CohortOptions, setting: Setting) -> None:
        self._path, self._options = path, options
        self._known = known_headings(options.columns, setting.questions)
        table = self._open()
        self._header, self._keys = table.header, list(map(heading_key, table.header))
        name_at = self._position_of("file", "patient")
        if name_at is None:
            raise PathalError(f"{path.name} has no column of slide names. Call that column 'file'.")
        self._name_at = name_at
        self.names: list[str] = []
        self._sample: dict[int, list[str]] = {}  # By the row's place.
        self._empty_cells: Counter[int] = Counter()  # By the column's place.
        self._scan(table.rows)
        self._grouped = _grouped_numbers(self._sample.values())
        self._earlier = setting.feature_columns
        self._labels: list[Mapping[int, object]] = [  # Each by the row's place.
            {
                place: cells[at]
                for place, cells in self._sample.items()
                if cells[at].casefold() not in UNKNOWN
            }
            for at in map(self._position_of, LABEL_COLUMNS)
            if at is not None
        ]
        self._take_columns()

    def heed_labels(self, by_name: Mapping[str | None, object]) -> None:
        """Labels from elsewhere may show that a column which was taken is the label in disguise."""
        names = {place: self.names[place] for place in self._sample}
        self._labels.append({at: by_name[name] for at, name in names.items() if name in by_name})
        self._take_columns()

    def _take_columns(self) -> None:
        self._chosen = self._choose(self._earlier)
        self.columns = [self._header[at] for at in self._chosen]
        gappy = {at: self._numbers(at).values() for at in self._chosen if self._empty_cells[at]}
        self._medians = {at: median(numbers) for at, numbers in gappy.items() if numbers}

    def rows(self) -> Iterator[tuple[str, Row]]:
        return ((row.cells[self._name_at], row) for row in self._open().rows)

    def values(self, row: Row) -> list[float]:
        name, fault = row.cells[self._name_at], None
        if not name or len(row.cells) > len(self._header):
            fault = "It has no slide name, or more cells than the header."
        elif max(map(len, name.encode().split(b"/"))) > MAX_NAME_BYTES:
            fault = "The slide's name is longer than a file's can be."
        empty = {at for at in self._medians if row.cells[at].casefold() in UNKNOWN}
        filled = empty if len(empty) <= MAX_SHARE_FILLED * len(self._chosen) else set()
        values = [
            self._medians[at] if at in filled else self._number(row.cells[at])
            for at in self._chosen
        ]
        if None in values:
            at = self._chosen[values.index(None)]
            fault = fault or f"'{row.cells[at]}' under '{self._header[at]}' is not a number."
        if fault:
            raise PathalError(f"Row {row.number}: {fault} Correct or remove the row.")
        return [value for value in values if value is not None]

    def describe(self) -> list[str]:
        notes = [f"Took {len(self.columns):,} columns as features: {listing(self.columns)}."]
        if empty := sum(self._empty_cells[at] for at in self._medians):
            notes.append(f"Empty cells among them ({empty:,}) count as their column's median.")
        chosen, known = set(self._chosen), set(map(heading_key, self._known))
        left = [
            heading
            for at, heading in enumerate(self._header)
            if heading and at not in chosen and self._keys[at] not in known and self._numbers(at)
        ]
        return notes + ([f"Numbers not taken as features: {listing(left)}."] if left else [])

    def _open(self) -> Sheet:
        options = self._options
        return read_table(self._path, self._known, sheet=options.sheet, encoding=options.encoding)

    def _position_of(self, *columns: str) -> int | None:
        mapped = self._options.columns
        headings = (h for each in columns for h in (mapped.get(each), *HEADINGS[each]) if h)
        keys = (key for key in map(heading_key, headings) if key in self._keys)
        return next(map(self._keys.index, keys), None)

    def _scan(self, rows: Iterator[Row]) -> None:
        """A sample from all over the table, which may be sorted by its label."""
        rng, sample = random.Random(0), list[tuple[int, list[str]]]()
        for place, row in enumerate(rows):
            self.names.append(row.cells[self._name_at])
            cells = enumerate(row.cells)
            self._empty_cells.update(at for at, cell in cells if cell.casefold() in UNKNOWN)
            if place < ROWS_SAMPLED:
                sample.append((place, row.cells))
            elif (slot := rng.randrange(place + 1)) < ROWS_SAMPLED:
                sample[slot] = place, row.cells
        if not sample:
            raise PathalError(
                f"{self._path.name} has a header and no rows. Give it a row for each slide."
            )
        self._sample = dict(sample)

    def _choose(self, earlier: Sequence[str]) -> list[int]:
        """In an order that does not depend on the table's."""
        options, pattern = self._options, self._options.feature_columns
        if earlier and not pattern and self._has_just(set(map(heading_key, earlier))):
            return [self._keys.index(heading_key(heading)) for heading in earlier]
        barred = set(map(heading_key, [*self._known, *options.ignore, *options.keep, ""]))
        free = [
            at
            for at, key in enumerate(self._keys)
            if key not in barred and not _is_called(_IDENTIFIER, self._header[at])
        ]
        if pattern:
            fitting = (at for at in free if re.search(pattern, self._header[at], re.IGNORECASE))
            chosen = list(filter(self._numbers, fitting))
        else:
            chosen = self._guess(
                [at for at in free if not _is_called(_LIKE_A_LABEL, self._header[at])]
            )
        if len(chosen) < 2:
            fit = f" that fit {pattern}" if pattern else ""
            raise PathalError(
                f"{self._path.name} has fewer than two columns of numbers{fit}, besides labels "
                f"and identifiers. Its columns are: {listing(self._header)}."
            )
        return sorted(chosen, key=lambda at: _numbered(self._keys[at]) or (self._keys[at], -1))

    def _has_just(self, earlier: set[str]) -> bool:
        """Beside f0 to f767, an f768 shows another encoder, and not a column that was left out."""
        stem, *others = {(own := _numbered(key)) and own[0] for key in earlier}
        family = {key for key in self._keys if (own := _numbered(key)) and own[0] == stem}
        return earlier <= set(self._keys) and bool(others or family <= earlier)

    def _guess(self, free: list[int]) -> list[int]:
        """A family such as f0, f1, f2 stands alone, so that an age beside it is no feature."""
        families: dict[str, list[int]] = defaultdict(list)
        for at in free:
            if numbered := _numbered(self._keys[at]):
                families[numbered[0]].append(at)
        stem = max(families, key=lambda stem: len(families[stem]), default="")
        measured = list(filter(self._is_measured, free))
        family = families[stem]
        if len(family) > 1 and (stem in _PLAIN_STEMS or 2 * len(family) > len(measured)):
            return list(filter(self._numbers, family))
        return measured

    def _is_measured(self, at: int) -> bool:
        numbers, rows = self._numbers(at), len(self._sample)
        if not numbers or rows - len(numbers) > max(1, MAX_SHARE_MISSING * rows):
            return False
        if rows < 8 or any(number % 1 for number in numbers.values()):
            return True
        counts_the_rows = len({number - place for place, number in numbers.items()}) == 1
        return not counts_the_rows and not self._follows_the_label(numbers)

    def _follows_the_label(self, numbers: dict[int, float]) -> bool:
        """Such as a 0 or 1 for low or high grade."""
        for labels in self._labels:
            pairs = [(labels[place], numbers[place]) for place in labels.keys() & numbers.keys()]
            by_label = dict(pairs)
            if len(set(pairs)) == len(by_label) <= len(pairs) / 3 and len({*by_label.values()}) > 1:
                return True
        return False

    def _numbers(self, at: int) -> dict[int, float]:
        found = ((place, self._number(cells[at])) for place, cells in self._sample.items())
        return {place: number for place, number in found if number is not None}

    def _number(self, text: str) -> float | None:
        if match := self._grouped.fullmatch(text):
            text = text.replace(match["mark"], "")
        try:
            return parse_number(text)
        except PathalError:
            return None


def _grouped_numbers(rows: Iterable[list[str]]) -> re.Pattern[str]:
    """Fits one with marks between its thousands. The table's other cells say what 1,234 means."""
    shown = (_SURELY_DECIMAL.fullmatch(cell) for cells in rows for cell in cells[:CELLS_SAMPLED])
    votes = Counter(match[1] or match[2] for match in shown if match)
    decimal, thousands = ",." if votes[","] > votes["."] else ".,"
    return re.compile(
        rf"[-−+]?[1-9]\d{{0,2}}(?P<mark>[{thousands}'\s])\d{{3}}((?P=mark)\d{{3}})*([{decimal}]\d*)?"
    )


def _numbered(key: str) -> tuple[str, int] | None:
    match = _NUMBERED.fullmatch(key)
    return match and (match[1], int(match[2]))


def _is_called(names: re.Pattern[str], heading: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", heading)
    return len(words) <= _SHORT_HEADING_WORDS and bool(names.search(" ".join(words).casefold()))
