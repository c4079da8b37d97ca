"""A round's slides that are unlike those that its model was trained on."""

from dataclasses import replace

import numpy as np

from pathal.core.intervals import numbered_in_order
from pathal.core.round_settings import Decision
from pathal.study.rounds.snapshot import Snapshot
from pathal_worker.learning.familiarity import Familiarity, Points
from pathal_worker.learning.round import RoundResult
from pathal_worker.learning.state import TRAINED_ON

_PSEUDO_LABELS = (Decision.CONFIDENT, Decision.RETURN_PSEUDO)


def without_unlike_slides(
    result: RoundResult, snapshot: Snapshot, means: Points
) -> tuple[RoundResult, dict[int, bool]]:
    """The result with no pseudo-label for them, and whether each row that was judged is one.

    Its model can then tell new slides in the same way.
    """
    assert result.model is not None
    slides, is_trained = snapshot.slides, np.isin(snapshot.standings, TRAINED_ON)
    patient = numbered_in_order(slide.patient_id for slide in slides)
    familiarity = Familiarity.fitted(means[is_trained], patient[is_trained])
    result = replace(result, model=replace(result.model, familiarity=familiarity))
    rows = np.flatnonzero(~is_trained)
    if familiarity is None or not len(rows):
        return result, {}
    source = numbered_in_order((slides[row].site, slides[row].scanner) for row in rows)
    found = familiarity.unlike(means[rows], patient[rows], source)
    unlike = dict(zip(rows.tolist(), found.tolist(), strict=True))
    decisions = {
        row: decision
        for row, decision in result.decisions.items()
        if not (decision in _PSEUDO_LABELS and unlike.get(row))
    }
    said = f"Slides unlike those that the model was trained on: {found.sum():,}."
    if withheld := len(result.decisions) - len(decisions):
        said += f" For that, {withheld:,} that it was sure of get no pseudo-label."
    note = " ".join(filter(None, [result.note, said])) if found.any() else result.note
    return replace(result, decisions=decisions, note=note), unlike
