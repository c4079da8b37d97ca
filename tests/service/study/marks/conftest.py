"""Cores of 20 by 2 patches, whose features say plainly what each patch is."""

import h5py
import numpy as np
import pytest

from pathal_worker.tasks import round_job
from tests.support.images import write_image

SIDE = 10  # At 25 µm a pixel.
COLUMNS = 20


@pytest.fixture
def cores(lab, folder):
    """A study of these slides. Each has a label, and its patch classes from the left end."""

    def make(labels, slides, *, labelled=None, ordinal=False, **options):
        rng, rows = np.random.default_rng(0), []
        (folder / "features").mkdir()
        for number, (row, kinds) in enumerate(slides):
            name = f"core-{number:02}"
            write_image(folder / f"{name}.png", number % 3, seed=number, side=SIDE * COLUMNS)
            kind = np.tile([*kinds, *[0] * (COLUMNS - len(kinds))], 2)
            with h5py.File(folder / "features" / f"{name}.h5", "w") as file:
                file["features"] = 4 * np.eye(16)[kind] + rng.normal(0, 0.3, (len(kind), 16))
                file["coords"] = [(SIDE * x, SIDE * y) for y in range(2) for x in range(COLUMNS)]
                file["coords"].attrs["patch_size_level0"] = SIDE
            rows.append({"file": f"{name}.png", "patient": f"MRN-{number}", "mpp": 25} | row)
        study = lab.project(labels=labels, ordinal=ordinal, **{"test_share": 0} | options)
        labelled = len(rows) if labelled is None else labelled
        study.import_rows(folder, rows, labelled=labelled, features="features")
        return study

    return make


@pytest.fixture
def marks_trained_on(monkeypatch):
    """Runs a round. Gives, by file, each (patch, patch class) that the learner was told of."""
    states, run_round = [], round_job.run_round

    def watched(bags, state, *rest, **options):
        states.append(state)
        return run_round(bags, state, *rest, **options)

    monkeypatch.setattr(round_job, "run_round", watched)

    def run(study, **settings):
        study.run_round(informative=0, confident=0, noisy=0, **settings)
        slides = sorted(study.by_file().values(), key=lambda s: (s["split"] == "test", s["file"]))
        return {
            slides[row]["file"]: set(map(tuple, np.argwhere(marked).tolist()))
            for row, marked in states[-1].marks.items()
        }

    return run
