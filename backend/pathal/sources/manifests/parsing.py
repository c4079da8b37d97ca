"""Turn a manifest, a folder or both into slides with their labels and patients."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from pathal.core.errors import PathalError
from pathal.core.labels import Label, LabelScheme, infer_scheme
from pathal.sources.manifests import cells
from pathal.sources.manifests.columns import (
    ISUP_HEADINGS,
    describe_columns,
    find_columns,
    known_headings,
)
from pathal.sources.manifests.files import FileFinder
from pathal.sources.manifests.schemas import Cohort, CohortOptions, Entry, Problem
from pathal.sources.manifests.tables import heading_key, read_table

MAX_SLIDES = 1_000_000
MAX_MANIFEST_BYTES = 256 * 2**20


@dataclass
class _Record:
    """A row's text by column, and the slide that it names once that is found."""

    row: int | None
    cells: dict[str, str]
    file: str | None = None


def read_cohort(
    folder: Path | None,
    manifest: Path | None,
    scheme: LabelScheme | None,
    options: CohortOptions = CohortOptions(),  # noqa: B008 (it is frozen)
    *,
    names: Collection[str] | None = None,
) -> Cohort:
    """Read the manifest's rows, or without one every slide in the folder.

    Files are looked for under `folder`, else beside the manifest, or among `names` if given.
    Without a `scheme`, one is inferred. A row with a bad label is kept, unlabelled; a row with
    any other fault is left out. Both are reported as problems.
    """
    reader = _Reader(FileFinder(base_folder(folder, manifest), names), options)
    if manifest:
        records = reader.read_manifest(manifest)
    else:
        records = [_Record(None, {"file": file}, file) for file in reader.finder.list_all()]
    if len(records) > MAX_SLIDES:
        raise PathalError(f"A cohort can have at most {MAX_SLIDES:,} slides. Split it.")
    if options.labels_from_folders:
        reader.label_from_folders(records)
    scheme = scheme or reader.infer_scheme(records)
    entries = filter(None, (reader.read_entry(record, scheme) for record in records))
    kept = _share_splits(reader.drop_repeats(entries))
    problems = sorted(reader.problems, key=lambda problem: problem.row or 0)
    columns = frozenset(column for record in records for column in record.cells)
    return Cohort(scheme, kept, problems, reader.notes, columns)


def base_folder(folder: Path | None, manifest: Path | None) -> Path:
    if folder is None:
        if manifest is None:
            raise PathalError("Give a folder of slides, a manifest, or both.")
        return manifest.parent.resolve()
    if not folder.is_dir():
        raise PathalError(f"{folder} is not a folder. Give the folder that holds the slides.")
    return folder.resolve()


