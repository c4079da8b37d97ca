"""From a column's values to the groups that are compared, and the few rows that are shown."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pathal.core.intervals import Integers

MAX_ROWS = 8  # Beside the row of the folded groups.
MIN_GROUP_SLIDES = 10
MAX_NUMBERS = 10  # A column with more different ones is cut into quarters.
NOT_RECORDED = "Not recorded"


class Row(NamedTuple):
    name: str
    groups: list[int]
    folded: bool = False


class Grouping(NamedTuple):
    group: Integers  # Each slide's. Folding leaves it as it is.
    rows: list[Row]


def group_by(values: Sequence[str | None], patient: Integers, *, numbers: bool) -> Grouping | None:
    """None where there is nothing to compare: under two groups, or mostly groups of one patient.

    A value that only one patient has is never named, since it may identify them.
    """
    names = (_quarters(values) if numbers else None) or {
        value: value for value in sorted(filter(None, set(values)), key=_naturally)
    }
    order = list(dict.fromkeys([*names.values(), NOT_RECORDED]))
    place = {name: at for at, name in enumerate(order)}
    group = np.array([place[names.get(value or "", NOT_RECORDED)] for value in values], np.int64)
    slides = Counter(group.tolist())
    patients = Counter(own for own, _ in set(zip(group.tolist(), patient.tolist(), strict=True)))
    shared = [own for own, _ in slides.most_common() if patients[own] > 1]
    if len(slides) < 2 or 2 * sum(slides[own] for own in shared) < len(group):
        return None
    if len(slides) > MAX_ROWS:
        shared = [own for own in shared if slides[own] >= MIN_GROUP_SLIDES][:MAX_ROWS]
    rows = [Row(order[own], [own]) for own in sorted(shared)]
    if folded := sorted(slides.keys() - shared):
        name = f"{len(folded):,} smaller groups" if folded[1:] else "1 smaller group"
        rows.append(Row(name, folded, folded=True))
    return Grouping(group, rows)


def _naturally(text: str) -> list[str]:
    """So that 9 comes before 10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), text), text]


def _quarters(values: Sequence[str | None]) -> dict[str, str] | None:
    """For each value, from the lowest, its range. None unless all are numbers."""
    try:
        number = {text: float(text.replace(",", ".").replace("−", "-")) for text in values if text}
    except ValueError:
        return None
    texts = sorted(number, key=lambda text: (number[text], text))
    if len(texts) <= MAX_NUMBERS:
        return {text: text for text in texts}
    edges = np.quantile([number[text] for text in values if text], [0.25, 0.5, 0.75])
    quarter = np.searchsorted(edges, [number[text] for text in texts])
    parts = (np.array(texts, object)[quarter == at] for at in range(4))
    return {text: f"{part[0]} to {part[-1]}" for part in parts for text in part}
