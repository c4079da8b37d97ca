"""Whether a reader could have been swayed by a label or a prediction."""

from uuid import UUID

from sqlalchemy import exists, select

from pathal.platform.database import Session
from pathal.platform.projects import Member, lock_queue
from pathal.study.models.labelling import Exposure, Reading
from pathal.study.models.rounds import RoundSlide


def expose(session: Session, member: Member, *slide_ids: UUID) -> None:
    lock_queue(session, member.project)
    for slide_id in slide_ids:
        session.merge(Exposure(slide_id=slide_id, user_id=member.user.id))


def is_blind(session: Session, member: Member, slide_id: UUID) -> bool:
    shown = exists().where(Exposure.slide_id == slide_id, Exposure.user_id == member.user.id)
    if not member.is_admin:
        return not session.scalar(select(shown))
    # An admin can look up anything, so counts as having seen whatever there is to see.
    read = exists().where(
        Reading.slide_id == slide_id,
        Reading.label.is_not(None),
        Reading.user_id.is_distinct_from(member.user.id),
    )
    predicted = exists().where(RoundSlide.slide_id == slide_id, RoundSlide.prediction.is_not(None))
    return not session.scalar(select(shown | read | predicted))
