from collections.abc import Mapping
from typing import Self

from pydantic import Field

from pathal.core.schemas import Output

FIGURES = ("tumour_length_mm", "percent_pattern_4")  # Also the keys of the readers' own.


def share_column(name: str) -> str:
    return f"model_share_{name}"


def size_column(name: str) -> str:
    return f"model_mm2_{name}"


class ClassArea(Output):
    name: str
    share: float = Field(description="Of the tissue under the patches.")
    mm2: float | None


class Areas(Output):
    """The model's estimates, never a person's. A figure is null where it would mislead."""

    classes: list[ClassArea] = Field(default=[], description="The first is the background.")
    tumour_length_mm: float | None = Field(
        default=None, description="Along needle cores, without the benign stretches between foci."
    )
    percent_pattern_4: float | None = Field(default=None, description="Of the tumour's area.")
    withheld: str | None = Field(default=None, description="Why figures are missing, if any are.")

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Classes that are given one name add up."""
        merged: dict[str, ClassArea] = {}
        for own in self.classes:
            name = names[own.name]
            total = merged.setdefault(name, ClassArea(name=name, share=0, mm2=0))
            total.share += own.share
            total.mm2 = None if own.mm2 is None else own.mm2 + (total.mm2 or 0)
        changes: dict[str, object] = {"classes": list(merged.values())}
        if any(names[own.name] == names[self.classes[0].name] for own in self.classes[1:]):
            changes["tumour_length_mm"] = None  # It counted what is now background.
        return self.model_copy(update=changes)

    def as_columns(self) -> dict[str, float | str | None]:
        columns: dict[str, float | str | None] = {}
        for own in self.classes:
            columns |= {share_column(own.name): own.share, size_column(own.name): own.mm2}
        columns |= {f"model_{figure}": getattr(self, figure) for figure in FIGURES}
        return columns | {"model_areas_withheld": self.withheld}
