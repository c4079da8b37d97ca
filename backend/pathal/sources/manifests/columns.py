"""Which of a manifest's columns holds what."""

from collections.abc import Collection, Mapping, Sequence

from pathal.core.errors import PathalError
from pathal.sources.manifests.tables import heading_key

MAX_HEADINGS_LISTED = 12
MAX_HEADING_LENGTH = 200  # Of a column that is kept.
ISUP_HEADINGS = (
    "isup_grade", "isup", "isup_grade_group", "isup_group", "grade_group", "gleason_grade_group",
    "gleason_group", "diagnoses.gleason_grade_group",
)  # fmt: skip
# Beside these, the GDC's `case_id` is a UUID for the same patient.
_GDC_PATIENT_HEADINGS = ("bcr_patient_barcode", "case_submitter_id", "cases.submitter_id")
# And beside these, its `slide_id` is a UUID that is in no file's name.
_GDC_SLIDE_HEADINGS = ("slide_submitter_id", "slides.submitter_id", "bcr_slide_barcode")


def _pattern_headings(which: str) -> tuple[str, ...]:
    orders = ("{which}_gleason_{noun}", "gleason_{noun}_{which}", "gleason_{which}_{noun}")
    forms = (*orders, "gleason_{noun}_({which})")
    nouns = ("", "grade", "pattern", "score")
    usual = (form.format(which=which, noun=noun) for form in forms for noun in nouns)
    return (f"{which}_pattern", *usual, f"diagnoses.{which}_gleason_grade")


# Of several headings in one manifest, the earliest here is used.
HEADINGS: dict[str, tuple[str, ...]] = {
    "file": (
        "file", "file_path", "path", "slide_path", "image_path", "file_name", "slide_file",
        "image_file", "wsi", *_GDC_SLIDE_HEADINGS, "image_id", "slide_id", "image_name",
        "slide_name", "image", "slide", "slide_barcode",
    ),
    "label": ("label", *ISUP_HEADINGS, "grade", "class", "diagnosis"),
    "gleason": ("gleason", "gleason_score", "gleason_grade", "diagnoses.gleason_score"),
    "primary_pattern": _pattern_headings("primary"),
    "secondary_pattern": _pattern_headings("secondary"),
    "patient": (
        "patient", "patient_id", "subject_id", "subject", *_GDC_PATIENT_HEADINGS, "case_id", "case",
        "patient_barcode", "participant_id", "submitter_id", "mrn",
    ),
    "case": ("case", "accession", "accession_number", "accession_no", "case_number", "case_id"),
    "stain": ("stain", "staining", "stain_name"),
    "companion": ("companion",),
    "site": ("site", "data_provider", "centre", "center", "institution", "hospital"),
    "scanner": ("scanner",),
    "mpp": ("mpp", "microns_per_pixel"),
    "split": ("split",),
    "fold": ("fold",),
}  # fmt: skip
LABEL_COLUMNS = frozenset({"label", "gleason", "primary_pattern", "secondary_pattern"})

Titles = Mapping[str, str]  # Of a project's questions, by key. The first one's key is `label`.


def known_headings(mapped: Mapping[str, str], questions: Titles) -> list[str]:
    usual = _usual_headings(questions).values()
    return [*filter(None, mapped.values()), *(heading for each in usual for heading in each)]


def require_known(mapped: Mapping[str, str], questions: Titles) -> None:
    known = _usual_headings(questions)
    if unknown := sorted(mapped.keys() - known.keys()):
        raise PathalError(
            f"'{unknown[0]}' is not a manifest column. Map one of: {', '.join(known)}."
        )


def listing(headings: Collection[str]) -> str:
    shown = list(filter(None, headings))
    more = len(shown) - MAX_HEADINGS_LISTED
    return ", ".join(shown[:MAX_HEADINGS_LISTED]) + (f" and {more:,} more" if more > 0 else "")


