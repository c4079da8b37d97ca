"""Where a lab's own features lie, and what their slides are called. The worker reads them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pathal.core.encoders.feature_files import HDF5_SUFFIXES
from pathal.core.errors import PathalError
from pathal.sources.manifests.columns import listing
from pathal.sources.manifests.feature_table import FeatureTable
from pathal.sources.manifests.schemas import CohortOptions, Setting
from pathal.sources.manifests.tables import heading_key


def is_table(features: Path) -> bool:
    return not features.is_dir() and features.suffix.lower() not in HDF5_SUFFIXES


class FeatureSource:
    """A table, or HDF5 files. The options' sheet and encoding are the `manifest`'s."""

    def __init__(
        self,
        path: Path,
        manifest: Path | None = None,
        options: CohortOptions = CohortOptions(),  # noqa: B008 (it is frozen)
        setting: Setting = Setting(),  # noqa: B008
    ) -> None:
        self.path = path
        self.is_the_manifest = manifest is not None and manifest.resolve() == path.resolve()
        if not self.is_the_manifest:
            options = options.model_copy(update={"sheet": None, "encoding": None})
        self.table = FeatureTable(path, options, setting) if is_table(path) else None
        self.files = [] if self.table else _hdf5_files(path)
        names = self.table.names if self.table else [file.stem for file in self.files]
        self.names = list(filter(None, names))
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise PathalError(f"{path.name} has features for '{twice[0]}' twice. Keep one of them.")

    @property
    def columns(self) -> list[str]:
        return self.table.columns if self.table else []

    def require_columns(self, earlier: Sequence[str], who_has: str) -> None:
        """As many features under other headings would mean something else."""
        have = list(map(heading_key, self.columns))
        if have and earlier and have != list(map(heading_key, earlier)):
            raise PathalError(
                f"{who_has} {len(earlier):,} columns of features, and {self.path.name} does not "
                f"give just those: {listing(sorted({*earlier} ^ {*self.columns}))}. "
                "Give it the same columns, chosen in the same way."
            )


def _hdf5_files(source: Path) -> list[Path]:
    found = [
        path
        for path in (sorted(source.rglob("*")) if source.is_dir() else [source])
        if path.suffix.lower() in HDF5_SUFFIXES and not path.name.startswith(".")
    ]
    if not found:
        raise PathalError(
            f"{source} has no .h5 files. Name CLAM's h5_files folder or TRIDENT's features folder; "
            ".pt files are not read, because loading one can run code."
        )
    # One job's folder holds coordinates, and perhaps several encoders' features, side by side.
    folders = sorted({str(path.parent) for path in found})
    if len(folders) > 1:
        raise PathalError(
            f"Several folders hold .h5 files: {', '.join(folders[:8])}. "
            "Name the one with the features."
        )
    return found
