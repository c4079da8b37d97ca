"""The cohort's table: its size, labels and columns, in each set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import numpy as np

from pathal.core.evaluation.groups import Columns, groupings
from pathal.core.intervals import numbered
from pathal.core.labels import LabelScheme, class_name
from pathal.reports.html.page import Section, Table
from pathal.reports.wording import NOTHING, counts
from pathal.study.models.labels import LabelSource, LabelState
from pathal.study.models.slides import Override, QualityFinding, SlideState, Split

_ORIGINS = {
    LabelSource.IMPORTED: "Imported",
    LabelSource.READERS: "Readers",
    LabelSource.REVIEW: "Reviewer",
    LabelState.LABELLED: "Source not recorded",
    LabelState.DISPUTED: "Disputed",
    LabelState.UNLABELLED: "No label yet",
}


class CohortSlide(NamedTuple):
    id: UUID
    patient_id: int
    created_at: datetime
    state: SlideState
    override: Override | None
    width: int | None
    findings: list[QualityFinding]
    label_state: LabelState
    label_source: LabelSource | None
    label: str | None
    site: str | None
    scanner: str | None
    split: Split | None
    has_patient_id: bool


def cohort_section(
    sides: Mapping[str, Sequence[CohortSlide]], scheme: LabelScheme, columns: Columns
) -> Section:
    """The last of `sides` has every slide, in the order of `columns`."""
    *_, everyone = sides.values()

    def table(heading: str, names: Sequence[str], of_each: Sequence[str | None]) -> Table:
        name_of = {slide.id: name for slide, name in zip(everyone, of_each, strict=True)}
        tallies = [
            Counter(filter(None, (name_of[slide.id] for slide in own))) for own in sides.values()
        ]
        rows = [
            [name, *(_share(tally[name], tally.total()) for tally in tallies)] for name in names
        ]
        return Table([heading, *sides], rows)

    sizes = [Counter(slide.patient_id for slide in own) for own in sides.values()]
    size = [
        counts("Slides", *map(len, sides.values())),
        counts("Patients", *map(len, sizes)),
        ["Slides a patient: median (range)", *(_spread(list(own.values())) for own in sizes)],
    ]
    classes = {label: class_name(scheme, label) for label in scheme.classes}
    labels = [classes.get(slide.label or "") for slide in everyone]
    origins = [_ORIGINS[slide.label_source or slide.label_state] for slide in everyone]
    tables = [
        Table(["Size", *sides], size),
        table("People's label", list(classes.values()), labels),
        table("Label from", [name for name in _ORIGINS.values() if name in origins], origins),
    ]
    patient = numbered([slide.patient_id for slide in everyone])
    for heading, (group, rows) in groupings(columns, patient).items():
        names = {own: row.name for row in rows for own in row.groups}
        tables.append(table(heading, [row.name for row in rows], [names[own] for own in group]))

    text = (
        f"The slides of the flow above. The labels are {scheme.describe()}. A class's share is of "
        "the labelled slides, and those that a round chose are not a random sample. Pseudo-labels "
        "are not counted."
    )
    if anonymous := sum(not slide.has_patient_id for slide in everyone):
        text += f" {anonymous:,} slides have no patient id, and each counts as a patient."
    return Section("Cohort", text, tables=tables)


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})" if count else "0"


def _spread(sizes: Sequence[int]) -> str:
    return f"{np.median(sizes):g} ({min(sizes):,} to {max(sizes):,})" if sizes else NOTHING
