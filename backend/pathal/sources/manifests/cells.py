"""Read the cells of one manifest row."""

import posixpath
import re
from collections.abc import Mapping

from pathal.core.errors import PathalError
from pathal.core.labels import Label, LabelScheme, parse_gleason
from pathal.sources.manifests.schemas import Split
from pathal.sources.manifests.tables import parse_number

MAX_IDENTIFIER_LENGTH = 200
MPP_RANGE = (0.05, 100)

# How R, pandas, databases and spreadsheets write an empty cell.
MISSING = {"", "na", "n/a", "nan", "null", "<na>", "#n/a", "\\n"}
# These could name a class, but as a patient they would make one person of many.
UNKNOWN = MISSING | {"-", "–", "?", "none", "unknown"}
SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "sealed": "test",  # As exports write it. Another project must not train on it either.
}


def read_label(cells: Mapping[str, str], scheme: LabelScheme) -> Label | None:
    text, gleason = label_text(cells), cells.get("gleason", "")
    if scheme.kind == "isup":
        group = scheme.parse(text) if text.casefold() not in UNKNOWN else None
        return group if gleason.casefold() in UNKNOWN else parse_gleason(gleason, group=group)
    try:
        return scheme.parse(cells.get("label", gleason))
    except PathalError:
        if cells.get("label", gleason).casefold() in MISSING:
            return None
        raise


def label_text(cells: Mapping[str, str]) -> str:
    text = cells.get("label", "")
    return "" if text.casefold() in MISSING else text


def read_identifier(text: str, column: str) -> str | None:
    if text.casefold() in UNKNOWN:
        return None
    if len(text) > MAX_IDENTIFIER_LENGTH:
        raise PathalError(f"The {column} is over {MAX_IDENTIFIER_LENGTH} characters. Shorten it.")
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+|#(REF|VALUE|NUM|DIV/0)!|#NAME\?", text):
        raise PathalError(
            f"A spreadsheet has turned the {column} into '{text}'. "
            "Format the column as text and enter it again."
        )
    # A data frame with one empty cell writes patient 17 as 17.0.
    return re.sub(r"^(\d+)[.,]0$", r"\1", " ".join(text.split()))


def patient_from_name(file: str, pattern: str) -> str:
    """A pattern with a slash sees the path below the folder; any other sees the file's name."""
    match = re.search(pattern, file if "/" in pattern else posixpath.basename(file))
    patient = match[min(1, match.re.groups)] if match else None
    if not patient:
        raise PathalError(f"The patient pattern {pattern} finds no patient in this name.")
    return patient


def read_mpp(text: str) -> float | None:
    if text.casefold() in UNKNOWN:
        return None
    try:
        mpp = parse_number(re.sub(r"(?i)\s*[uµμ]m(/(px|pixel))?$", "", text))
    except PathalError:
        mpp = 0
    if not MPP_RANGE[0] <= mpp <= MPP_RANGE[1]:
        raise PathalError(
            f"The mpp '{text}' is not a number from {MPP_RANGE[0]} to {MPP_RANGE[1]}. "
            "Give microns per pixel, such as 0.25 for a 40× scan."
        )
    return mpp


def read_split(text: str) -> Split | None:
    if text.casefold() in UNKNOWN:
        return None
    if text.casefold() not in SPLITS:
        raise PathalError(f"The split '{text}' is not known. Write train or test, or nothing.")
    return SPLITS[text.casefold()]
