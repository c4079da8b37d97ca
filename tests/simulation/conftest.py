from functools import partial

import numpy as np
import pytest

from pathal.sources.manifests import read_cohort
from pathal_worker.simulation.cohort import load_cohort


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PATHAL_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def files(tmp_path):
    """A manifest of 120 slides in three overlapping grades, and their table of features."""
    rng = np.random.default_rng(0)
    grades = rng.integers(3, size=120)
    features = rng.normal(grades[:, None], 1.2, (120, 6))
    manifest, table = tmp_path / "manifest.csv", tmp_path / "features.csv"
    rows = (f"s{row}.svs,G{grade + 1},p{row // 3}" for row, grade in enumerate(grades))
    manifest.write_text("\n".join(["file,label,patient", *rows]))
    rows = (",".join([f"s{row}", *map(str, values)]) for row, values in enumerate(features))
    table.write_text("\n".join(["slide_id,f0,f1,f2,f3,f4,f5", *rows]))
    return manifest, table


@pytest.fixture
def cohort(files):
    return load_cohort(partial(read_cohort, None, files[0], None), features=files[1])
