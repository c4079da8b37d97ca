"""How the report and the model card write names and numbers."""

from collections.abc import Mapping

from pathal.reports.html.page import Table

NOTHING = "–"


def estimate(value: float | None, low: float | None, high: float | None) -> str:
    """Resamples that all agree, as when there is no error to resample, give no interval."""
    if value is None:
        return NOTHING
    if low is None or high is None or low == high:
        return f"{value:.3f} (no interval)"
    return f"{value:.3f} ({low:.3f} to {high:.3f})".replace("-", "−")


def counts(name: str, *numbers: int) -> list[str]:
    return [name, *(f"{number:,}" for number in numbers)]


def facts(heading: str, values: Mapping[str, object]) -> Table:
    rows = [[name, str(value)] for name, value in values.items()]
    return Table([heading, "Value"], rows, numeric=False)
