"""An audit's check of the held-out labels.

They are drawn at random. Were they chosen by a model's doubt, only the labels that it disagrees
with could be corrected, and its score could only rise.
"""

import random

from sqlalchemy import exists, select

from pathal.platform.database import Session
from pathal.study.cohort.counting import HELD_OUT, of_patients
from pathal.study.labelling import queue
from pathal.study.models.draws import SampleKind
from pathal.study.models.labelling import EntryState, QueueEntry, Reason
from pathal.study.models.labels import LabelSource, SlideLabel
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Slide, SlideState
from pathal.study.rounds.drawing import draw_uniformly


def check_held_out(session: Session, round_: Round, rng: random.Random) -> str | None:
    """Send to review as many as the round asks for, and return what its note should say."""
    project, question, settings = round_.project, round_.question, round_.settings
    if not (settings.held_out or (settings.is_audit and round_.goal_id is None)):
        return None
    queued = exists().where(QueueEntry.slide_id == Slide.id, QueueEntry.state == EntryState.OPEN)
    found = session.execute(
        select(Slide.path, Slide.id, SlideLabel.label)
        .join(SlideLabel, SlideLabel.of(question))
        .where(of_patients(project, HELD_OUT), Slide.state == SlideState.READY, ~Slide.companion)
        .where(SlideLabel.source != LabelSource.REVIEW, ~queued)
    )
    # Sorted here, because the two databases order text differently.
    labels = {key: label for _, key, label in sorted(found) if label in round_.scheme.classes}
    if not labels:
        return "No held-out label is left to check." if settings.held_out else None
    if not settings.held_out:
        return (
            f"The labels of held-out slides ({len(labels):,}) were not audited: a model must not "
            "sway the labels that it is scored against. An audit can draw some at random instead."
        )
    wanted, seed = settings.held_out_count(len(labels)), rng.getrandbits(48)
    _, drawn = draw_uniformly(session, SampleKind.HELD_OUT, round_, labels, wanted, seed)
    reason = Reason.HELD_OUT_CHECK
    session.add_all(
        queue.new_entry(project, each, reason, rng.random(), round_.id, question=question)
        for each in drawn
    )
    return f"Of {len(labels):,} held-out labels, {len(drawn):,} were drawn at random for review."
