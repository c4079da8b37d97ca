"""Figures as a Markdown table, as the docs have them."""

from collections.abc import Iterable, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        shown = (f"{each:,}" if isinstance(each, int | float) else str(each) for each in cells)
        return f"| {' | '.join(shown)} |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])
