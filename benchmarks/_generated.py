"""Large graded cohorts with no slides behind them: bags drawn from a library of features."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import uuid4

import numpy as np
from sqlalchemy import insert

from benchmarks._labelling import import_labels
from benchmarks._measuring import pathal
from pathal.core.labels import LabelScheme
from pathal.core.round_settings import RoundSettings, Standing
from pathal.core.settings import Settings
from pathal.platform.database import Database
from pathal.study.models.slides import Patient, Slide
from pathal_worker.encoding.store import Features, FeatureStore, make_key
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.round import run_round
from pathal_worker.learning.state import CohortState

PROJECT = "generated"
SCHEME = LabelScheme.from_text("isup")
SLIDES_A_PATIENT = 4
# The commonest and the second pattern of each grade: benign, then Gleason 3, 4 and 5.
_PATTERNS = np.array([(0, 0), (1, 1), (1, 2), (2, 1), (2, 2), (2, 3)])
_SECOND_PATTERN_SHARE = 0.3
_TUMOUR_SHARE = (0.2, 0.8)


@dataclass(frozen=True)
class Cohort:
    """The labelled slides come first, and the test slides last."""

    library: Features  # [patches, width]
    drawn: np.ndarray  # [slides, patches a slide]: rows of the library
    grade: np.ndarray
    labelled: int
    test: int

    @classmethod
    def draw(
        cls, library: Features, *, slides: int, patches: int, labelled: int, test: int = 0
    ) -> Self:
        """`library` is [pattern, patch, width]. Its last quarter of patches is for test slides."""
        rng, (_, each, width) = np.random.default_rng(0), library.shape
        grade = rng.integers(len(_PATTERNS), size=slides)
        second = rng.random((slides, patches)) < _SECOND_PATTERN_SHARE
        tumour = np.arange(patches) < patches * rng.uniform(*_TUMOUR_SHARE, size=(slides, 1))
        pattern = tumour * _PATTERNS[grade[:, None], second.astype(int)]
        patch = rng.integers(3 * each // 4, size=(slides, patches))
        patch[slides - test :] = rng.integers(3 * each // 4, each, size=(test, patches))
        return cls(library.reshape(-1, width), pattern * each + patch, grade, labelled, test)

    def __len__(self) -> int:
        return len(self.grade)

    def bags(self) -> FeatureBags:
        return FeatureBags(len(self), lambda row: self.library[self.drawn[row]])

    def run_round(self, settings: RoundSettings, *, explain: bool = True) -> np.ndarray:
        """With no database. Returns the model's grades."""
        rows = np.arange(len(self))
        known = rows < self.labelled
        standing = np.where(known, Standing.LABELLED, Standing.UNLABELLED)
        standing[len(self) - self.test :] = Standing.HELD_OUT
        state = CohortState(standing, np.where(known, self.grade, -1), rows // SLIDES_A_PATIENT)
        result = run_round(self.bags(), state, SCHEME, settings, explain=explain)
        assert result.predictions
        return result.predictions.label

    def _store(self, home: Path) -> list[str]:
        """Write a file of features for each different bag. Returns each slide's key."""
        store, bags = FeatureStore(home / "features"), self.bags()
        keys = [make_key(rows) for rows in self.drawn.tolist()]
        rows = {key: row for row, key in enumerate(keys)}
        with ThreadPoolExecutor(16) as writers:
            list(writers.map(lambda key: store.write(key, bags.read(rows[key])), rows))
        return keys

    def make_project(self, home: Path) -> list[str]:
        """As an import would leave it. Returns each slide's feature key."""
        pathal(home, "project", "create", PROJECT, "--labels", "isup")
        keys, first_test = self._store(home), len(self) - self.test
        # A core, two patches wide.
        boxes = [(at // 2 * 1024, at % 2 * 1024, 1024) for at in range(self.drawn.shape[1])]
        patients = [
            {"project_id": 1, "identifier": f"{row:07}"}
            | {"split": "train" if row < first_test else "test"}
            for row in range(0, len(self), SLIDES_A_PATIENT)
        ]
        slides, labels, ids = [], {}, [uuid4() for _ in keys]
        for row, key in enumerate(keys):
            slide = {"id": ids[row], "project_id": 1, "patient_id": row // SLIDES_A_PATIENT + 1}
            slide |= {"path": f"/generated/{row}", "file": f"{row:07}.svs", "state": "ready"}
            slide |= {"stale": False, "feature_key": key, "patches": boxes, "mpp": 0.5}
            if not self.labelled <= row < first_test:
                labels[ids[row]] = SCHEME.classes[self.grade[row]]
            slides.append(slide)
        database = Database.open(Settings(home=home, database_url=None, broker_url=None))
        with database.transaction() as session:
            for table, rows in ((Patient, patients), (Slide, slides)):
                session.execute(insert(table), rows)
            import_labels(session, labels)
        database.engine.dispose()
        return keys
