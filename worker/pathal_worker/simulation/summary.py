"""From the rounds of every run to mean curves and what they add up to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import sem

from pathal.core import metrics
from pathal.core.labels import LabelScheme
from pathal.core.round_settings import Decision
from pathal_worker.learning.state import Integers
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.simulation.folds import Folds
from pathal_worker.simulation.matching import match
from pathal_worker.simulation.plan import Plan, control_of
from pathal_worker.simulation.records import Step
from pathal_worker.simulation.results import (
    AllLabels,
    Estimate,
    Point,
    Results,
    SetAgreement,
    StrategyResult,
)

SETS = (Decision.NOISY, Decision.INFORMATIVE, Decision.CONFIDENT)
RETURNS = (Decision.RETURN_ORIGINAL, Decision.RETURN_PSEUDO)


@dataclass(frozen=True)
class Run:
    fold: int
    repeat: int
    steps: list[Step]

    @property
    def scored(self) -> list[Step]:
        return self.steps[1:] or self.steps


def summarise(
    cohort: LabelledCohort,
    plan: Plan,
    folds: Folds,
    answers: Integers,
    fractions: Sequence[float],
    full_runs: Mapping[str, Sequence[Run]],
    runs: Mapping[str, Sequence[Run]],
) -> Results:
    judge = _Judge(cohort.scheme, cohort.truth, answers)
    full = {learner: judge.scores(own)[:, 0] for learner, own in full_runs.items()}
    all_labels = {
        learner: AllLabels(
            **_estimate(full[learner]).model_dump(),
            balanced_accuracy=_balanced_accuracy(run.steps[0] for run in full_runs[learner]),
        )
        for learner in sorted(full, key=lambda learner: -full[learner].mean())
    }
    best = next(iter(all_labels))
    baseline = runs.get("random") or runs.get("Random")
    strategies: dict[str, StrategyResult] = {}
    controls: dict[str, StrategyResult] = {}
    ablation: dict[str, StrategyResult] = {}
    for variant in plan.variants:
        own = runs[variant.name]
        scores = judge.scores(own)
        curve = [
            judge.point(own, index, fraction, _estimate(scores[:, index]))
            for index, fraction in enumerate(fractions)
        ]
        plain = runs[variant.settings.strategy] if variant.settings.patient_aware != "off" else None
        learner = variant.settings.learner_name
        control = None if variant.is_control else runs.get(control_of(learner))
        group = controls if variant.is_control else ablation if variant.in_ablation else strategies
        group[variant.name] = StrategyResult(
            learner=learner,
            curve=curve,
            match_own=match(fractions, scores, full[learner][: len(scores)]),
            match_best=match(fractions, scores, full[best][: len(scores)]),
            mean_score=scores.mean(),
            gain_over_random=judge.gain(own, baseline)
            if baseline and variant.name.casefold() != "random"
            else None,
            gain_over_control=judge.gain(own, control) if control else None,
            gain_over_plain=judge.gain(own, plain) if plain else None,
            seeds=variant.seeds,
            seconds_per_round=_mean(
                step.seconds for run in own for step in run.steps[1:-1] or run.steps
            ),
            snapshots=[step.snapshot for step in own[0].scored],
        )
    return Results(
        metric="qwk" if cohort.scheme.ordered else "accuracy",
        all_labels=all_labels,
        full_supervision=all_labels[best].mean,
        full_supervision_error=all_labels[best].error,
        full_supervision_balanced_accuracy=all_labels[best].balanced_accuracy,
        strategies=strategies,
        controls=controls,
        ablation=ablation,
        scheme=cohort.scheme,
        slides=len(cohort.entries),
        patients=len({entry.patient for entry in cohort.entries} - {None}),
        folds=len(folds.test_rows),
        plan=plan,
        notes=cohort.notes,
        fold_notes=folds.notes,
        problems=cohort.problems,
    )


@dataclass(frozen=True)
class _Judge:
    scheme: LabelScheme
    truth: Integers
    answers: Integers

    def scores(self, runs: Sequence[Run]) -> NDArray[np.float64]:
        """[folds, points], averaged over seeds; with one fold, [seeds, points].

        Seeds on one fold share their test slides, so they are not independent of each other.
        """
        confusions = np.array([[step.confusion for step in run.scored] for run in runs])
        scores = np.array(
            [[metrics.score_of(each, self.scheme) for each in own] for own in confusions]
        )
        by_fold = scores.reshape(runs[-1].fold + 1, -1, scores.shape[1])
        return np.asarray(by_fold.mean(axis=1) if len(by_fold) > 1 else scores)

    def gain(self, runs: Sequence[Run], baseline: Sequence[Run]) -> Estimate:
        """Only seeds that both were run with count, so that luck in the first batch cancels."""
        last = min(runs[-1].repeat, baseline[-1].repeat)
        own, base = (
            self.scores([r for r in each if r.repeat <= last]) for each in (runs, baseline)
        )
        return _estimate((own - base).mean(axis=1))

    def point(self, runs: Sequence[Run], index: int, fraction: float, score: Estimate) -> Point:
        steps = [run.scored[index] for run in runs]
        concentrations = [step.snapshot.grade_concentration for step in steps]
        known = [value for value in concentrations if value is not None]
        returned = [back for run in runs for back in _came_back(run.scored[index:])]
        return Point(
            fraction=fraction,
            readings=_mean(step.readings for step in steps),
            score=score.mean,
            error=score.error,
            balanced_accuracy=_balanced_accuracy(steps),
            patients_covered=_mean(step.patients_covered for step in steps),
            grade_concentration=_mean(known) if known else None,
            sets={name: found for name in SETS if (found := self._agreement(steps, name))},
            pool_returned=_mean(returned) if returned else None,
        )

    def _agreement(self, steps: Sequence[Step], decision: Decision) -> SetAgreement | None:
        slides = [pair for step in steps for pair in step.decided.get(decision, []) if pair[1] >= 0]
        if not slides:
            return None
        rows, predicted = np.array(slides).T
        labels = self.answers[rows] if decision == Decision.NOISY else predicted
        confusion = metrics.confusion_matrix(self.truth[rows], labels, len(self.scheme.classes))
        return SetAgreement(
            slides=len(rows) / len(steps),
            agreement=metrics.accuracy(confusion),
            qwk=metrics.quadratic_kappa(confusion) if self.scheme.ordered else None,
        )


def _came_back(steps: Sequence[Step]) -> list[bool]:
    """For each label that the first of these rounds flagged, whether a later one returned it."""
    if len(steps) < 3:
        return []  # The last round only trains, so nothing could have come back.
    returned = {row for s in steps[1:] for kind in RETURNS for row, _ in s.decided.get(kind, [])}
    return [row in returned for row, _ in steps[0].decided.get(Decision.NOISY, [])]


def _estimate(values: NDArray[np.float64]) -> Estimate:
    error = sem(values) if len(values) > 1 else None
    return Estimate(mean=values.mean(), error=error)


def _balanced_accuracy(steps: Iterable[Step]) -> float:
    return _mean(metrics.balanced_accuracy(np.array(step.confusion)) for step in steps)


def _mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))
