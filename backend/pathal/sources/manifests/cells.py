"""Read the cells of one manifest row."""

import re
from collections.abc import Mapping

from pathal.core.errors import PathalError
from pathal.core.labels import Label, LabelScheme, parse_gleason
from pathal.sources.manifests.schemas import Split
from pathal.sources.manifests.tables import parse_number

MAX_IDENTIFIER_LENGTH = 200
MPP_RANGE = (0.05, 100)

# How R, pandas, databases, spreadsheets, TCGA and the GDC write an empty cell.
MISSING = {
    "", "na", "n/a", "nan", "null", "<na>", "#n/a", "\\n", "--", "not reported", "not available",
    "not allowed to collect", "[not available]", "[not applicable]", "[not evaluated]",
    "[not reported]", "[unknown]", "[discrepancy]", "[pending]",
}  # fmt: skip
# These could name a class, but as a patient they would make one person of many.
UNKNOWN = MISSING | {"-", "–", "?", "none", "unknown", "not applicable"}
VALIDATION = {"val", "valid", "validation", "dev"}
SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "sealed": "test",  # As exports write it. Another project must not train on it either.
    **dict.fromkeys(VALIDATION, "train"),
}
_YES = {"yes", "y", "true", "1", "1.0", "x", "present", "positive"}
_NO = {"no", "n", "false", "0", "0.0", "absent", "negative", "not identified"}
_NAMED_GROUP = re.compile(r"(?i)gg|group|isup")


def read_label(cells: Mapping[str, str], scheme: LabelScheme) -> Label | None:
    if scheme.kind == "isup":
        return _read_isup(cells, scheme)
    text = cells.get("label", cells.get("gleason")) or _patterns(cells) or ""
    try:
        return scheme.parse(text)
    except PathalError:
        if text.casefold() in MISSING:
            return None
        raise


def _read_isup(cells: Mapping[str, str], scheme: LabelScheme) -> Label | None:
    """The grade group, the patterns and their sum must agree, where several are given."""
    text, score, patterns = label_text(cells), cells.get("gleason", ""), _patterns(cells)
    label = None if text.casefold() in UNKNOWN else scheme.parse(text)
    if patterns:
        label = parse_gleason(patterns, group=label)
    if score.casefold() in UNKNOWN:
        return label
    if not _NAMED_GROUP.search(score):
        return parse_gleason(score, group=label)
    named = scheme.parse(score)
    if label and label.index != named.index:
        raise PathalError(f"'{score}' contradicts grade group {label.index}. Correct one of them.")
    return label if label and label.gleason else named


def _patterns(cells: Mapping[str, str]) -> str | None:
    texts = [cells.get(column, "") for column in ("primary_pattern", "secondary_pattern")]
    given = [text for text in texts if text.casefold() not in UNKNOWN]
    if len(given) == 1 and not (label_text(cells) or cells.get("gleason")):
        raise PathalError("Only one Gleason pattern is given. Give the other too.")
    numbers = (re.sub(r"(?i)^(gleason|pattern|grade|\s)+|[.,]0$", "", text) for text in given)
    return "+".join(numbers) if len(given) == 2 else None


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


def read_flag(text: str, title: str) -> bool | None:
    if text.casefold() in UNKNOWN:
        return None
    if text.casefold() not in _YES | _NO:
        raise PathalError(f"'{title}' takes yes or no, and '{text}' is neither.")
    return text.casefold() in _YES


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
