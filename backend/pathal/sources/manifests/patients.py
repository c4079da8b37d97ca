"""What follows for a slide from its name, and from its patient's other slides."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace

from pathal.core.errors import PathalError
from pathal.sources.manifests.naming import tcga_barcode
from pathal.sources.manifests.schemas import Entry


def fill_in(entries: list[Entry], unwanted: Container[str]) -> tuple[list[Entry], list[str]]:
    """Slides of one TCGA participant, or of one case, are one patient's. Returns notes too."""
    stated: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        if entry.patient and (owner := _owner(entry)):
            stated[owner].add(entry.patient)
    filled, from_barcodes = [], set[str]()
    for entry in entries:
        barcode, changes = tcga_barcode(entry.file), dict[str, str]()
        if barcode and not entry.site and "site" not in unwanted:
            changes["site"] = barcode.site
        if not entry.patient and "patient" not in unwanted and (owner := _owner(entry)):
            first, *others = stated.get(owner) or [owner]
            changes |= {} if others else {"patient": first}
        from_barcodes |= changes.keys() if barcode else set()
        filled.append(entry.assuming(**changes) if changes else entry)
    what = " and ".join(f"{each}s" for each in sorted(from_barcodes))
    return filled, [f"Took {what} from TCGA barcodes, where none was given."] if what else []


def share_splits(entries: list[Entry]) -> list[Entry]:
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


def _owner(entry: Entry) -> str | None:
    barcode = tcga_barcode(entry.file)
    # The word keeps case 17 apart from patient 17.
    return barcode.patient if barcode else entry.case and f"Case {entry.case}"
