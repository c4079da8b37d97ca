"""What a change of stain costs a model, and how many slides it gets flagged.

It has no peer, and so no ratio. A third of each cohort's patients are the outside cohort.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks._cohorts import cohort_parser, cohorts
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.round_settings import RoundSettings, Standing
from pathal.core.slide_facts import SlideRequest
from pathal.reports.html.page import Table
from pathal_worker.encoding.pipeline import process_slides
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.familiarity import Familiarity
from pathal_worker.learning.round import run_round
from pathal_worker.learning.state import CohortState
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.simulation.folds import MIN_PATIENTS
from pathal_worker.synthetic.restaining import restained

LABELS = (150, 600)
OUTSIDE_SLIDES = 400
SAME = "The same"
CHANGES = {"Mild": (0.7, 1.4), "Strong": (0.5, 2)}


def encoded_with_stain(paths: list[Path], stain: tuple[float, float]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        copies = [Path(folder, f"{number}.png") for number in range(len(paths))]
        for path, copy in zip(paths, copies, strict=True):
            pixels = np.asarray(Image.open(path).convert("RGB"))
            Image.fromarray(restained(pixels, *stain)).save(copy)
        store = FeatureStore(Path(folder))
        requests = [SlideRequest(copy, force=True) for copy in copies]
        outcomes = process_slides(requests, EncodingSpec(), store)
        return np.stack([store.read(str(each.feature_key)) for each in outcomes])


def measure(cohort: LabelledCohort, seeds: list[int]) -> dict[str, dict[str, float]]:
    few_patients = len(set(cohort.patient)) < MIN_PATIENTS
    patient = np.arange(len(cohort.truth)) if few_patients else cohort.patient
    rng = np.random.default_rng(0)
    is_outside = rng.permutation(patient.max() + 1)[patient] % 3 == 0
    outside = rng.permutation(np.flatnonzero(is_outside))[:OUTSIDE_SLIDES]
    paths = [cohort.entries[row].path for row in outside]
    features = np.stack([cohort.store.read(slide.feature_key) for slide in cohort.slides])
    stained = {SAME: features[outside]}
    stained |= {name: encoded_with_stain(paths, stain) for name, stain in CHANGES.items()}
    runs: dict[str, list[tuple[float, float]]] = {}
    for labels in LABELS:
        for seed in seeds:
            rows = np.random.default_rng(seed).permutation(np.flatnonzero(~is_outside))[:labels]
            state = CohortState(
                np.full_like(rows, Standing.LABELLED), cohort.truth[rows], patient[rows]
            )
            bags, settings = FeatureBags.from_arrays(list(features[rows])), RoundSettings(seed=seed)
            model = run_round(bags, state, cohort.scheme, settings, explain=False).model
            known = Familiarity.fitted(features[rows, 0], patient[rows])
            assert model is not None
            assert known is not None
            for name, own in stained.items():
                right = (
                    model.predict(FeatureBags.from_arrays(list(own))).label == cohort.truth[outside]
                )
                unlike = known.unlike(own[:, 0], patient[outside], np.zeros_like(outside))
                runs.setdefault(f"{labels}, {name}", []).append((right.mean(), unlike.mean()))
    means = {case: np.mean(own, axis=0).tolist() for case, own in runs.items()}
    return {case: {"accuracy": right, "flagged": unlike} for case, (right, unlike) in means.items()}


def main(arguments: list[str]) -> dict[str, Any]:
    options = cohort_parser("stain").parse_args(arguments)
    cases = {name: measure(cohort, options.seeds) for name, cohort in cohorts(options)}
    rows = [
        [
            f"{name}, {labels} labels",
            *(
                "{accuracy:.3f}, {flagged:.0%}".format(**own[f"{labels}, {stain}"])
                for stain in (SAME, *CHANGES)
            ),
        ]
        for name, own in cases.items()
        for labels in LABELS
    ]
    table = Table(["Accuracy, and the share flagged", SAME, *CHANGES], rows)
    return {"cases": cases, "summary": table.as_markdown()}
