"""A manifest's rows as text, each with the slide that it is about."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from pathal.core.errors import NotFoundError, PathalError
from pathal.sources.manifests import cells
from pathal.sources.manifests.columns import LABEL_COLUMNS, Layout, known_headings, listing
from pathal.sources.manifests.features import FeatureSource
from pathal.sources.manifests.files import FileFinder
from pathal.sources.manifests.matching import match_to_slides
from pathal.sources.manifests.naming import possible_owners, tcga_barcode, whole_patient
from pathal.sources.manifests.schemas import CohortOptions, Setting
from pathal.sources.manifests.tables import Row, Sheet, read_table

MAX_SLIDES = 1_000_000
MAX_MANIFEST_BYTES = 256 * 2**20
MAX_KEPT_COLUMNS = 100
MAX_KEPT_LENGTH = 1000

NO_FEATURES = "The stored features have no slide of this name."


@dataclass
class Record:
    row: int | None
    cells: dict[str, str]  # By column, or by a question's key.
    kept: dict[str, str] = field(default_factory=dict)  # By heading.
    file: str | None = None  # None: it is left out.
    has_image: bool = True
    features: str | None = None
    features_problem: str | None = None
    problem: str | None = None


def open_manifest(path: Path, options: CohortOptions, setting: Setting) -> tuple[Sheet, Layout]:
    if path.is_file() and path.stat().st_size > MAX_MANIFEST_BYTES:
        raise PathalError(f"{path.name} is over {MAX_MANIFEST_BYTES >> 20} MiB. Split it.")
    headings = known_headings(options.columns, setting.questions)
    table = read_table(path, headings, sheet=options.sheet, encoding=options.encoding)
    return table, Layout(
        table.header, options.columns, options.ignore, options.keep, setting.questions
    )


class Records:
    """A slide is a file that the `finder` has, or else a name among the `features`."""

    def __init__(
        self, finder: FileFinder, features: FeatureSource | None, options: CohortOptions
    ) -> None:
        self._finder, self._features, self._options = finder, features, options
        self.notes: list[str] = []
        self.layout: Layout | None = None
        self.others: dict[str, int] = {}
        self.ignored: list[str] = []
        self.is_joined = False
        self._kept: dict[str, None] = {}

    def of_folder(self) -> list[Record]:
        slides = self._slides()
        with_images = [slide for slide in slides if slide.has_image]
        if 0 < len(with_images) < len(slides):
            self.notes.append(
                f"The features of {len(slides) - len(with_images):,} slides are left out, as the "
                "folder has no image of them. A manifest that lists them brings them in."
            )
        return with_images or slides

    def of_manifest(self, path: Path, setting: Setting) -> list[Record]:
        table, layout = open_manifest(path, self._options, setting)
        if layout.faults:
            raise layout.faults[0]
        features = self._features
        taken = set(features.columns if features and features.is_the_manifest else ())
        self.layout, self.ignored = layout, [layout.header[at] for at in layout.ignored]
        self.others = {
            name: at for name, at in layout.others.items() if table.header[at] not in taken
        }
        rows = [self._record(layout, row) for row in islice(table.rows, MAX_SLIDES + 1)]
        if not rows:
            raise PathalError(f"{path.name} has no rows under its header. Add one for each slide.")
        if renamed := layout.renamings():
            self.notes.append(f"Read {', '.join(renamed)}.")
        if self._kept:
            most = f", up to {MAX_KEPT_COLUMNS}" if len(self._kept) == MAX_KEPT_COLUMNS else ""
            self.notes.append(f"Other columns{most}: {listing(self._kept)}.")
        if "file" not in layout.positions:
            return list(self._joined(rows))
        unfound = [record for record in rows if not record.problem and self._lacks_file(record)]
        self._match_features([record for record in rows if record.file] + unfound)
        return rows

    def _record(self, layout: Layout, row: Row) -> Record:
        # Full-width letters and digits become plain ones, except in a file's name.
        texts = {
            column: row.cells[at] if column == "file" else normalize("NFKC", row.cells[at])
            for column, at in layout.positions.items()
        }
        record = Record(row.number, texts)
        for heading, at in self.others.items():
            has_room = heading in self._kept or len(self._kept) < MAX_KEPT_COLUMNS
            if has_room and row.cells[at].casefold() not in cells.MISSING:
                self._kept[heading] = None
                record.kept[heading] = row.cells[at][:MAX_KEPT_LENGTH]
        if len(row.cells) > len(layout.header):
            record.problem = (
                f"This row has {len(row.cells)} cells under {len(layout.header)} headings. Put "
                "quotation marks round a value that holds the separator, or add the heading."
            )
        elif texts.get("file") == "":
            record.problem = "This row names no file. Add the name or delete the row."
        return record

    def _lacks_file(self, record: Record) -> bool:
        """Finds it if it can. A name that fits several files is a problem, and does not lack."""
        try:
            record.file = self._finder.find(record.cells["file"])
        except PathalError as error:
            record.problem = str(error)
            return isinstance(error, NotFoundError)
        return False

    def _match_features(self, records: list[Record]) -> list[str]:
        """Returns the names that fit none of them."""
        if self._features is None:
            return []
        slides = [record.file or record.cells["file"] for record in records]
        matching = match_to_slides(self._features.names, slides, "features")
        for record, slide in zip(records, slides, strict=True):
            record.features = matching.names.get(slide)
            problem = None if record.features else matching.problems.get(slide, NO_FEATURES)
            if record.file:
                record.features_problem = problem
            else:
                record.file, record.has_image, record.problem = record.features, False, problem
        return matching.spare

    def _slides(self) -> list[Record]:
        images = [Record(None, {"file": file}, file=file) for file in self._finder.list_all()]
        return images + [
            Record(None, {"file": name}, file=name, has_image=False, features=name)
            for name in self._match_features(images)
        ]

    def _joined(self, rows: list[Record]) -> Iterator[Record]:
        """For a table with a row for each patient or case."""
        self.is_joined = True
        yield from (row for row in rows if row.problem)
        owners = {column: _by_identifier(rows, column) for column in ("case", "patient")}
        patterns = {"case": None, "patient": self._options.patient_pattern}
        used: set[int | None] = set()
        for slide in self._slides():
            found = (
                rows_of[owner]
                for column, rows_of in owners.items()
                for owner in possible_owners(slide.cells["file"], patterns[column])
                if owner in rows_of
            )
            own = next(found, [])
            used.update(row.row for row in own)
            yield from (_under(row, slide) for row in own)
            if not own:
                problem = "The table has no row for this slide's patient or case."
                yield replace(slide, file=None, problem=problem)
        if not used:
            raise PathalError(
                "The manifest has no column of file names, and no slide's name or folder begins "
                "with one of its patients or cases. Say which column names the "
                "files, or give a pattern that finds the patient in a name.",
                hint="That is --column file=HEADING, or --patient-pattern.",
            )
        self.notes.append(
            "The table has no column of file names, so each slide takes the row of its patient "
            f"or case, with its label. Rows with no slide: {len(rows) - len(used):,}."
        )


def _by_identifier(rows: list[Record], column: str) -> dict[str, list[Record]]:
    found = defaultdict(list)
    for row in rows:
        with suppress(PathalError):
            name = cells.read_identifier(row.cells.get(column, ""), column)
            if name and not row.problem:
                found[name.casefold()].append(row)
    return found


def _under(row: Record, slide: Record) -> Record:
    record = replace(slide, row=row.row, cells=row.cells | slide.cells, kept=row.kept)
    barcode, labels = tcga_barcode(slide.cells["file"]), row.cells.keys() & LABEL_COLUMNS
    owner = row.cells.get("patient", "")
    if barcode and barcode.is_normal_tissue and labels and whole_patient(owner) == owner:
        record.cells |= dict.fromkeys(labels, "")
        record.problem = "Its barcode is of normal tissue, so it does not get its patient's label."
    return record
