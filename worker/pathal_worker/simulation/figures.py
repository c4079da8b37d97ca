"""The figures of both papers, drawn from a simulation's results."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pathal.core.labels import LabelScheme
from pathal.core.round_settings import Decision
from pathal.reports.html.figures import (
    COLOURS,
    class_colours,
    legend_beside,
    new_figure,
    series_style,
)
from pathal_worker.simulation.results import Point, Results, StrategyResult
from pathal_worker.simulation.tables import percent

SET_NAMES = {
    Decision.NOISY: "Noisy: the reader's labels",
    Decision.INFORMATIVE: "Informative: the model's guesses",
    Decision.CONFIDENT: "Confident: the pseudo-labels",
}
BAND_NAMES = ("Highest 40%", "Next 40%", "Lowest 20%")

Curves = Mapping[str, StrategyResult]


def learning_curves(curves: Curves, results: Results) -> Figure:
    figure, [axes] = new_figure(height=4.4)
    for index, (name, result) in enumerate(curves.items()):
        style = series_style(index)
        x, score, error = np.array([(p.fraction, p.score, p.error or 0) for p in result.curve]).T
        axes.plot(x, score, label=name, **style)
        axes.fill_between(x, score - error, score + error, color=style["color"], alpha=0.1, lw=0)
    for (learner, own), dashes in zip(results.all_labels.items(), cycle([":", "-."])):
        axes.axhline(own.mean, color="black", lw=1, ls=dashes, label=f"All labels, {learner}")
    _against_labels(axes, results.metric_name)
    legend_beside(figure, axes)
    return figure


def patients_covered(curves: Curves) -> Figure:
    figure, [axes] = new_figure()
    for index, (name, result) in enumerate(curves.items()):
        _plot(axes, result.curve, [point.patients_covered for point in result.curve], index, name)
    _against_labels(axes, "Patients with a slide read", as_share=True)
    legend_beside(figure, axes)
    return figure


def set_agreement(result: StrategyResult, scheme: LabelScheme) -> Figure:
    figure, panels = new_figure(columns=2 if scheme.ordered else 1)
    for axes, measure in zip(panels, ("agreement", "qwk"), strict=False):
        for index, (decision, name) in enumerate(SET_NAMES.items()):
            values = [getattr(point.sets.get(decision), measure, None) for point in result.curve]
            _plot(axes, result.curve, values, index, name)
        is_share = measure == "agreement"
        _against_labels(axes, "Equal to the truth" if is_share else "QWK", as_share=is_share)
    legend_beside(figure, panels[0])
    return figure


def pool_and_concentration(result: StrategyResult) -> Figure:
    figure, (pool, concentration) = new_figure(columns=2)
    _plot(pool, result.curve, [point.pool_returned for point in result.curve])
    _against_labels(pool, "Flagged labels that later returned", as_share=True)
    _plot(concentration, result.curve, [point.grade_concentration for point in result.curve])
    _against_labels(concentration, "Grade concentration")
    return figure


def maps(result: StrategyResult, scheme: LabelScheme) -> Figure | None:
    rounds = _first_middle_last([i for i, each in enumerate(result.snapshots) if each.map_points])
    if not rounds:
        return None
    figure, panels = new_figure(columns=len(rounds), height=3.1)
    colours = class_colours(scheme)
    for axes, index in zip(panels, rounds, strict=True):
        x, y, truth = np.array(result.snapshots[index].map_points).T
        axes.scatter(x, y, s=9, lw=0, c=[colours[int(label)] for label in truth])
        axes.set(title=f"{percent(result.curve[index].fraction)} read", xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="#d9d9e0")
    for name, colour in zip(scheme.classes, colours, strict=True):
        panels[0].scatter([], [], color=colour, label=name)
    legend_beside(figure, panels[0])
    return figure


def o2u_traces(result: StrategyResult) -> Figure | None:
    rounds = _first_middle_last([i for i, s in enumerate(result.snapshots) if s.entropy_bands])
    if not rounds:
        return None
    figure, panels = new_figure(rows=2, columns=len(rounds), height=4.8)
    for column, index in enumerate(rounds):
        snapshot = result.snapshots[index]
        loss, entropy = panels[column], panels[len(rounds) + column]
        loss.set_title(f"{percent(result.curve[index].fraction)} read")
        entropy.set_xlabel("O2U epoch")
        for axes, bands in ((loss, snapshot.loss_bands), (entropy, snapshot.entropy_bands)):
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            for trace, name, colour in zip(bands, BAND_NAMES, COLOURS, strict=False):
                axes.plot(range(1, len(trace) + 1), trace, color=colour, label=name)
    panels[0].set_ylabel("Loss, labelled slides")
    panels[len(rounds)].set_ylabel("Entropy, unlabelled slides")
    legend_beside(figure, panels[len(rounds)])
    return figure


def _plot(
    axes: Axes,
    curve: Sequence[Point],
    values: Sequence[float | None],
    index: int = 0,
    name: str | None = None,
) -> None:
    fractions = [point.fraction for point in curve]
    axes.plot(fractions, np.array(values, dtype=float), label=name, **series_style(index))


def _against_labels(axes: Axes, quantity: str, *, as_share: bool = False) -> None:
    axes.set(xlabel="Training slides read", ylabel=quantity)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    if as_share:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def _first_middle_last(rounds: list[int]) -> list[int]:
    return sorted({rounds[0], rounds[len(rounds) // 2], rounds[-1]}) if rounds else []
