"""Run every variant of a plan on every fold."""

from collections import defaultdict
from functools import partial

import numpy as np

from pathal.core.errors import PathalError
from pathal.core.progress import Progress, no_progress
from pathal.core.round_settings import RoundSettings
from pathal.core.settings import Settings
from pathal_worker.learning.seeding import draw_seed, stream
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.simulation.folds import make_folds
from pathal_worker.simulation.plan import Plan, Variant, sized_for
from pathal_worker.simulation.reader import reader_labels
from pathal_worker.simulation.replay import Fold, replay
from pathal_worker.simulation.results import Results
from pathal_worker.simulation.summary import Run, summarise


def simulate(cohort: LabelledCohort, plan: Plan, progress: Progress = no_progress) -> Results:
    """All variants meet the same folds and the same reader. Seeds vary batches and training."""
    truth, scheme = cohort.truth, cohort.scheme
    answers = reader_labels(truth, scheme, plan.noise, plan.noise_kind, stream(plan.seed, "reader"))
    folds = make_folds(
        cohort.entries,
        truth,
        cohort.duplicates,
        count=plan.folds,
        split_by=plan.split_by,
        seed=plan.seed,
    )
    if scheme.ordered and any(len(set(truth[rows])) < 2 for rows in folds.test_rows):
        raise PathalError("A test set has only one grade, so it has no kappa. Use fewer --folds.")
    fractions = plan.fractions(len(truth) - float(np.mean(list(map(len, folds.test_rows)))))
    full = _fully_supervised(plan)
    jobs = [(each, repeat) for each in (*full, *plan.variants) for repeat in range(each.seeds)]

    cache_folder = Settings().home / "simulations"
    cache_folder.mkdir(parents=True, exist_ok=True)
    runs: dict[str, list[Run]] = defaultdict(list)
    for number, test_rows in enumerate(folds.test_rows):
        fold = Fold.of(cohort, answers, test_rows, full[0].settings)
        read_so_far = np.rint(np.multiply([0, *fractions], len(fold.training_rows))).astype(int)
        for position, (variant, repeat) in enumerate(jobs):
            seed = draw_seed(stream(plan.seed, f"fold {number} repeat {repeat}"))
            settings = variant.settings.model_copy(update={"seed": seed})
            # A last round, which queues nothing, trains on the final readings.
            batches = [0] if variant in full else [*np.diff(read_so_far).tolist(), 0]
            stage = f"Fold {number + 1} of {len(folds.test_rows)}: {variant.name}"
            done, total = number * len(jobs) + position, len(folds.test_rows) * len(jobs)
            steps = replay(
                fold,
                [sized_for(settings, readings) for readings in batches],
                cache_folder,
                partial(_report, progress, stage, done, total),
                all_read=variant in full,
            )
            runs[variant.name].append(Run(number, repeat, steps))
    by_learner = {each.settings.learner_name: runs.pop(each.name) for each in full}
    return summarise(cohort, plan, folds, answers, fractions, by_learner, runs)


def _fully_supervised(plan: Plan) -> list[Variant]:
    """Each of the plan's learners, trained plainly on all the reader's labels."""
    given, seeds = plan.variants[0].settings, max(variant.seeds for variant in plan.variants)
    plain = RoundSettings(strategy="random", engine=given.engine, recipe=given.recipe)
    return [
        Variant(
            name=f"all labels, {learner} learner",
            settings=plain.model_copy(update={"learner": learner}),
            seeds=seeds,
        )
        for learner in sorted({variant.settings.learner_name for variant in plan.variants})
    ]


def _report(progress: Progress, stage: str, done: int, total: int, _: str, share: float) -> None:
    progress(stage, (done + share) / total)
