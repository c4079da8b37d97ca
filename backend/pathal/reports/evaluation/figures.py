from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from pathal.core.evaluation.schemas import Detection, Reliability
from pathal.reports.html.figures import new_figure, series_style, to_svg

MAX_CLASSES_DRAWN = 20
PANELS_ACROSS = 3
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "frameon": False}


def confusion_matrices(matrices: Mapping[str, list[list[int]]], names: Sequence[str]) -> Markup:
    figure, panels = new_figure(columns=len(matrices), height=max(3.6, 0.3 * len(names) + 2))
    places = range(len(names))
    for axes, (title, counts) in zip(panels, matrices.items(), strict=True):
        matrix = np.array(counts)
        shares = matrix / matrix.sum(axis=1, keepdims=True).clip(min=1)
        axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(matrix):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(
                column, row, f"{count:,}" if count else "", ha="center", va="center", color=colour
            )
        # Class names are the user's text, in which $ must not start a formula.
        axes.set_xticks(places, names, parse_math=False, rotation=35, ha="right")
        axes.set_yticks(places, names, parse_math=False)
        axes.set(title=title, xlabel="Model", ylabel="People", aspect="equal")
        axes.invert_yaxis()
    return to_svg(figure)


def roc_curves(units: Mapping[str, Sequence[Detection]]) -> Markup:
    """A mark in each curve's colour shows what the model's label achieves."""
    figure, panels = new_figure(columns=len(units), height=3.8)
    for axes, (title, detections) in zip(panels, units.items(), strict=True):
        _unit_square(axes, "1 − specificity", "Sensitivity", title)
        for index, each in enumerate(detections):
            found, cleared = each.sensitivity.estimate, each.specificity.estimate
            if each.roc and found and cleared:
                style = series_style(index)
                axes.plot(*zip(*each.roc, strict=True), **style, markevery=[], label=each.name)
                axes.plot(1 - cleared.value, found.value, style["marker"], color=style["color"])
    # Class names are the user's text, in which $ must not start a formula.
    legend = panels[-1].legend(*panels[0].get_legend_handles_labels(), **_BESIDE)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return to_svg(figure)


def calibration_curves(curves: Sequence[Reliability]) -> Markup:
    rows, columns = -(-len(curves) // PANELS_ACROSS), min(len(curves), PANELS_ACROSS)
    figure, panels = new_figure(rows, columns, height=3.3 * rows)
    for axes, curve in zip(panels, curves, strict=False):
        _unit_square(axes, "Model's probability", "Observed share", curve.name)
        points = [(band.predicted, *dict(band.observed).values()) for band in curve.bands]
        predicted, observed, lows, highs = np.array(points, dtype=float).T
        axes.vlines(predicted, lows, highs, color="#9999a5")
        axes.plot(predicted, observed, **series_style(1))
    for spare in panels[len(curves) :]:
        spare.set_axis_off()
    return to_svg(figure)


def _unit_square(axes: Axes, across: str, up: str, title: str) -> None:
    axes.plot([0, 1], [0, 1], color="#9999a5", linestyle=":", linewidth=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up, aspect="equal")
    axes.set_title(title, parse_math=False)
