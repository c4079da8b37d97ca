"""Turn a manifest, a folder or both into slides with their labels and patients."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pathal.core.errors import PathalError
from pathal.core.labels import Label, LabelScheme, infer_scheme
from pathal.sources.manifests import cells, naming
from pathal.sources.manifests.features import FeatureSource, is_table
from pathal.sources.manifests.files import FileFinder
from pathal.sources.manifests.patients import fill_in, share_splits
from pathal.sources.manifests.records import MAX_SLIDES, Record, Records
from pathal.sources.manifests.schemas import Cohort, CohortOptions, Entry, Problem, Setting


def read_cohort(
    folder: Path | None,
    manifest: Path | None,
    scheme: LabelScheme | None,
    options: CohortOptions = CohortOptions(),  # noqa: B008 (it is frozen)
    *,
    names: Collection[str] | None = None,
    features: Path | None = None,
    setting: Setting = Setting(),  # noqa: B008
) -> Cohort:
    """Read the manifest's rows, or without one every slide in the folder.

    Files are looked for under `folder`, else beside the manifest, or among `names` if given. A
    slide that has `features` needs no file. Without a `scheme`, one is inferred. A row with a bad
    label is kept, unlabelled; a row with any other fault is left out. Both are problems.
    """
    finder = FileFinder(base_folder(folder, manifest), names)
    if features and not manifest and is_table(features) and not finder.list_all():
        manifest = features
    source = FeatureSource(features, manifest, options, setting) if features else None
    found = Records(finder, source, options)
    records = found.of_manifest(manifest, setting) if manifest else found.of_folder()
    if len(records) > MAX_SLIDES:
        raise PathalError(f"A cohort can have at most {MAX_SLIDES:,} slides. Split it.")
    reader = _Reader(finder.folder, options, setting, found.notes)
    if options.labels_from_folders:
        reader.label_from_folders(records)
    if scheme is None:
        scheme = reader.infer_scheme(records, is_isup=bool(found.layout and found.layout.says_isup))
    entries = filter(None, (reader.read_entry(record, scheme) for record in records))
    kept = reader.complete(reader.drop_repeats(entries, is_joined=found.is_joined), records)
    if source and source.table:
        if not source.is_the_manifest:
            source.table.heed_labels({each.features: each.label for each in kept if each.label})
        reader.notes += source.table.describe()
    return Cohort(
        scheme,
        kept,
        sorted(dict.fromkeys(reader.problems), key=lambda problem: problem.row or 0),
        reader.notes,
        frozenset(column for record in records for column in record.cells),
        tuple(found.others),
        found.ignored,
        source,
        reader.suggested_pattern,
    )


def base_folder(folder: Path | None, manifest: Path | None) -> Path:
    if folder is None:
        if manifest is None:
            raise PathalError("Give a folder of slides, a manifest, or both.")
        return manifest.parent.resolve()
    if not folder.is_dir():
        raise PathalError(f"{folder} is not a folder. Give the folder that holds the slides.")
    return folder.resolve()


class _Reader:
    """Gathers problems and notes on the way from records to entries."""

    def __init__(
        self, folder: Path, options: CohortOptions, setting: Setting, notes: list[str]
    ) -> None:
        self._further = setting.questions.keys() - {"label"}
        self.folder, self.options, self.notes = folder, options, notes
        self.problems: list[Problem] = []
        self.suggested_pattern: str | None = None
        self._spellings: dict[tuple[str, str], str] = {}

    def label_from_folders(self, records: list[Record]) -> None:
        for record in records:
            if record.file and not cells.label_text(record.cells):
                record.cells["label"] = (self.folder / record.file).parent.name

    def infer_scheme(self, records: list[Record], *, is_isup: bool) -> LabelScheme | None:
        # A row of totals or a footnote names no slide, and must not add a class.
        texts = (cells.label_text(record.cells) for record in records if record.file)
        scheme = LabelScheme.from_text("isup") if is_isup else infer_scheme(filter(None, texts))
        if scheme:
            self.notes.append(
                f"Took the labels to be {scheme.describe()}. "
                "To change that, use --labels and --ordinal."
            )
        return scheme

    def read_entry(self, record: Record, scheme: LabelScheme | None) -> Entry | None:
        if record.problem:
            self._report(record, record.problem)
        label = self._read_label(record, scheme) if scheme and record.file else None
        if record.file is None:
            return None
        try:
            return Entry(
                path=(self.folder / record.file).resolve(),
                file=record.file,
                row=record.row,
                label=label,
                patient=self._patient(record),
                site=self._identifier(record, "site"),
                scanner=self._identifier(record, "scanner"),
                fold=self._identifier(record, "fold"),
                mpp=cells.read_mpp(record.cells.get("mpp", "")),
                split=cells.read_split(record.cells.get("split", "")),
                case=self._identifier(record, "case"),
                stain=self._identifier(record, "stain"),
                companion=cells.read_flag(record.cells.get("companion", ""), "companion"),
                answers=tuple(each for each in record.cells.items() if each[0] in self._further),
                kept=record.kept,
                has_image=record.has_image,
                features=record.features,
                features_problem=record.features_problem,
            )
        except PathalError as error:
            self._report(record, str(error))
            return None

    def drop_repeats(self, entries: Iterable[Entry], *, is_joined: bool) -> list[Entry]:
        """The GDC repeats a patient's row for each treatment and diagnosis.

        Only one diagnosis may have a grade. Other columns in which the rows differ are not kept.
        """
        firsts: dict[str, Entry] = {}
        disputed = set()
        for entry in entries:
            first = firsts.setdefault(entry.file, entry)
            if first is entry:
                continue
            same = replace(entry, row=first.row)
            if is_joined and None in (first.label, entry.label):
                label = first.label or entry.label
                first, same = replace(first, label=label), replace(same, label=label)
            if same == first:
                shared = dict(cell for cell in first.kept.items() if cell in entry.kept.items())
                firsts[entry.file] = replace(first, kept=shared)
                if not is_joined:
                    message = f"This repeats row {first.row}. The slide is used once."
                    self.problems.append(entry.problem(message))
            else:
                disputed.add(entry.file)
                message = (
                    f"Row {first.row} is about the same slide and says otherwise. "
                    "The slide is left out until one of the rows is deleted."
                )
                self.problems.append(entry.problem(message))
        return [entry for entry in firsts.values() if entry.file not in disputed]

    def complete(self, entries: list[Entry], records: list[Record]) -> list[Entry]:
        unwanted = {column for column, heading in self.options.columns.items() if not heading}
        entries, notes = fill_in(entries, unwanted)
        self.notes += notes
        splits = (record.cells.get("split", "") for record in records if record.file)
        if count := sum(split.casefold() in cells.VALIDATION for split in splits):
            self.notes.append(
                f"Validation slides ({count:,}) join the training set. pathal stops and tunes "
                "nothing on a validation set, and scores only on the test set."
            )
        if found := naming.suggest_pattern([each.file for each in entries if not each.patient]):
            self.suggested_pattern, patients = found
            self.notes.append(
                f"Slides with no patient seem to belong to {patients:,}, by their names. If so, "
                f"give the patient pattern {self.suggested_pattern} before they are split, or a "
                "patient may be in both the training and the test set."
            )
        return share_splits(entries)

    def _read_label(self, record: Record, scheme: LabelScheme) -> Label | None:
        try:
            return cells.read_label(record.cells, scheme)
        except PathalError as error:
            self._report(record, f"{error} The slide is left unlabelled.")
            return None

    def _identifier(self, record: Record, column: str) -> str | None:
        """`p01` and `P01` are one patient, spelt as in the first row that has either."""
        text = cells.read_identifier(record.cells.get(column, ""), column)
        text = naming.whole_patient(text) if text and column == "patient" else text
        return text and self._spellings.setdefault((column, text.casefold()), text)

    def _patient(self, record: Record) -> str | None:
        if (pattern := self.options.patient_pattern) and not self._identifier(record, "patient"):
            file = record.file or record.cells.get("file", "")
            record.cells["patient"] = naming.patient_from_name(file, pattern)
        return self._identifier(record, "patient")

    def _report(self, record: Record, message: str) -> None:
        """With its patient, so that an erasure finds it."""
        file, patient = record.file or record.cells.get("file"), None
        with suppress(PathalError):  # That may be the very fault.
            patient = self._patient(record)
        barcode = naming.tcga_barcode(file or "")
        patient = patient or (barcode.patient if barcode else None)
        self.problems.append(Problem(message, file or None, record.row, patient))