class _Reader:
    """Gathers problems and notes on the way from rows to entries."""

    def __init__(self, finder: FileFinder, options: CohortOptions) -> None:
        self.finder = finder
        self.options = options
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self._headings_say_isup = False
        self._spellings: dict[tuple[str, str], str] = {}

    def read_manifest(self, path: Path) -> list[_Record]:
        options = self.options
        if path.is_file() and path.stat().st_size > MAX_MANIFEST_BYTES:
            raise PathalError(f"{path.name} is over {MAX_MANIFEST_BYTES >> 20} MiB. Split it.")
        headings = known_headings(options.columns)
        table = read_table(path, headings, sheet=options.sheet, encoding=options.encoding)
        positions = find_columns(table.header, options.columns)
        self.notes += describe_columns(table.header, positions)
        if "label" in positions:
            heading = heading_key(table.header[positions["label"]])
            self._headings_say_isup = heading in map(heading_key, ISUP_HEADINGS)
        else:
            self._headings_say_isup = "gleason" in positions
        records = []
        for number, row in islice(table.rows, MAX_SLIDES + 1):
            # Full-width letters and digits become plain ones, except in a file's name.
            texts = {column: normalize("NFKC", row[at]) for column, at in positions.items()}
            record = _Record(number, texts | {"file": row[positions["file"]]})
            if len(row) > len(table.header):
                self._report(
                    record,
                    f"This row has {len(row)} cells under {len(table.header)} headings. Put "
                    "quotation marks round a value that holds the separator, or add the heading.",
                )
            elif not record.cells["file"]:
                self._report(record, "This row names no file. Add the name or delete the row.")
            else:
                records.append(self._find_file(record))
        if not records and not self.problems:
            raise PathalError(f"{path.name} has no rows under its header. Add one for each slide.")
        return records

    def label_from_folders(self, records: list[_Record]) -> None:
        for record in records:
            if record.file and not cells.label_text(record.cells):
                record.cells["label"] = (self.finder.folder / record.file).parent.name

    def infer_scheme(self, records: list[_Record]) -> LabelScheme | None:
        # A row of totals or a footnote names no slide, and must not add a class.
        texts = (cells.label_text(record.cells) for record in records if record.file)
        isup = LabelScheme.from_text("isup")
        scheme = isup if self._headings_say_isup else infer_scheme(filter(None, texts))
        if scheme:
            self.notes.append(
                f"Took the labels to be {scheme.describe()}. "
                "To change that, use --labels and --ordinal."
            )
        return scheme

    def read_entry(self, record: _Record, scheme: LabelScheme | None) -> Entry | None:
        label = self._read_label(record, scheme) if scheme else None
        if record.file is None:
            return None
        try:
            return Entry(
                path=(self.finder.folder / record.file).resolve(),
                file=record.file,
                row=record.row,
                label=label,
                patient=self._patient(record),
                site=self._identifier(record, "site"),
                scanner=self._identifier(record, "scanner"),
                fold=self._identifier(record, "fold"),
                mpp=cells.read_mpp(record.cells.get("mpp", "")),
                split=cells.read_split(record.cells.get("split", "")),
            )
        except PathalError as error:
            self._report(record, str(error))
            return None

    def drop_repeats(self, entries: Iterable[Entry]) -> list[Entry]:
        firsts: dict[str, Entry] = {}
        disputed = set()
        for entry in entries:
            first = firsts.setdefault(entry.file, entry)
            if first is entry:
                continue
            if replace(entry, row=first.row) == first:
                message = f"This repeats row {first.row}. The slide is used once."
            else:
                disputed.add(entry.file)
                message = (
                    f"Row {first.row} names the same slide and says otherwise. "
                    "The slide is left out until one of the rows is deleted."
                )
            self.problems.append(entry.problem(message))
        return [entry for entry in firsts.values() if entry.file not in disputed]

    def _find_file(self, record: _Record) -> _Record:
        try:
            record.file = self.finder.find(record.cells["file"])
        except PathalError as error:
            self._report(record, str(error))
        return record

    def _read_label(self, record: _Record, scheme: LabelScheme) -> Label | None:
        try:
            return cells.read_label(record.cells, scheme)
        except PathalError as error:
            self._report(record, f"{error} The slide is left unlabelled.")
            return None

    def _identifier(self, record: _Record, column: str) -> str | None:
        """`p01` and `P01` are one patient, spelt as in the first row that has either."""
        text = cells.read_identifier(record.cells.get(column, ""), column)
        return text and self._spellings.setdefault((column, text.casefold()), text)

    def _patient(self, record: _Record) -> str | None:
        if (pattern := self.options.patient_pattern) and not self._identifier(record, "patient"):
            file = record.file or record.cells["file"]
            record.cells["patient"] = cells.patient_from_name(file, pattern)
        return self._identifier(record, "patient")

    def _report(self, record: _Record, message: str) -> None:
        file, patient = record.file or record.cells["file"] or None, None
        with suppress(PathalError):  # That may be the very fault.
            patient = self._patient(record)
        self.problems.append(Problem(message, file, record.row, patient))


def _share_splits(entries: list[Entry]) -> list[Entry]:
    """Give all of a patient's slides the split that any of them has."""
    firsts: dict[str | None, Entry] = {}
    for entry in entries:
        if entry.patient and entry.split:
            first = firsts.setdefault(entry.patient, entry)
            if first.split != entry.split:
                raise PathalError(
                    f"The split column separates patient {entry.patient}: row {first.row} is "
                    f"{first.split} and row {entry.row} is {entry.split}. That would inflate the "
                    "test score. Put each patient on one side, or remove the column."
                )
    return [
        replace(entry, split=firsts[entry.patient].split) if entry.patient in firsts else entry
        for entry in entries
    ]
