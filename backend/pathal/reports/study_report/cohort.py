"""The flow of slides, down to the cohort that is left."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import select

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.html.page import Section
from pathal.reports.study_report.characteristics import CohortSlide, cohort_section
from pathal.reports.study_report.figures import Step, flow_diagram
from pathal.study.models.labels import LABEL_COLUMNS, SET_ASIDE, LabelState, SlideLabel
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Override, Patient, Slide, SlideState, Split
from pathal.study.questions.asked import first_question
from pathal.study.rounds.held_out import HELD_OUT, columns_of, scored_sealed_slides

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


def cohort_sections(session: Session, project: Project, round_: Round | None) -> list[Section]:
    """As the round found the project or, without one, as it stands."""
    question, own = round_.question if round_ else first_question(project), Slide.__table__.c
    found = session.execute(
        select(*(own[name] for name in CohortSlide._fields if name in own), *LABEL_COLUMNS)
        .add_columns(Patient.split, Patient.identifier.is_not(None).label("has_patient_id"))
        .join_from(Slide, Patient)
        .outerjoin(SlideLabel, SlideLabel.of(question))
        .where(Slide.project == project, ~Slide.companion)
    )
    today = [
        CohortSlide._make(row[name] for name in CohortSlide._fields) for row in found.mappings()
    ]
    slides = _at_the_time(session, round_, today) if round_ else today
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
    when = f"as round {round_.number} found it" if round_ else "as it is now"
    flow = Section(
        "Flow of slides",
        f"The project {when}. Manifest rows that import refused, companions and erased patients "
        "are not counted. A patient's slides, and copies of one image, are in the same set.",
        flow_diagram(steps, [_box(name, on_side) for name, on_side in sides.items()]),
        points=list(_since(today, slides, kept)),
    )
    scheme = round_.scheme if round_ else question.scheme
    columns = columns_of(session, [slide.id for slide in kept])
    return [flow, cohort_section(sides | {"All": kept}, scheme, columns)]


def _at_the_time(session: Session, round_: Round, today: list[CohortSlide]) -> list[CohortSlide]:
    """A round keeps the slides that it used or scored. Others are as they are today."""
    rows = select(
        RoundSlide.slide_id, RoundSlide.standing, RoundSlide.label, RoundSlide.label_source
    )
    used = {row.slide_id: row for row in session.execute(rows.filter_by(round_id=round_.id))}
    merged = Counter(round_.names_now.values())  # Such a label cannot be told in the round's terms.
    names = {now: then for then, now in round_.names_now.items() if merged[now] == 1}
    sealed = {}
    if scored := scored_sealed_slides(session, round_):
        sealed = dict(zip(scored.slide_ids, scored.answers.truth.tolist(), strict=True))
    began, slides = round_.job.started_at or round_.job.created_at, []
    for slide in today:
        if row := used.get(slide.id):
            slides.append(
                slide._replace(
                    state=SlideState.READY,
                    label_state=LabelState.LABELLED if row.label else LabelState.UNLABELLED,
                    label_source=row.label_source,
                    label=row.label,
                    split=Split.TEST if row.standing == HELD_OUT else Split.TRAIN,
                )
            )
        elif slide.id in sealed:
            as_scored = slide._replace(state=SlideState.READY, label_state=LabelState.LABELLED)
            slides.append(as_scored._replace(label=round_.scheme.classes[sealed[slide.id]]))
        elif slide.created_at <= began:
            came_back = slide.split != Split.SEALED and not _left_out_for(slide)
            state = SlideState.PENDING if came_back else slide.state
            slides.append(slide._replace(state=state, label=names.get(slide.label or "")))
    return slides


def _since(
    today: Sequence[CohortSlide], then: Sequence[CohortSlide], kept: Sequence[CohortSlide]
) -> Iterator[str]:
    if later := len(today) - len(then):
        yield f"Slides imported since: {later:,}."
    was_kept = {slide.id for slide in kept}
    causes = Counter(filter(None, (_left_out_for(each) for each in today if each.id in was_kept)))
    if causes:
        listed = (f"{cause}: {count:,}." for cause, count in sorted(causes.items()))
        yield f"Left out since. {' '.join(listed)}"


def _left_out_for(slide: CohortSlide) -> str | None:
    return _cause(slide) if slide.state != SlideState.READY else _SET_ASIDE.get(slide.label_state)


def _cause(slide: CohortSlide) -> str:
    """Never the slide's own message, which can name files."""
    if slide.override == Override.EXCLUDE:
        return "Excluded by an admin"
    if slide.state == SlideState.PENDING:
        return "Not usable yet"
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
