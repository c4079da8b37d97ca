"""Results as tables of text, for the terminal and the report."""

from collections.abc import Mapping

from pathal.reports.html.page import Table
from pathal_worker.simulation.results import Estimate, Results, StrategyResult

MAX_SCORE_COLUMNS = 10


def percent(fraction: float) -> str:
    return f"{round(100 * fraction, 1):g}%"


def match_text(result: StrategyResult) -> str:
    if result.labels_to_match is None:
        return f"not by {percent(result.curve[-1].fraction)}"
    return percent(result.labels_to_match)


def gain_text(gain: Estimate | None) -> str:
    if gain is None:
        return ""
    return f"{gain.mean:+.3f}" + ("" if gain.error is None else f" ± {gain.error:.3f}")


def headline(results: Results) -> str:
    return (
        f"{results.metric_name} with all the reader's labels: {results.full_supervision:.3f} "
        f"(balanced accuracy {results.full_supervision_balanced_accuracy:.3f})."
    )


def overview(strategies: Mapping[str, StrategyResult]) -> Table:
    return Table(
        ["Strategy", "Labels to match", "Mean score", "Against random", "Last score", "Balanced"],
        [
            [
                name,
                match_text(result),
                f"{result.mean_score:.3f}",
                gain_text(result.gain_over_random),
                f"{result.curve[-1].score:.3f}",
                f"{result.curve[-1].balanced_accuracy:.3f}",
            ]
            for name, result in strategies.items()
        ],
    )


def scores_by_fraction(strategies: Mapping[str, StrategyResult]) -> Table:
    curve = next(iter(strategies.values())).curve
    shown = range(len(curve))[:: -len(curve) // MAX_SCORE_COLUMNS][::-1]
    return Table(
        ["Labels read", *(percent(curve[index].fraction) for index in shown)],
        [
            [name, *(f"{result.curve[index].score:.3f}" for index in shown)]
            for name, result in strategies.items()
        ],
    )


def as_text(results: Results) -> str:
    groups = filter(None, (results.strategies, results.ablation))
    parts = [" ".join(results.fold_notes), headline(results)]
    return "\n\n".join([*parts, *(overview(group).as_markdown() for group in groups)])
