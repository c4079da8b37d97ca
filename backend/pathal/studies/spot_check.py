"""How often is the model wrong about the slides that only it has graded?"""

import random
from collections.abc import Iterable

from sqlalchemy import select

from pathal.audit import service as audit
from pathal.dashboard.review_yield import wilson_rate
from pathal.database import Session
from pathal.errors import ConflictError
from pathal.grading import queue
from pathal.grading.models import Purpose, QueueEntry, Reason
from pathal.projects.service import Member, lock
from pathal.rounds.models import RoundSlide
from pathal.rounds.service import trained_round
from pathal.slides.models import LabelState, Slide, SlideState
from pathal.studies.models import SpotCheck, SpotCheckSlide
from pathal.studies.repeats import repeated
from pathal.studies.schemas import NewSpotCheck, SpotCheckView, Tally

_STARTED = "spot-check.started"


def start_spot_check(session: Session, admin: Member, request: NewSpotCheck) -> SpotCheck:
    """The readings are ordinary ones, so they also label the slides."""
    project, scheme = admin.project, admin.project.scheme
    benign = scheme.classes[0] if scheme.ordered else None
    if request.benign is not None:
        benign = scheme.classes[scheme.parse(request.benign).index]
    lock(session, project)
    round_ = trained_round(session, project, None)
    if same := repeated(session, SpotCheck, _STARTED, round_, request):
        return same
    unread = (
        select(Slide.id, RoundSlide.prediction)
        .join(RoundSlide)
        .where(RoundSlide.round_id == round_.id, RoundSlide.standing != "held_out")
        .where(Slide.state == SlideState.READY, Slide.label_state == LabelState.UNLABELLED)
        .order_by(RoundSlide.row)
    )
    queued = queue.queued_slides(session, project, Purpose.GRADING)
    graded = [slide for slide in session.execute(unread) if slide.id not in queued]
    if not graded:
        raise ConflictError("No slide rests on the model alone: each has a label or is queued.")
    rng = random.Random(request.seed)
    sample = rng.sample(graded, min(request.slides, len(graded)))
    check = SpotCheck(project_id=project.id, round=round_, model_graded=len(graded), benign=benign)
    entries = [queue.grading_entry(project, s.id, Reason.SPOT_CHECK, None, rng) for s in sample]
    session.add_all([check, *entries])
    session.flush()
    session.add_all(
        SpotCheckSlide(entry_id=entry.id, check_id=check.id, prediction=slide.prediction)
        for entry, slide in zip(entries, sample, strict=True)
    )
    audit.record(
        session,
        admin.user,
        _STARTED,
        project,
        check.id,
        slides=len(sample),
        request=request.model_dump(),
    )
    return check


def spot_check_view(session: Session, check: SpotCheck) -> SpotCheckView:
    slides = session.execute(
        select(SpotCheckSlide.prediction, Slide.label, Slide.label_state)
        .join_from(SpotCheckSlide, QueueEntry)
        .join(Slide)
        .where(SpotCheckSlide.check_id == check.id)
    ).all()
    read = [slide for slide in slides if slide.label is not None]
    benign = check.benign
    missed = _tally(slide.prediction == benign for slide in read if slide.label != benign)
    cleared = _tally(slide.label != benign for slide in read if slide.prediction == benign)
    unanswered = (LabelState.UNLABELLED, LabelState.DISPUTED)
    return SpotCheckView(
        id=check.id,
        round=check.round.number,
        created_at=check.created_at,
        model_graded=check.model_graded,
        sampled=len(slides),
        unanswered=sum(slide.label_state in unanswered for slide in slides),
        benign=benign,
        errors=_tally(slide.prediction != slide.label for slide in read),
        missed_cancers=missed if benign else None,
        wrongly_cleared=cleared if benign else None,
    )


def _tally(outcomes: Iterable[bool]) -> Tally:
    listed = list(outcomes)
    count, total = sum(listed), len(listed)
    return Tally(count=count, of=total, rate=wilson_rate(count, total) if total else None)
