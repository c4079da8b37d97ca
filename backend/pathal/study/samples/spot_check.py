"""How often is the model wrong about the slides that only it has graded?"""

import random
from contextlib import suppress

from sqlalchemy import select

from pathal.core.errors import ConflictError, PathalError
from pathal.core.finishing.goal import negative_class
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.labelling import queue
from pathal.study.models.draws import Sample, SampleItem, SampleKind
from pathal.study.models.labelling import Assignment, Purpose, QueueEntry, Reading, Reason
from pathal.study.models.labels import LABEL_STATE, LabelState, SlideLabel
from pathal.study.models.rounds import RoundSlide
from pathal.study.models.slides import Slide, SlideState
from pathal.study.rounds.drawing import draw_uniformly
from pathal.study.rounds.service import require_todays_classes, trained_round
from pathal.study.samples.first_answers import first_answers
from pathal.study.samples.panel import blind_readers
from pathal.study.samples.repeats import repeated
from pathal.study.samples.schemas import NewSpotCheck

_STARTED = "spot-check.started"


def start_spot_check(
    session: Session, actor: User | None, project: Project, request: NewSpotCheck
) -> Sample:
    """The readings are ordinary ones, so they also label the slides."""
    lock(session, project)
    round_ = require_todays_classes(trained_round(session, project, None))
    question = round_.question
    benign = None
    with suppress(PathalError):
        benign = round_.class_ids[negative_class(round_.scheme)]
    if request.benign is not None:
        benign = round_.class_ids[question.scheme.parse(request.benign).index]
    if same := repeated(session, Sample, _STARTED, round_, request):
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
    graded = {key: grade for key, grade in session.execute(unread) if grade and key not in queued}
    if not graded:
        raise ConflictError("No slide rests on the model alone: each has a label or is queued.")
    check, drawn = draw_uniformly(
        session, SampleKind.SPOT_CHECK, round_, graded, request.slides, request.seed
    )
    check.negative_class_id = benign
    rng = random.Random(f"queue {request.seed}")
    session.add_all(
        queue.grading_entry(project, each, Reason.SPOT_CHECK, None, rng, question) for each in drawn
    )
    audit_log.record(
        session,
        actor,
        _STARTED,
        project,
        check.id,
        slides=len(drawn),
        request=request.model_dump(),
    )
    return check


def ask_for_second_look(session: Session, project: Project, entry: QueueEntry) -> None:
    """Where one reader and the model differ, either may be wrong. Another reader tells which."""
    if entry.reason != Reason.SPOT_CHECK:
        return
    check, class_id = session.execute(
        select(Sample, SampleItem.class_id)
        .join(SampleItem)
        .where(SampleItem.slide_id == entry.slide_id, Sample.kind == SampleKind.SPOT_CHECK)
        .order_by(Sample.id.desc())
        .limit(1)
    ).one()
    question, slide_id = check.round.question, entry.slide_id
    since_the_draw = Reading.slide_id == slide_id, Reading.created_at >= check.created_at
    heard = first_answers(session, question, *since_the_draw)[slide_id]
    if len(heard.readers) != 1 or heard.reference in (None, question.classes_now[class_id].id):
        return
    later = select(QueueEntry.id).where(QueueEntry.slide_id == slide_id, QueueEntry.id > entry.id)
    have_seen_it = session.scalars(select(Assignment.user_id).filter_by(slide_id=slide_id)).all()
    if blind_readers(session, project).difference(have_seen_it) and not session.scalar(later):
        place = random.random()
        session.add(queue.new_entry(project, slide_id, Reason.RE_READ, place, question=question))
