"""From a column's values to the groups that are compared, and the few rows that are shown."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pathal.core.intervals import Integers

MAX_ROWS = 8  # Beside the row of the folded groups.
MIN_GROUP_SLIDES = 10
MIN_PATIENTS_OF_KEPT = 5
MAX_NUMBERS = 10  # A column with more different ones is cut into quarters.
NOT_RECORDED = "Not recorded"


class Row(NamedTuple):
    name: str
    groups: list[int]
    folded: bool = False


class Grouping(NamedTuple):
    group: Integers  # Each slide's. Folding leaves it as it is.
    rows: list[Row]


def group_by(values: Sequence[str | None], patient: Integers, *, is_kept: bool) -> Grouping | None:
    """None where there is nothing to compare: under two groups, or mostly groups with no name.

    A kept column may hold numbers. It may also identify people, so more must share a value of it
    before that is shown.
    """
    quarters = _quarters(values) if is_kept else None
    names = quarters or {text: text for text in sorted(filter(None, set(values)), key=_naturally)}
    least = MIN_PATIENTS_OF_KEPT if is_kept and not quarters else 2
    order = list(dict.fromkeys([*names.values(), NOT_RECORDED]))
    place = {name: at for at, name in enumerate(order)}
    group = np.array([place[names.get(value or "", NOT_RECORDED)] for value in values], np.int64)
    slides = Counter(group.tolist())
    patients = Counter(own for own, _ in set(zip(group.tolist(), patient.tolist(), strict=True)))
    shared = [own for own, _ in slides.most_common() if patients[own] >= least]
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
    """For each value, from the lowest, its range. None unless they are many different numbers.

    The cuts are rounded and the ends left open, so that no range quotes anybody's own number.
    """
    try:
        number = {text: float(text.replace(",", ".").replace("−", "-")) for text in values if text}
    except ValueError:
        return None
    different = sorted(set(number.values()))
    if len(different) <= MAX_NUMBERS or not all(abs(each) < 1e100 for each in different):
        return None
    spread = different[-len(different) // 4] - different[len(different) // 4]
    quartiles = np.quantile([number[text] for text in values if text], [0.25, 0.5, 0.75])
    digits = 1 - math.floor(math.log10(spread))
    cuts = sorted({round(each, digits) for each in quartiles.tolist()})
    ranges = [
        f"Up to {cuts[0]:.12g}",
        *(f"Over {low:.12g}, up to {high:.12g}" for low, high in pairwise(cuts)),
        f"Over {cuts[-1]:.12g}",
    ]
    in_order = sorted(number, key=number.__getitem__)
    return {text: ranges[bisect_left(cuts, number[text])] for text in in_order}
