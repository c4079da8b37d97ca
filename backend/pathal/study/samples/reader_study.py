"""Do readers agree less on the slides that a round calls hard or noisy?"""

import random
from uuid import UUID

from sqlalchemy import select, update

from pathal.core.errors import ConflictError, NotFoundError
from pathal.core.round_settings import Complexity
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.labelling.queue import new_entry
from pathal.study.models.labelling import EntryState, QueueEntry, Reason
from pathal.study.models.rounds import PoolEntry, Round, RoundSlide
from pathal.study.models.samples import ReaderStudy, StudyGroup, StudySlide
from pathal.study.models.slides import Slide, SlideState
from pathal.study.rounds.service import require_todays_classes, trained_round
from pathal.study.samples.panel import panel, spare_readers
from pathal.study.samples.repeats import repeated
from pathal.study.samples.schemas import NewStudy

_STARTED = "study.started"

Candidates = dict[StudyGroup, list[tuple[UUID, str]]]  # Each slide with its label.


def start_study(
    session: Session, actor: User | None, project: Project, request: NewStudy
) -> ReaderStudy:
    lock(session, project)
    round_ = require_todays_classes(trained_round(session, project, None))
    if same := repeated(session, ReaderStudy, _STARTED, round_, request):
        return same
    candidates = _candidates(session, round_)
    if not any(candidates.values()):
        raise ConflictError("The last round has no labelled slides that are easy, hard or noisy.")
    candidates = _finishable(session, round_, candidates, request)
    study = ReaderStudy(project_id=project.id, round=round_, readers=request.readers)
    rng = random.Random(request.seed)
    chosen = [
        (
            new_entry(
                project,
                slide_id,
                Reason.STUDY,
                rng.random(),
                None,
                study.readers,
                question=round_.question,
            ),
            group,
            label,
        )
        for group, labels in candidates.items()
        for slide_id, label in rng.sample(labels, min(request.slides_per_group, len(labels)))
    ]
    session.add_all([study, *(entry for entry, _, _ in chosen)])
    session.flush()
    session.add_all(
        StudySlide(entry_id=entry.id, study_id=study.id, group=group, label=label)
        for entry, group, label in chosen
    )
    audit_log.record(
        session,
        actor,
        _STARTED,
        project,
        study.id,
        slides=len(chosen),
        request=request.model_dump(),
    )
    return study


def stop_study(session: Session, actor: User | None, project: Project, study_id: int) -> None:
    """Its unread slides leave the queue. The readings that it has stay in its figures."""
    lock(session, project)
    study = session.get(ReaderStudy, study_id)
    if study is None or study.project_id != project.id:
        raise NotFoundError(f"The project has no reader study {study_id}.")
    its_own = QueueEntry.id.in_(select(StudySlide.entry_id).filter_by(study_id=study_id))
    waiting = update(QueueEntry).where(its_own).filter_by(state=EntryState.OPEN)
    if session.scalars(waiting.values(state=EntryState.WITHDRAWN).returning(QueueEntry.id)).all():
        audit_log.record(session, actor, "study.stopped", project, study_id)


def _finishable(
    session: Session, round_: Round, candidates: Candidates, request: NewStudy
) -> Candidates:
    """The slides that have readers enough. It refuses if they cannot fill the groups."""
    members = panel(session, round_.project, with_admins=request.admins_read)
    if len(members) < request.readers:
        raise ConflictError(
            f"Each slide needs {request.readers} readers, and the project has {len(members)}. "
            "Invite more, ask for fewer, or count its admins."
        )
    slide_ids = [slide_id for slides in candidates.values() for slide_id, _ in slides]
    spare = spare_readers(session, members, round_.question, slide_ids)
    able = {
        group: [
            (slide_id, label) for slide_id, label in slides if spare[slide_id] >= request.readers
        ]
        for group, slides in candidates.items()
    }
    wanted = {group: min(request.slides_per_group, len(candidates[group])) for group in able}
    if short := [group for group in able if len(able[group]) < wanted[group]]:
        counts = ", ".join(f"{len(able[each]):,} of {wanted[each]:,} {each}" for each in short)
        raise ConflictError(
            f"The project's {len(members)} readers could finish only {counts} slides, because "
            "nobody is given a slide that they have seen. Invite someone new, or ask for fewer "
            "readers or slides."
        )
    return able


def _candidates(session: Session, round_: Round) -> Candidates:
    """Noisy slides are all that were ever flagged, with the label that they had then."""
    ready = Slide.state == SlideState.READY
    flagged = select(Slide.id, PoolEntry.label, Round).join_from(Slide, PoolEntry).join(Round)
    flagged = flagged.where(Round.question_id == round_.question_id, ready).order_by(Slide.file)
    own_names = {now: name for name, now in round_.names_now.items()}
    noisy = {key: own_names[by.names_now[label]] for key, label, by in session.execute(flagged)}
    labelled = select(Slide.id, RoundSlide.label).join(RoundSlide).order_by(RoundSlide.row)
    labelled = labelled.where(RoundSlide.round_id == round_.id, ready)

    def unflagged(complexity: Complexity) -> list[tuple[UUID, str]]:
        found = session.execute(labelled.where(RoundSlide.complexity == complexity))
        return [(slide_id, label) for slide_id, label in found if label and slide_id not in noisy]

    return {
        StudyGroup.EASY: unflagged(Complexity.EASY),
        StudyGroup.HARD: unflagged(Complexity.HARD),
        StudyGroup.NOISY: list(noisy.items()),
    }
