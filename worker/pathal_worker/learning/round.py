"""One round of active learning. Live projects and the simulator both call `run_round`."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal.core.progress import Progress, no_progress, part_of
from pathal.core.round_settings import Decision, RoundSettings
from pathal_worker.cores import meanwhile
from pathal_worker.learning.auto import sets
from pathal_worker.learning.auto.batch import uncertainty
from pathal_worker.learning.auto.describing import plain_points
from pathal_worker.learning.auto.judge import Judge
from pathal_worker.learning.auto.ridge import Doubles
from pathal_worker.learning.bags import Bags, PackedBags
from pathal_worker.learning.checkpoint import Checkpoint
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.evidence import Evidence, gather_evidence
from pathal_worker.learning.first_batch import rank_for_diversity
from pathal_worker.learning.model import Predictions, TrainedModel
from pathal_worker.learning.network import Network, Output, infer
from pathal_worker.learning.objectives import objective_for
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.selection import Selection
from pathal_worker.learning.state import TRAINED_ON, CohortState, Integers
from pathal_worker.learning.strategies import rank_by
from pathal_worker.learning.strategies.query import Query
from pathal_worker.learning.training import Trainer

MIN_LABELS = 5
# With `auto`, the network behind the loss traces and the map sees this many patches of a slide.
EXPLAINED_PATCHES = 64


@dataclass(frozen=True)
class RoundResult:
    """With too few labels to train on, there are only decisions and a note."""

    decisions: dict[int, Decision]  # By row, in rank order within each set.
    note: str | None
    model: TrainedModel | None = None
    predictions: Predictions | None = None
    evidence: Evidence | None = None
    doubt: Doubles | None = None  # With `auto`: the chance that a person's label is wrong, or NaN.


def run_round(
    bags: Bags,
    state: CohortState,
    scheme: LabelScheme,
    settings: RoundSettings,
    *,
    progress: Progress = no_progress,
    checkpoint: Path | None = None,
    explain: bool = True,
) -> RoundResult:
    """Train, gather evidence and select. The same inputs give the same result.

    The finetune engine resumes from the file `checkpoint`, which the caller deletes in the end.
    Without `explain`, O2U and the curriculum run only if the selection needs them, and `auto`
    gives no evidence.
    """
    if not len(state.training_set):
        raise PathalError("There is no slide outside the test set. Import more slides first.")
    if settings.strategy == "auto":
        state = sets.without_pseudo_labels(state)
    with threads_for(settings):
        if obstacle := _obstacle_to_training(state, scheme):
            return _first_round(bags, state, settings, progress, obstacle)
        packed = bags.fitted(state.training_set, part_of(progress, 0, 0.2))
        target = np.where(np.isin(state.standing, TRAINED_ON), state.target, -1)
        trainer = Trainer(packed, target, objective_for(scheme), settings)
        if checkpoint and settings.engine == "finetune":
            fingerprint = _fingerprint(packed, state, scheme, settings)
            trainer = replace(trainer, checkpoint=Checkpoint(checkpoint, fingerprint))
        play = _auto_round if settings.strategy == "auto" else _trained_round
        return play(trainer, state, scheme, progress, explain=explain)


def _first_round(
    bags: Bags, state: CohortState, settings: RoundSettings, progress: Progress, note: str
) -> RoundResult:
    selection = Selection(state, settings, notes=[note])
    informative, _, _ = settings.set_sizes(len(state.training_set))
    if settings.strategy == "auto":
        features = bags.frozen(state.training_set, progress)
        points = plain_points(features, state.training_set, selection.rng)
        sets.queue(selection, informative, points, np.ones(len(points)), with_pool=False)
    else:
        selection.queue(
            informative,
            lambda rows: rank_for_diversity(bags, rows, state, selection.rng, progress),
            with_pool=False,
        )
    return RoundResult(selection.decisions, selection.note)


def _auto_round(
    trainer: Trainer, state: CohortState, scheme: LabelScheme, progress: Progress, *, explain: bool
) -> RoundResult:
    bags, settings = trainer.bags, trainer.settings
    selection = Selection(state, settings, notes=_absent_classes(state, scheme))
    informative, confident, noisy = settings.set_sizes(len(state.training_set))
    features = bags.frozen(state.training_set, lambda stage, _: progress(stage, 0.2))
    progress("Judging the labels", 0.2)
    judge = Judge(features, state, scheme, settings.seed)
    doubt = np.full(len(bags), np.nan)
    doubt[judge.rows] = judge.doubt
    head = None
    if settings.engine == "frozen":
        model = TrainedModel(bags.projection, scheme, settings, classifier=judge.classifier())
        predictions = model.from_views(judge.points, judge.patch_scores, bags)
        trainer = replace(trainer, bags=_most_attended(bags, predictions)) if explain else trainer
    else:
        head = _train(trainer, judge.trusted_rows, progress)
        model = TrainedModel(bags.projection, scheme, settings, head[0])
        predictions = model.from_output(head[1], bags)

    def select() -> None:
        unsure = uncertainty(predictions.probabilities.astype(float), ordered=scheme.ordered)
        sets.queue(selection, informative, judge.joint_points, unsure, with_pool=True)
        sets.pseudo_label(selection, confident, predictions)
        sets.flag(selection, noisy, doubt)

    evidence = None
    with meanwhile(select):
        if explain:  # Only people look at this evidence. No set depends on it.
            network, output = head or _train(trainer, judge.trusted_rows, progress)
            shown = part_of(progress, 0.5, 0.95)
            evidence = gather_evidence(
                trainer, network, output, state, shown, with_o2u=True, with_curriculum=True
            )
        progress("Selecting", 0.95)
    return RoundResult(selection.decisions, selection.note, model, predictions, evidence, doubt)


def _most_attended(bags: PackedBags, predictions: Predictions) -> PackedBags:
    if bags.lengths.max() <= EXPLAINED_PATCHES:
        return bags
    return bags.keeping([np.argsort(-own)[:EXPLAINED_PATCHES] for own in predictions.attention])


def _train(trainer: Trainer, rows: Integers, progress: Progress) -> tuple[Network, Output]:
    """A network, and its output for every slide."""
    network = trainer.train(rows, "Training", part_of(progress, 0.2, 0.5))
    return network, infer(network, trainer.bags, np.arange(len(trainer.bags)))


def _trained_round(
    trainer: Trainer, state: CohortState, scheme: LabelScheme, progress: Progress, *, explain: bool
) -> RoundResult:
    bags, settings, labelled = trainer.bags, trainer.settings, state.trained_on
    selection = Selection(state, settings, notes=_absent_classes(state, scheme))
    informative, confident, noisy = settings.set_sizes(len(state.training_set))
    network, output = _train(trainer, labelled, progress)

    needs_all = explain or bool(confident or noisy)
    evidence = gather_evidence(
        trainer,
        network,
        output,
        state,
        part_of(progress, 0.5, 0.9),
        with_o2u=settings.o2u and (needs_all or (settings.is_pathal and informative > 0)),
        with_curriculum=explain or (needs_all and settings.curriculum),
    )

    def rank(candidates: Integers) -> Ranking:
        query = Query(
            candidates=candidates,
            labelled=labelled,
            covered=np.setdiff1d(state.covered, candidates),
            trainer=trainer,
            network=network,
            output=output,
            evidence=evidence,
            rng=selection.rng,
            progress=part_of(progress, 0.9, 1),
        )
        return rank_by(settings.strategy, query)

    progress("Selecting", 0.9)
    selection.queue(informative, rank, with_pool=True)
    selection.pseudo_label(confident, evidence)
    selection.flag(noisy, evidence)
    model = TrainedModel(bags.projection, scheme, settings, network)
    predictions = model.from_output(output, bags)
    return RoundResult(selection.decisions, selection.note, model, predictions, evidence)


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