class Layout:
    """It is worked out as far as it can be, so that a person can be shown what to correct."""

    def __init__(
        self,
        header: Sequence[str],
        mapped: Mapping[str, str],
        ignored: Collection[str],
        kept: Collection[str],
        questions: Titles,
    ) -> None:
        require_known(mapped, questions)
        self.header = header
        self.positions: dict[str, int] = {}  # By column, or by a question's key.
        self.faults: list[PathalError] = []
        self._keys = [heading_key(heading) for heading in header]
        self._ignored = set(map(heading_key, ignored))
        taken = self._ignored | set(map(heading_key, [*mapped.values(), *kept]))
        # A question called `diagnosis` comes before the label's other names.
        for column, usual in _usual_headings(questions).items():
            free = [key for key in map(heading_key, usual) if key not in taken]
            if mapped.get(column):
                self._place_as_told(column, mapped[column])
            elif column in mapped:
                self._ignored.update(free)
            elif found := self._candidates(column, free):
                self._place(column, found)
                if column not in HEADINGS:
                    taken.update(found)
        self.ignored = [at for at in self._unplaced() if self._keys[at] in self._ignored]
        self._require_slides()

    @property
    def others(self) -> dict[str, int]:
        """By heading. Of two with one heading, the first."""
        first = {key: at for at, key in reversed(list(enumerate(self._keys)))}
        return {
            " ".join(self.header[at].split()): at
            for at in self._unplaced()
            if 0 < len(self._keys[at]) <= MAX_HEADING_LENGTH
            and first[self._keys[at]] == at
            and at not in self.ignored
        }

    @property
    def says_isup(self) -> bool:
        if "label" in self.positions:
            return self._keys[self.positions["label"]] in map(heading_key, ISUP_HEADINGS)
        return not LABEL_COLUMNS.isdisjoint(self.positions)

    def renamings(self) -> list[str]:
        return [
            f"'{self.header[at]}' as {column}"
            for column, at in self.positions.items()
            if self._keys[at] != heading_key(column)
        ]

    def _unplaced(self) -> list[int]:
        placed = set(self.positions.values())
        return [at for at in range(len(self.header)) if at not in placed]

    def _candidates(self, column: str, usual: list[str]) -> list[str]:
        found = [key for key in dict.fromkeys(usual) if key in self._keys]
        if column == "case":
            patient = self._keys[self.positions["patient"]] if "patient" in self.positions else None
            if patient in (None, "caseid", *map(heading_key, _GDC_PATIENT_HEADINGS)):
                return [key for key in found if key != "caseid"]
        return found

    def _place_as_told(self, column: str, heading: str) -> None:
        if heading_key(heading) in self._keys:
            self._place(column, [heading_key(heading)])
        else:
            self._refuse(f"The manifest has no column '{heading}'. {self._its_columns()}")

    def _place(self, column: str, found: list[str]) -> None:
        heading, *rivals = (self.header[self._keys.index(key)] for key in found)
        if self._keys.count(found[0]) > 1:
            self._refuse(f"The manifest has two columns named '{heading}'. Rename one.")
        elif column == "label" and rivals and found[0] in {"grade", "class"}:
            self._refuse(
                f"Both '{heading}' and '{rivals[0]}' could hold the labels. Say which one does.",
                hint=f"For example: --column label={heading}",
            )
        else:
            self.positions[column] = self._keys.index(found[0])

    def _require_slides(self) -> None:
        if not self.positions.keys() & {"file", "patient", "case"}:
            self._refuse(
                f"The manifest has no column of file names, patients or cases. "
                f"{self._its_columns()} Say which one names the slides.",
                hint="That is --column file=HEADING.",
            )

    def _its_columns(self) -> str:
        return f"Its columns are: {listing(self.header)}."

    def _refuse(self, message: str, hint: str | None = None) -> None:
        self.faults.append(PathalError(message, hint=hint))


def _usual_headings(questions: Titles) -> dict[str, tuple[str, ...]]:
    asked = {key: (key, title) for key, title in questions.items() if key not in HEADINGS}
    titled = {"label": ("label", *filter(None, [questions.get("label")]), *HEADINGS["label"])}
    return asked | HEADINGS | titled
