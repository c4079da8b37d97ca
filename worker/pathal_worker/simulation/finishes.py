"""Finish a labelled cohort several times, and say what that took."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from pathal.core.finishing import Goal
from pathal.core.labels import LabelScheme
from pathal.core.progress import Progress, no_progress, part_of
from pathal.reports.html.page import Section, Table, render_page
from pathal.sources.manifests import Problem
from pathal_worker.learning.seeding import draw_seed, stream
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.simulation.finishing import Finish, Study
from pathal_worker.simulation.plan import Plan
from pathal_worker.simulation.reader import reader_labels
from pathal_worker.simulation.replay import Fold
from pathal_worker.simulation.report import problem_sections, write_files
from pathal_worker.simulation.tables import percent


class Finishes(BaseModel):
    readings: float = Field(description="The mean share of the cohort that was read.")
    error: float = Field(description="The mean true error, in the goal's terms.")
    violations: int = Field(description="The runs whose true error was above the goal.")
    runs: list[Finish]

    @classmethod
    def of(cls, runs: list[Finish], goal: Goal, slides: int) -> "Finishes":
        return cls(
            readings=np.mean([run.readings for run in runs]) / slides,
            error=np.mean([run.error for run in runs]),
            violations=sum(run.error > goal.max_error for run in runs),
            runs=runs,
        )


class FinishResults(BaseModel):
    goal: Goal
    slides: int
    scheme: LabelScheme
    noise: float
    seed: int
    finish: Finishes
    notes: list[str]
    problems: list[Problem]

    def as_text(self) -> str:
        return f"{self._runs().as_markdown()}\n\n{self._headline()}"

    def write(self, folder: Path, cohort_name: str) -> Path:
        """As `write_report`."""
        sections = [
            Section("What was assumed", points=self.notes),
            Section(
                "Runs",
                "The true error is by what the reader would have answered. It may pass the bound "
                "in one run of twenty.",
                tables=[self._runs()],
            ),
            Section("The first run's way", tables=[_way(self.finish.runs[0])]),
            *problem_sections(self.problems),
        ]
        page = render_page(f"Simulated goal on {cohort_name}", self._headline(), sections)
        return write_files(self, page, folder)

    def _headline(self) -> str:
        found, goal = self.finish, self.goal
        text = (
            f"A goal of {100 * goal.max_error:g}% ({goal.error}) took {percent(found.readings)} of "
            f"the {self.slides:,} slides, and left a true error of {percent(found.error)}. "
            f"{found.violations} of {len(found.runs)} runs had more errors than it allows."
        )
        warnings = (each for each in found.runs[0].moments if each.is_out_of_reach)
        if first := next(warnings, None):
            text += f" After {first.readings:,} readings, the first run called it out of reach."
        return text

    def _runs(self) -> Table:
        rows = [
            [
                str(number),
                f"{run.readings:,}",
                percent(run.readings / self.slides),
                " + ".join(f"{each.sample:,}" for each in run.samples),
                f"{run.bound:.2%}",
                f"{run.error:.2%}",
            ]
            for number, run in enumerate(self.finish.runs, 1)
        ]
        return Table(["Run", "Readings", "Share read", "Sample", "Bound", "True error"], rows)


def simulate_goal(
    cohort: LabelledCohort, plan: Plan, goal: Goal, progress: Progress = no_progress
) -> FinishResults:
    """Every run meets the same reader. Of the plan's variants only the first is used."""
    truth, scheme, variant = cohort.truth, cohort.scheme, plan.variants[0]
    goal.errors(scheme)  # Refuses a kind of error that does not apply, before any work.
    answers = reader_labels(truth, scheme, plan.noise, plan.noise_kind, stream(plan.seed, "reader"))
    fold = Fold.of(cohort, answers, np.empty(0, np.int64), variant.settings)
    runs = []
    for repeat in range(variant.seeds):
        seed = draw_seed(stream(plan.seed, f"repeat {repeat}"))
        own = part_of(progress, repeat / variant.seeds, (repeat + 1) / variant.seeds)
        study = Study(fold, goal, variant.settings.model_copy(update={"seed": seed}), own)
        runs.append(study.finish(study.learn()))
    return FinishResults(
        goal=goal,
        slides=len(truth),
        scheme=scheme,
        noise=plan.noise,
        seed=plan.seed,
        finish=Finishes.of(runs, goal, len(truth)),
        notes=cohort.notes,
        problems=cohort.problems,
    )


def _way(run: Finish) -> Table:
    rows = [
        [
            "Checking" if each.is_checking else "Learning",
            f"{each.readings:,}",
            f"{each.readings_left.low:,} to {each.readings_left.high:,}",
            f"{run.readings - each.readings:,}",
        ]
        for each in run.moments
    ]
    return Table(["State", "Readings", "Forecast of those left", "Truly left"], rows)
