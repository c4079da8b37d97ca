"""A round's stored model: whether it may be used, and its withdrawal when a patient is erased."""

from collections.abc import Collection
from pathlib import Path
from uuid import UUID

from safetensors import SafetensorError, safe_open
from sqlalchemy import select

from pathal.core.errors import ConflictError
from pathal.core.settings import Settings
from pathal.platform import audit_log
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.sources.imaging.formats import file_hash
from pathal.study.models.rounds import Round, RoundSlide

MODEL_FILE = "model.safetensors"
# Version 1 keeps 256 principal components, which span a training set that is no larger.
_SPANNED_SLIDES = 257
_PROTOTYPES = "classifier/describer/prototypes"


def model_file(settings: Settings, round_: Round) -> Path:
    """Everything that sends or runs a model gets it here, so none uses one that is not whole."""
    if refusal := withdrawal(round_):
        raise ConflictError(refusal)
    path = round_.file(settings, MODEL_FILE)
    if _shapes(path) is None or round_.model_sha256 not in (None, file_hash(path)):
        raise ConflictError(
            f"Round {round_.number}'s model is missing or damaged. Launch a new round, or copy "
            f"rounds/{round_.folder}/{MODEL_FILE} from a backup into pathal's data folder."
        )
    return path


def withdrawal(round_: Round) -> str | None:
    """What people are told of a model that was withdrawn."""
    if round_.model_withdrawn_at is None:
        return None
    return (
        f"Round {round_.number}'s model was withdrawn on {round_.model_withdrawn_at:%Y-%m-%d}, "
        "because it held the features of a slide that was erased or removed. Launch a new round."
    )


def withdraw_models(session: Session, slide_ids: Collection[UUID]) -> None:
    """Withdraw each model that may hold one of these slides' features.

    Call it before their rows go. The files go later, with `erase_from_round_files`.
    """
    is_theirs = RoundSlide.slide_id.in_(slide_ids)
    trained_with = select(RoundSlide.round_id).where(is_theirs, RoundSlide.standing != "held_out")
    rounds = select(Round).where(
        Round.id.in_(trained_with), Round.folder.is_not(None), Round.model_withdrawn_at.is_(None)
    )
    for round_ in session.scalars(rounds).all():
        targets = select(RoundSlide.target).where(
            RoundSlide.round_id == round_.id, RoundSlide.target.is_not(None)
        )
        theirs, others = (
            set(session.scalars(targets.where(whose).distinct()))
            for whose in (is_theirs, ~is_theirs)
        )
        # The weights of a class that only they taught are little more than their features.
        if round_.settings.engine == "frozen" and (
            theirs - others or _stores_slides(session.settings, round_, trained_on=bool(theirs))
        ):
            round_.model_withdrawn_at = now()
            audit_log.record(
                session, None, "model.withdrawn", round_.project, round_.id, round=round_.number
            )


def _stores_slides(settings: Settings, round_: Round, *, trained_on: bool) -> bool:
    """Whether the file may have a slide of its training set written out, as only version 1 does.

    With a classifier it has the labelled slides, and prototypes that may be any one patch.
    """
    assert round_.metrics is not None
    if round_.model_format != 1:
        return False
    if round_.metrics.training_slides <= _SPANNED_SLIDES:
        return True
    shapes = _shapes(round_.file(settings, MODEL_FILE))
    may_have_prototypes = shapes is None or shapes.get(_PROTOTYPES, [0])[0] > 0
    return round_.settings.learning.has_classifier and (trained_on or may_have_prototypes)


def _shapes(path: Path) -> dict[str, list[int]] | None:
    """None unless the file is there and as long as its header says."""
    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_slice(name).get_shape() for name in list(file.keys())}
    except (OSError, SafetensorError):
        return None
