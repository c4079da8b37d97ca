"""Results as tables of text, for the terminal and the report."""

from collections.abc import Mapping, Sequence

from pathal.reports.html.page import Table
from pathal_worker.simulation.matching import Match
from pathal_worker.simulation.results import Estimate, Results, StrategyResult

MAX_SCORE_COLUMNS = 10


def percent(fraction: float) -> str:
    return f"{round(100 * fraction, 1):g}%"


def match_text(found: Match, fractions: Sequence[float]) -> str:
    """Nothing is known of a curve before its first point or after its last."""

    def share(fraction: float | None) -> str:
        if fraction is None:
            return f">{percent(fractions[-1])}"
        return f"≤{percent(fraction)}" if fraction <= fractions[0] else f"{fraction:.0%}"

    low, high = map(share, found.interval or (None, None))
    return share(found.fraction) + ("" if low == high else f" ({low} to {high})")


def gain_text(gain: Estimate | None) -> str:
    if gain is None:
        return ""
    return f"{gain.mean:+.3f}" + ("" if gain.error is None else f" ± {gain.error:.3f}")


def headline(results: Results) -> str:
    scores = (
        f"{own.mean:.3f} with the {learner} learner (balanced accuracy {own.balanced_accuracy:.3f})"
        for learner, own in results.all_labels.items()
    )
    return f"{results.metric_name} with all the reader's labels: {', and '.join(scores)}."


def overview(strategies: Mapping[str, StrategyResult]) -> Table:
    """Columns that would be empty, or repeat another, are left out."""
    results = list(strategies.values())
    fractions = [point.fraction for point in results[0].curve]
    own = [match_text(each.match_own, fractions) for each in results]
    best = [match_text(each.match_best, fractions) for each in results]
    columns = {
        "Strategy": list(strategies),
        "Labels to match its learner": own,
        "The best learner": [] if best == own else best,
        "Mean score": [f"{each.mean_score:.3f}" for each in results],
        "Against random": [gain_text(each.gain_over_random) for each in results],
        "Of that, by its picks": [gain_text(each.gain_over_control) for each in results],
        "Last score": [f"{each.curve[-1].score:.3f}" for each in results],
        "Balanced": [f"{each.curve[-1].balanced_accuracy:.3f}" for each in results],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    return Table(list(shown), [list(row) for row in zip(*shown.values(), strict=True)])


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
    groups = filter(None, (results.strategies | results.controls, results.ablation))
    parts = [" ".join(results.fold_notes), headline(results)]
    return "\n\n".join([*parts, *(overview(group).as_markdown() for group in groups)])
