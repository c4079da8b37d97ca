from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from pathal.reports.html.figures import COLOURS, new_figure, series_style, to_svg
from pathal.study.models.scores import RoundMetrics

LIKE_SIZE = 0.05  # Scores of test sets that differ by more are not joined by a line.

_TRUNK = 0.38


class Step(NamedTuple):
    text: str
    left_out: Counter[str]  # On the way to the next step, by cause.


def flow_diagram(steps: Sequence[Step], sides: Sequence[str]) -> Markup:
    """Heights are in lines of text, and grow downwards."""
    gaps = [max(2, len(step.left_out) + 1) + 4 for step in steps]
    levels = np.cumsum([2, *gaps]).tolist()
    figure, [axes] = new_figure(height=0.18 * (levels[-1] + 2))
    axes.set(xlim=(0, 1), ylim=(levels[-1] + 2, 0))
    axes.set_axis_off()

    def box(x: float, y: float, text: str, align: str = "center") -> Text:
        frame = {"boxstyle": "round,pad=0.5", "facecolor": "#f4f6fa", "edgecolor": "#555555"}
        return axes.text(x, y, text, ha=align, va="center", bbox=frame)

    def line(*points: tuple[float, float]) -> None:
        axes.plot(*zip(*points, strict=True), color="#555555", linewidth=1)

    line((_TRUNK, levels[0]), (_TRUNK, levels[-2]))
    for step, level, gap in zip(steps, levels, gaps, strict=False):
        box(_TRUNK, level, step.text)
        if step.left_out:
            causes = (f"{cause}: {count:,}" for cause, count in sorted(step.left_out.items()))
            text = "\n".join([f"Left out: {step.left_out.total():,}", *causes])
            line((_TRUNK, level + gap / 2), (0.6, level + gap / 2))
            box(0.6, level + gap / 2, text, "left")
    fork = (levels[-2] + levels[-1]) / 2
    for index, side in enumerate(sides):
        x = max(_TRUNK - 0.125 * (len(sides) - 1), 0.125) + 0.25 * index
        line((_TRUNK, levels[-2]), (_TRUNK, fork), (x, fork), (x, levels[-1]))
        box(x, levels[-1], side)
    return to_svg(figure)


def learning_curves(rounds: Mapping[int, RoundMetrics], metric: str) -> Markup:
    figure, (scores, labels) = new_figure(columns=2)
    scored = {number: each for number, each in rounds.items() if each.test.score}
    points = np.array(
        [
            (each.readings_used, score.value, score.low, score.high, score.slides)
            for each in scored.values()
            if (score := each.test.score)
        ]
    )
    readings, values, lows, highs, slides = points.T
    alike = np.abs(slides - slides[-1]) <= LIKE_SIZE * slides[-1]
    scores.vlines(readings, lows, highs, color="#9999a5")
    scores.plot(readings[alike], values[alike], **series_style(1))
    scores.plot(readings[~alike], values[~alike], "s", color=COLOURS[1], markerfacecolor="white")
    # Of rounds that share a point, the last is named.
    for point, number in dict(zip(zip(readings, values, strict=True), scored, strict=True)).items():
        scores.annotate(str(number), point, xytext=(5, -11), textcoords="offset points")
    scores.set(xlabel="Readings of training slides", ylabel=f"{metric} on the test set")
    scores.set_ylim(top=min(scores.get_ylim()[1], 1.005))

    people = [each.labels_used for each in rounds.values()]
    guessed = [each.pseudo_labels_used for each in rounds.values()]
    labels.plot(list(rounds), people, label="People's labels", **series_style(1))
    labels.plot(list(rounds), guessed, label="Pseudo-labels", **series_style(0))
    labels.set(xlabel="Round", ylabel="Slides trained on")
    labels.legend(frameon=False)
    for axes in (scores, labels):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return to_svg(figure)
