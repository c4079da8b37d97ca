"""Where slides' patches lie. A cohort's can take gigabytes, so they are read only when wanted."""

from collections.abc import Iterable
from uuid import UUID

import numpy as np
from sqlalchemy import Text, cast, select

from pathal.core.areas.class_map import Boxes, as_boxes
from pathal.core.areas.measuring import Tissue
from pathal.platform.database import Session, in_parts
from pathal.study.models.slides import Slide
from pathal.study.rounds.snapshot import SlideRecord


def tissue_of(session: Session, slides: Iterable[SlideRecord]) -> dict[UUID, Tissue]:
    """Without any slide that has been encoded again since, and so has other patches."""
    keys = {slide.id: slide.feature_key for slide in slides}
    facts = cast(Slide.patches, Text), Slide.mpp, Slide.tissue_mm2, Slide.tissue_share
    query = select(Slide.id, Slide.feature_key, *facts).execution_options(yield_per=20)
    return {
        slide_id: Tissue(_boxes(patches), *rest)
        for part in in_parts(list(keys))
        for slide_id, key, patches, *rest in session.execute(query.where(Slide.id.in_(part)))
        if key == keys[slide_id]
    }


def _boxes(json_text: str | None) -> Boxes:
    """Many times as fast as by way of a tuple for each."""
    numbers = (json_text or "").replace("[", "").replace("]", "")
    return as_boxes(np.fromstring(numbers, np.int32, sep=","))
