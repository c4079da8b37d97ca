"""What a slide's name says about its patient."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pathal.core.errors import PathalError

# The tissue source site, the participant, and the kind of sample.
_BARCODE = re.compile(r"(?i)(?<![a-z0-9])(TCGA-(\w\w)-[a-z0-9]{4})(?![a-z0-9])(?:-(\d\d))?")
# From the fewest parts of a name to the most: to join two patients is safer than to part one.
_USUAL_PATTERNS = (
    "^([^_]+)_", "^([^ ]+) ", "^([^-]+)-", "^([^_]+_[^_]+)_", "^([^-]+-[^-]+)-",
    "^([^-]+-[^-]+-[^-]+)-", r"^([^.]+)\.[^.]+\.", r"^(.*\d)[A-Za-z]\d*\.[^.]+$", "([^/]+)/[^/]+$",
)  # fmt: skip
_SLIDES_A_PATIENT = (1.1, 30)
_FEWEST_PATIENTS = 3


class Barcode(NamedTuple):
    patient: str
    site: str
    is_normal_tissue: bool


def tcga_barcode(file: str) -> Barcode | None:
    match = _BARCODE.search(posixpath.basename(file))
    return match and Barcode(match[1].upper(), match[2].upper(), (match[3] or "").startswith("1"))


def whole_patient(identifier: str) -> str:
    """The barcode of a TCGA sample or slide stands for its participant, who may have others."""
    match = _BARCODE.match(identifier)
    return match[1] if match and match[3] else identifier


def patient_from_name(file: str, pattern: str) -> str:
    if not (patient := _found(file, pattern)):
        raise PathalError(f"The patient pattern {pattern} finds no patient in this name.")
    return patient


def possible_owners(file: str, pattern: str | None) -> Iterator[str]:
    """The cases or patients whose slide this may be, likeliest first, in lower case."""
    if pattern:
        yield from filter(None, [_found(file, pattern).casefold()])
        return
    *folders, name = file.casefold().split("/")
    ends = {match.end() for match in re.finditer(r"[^\W_](?![^\W_])", name)}
    if barcode := _BARCODE.search(name):
        # It need not begin the name, and cBioPortal and Xena end a sample's before the vial.
        own = {end for end in ends if end >= barcode.end(1)} | {barcode.end()}
        yield from (name[barcode.start() : end] for end in sorted(own, reverse=True))
    yield from (name[:end] for end in sorted(ends, reverse=True))
    yield from reversed(folders)


def suggest_pattern(files: Sequence[str]) -> tuple[str, int] | None:
    """A pattern that groups the names as patients would, and how many groups it makes."""
    for pattern in _USUAL_PATTERNS:
        groups = Counter(_found(file, pattern).casefold() for file in files)
        if (
            len(groups) >= _FEWEST_PATIENTS
            and _SLIDES_A_PATIENT[0] <= len(files) / len(groups) <= _SLIDES_A_PATIENT[1]
            and all(re.search(r"\d", group) for group in groups)
        ):
            return pattern, len(groups)
    return None


def _found(file: str, pattern: str) -> str:
    """A pattern with a slash sees the path below the folder; any other sees the file's name."""
    match = re.search(pattern, file if "/" in pattern else posixpath.basename(file))
    return (match and match[min(1, match.re.groups)]) or ""
