"""Do readers agree less on the slides that a round calls hard or noisy?"""

import random
from uuid import UUID

from sqlalchemy import select

from pathal.core.errors import ConflictError
from pathal.core.round_settings import Complexity
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.projects import Member, lock
from pathal.study.labelling.queue import new_entry
from pathal.study.models.labelling import Reason
from pathal.study.models.rounds import PoolEntry, Round, RoundSlide
from pathal.study.models.samples import ReaderStudy, StudyGroup, StudySlide
from pathal.study.models.slides import Slide, SlideState
from pathal.study.rounds.service import require_todays_classes, trained_round
from pathal.study.samples.repeats import repeated
from pathal.study.samples.schemas import NewStudy

_STARTED = "study.started"


def start_study(session: Session, admin: Member, request: NewStudy) -> ReaderStudy:
    project = admin.project
    lock(session, project)
    round_ = require_todays_classes(trained_round(session, project, None))
    if same := repeated(session, ReaderStudy, _STARTED, round_, request):
        return same
    candidates = _candidates(session, round_)
    if not any(candidates.values()):
        raise ConflictError("The last round has no labelled slides that are easy, hard or noisy.")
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
        admin.user,
        _STARTED,
        project,
        study.id,
        slides=len(chosen),
        request=request.model_dump(),
    )
    return study


def _candidates(session: Session, round_: Round) -> dict[StudyGroup, list[tuple[UUID, str]]]:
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
