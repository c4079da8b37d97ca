"""One HTML page that needs no other file, no script and no network."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: bool = True
    """Every column but the first is aligned to the right."""

    def as_markdown(self) -> str:
        """Padded, so that it reads as well in a terminal."""
        widths = [max(3, *map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        right = [self.numeric and index > 0 for index in range(len(widths))]
        rule = [(":" * r).rjust(width, "-") for width, r in zip(widths, right, strict=True)]
        lines = (
            [(c.rjust if r else c.ljust)(w) for c, w, r in zip(row, widths, right, strict=True)]
            for row in (self.header, rule, *self.rows)
        )
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


@dataclass(frozen=True)
class Section:
    """Everything but the figure is escaped."""

    title: str
    text: str = ""
    figure: Markup | None = None
    tables: Sequence[Table] = ()
    points: Sequence[str] = ()
    warnings: Sequence[str] = ()
    minor: bool = False
    """It stands under the last section that is not."""
    folded: bool = False
    """Only its title shows, until that is pressed."""


def render_page(title: str, lead: str, sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("pathal.reports.html", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(title=title, lead=lead, sections=sections)
