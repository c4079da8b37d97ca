"""One round of active learning. Live projects and the simulator both call `run_round`."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pathal.core.errors import PathalError
from pathal.core.label_errors import LabelErrors
from pathal.core.labels import LabelScheme
from pathal.core.progress import Progress, no_progress, part_of
from pathal.core.round_settings import Decision, RoundSettings, Standing
from pathal_worker.learning.bags import Bags, PackedBags
from pathal_worker.learning.checkpoint import Checkpoint
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.evidence import Evidence
from pathal_worker.learning.learners.attention import AttentionLearner
from pathal_worker.learning.learners.base import Learner, Lesson
from pathal_worker.learning.learners.kernel import KernelLearner
from pathal_worker.learning.model import Predictions, TrainedModel
from pathal_worker.learning.objectives import objective_for
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.selection import Selection
from pathal_worker.learning.state import TRAINED_ON, CohortState, Doubles, Floats, Integers
from pathal_worker.learning.strategies import selector_named
from pathal_worker.learning.strategies.query import Query
from pathal_worker.learning.training import Trainer

MIN_LABELS = 5
LEARNERS: dict[str, type[Learner]] = {"kernel": KernelLearner, "attention": AttentionLearner}

Picked = Callable[[dict[int, Decision]], None]


@dataclass(frozen=True)
class RoundResult:
    """With too few labels to train on, there are only decisions and a note."""

    decisions: dict[int, Decision]  # By row, in rank order within each set.
    note: str | None
    model: TrainedModel | None = None
    predictions: Predictions | None = None
    evidence: Evidence | None = None
    doubt: Doubles | None = None  # The chance that a person's label is wrong, or NaN.
    outlines: Floats | None = None  # For the site check. See `PackedBags.outlines`.
    marks_help: bool = True  # Whether readers should still be invited to point.
    rival: Integers | None = None  # The likeliest class but a person's label, or -1.
    label_errors: LabelErrors | None = None  # Worked out to explain a round's flags.

    @property
    def misreading(self) -> float:
        """The share of people's labels that the learner expects to be wrong."""
        return 0 if self.doubt is None else float(np.nanmean(self.doubt))


def run_round(
    bags: Bags,
    state: CohortState,
    scheme: LabelScheme,
    settings: RoundSettings,
    *,
    progress: Progress = no_progress,
    checkpoint: Path | None = None,
    explain: bool = True,
    on_picked: Picked | None = None,
) -> RoundResult:
    """Train, gather evidence and select. The same inputs give the same result.

    The finetune engine resumes from the file `checkpoint`, which the caller deletes in the end.
    Without `explain`, O2U and the curriculum run only if the selection needs them. If it does
    not, `on_picked` gets the slides to read before they run.
    """
    if not len(state.training_set):
        raise PathalError("There is no slide outside the test set. Import more slides first.")
    if not settings.learning.trains_on_pseudo_labels:
        state = state.without_pseudo_labels()
    learner = LEARNERS[settings.learner_name]
    with threads_for(settings):
        if obstacle := _obstacle_to_training(state, scheme):
            selection = Selection(state, settings, notes=[obstacle])
            informative, _, _ = settings.set_sizes(len(state.training_set))
            learner.queue_first(selection, informative, bags, progress)
            return RoundResult(selection.decisions, selection.note)
        packed = bags.fitted(state.training_set, part_of(progress, 0, 0.2))
        target = np.where(np.isin(state.standing, TRAINED_ON), state.target, -1)
        trainer = Trainer(packed, target, objective_for(scheme), settings)
        if checkpoint and settings.engine == "finetune":
            fingerprint = _fingerprint(packed, state, scheme, settings)
            trainer = replace(trainer, checkpoint=Checkpoint(checkpoint, fingerprint))
        return _select(learner(Lesson(trainer, state, scheme, progress, explain)), on_picked)


def _select(learner: Learner, on_picked: Picked | None) -> RoundResult:
    lesson, grader = learner.lesson, learner.grader
    state, settings = lesson.state, lesson.trainer.settings
    selection = Selection(state, settings, notes=_absent_classes(state, lesson.scheme))
    informative, confident, noisy = settings.set_sizes(len(state.training_set))
    selector = selector_named(settings.strategy)
    progress = part_of(lesson.progress, *((0.9, 1) if learner.evidence else (0.5, 0.5)))

    def rank(candidates: Integers) -> Ranking:
        return selector(Query(candidates, informative, learner, selection.rng, progress))

    selection.queue(informative, rank, with_pool=True)
    if lesson.explain and learner.evidence is None:
        if on_picked and informative:
            on_picked(dict(selection.decisions))
        learner.explain()
    learner.pseudo_label(selection, confident)
    learner.flag(selection, noisy)
    lesson.progress("Selecting", 1)
    has_flags = Decision.NOISY in selection.decisions.values()
    errors = learner.label_errors() if lesson.explain and has_flags else None
    if errors and settings.is_audit:
        selection.notes.append(errors.describe())
    return RoundResult(
        selection.decisions,
        selection.note,
        grader.model,
        grader.predictions,
        learner.evidence,
        learner.doubt,
        _outlines(lesson.features, state) if lesson.explain else None,
        learner.marks_help,
        learner.rival,
        errors,
    )


def _outlines(bags: PackedBags, state: CohortState) -> Floats:
    """Only those of the training slides that may have a person's label are worked out."""
    unread = np.isin(state.standing, (Standing.UNLABELLED, Standing.PSEUDO_LABELLED))
    rows = state.training_set[~unread[state.training_set]]
    own = bags.outlines(rows)
    every = np.zeros((len(unread), own.shape[1]), np.float32)
    every[rows] = own
    return every


def _obstacle_to_training(state: CohortState, scheme: LabelScheme) -> str | None:
    labels = state.target[state.trained_on]
    if len(labels) < MIN_LABELS:
        reason = f"Training needs {MIN_LABELS} labels and has {len(labels)}"
    elif len(set(labels)) == 1:
        reason = f"Training needs two classes and every label is '{scheme.classes[labels[0]]}'"
    else:
        return None
    return f"{reason}, so this round only looks for a diverse batch to read."


def _absent_classes(state: CohortState, scheme: LabelScheme) -> list[str]:
    present = set(state.target[state.trained_on])
    absent = [f"'{name}'" for index, name in enumerate(scheme.classes) if index not in present]
    return [f"The model has seen no example of {', '.join(absent)}."] if absent else []


def _fingerprint(
    bags: PackedBags, state: CohortState, scheme: LabelScheme, settings: RoundSettings
) -> str:
    digest = hashlib.sha256((scheme.model_dump_json() + settings.model_dump_json()).encode())
    digest.update(np.stack([state.standing, state.target, bags.lengths]).tobytes())
    return digest.hexdigest()
