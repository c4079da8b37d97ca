import pytest

from pathal.core.labels import LabelScheme
from pathal.sources.manifests import CohortOptions, read_cohort


@pytest.fixture
def touch(tmp_path):
    def touch(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()

    return touch


@pytest.fixture
def read(tmp_path, touch):
    """Read a manifest's text beside the slides a.svs, b.svs and c.svs."""

    def read(text, labels="isup", **options):
        touch("a.svs", "b.svs", "c.svs")
        manifest = tmp_path / "manifest.csv"
        manifest.write_bytes(text if isinstance(text, bytes) else text.encode())
        scheme = LabelScheme.from_text(labels) if labels else None
        return read_cohort(None, manifest, scheme, CohortOptions(**options))

    return read
