"""The flow of slides, and the cohort that is left."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import select

from pathal.core.labels import LabelScheme, class_name
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.html.page import Section, Table
from pathal.reports.study_report.figures import Step, flow_diagram
from pathal.reports.wording import counts
from pathal.study.models.labels import (
    LABEL_COLUMNS,
    SET_ASIDE,
    LabelSource,
    LabelState,
    SlideLabel,
)
from pathal.study.models.slides import Override, Patient, QualityFinding, Slide, SlideState, Split
from pathal.study.questions.asked import (
    first_question,
)

_SIDES = {
    Split.TRAIN: "Training",
    Split.TEST: "Test",
    Split.SEALED: "Sealed",
    None: "Not split yet",
}
_SET_ASIDE = {
    LabelState.UNSUITABLE: "Unsuitable, by readers",
    LabelState.ATYPICAL: "Atypical, by readers",
    LabelState.EXCLUDED: "Excluded by a reviewer",
}
_ORIGINS = {
    LabelSource.IMPORTED: "Imported",
    LabelSource.READERS: "Readers",
    LabelSource.REVIEW: "Reviewer",
    LabelState.DISPUTED: "Disputed",
    LabelState.UNLABELLED: "Unread",
}
_NOT_RECORDED = "Not recorded"


class CohortSlide(NamedTuple):
    patient_id: int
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


def cohort_sections(session: Session, project: Project) -> list[Section]:
    question, own = first_question(project), Slide.__table__.c
    found = session.execute(
        select(*(own[name] for name in CohortSlide._fields if name in own), *LABEL_COLUMNS)
        .add_columns(Patient.split, Patient.identifier.is_not(None).label("has_patient_id"))
        .join_from(Slide, Patient)
        .outerjoin(SlideLabel, SlideLabel.of(question))
        .where(Slide.project == project, ~Slide.companion)
    )
    slides = [
        CohortSlide._make(row[name] for name in CohortSlide._fields) for row in found.mappings()
    ]
    ready = [slide for slide in slides if slide.state == SlideState.READY]
    kept = [slide for slide in ready if slide.label_state not in SET_ASIDE]
    sides = {
        name: on_side
        for split, name in _SIDES.items()
        if (on_side := [slide for slide in kept if slide.split == split])
    }
    unusable = Counter(_cause(slide) for slide in slides if slide.state != SlideState.READY)
    set_aside = Counter(_SET_ASIDE[s.label_state] for s in ready if s.label_state in SET_ASIDE)
    steps = [
        Step(_box("Imported", slides), unusable),
        Step(_box("Passed the checks", ready), set_aside),
        Step(_box("In the study", kept), Counter()),
    ]
    flow = Section(
        "Flow of slides",
        "As the project stands now. Manifest rows that import refused, companions and erased "
        "patients are not counted. A patient's slides, and copies of one image, share a side.",
        flow_diagram(steps, [_box(name, on_side) for name, on_side in sides.items()]),
    )
    return [flow, _cohort(sides | {"All": kept}, question.scheme)]


def _cause(slide: CohortSlide) -> str:
    """Never the slide's own message, which can name files."""
    if slide.override == Override.EXCLUDE:
        return "Excluded by an admin"
    if slide.state == SlideState.PENDING:
        return "Not checked yet"
    if slide.width is None:
        return "Unreadable"
    for finding in slide.findings:
        if finding.blocking:
            return f"Quality check: {finding.code.replace('-', ' ')}"
    return "Changed file, no features or split conflict"


def _box(title: str, slides: Sequence[CohortSlide]) -> str:
    return f"{title}\n{len(slides):,} slides, {_patients(slides):,} patients"


def _patients(slides: Sequence[CohortSlide]) -> int:
    return len({slide.patient_id for slide in slides})


def _cohort(sides: dict[str, list[CohortSlide]], scheme: LabelScheme) -> Section:
    def table(
        heading: str, name_of: Callable[[CohortSlide], str | None], order: Sequence[str] = ()
    ) -> Table:
        tallies = [Counter(map(name_of, slides)) for slides in sides.values()]
        names = order or sorted(filter(None, tallies[-1]))
        rows = [counts(name, *(tally[name] for tally in tallies)) for name in names]
        return Table([heading, *sides], rows)

    sizes = [
        counts("Slides", *map(len, sides.values())),
        counts("Patients", *map(_patients, sides.values())),
    ]
    by_class = table(
        "People's label",
        lambda slide: slide.label and class_name(scheme, slide.label),
        [class_name(scheme, label) for label in scheme.classes],
    )
    by_origin = table(
        "Label from",
        lambda slide: _ORIGINS[slide.label_source or slide.label_state],
        list(_ORIGINS.values()),
    )
    tables = [Table(["Size", *sides], sizes), by_class, by_origin]
    everyone = sides["All"]
    if any(slide.site for slide in everyone):
        tables.append(table("Site", lambda slide: slide.site or _NOT_RECORDED))
    if any(slide.scanner for slide in everyone):
        tables.append(table("Scanner", lambda slide: slide.scanner or _NOT_RECORDED))
    text = f"The labels are {scheme.describe()}. Pseudo-labels are not counted here."
    if anonymous := sum(not slide.has_patient_id for slide in everyone):
        text += f" {anonymous:,} slides have no patient id, and each counts as a patient."
    return Section("Cohort", text, tables=tables)
