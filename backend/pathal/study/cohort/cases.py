"""A case's slides: which are graded, and which are companions that readers open beside them."""

import re
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select, update

from pathal.core.schemas import Output
from pathal.platform.columns import now
from pathal.platform.database import Session, in_parts
from pathal.study.models.rounds import PseudoLabel
from pathal.study.models.slides import Slide, SlideState

# H&E, HE, H and E, H&E level 2, and with saffron HES or HPS. HE4 and HER2 are markers.
_ROUTINE = re.compile(r"(?i)(?<![a-z])(h ?([&+/.-]|and)? ?e\.?s?|hps)(?![a-z])(?<!he(?=4))|eosin")


class Companion(Output):
    """All that readers are told."""

    id: UUID
    stain: str | None


def is_routine(stain: str | None) -> bool:
    """Laboratories often name only the stains that are not H&E."""
    return stain is None or bool(_ROUTINE.search(stain))


def companions_of(session: Session, slide: Slide) -> list[Companion]:
    """Those that can be opened. A patient's slides that have no case count as one case."""
    found = select(Slide.id, Slide.stain).where(
        Slide.patient_id == slide.patient_id,
        Slide.case_id.is_not_distinct_from(slide.case_id),
        Slide.id != slide.id,
        Slide.state == SlideState.COMPANION,
        Slide.width.is_not(None),
    )
    ordered = found.order_by(Slide.stain.nulls_first(), Slide.file)
    return [Companion.model_validate(row) for row in session.execute(ordered)]


def take_up_roles(session: Session, ids: Sequence[UUID]) -> None:
    """Of slides that have just become companions, or ceased to be. The caller schedules them."""
    for part in in_parts(ids):
        slides = update(Slide).where(Slide.id.in_(part))
        session.execute(slides.values(stale=True))
        in_use = slides.where(Slide.state != SlideState.UNUSABLE)
        session.execute(in_use.where(Slide.companion).values(state=SlideState.COMPANION))
        session.execute(in_use.where(~Slide.companion).values(state=SlideState.PENDING))
        guessed = PseudoLabel.slide_id.in_(part), PseudoLabel.ended_at.is_(None)
        session.execute(update(PseudoLabel).where(*guessed).values(ended_at=now()))
