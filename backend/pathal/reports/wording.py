"""How the report and the model card write names and numbers."""

from collections.abc import Mapping

from pathal.core.intervals import Estimate
from pathal.reports.html.page import Table

NOTHING = "–"


def estimate(value: float | None, low: float | None, high: float | None) -> str:
    """Perfect agreement, or a handful of patients, gives no interval."""
    if value is None:
        return NOTHING
    if low is None or high is None or low == high:
        return f"{value:.3f} (no interval)".replace("-", "−")
    return f"{value:.3f} ({low:.3f} to {high:.3f})".replace("-", "−")


def shown(found: Estimate | None) -> str:
    return estimate(found.value, found.low, found.high) if found else NOTHING


def counts(name: str, *numbers: int) -> list[str]:
    return [name, *(f"{number:,}" for number in numbers)]


def facts(heading: str, values: Mapping[str, object]) -> Table:
    rows = [[name, str(value)] for name, value in values.items()]
    return Table([heading, "Value"], rows, numeric=False)
