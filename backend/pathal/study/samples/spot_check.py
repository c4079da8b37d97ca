"""How often is the model wrong about the slides that only it has graded?"""

import random

from sqlalchemy import select

from pathal.core.errors import ConflictError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.projects import Member, lock
from pathal.study.labelling import queue
from pathal.study.models.labelling import Purpose, Reason
from pathal.study.models.labels import (
    LABEL_STATE,
    LabelState,
    SlideLabel,
)
from pathal.study.models.rounds import RoundSlide
from pathal.study.models.samples import SpotCheck, SpotCheckSlide
from pathal.study.models.slides import Slide, SlideState
from pathal.study.rounds.service import require_todays_classes, trained_round
from pathal.study.samples.repeats import repeated
from pathal.study.samples.schemas import NewSpotCheck

_STARTED = "spot-check.started"


def start_spot_check(session: Session, admin: Member, request: NewSpotCheck) -> SpotCheck:
    """The readings are ordinary ones, so they also label the slides."""
    project = admin.project
    lock(session, project)
    round_ = require_todays_classes(trained_round(session, project, None))
    question, names = round_.question, round_.scheme.classes
    benign = names[0] if round_.scheme.ordered else None
    if request.benign is not None:
        benign = names[question.scheme.parse(request.benign).index]
    if same := repeated(session, SpotCheck, _STARTED, round_, request):
        return same
    unread = (
        select(Slide.id, RoundSlide.prediction)
        .join(RoundSlide)
        .outerjoin(SlideLabel, SlideLabel.of(question))
        .where(RoundSlide.round_id == round_.id, RoundSlide.standing != "held_out")
        .where(Slide.state == SlideState.READY, LABEL_STATE == LabelState.UNLABELLED)
        .order_by(RoundSlide.row)
    )
    queued = queue.queued_slides(session, project, Purpose.GRADING)
    graded = [slide for slide in session.execute(unread) if slide.id not in queued]
    if not graded:
        raise ConflictError("No slide rests on the model alone: each has a label or is queued.")
    rng = random.Random(request.seed)
    sample = rng.sample(graded, min(request.slides, len(graded)))
    check = SpotCheck(project_id=project.id, round=round_, model_graded=len(graded), benign=benign)
    entries = [
        queue.grading_entry(project, s.id, Reason.SPOT_CHECK, None, rng, question) for s in sample
    ]
    session.add_all([check, *entries])
    session.flush()
    session.add_all(
        SpotCheckSlide(entry_id=entry.id, check_id=check.id, prediction=slide.prediction)
        for entry, slide in zip(entries, sample, strict=True)
    )
    audit_log.record(
        session,
        admin.user,
        _STARTED,
        project,
        check.id,
        slides=len(sample),
        request=request.model_dump(),
    )
    return check
