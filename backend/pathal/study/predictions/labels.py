"""Reading an outside cohort, whose labels are only scored against."""

from collections.abc import Callable
from dataclasses import replace

from pathal.core.errors import PathalError
from pathal.core.evaluation.groups import SCANNER, SITE
from pathal.core.questions import FIRST_KEY
from pathal.sources.manifests import Cohort, CohortOptions, Entry
from pathal.sources.manifests.columns import LABEL_COLUMNS
from pathal.sources.manifests.tables import heading_key

_UNUSED = dict.fromkeys(("split", "fold", "companion"), "")
_NO_LABELS = dict.fromkeys(LABEL_COLUMNS, "")


def read_with_labels(
    read: Callable[[CohortOptions], Cohort], options: CohortOptions, question: str | None
) -> Cohort:
    """The labels may be of another scheme, and a fault in them must cost no slide.

    So the slides are read without them first. `question` is the key of the one that was learnt.
    """
    columns = options.columns | _UNUSED
    plain = {"columns": columns | _NO_LABELS, "labels_from_folders": False}
    cohort = read(options.model_copy(update=plain))
    has_labels = cohort.ignored_headings or options.labels_from_folders
    if question not in (None, FIRST_KEY) and "label" not in columns:
        # The usual headings hold the answers to the first question.
        columns |= _NO_LABELS | {"label": str(question)}
        has_labels = heading_key(str(question)) in map(heading_key, cohort.other_headings)
    elif any(map(columns.get, LABEL_COLUMNS)):
        has_labels = True
    if not has_labels:
        return cohort
    try:
        labelled = read(options.model_copy(update={"columns": columns}))
    except PathalError as error:
        return replace(cohort, notes=[*cohort.notes, f"No label was read. {error}"])
    by_file, known = {entry.file: entry for entry in labelled.entries}, set(cohort.problems)
    notes = labelled.notes
    if faults := [each for each in labelled.problems if each not in known]:
        first = f"row {faults[0].row}: " if faults[0].row else ""
        notes.append(
            f"Labels that cannot be used: {len(faults):,}. First, {first}{faults[0].message}"
        )
    entries = [by_file.get(entry.file, entry) for entry in cohort.entries]
    return replace(cohort, entries=entries, notes=notes)


def groups_of(entry: Entry) -> dict[str, str]:
    """What a score can be divided by."""
    places = {SITE: entry.site, SCANNER: entry.scanner}
    kept = {f"{name} (kept)" if name in places else name: own for name, own in entry.kept.items()}
    return {name: value for name, value in (places | kept).items() if value}
