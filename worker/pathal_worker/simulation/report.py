"""Write a simulation's results as JSON and as one self-contained HTML page."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from pathal.reports.html.figures import to_svg
from pathal.reports.html.page import Section, Table, render_page
from pathal.sources.manifests import Problem
from pathal_worker.simulation import figures, tables
from pathal_worker.simulation.matching import MATCH_TOLERANCE
from pathal_worker.simulation.results import Results, StrategyResult

MAX_PROBLEMS_LISTED = 100


def write_report(results: Results, folder: Path, cohort_name: str) -> Path:
    """Write results.json and report.html into `folder`, and return the page's path."""
    patients = f" of {results.patients:,} patients" if results.patients else ""
    page = render_page(
        f"Simulated rounds on {cohort_name}",
        f"{results.slides:,} slides{patients}. {tables.headline(results)}",
        list(_sections(results)),
    )
    return write_files(results, page, folder)


def write_files(results: BaseModel, page: str, folder: Path) -> Path:
    (folder / "results.json").write_text(results.model_dump_json(indent=1), encoding="utf-8")
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _sections(results: Results) -> Iterator[Section]:
    yield Section("What was assumed", points=results.notes + results.fold_notes)
    if curves := results.strategies | results.controls:
        yield Section(
            "Readings needed",
            "Labels to match is the share of the training set, between rounds and with its 95% "
            f"interval, at which the mean curve first comes within {MATCH_TOLERANCE} of a "
            "learner's score with all labels. The mean score is taken over the whole curve. The "
            "last score has its balanced accuracy beside it.",
            tables=[tables.overview(curves)],
        )
        yield Section(
            "Learning curves",
            "Test scores against the true labels. Only readings count against the budget. Bands, "
            f"like ±, are one standard error over {'folds' if results.folds > 1 else 'seeds'}.",
            to_svg(figures.learning_curves(curves, results)),
            [tables.scores_by_fraction(curves)],
        )
    if results.ablation:
        yield Section(
            "What each part of PathAL is worth",
            "The six rows of the ablation table of Li et al. (2022).",
            to_svg(figures.learning_curves(results.ablation, results)),
            [tables.scores_by_fraction(results.ablation), tables.overview(results.ablation)],
        )
    if pathal := results.strategies.get("pathal") or results.ablation.get("PathAL"):
        yield from _inside_pathal(pathal, results)
    if results.patients:
        yield Section(
            "Patients covered",
            "The share of the training set's patients of whom at least one slide has been read.",
            to_svg(figures.patients_covered(results.strategies or results.ablation)),
        )
    yield Section("Settings", tables=[_settings(results)])
    yield from problem_sections(results.problems)


def problem_sections(problems: list[Problem]) -> Iterator[Section]:
    if problems:
        listed = [str(problem) for problem in problems[:MAX_PROBLEMS_LISTED]]
        yield Section(
            "Problems", f"{len(problems):,} in all, as results.json lists.", points=listed
        )


def _inside_pathal(pathal: StrategyResult, results: Results) -> Iterator[Section]:
    yield Section(
        "PathAL's three sets against the truth",
        "The method works when flagged labels are mostly wrong, the model is often wrong about "
        "the slides that it asks for, and pseudo-labels are mostly right. The truth is the "
        "manifest's labels, so with no added noise every flagged label agrees with it.",
        to_svg(figures.set_agreement(pathal, results.scheme)),
    )
    yield Section(
        "The noisy pool, and grade concentration",
        "A label flagged late has few rounds left in which to return. Grade concentration is the "
        "mean negative entropy of the true labels in each k-means group: 0 if no group mixes them.",
        to_svg(figures.pool_and_concentration(pathal)),
    )
    if maps := figures.maps(pathal, results.scheme):
        yield Section(
            "The cohort as the model sees it",
            "t-SNE of the first fold's training slides, coloured by their true label.",
            to_svg(maps),
        )
    if traces := figures.o2u_traces(pathal):
        yield Section(
            "O2U traces",
            "The first fold under the cyclic learning rate. Each line is the mean of a band of "
            "slides, ranked by their average over the epochs.",
            to_svg(traces),
        )


def _settings(results: Results) -> Table:
    plan, settings = results.plan, results.plan.variants[0].settings
    rows = {
        "Labels": results.scheme.describe(),
        "Wrong readings": f"{tables.percent(plan.noise)}, {plan.noise_kind}"
        if plan.noise
        else "None",
        "Folds": results.folds,
        "Seeds a fold": max(variant.seeds for variant in plan.variants),
        "Seed": plan.seed,
        "Engine": "frozen" if settings.engine == "frozen" else f"finetune: {settings.recipe}",
        "Version": f"pathal {version('pathal')}",
    }
    return Table(["Setting", "Value"], [[name, str(value)] for name, value in rows.items()], False)
