"""A manifest's first values, with what each column would be taken for."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from pydantic import Field

from pathal.core.schemas import Output
from pathal.sources.manifests.features import FeatureSource, is_table
from pathal.sources.manifests.records import open_manifest
from pathal.sources.manifests.schemas import CohortOptions, Setting

VALUES_SHOWN = 4
ROWS_READ = 200
MAX_COLUMNS_SHOWN = 300
MAX_CELL_LENGTH = 120


class ColumnPreview(Output):
    heading: str
    columns: list[str] = Field(description="What it is read as. With none, it is kept as it is.")
    ignored: bool
    cells: list[str] = Field(description="Its first different values.")


class ManifestPreview(Output):
    columns: list[ColumnPreview] = Field(description="Without those that are features.")
    feature_columns: int
    faults: list[str] = Field(description="Why an import would refuse it.")


def preview_manifest(
    manifest: Path, features: Path | None, options: CohortOptions, setting: Setting
) -> ManifestPreview:
    table, layout = open_manifest(manifest, options, setting)
    rows = list(islice(table.rows, ROWS_READ))
    taken: set[str] = set()
    if features and is_table(features) and features.resolve() == manifest.resolve():
        taken.update(FeatureSource(features, manifest, options, setting).columns)
    shown = [(at, name) for at, name in enumerate(table.header) if name and name not in taken]
    return ManifestPreview(
        columns=[
            ColumnPreview(
                heading=heading,
                columns=[column for column, its in layout.positions.items() if its == at],
                ignored=at in layout.ignored,
                cells=_first_values(row.cells[at] for row in rows),
            )
            for at, heading in shown[:MAX_COLUMNS_SHOWN]
        ],
        feature_columns=len(taken),
        faults=list(map(str, layout.faults)),
    )


def _first_values(cells: Iterable[str]) -> list[str]:
    """Labels are often in a few rows only, and a site in long runs."""
    different = dict.fromkeys(cell[:MAX_CELL_LENGTH] for cell in cells if cell)
    return list(different)[:VALUES_SHOWN]
