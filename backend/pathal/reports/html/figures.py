"""Matplotlib figures in one style, as SVG that can stand inside a page."""

import io
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from pathal.core.labels import LabelScheme

WIDTH_INCHES = 10
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#c8bc20")
MARKERS = "os^DvP"


def new_figure(rows: int = 1, columns: int = 1, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e8e8ec")
        axes.set_axisbelow(True)
    return figure, panels


def series_style(index: int) -> dict[str, Any]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": ("-", "--", "-.")[index // len(COLOURS) % 3],
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 4,
    }


def class_colours(scheme: LabelScheme) -> list[str]:
    count = len(scheme.classes)
    if not scheme.ordered and count <= len(COLOURS):
        return list(COLOURS[:count])
    scale = mpl.colormaps["viridis" if scheme.ordered else "turbo"]
    return [to_hex(scale(0.95 * index / (count - 1))) for index in range(count)]


def legend_beside(figure: Figure, axes: Axes) -> None:
    handles, names = axes.get_legend_handles_labels()
    # Class names are the user's text, in which $ must not start a formula.
    names = [name.replace("$", r"\$") for name in names]
    figure.legend(handles, names, loc="outside right upper", frameon=False)


def to_svg(figure: Figure) -> Markup:
    """Text stays text, and the same figure gives the same bytes."""
    file = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pathal"}):
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(file, format="svg", metadata=metadata)
    svg = file.getvalue()
    return Markup(svg[svg.index("<svg") :])
