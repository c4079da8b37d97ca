"""Which of a manifest's columns holds what."""

from collections.abc import Mapping, Sequence

from pathal.core.errors import PathalError
from pathal.sources.manifests.tables import heading_key

ISUP_HEADINGS = ("isup_grade", "isup", "isup_grade_group", "isup_group", "grade_group")

# Of several headings in one manifest, the earliest here is used.
HEADINGS: dict[str, tuple[str, ...]] = {
    "file": (
        "file", "file_path", "path", "slide_path", "image_path", "file_name", "slide_file",
        "image_file", "wsi", "image_id", "slide_id", "image_name", "slide_name", "image", "slide",
    ),
    "label": ("label", *ISUP_HEADINGS, "grade", "class", "diagnosis"),
    "gleason": ("gleason", "gleason_score"),
    "patient": ("patient", "patient_id", "subject_id", "subject", "case_id", "case"),
    "site": ("site", "data_provider", "centre", "center", "institution", "hospital"),
    "scanner": ("scanner",),
    "mpp": ("mpp", "microns_per_pixel"),
    "split": ("split",),
    "fold": ("fold",),
}  # fmt: skip


def known_headings(mapped: Mapping[str, str]) -> list[str]:
    return [*filter(None, mapped.values()), *(h for usual in HEADINGS.values() for h in usual)]


def find_columns(header: Sequence[str], mapped: Mapping[str, str]) -> dict[str, int]:
    """Return the position in `header` of each column that the manifest has."""
    keys = [heading_key(heading) for heading in header]
    taken = {heading_key(heading) for heading in mapped.values()}
    listing = ", ".join(filter(None, header))
    positions = {}
    for column, usual in HEADINGS.items():
        if column in mapped:
            found = [heading_key(mapped[column])] if mapped[column] else []
            if found and found[0] not in keys:
                raise PathalError(
                    f"The manifest has no column '{mapped[column]}'. Its columns are: {listing}."
                )
        else:
            found = [key for key in map(heading_key, usual) if key in keys and key not in taken]
        if not found:
            continue
        heading = header[keys.index(found[0])]
        if keys.count(found[0]) > 1:
            raise PathalError(f"The manifest has two columns named '{heading}'. Rename one.")
        if column == "label" and len(found) > 1 and found[0] in {"grade", "class"}:
            raise PathalError(
                f"Both '{heading}' and '{header[keys.index(found[1])]}' could hold the labels. "
                "Name the label column in the options.",
                hint=f"For example: --column label={heading}",
            )
        positions[column] = keys.index(found[0])
    if "file" not in positions:
        raise PathalError(
            f"The manifest has no column of file names. Its columns are: {listing}. "
            "Name that column 'file', or name its heading in the options.",
            hint="That is --column file=HEADING.",
        )
    return positions


def describe_columns(header: Sequence[str], positions: Mapping[str, int]) -> list[str]:
    """Say which columns were read under another name, and which were passed over."""
    renamed = [
        f"'{header[position]}' as {column}"
        for column, position in positions.items()
        if heading_key(header[position]) != column
    ]
    used = set(positions.values())
    unused = [heading for at, heading in enumerate(header) if heading and at not in used]
    notes = [f"Read {', '.join(renamed)}."] if renamed else []
    if unused:
        notes.append(f"Columns not used: {', '.join(unused)}.")
    return notes
