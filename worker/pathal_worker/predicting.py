"""Grading slides with a saved model. It needs no project and no database."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from pathal.core.areas.class_map import as_boxes, as_levels
from pathal.core.areas.measuring import Tissue, measure
from pathal.core.encoders.correction import Correction
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.intervals import numbered_in_order
from pathal.core.labels import LabelScheme
from pathal.core.progress import Progress, part_of
from pathal.core.slide_facts import ExternalFeatures, Patch, SlideFacts, SlideRequest
from pathal.sources.manifests import Cohort, CohortOptions, Entry, Setting, read_cohort
from pathal.sources.manifests.parsing import base_folder
from pathal.study.predictions.labels import groups_of, read_with_labels
from pathal.study.predictions.schemas import (
    MAX_SLIDES,
    PredictedSlide,
    PredictionContext,
    PredictionRequest,
    PredictionResult,
    PredictionScores,
    require_fitting_input,
    storable,
)
from pathal.study.predictions.scoring import score_slides
from pathal_worker.encoding.external import import_features
from pathal_worker.encoding.pipeline import process_slides
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.learning.model import load_model
from pathal_worker.learning.slide_bags import EncodedSlide, open_bags
from pathal_worker.learning.slide_means import AveragingStore

CHUNK_SLIDES = 100


@dataclass(frozen=True)
class Candidate:
    """A slide on its way to the model. One with a problem does not get there."""

    entry: Entry
    problem: str | None = None
    feature_key: str | None = None
    facts: SlideFacts | None = None  # None with imported features.
    own_patches: Sequence[Patch] = ()  # Where those say that they lie.

    @property
    def tissue(self) -> Tissue:
        if (facts := self.facts) is None:
            return Tissue(as_boxes(self.own_patches), self.entry.mpp)
        return Tissue(as_boxes(facts.patches), facts.mpp, facts.tissue_mm2, facts.tissue_share)

    @property
    def encoded(self) -> EncodedSlide:
        assert self.feature_key is not None
        patches = self.facts.patches if self.facts else []
        return EncodedSlide(self.entry.path, self.feature_key, patches)


Graded = tuple[Candidate, PredictedSlide]
Admit = Callable[[Path, Cohort], Cohort]  # From a folder's cohort, those that may be read.


class Predictor:
    """Slides are encoded as the model's file says, whatever its project has changed to since."""

    def __init__(
        self,
        model_file: Path,
        request: PredictionRequest,
        store: FeatureStore,
        progress: Progress,
        admit: Admit = lambda _, cohort: cohort,
    ) -> None:
        progress("Reading the folder", 0)
        self._store, self._progress = AveragingStore(store.root), progress
        self._model = load_model(model_file)
        self._spec: EncodingSpec | None = TypeAdapter(EncodingSpec | None).validate_json(
            self._model.metadata.get("encoding", "null")
        )
        self._feature_columns = json.loads(self._model.metadata.get("feature_columns", "[]"))
        require_fitting_input(self._spec, request)
        folder, cohort = self._read_cohort(request)
        self.cohort = admit(folder, cohort)
        self._features: dict[str | None, ExternalFeatures] = {}
        source, wanted = cohort.features, {entry.features for entry in self.cohort.entries}
        usual = len(self._model.projection.mean) if self._model.projection else 0
        for features in import_features(source, store, wanted, usual) if source else ():
            self._features[features.name] = features
            progress("Reading the features", 0)

    @property
    def scheme(self) -> LabelScheme:
        return self._model.scheme

    @property
    def context(self) -> PredictionContext:
        return PredictionContext(classes=list(self._model.scheme.classes), notes=self.cohort.notes)

    @property
    def faults(self) -> list[PredictedSlide]:
        """A row for each of the manifest's."""
        return [
            PredictedSlide(file=each.file, patient=each.patient, row=each.row, problem=each.message)
            for each in self.cohort.problems
        ]

    def grade(
        self,
        entries: Sequence[Entry],
        requests: Mapping[Path, SlideRequest],
        painted: Mapping[str, Correction],
    ) -> Iterator[list[Graded]]:
        """A chunk at a time. `requests` and `painted` say how a project reads its own slides."""
        for start in range(0, len(entries), CHUNK_SLIDES):
            chunk = entries[start : start + CHUNK_SLIDES]
            first = len(self.cohort.entries) - len(entries) + start
            shares = (at / len(self.cohort.entries) for at in (first, first + len(chunk)))
            progress = part_of(self._progress, *shares)
            candidates = list(self._prepare(chunk, requests, painted, progress))
            progress("Grading", 1)
            graded = iter(self._run_model([each for each in candidates if not each.problem]))
            yield [(each, _row(each) if each.problem else next(graded)) for each in candidates]

    def unlike_training(self, feature_keys: Mapping[str | None, str | None]) -> dict[str, bool]:
        """By each graded row's `file`. It takes all at once, as a shift shows only in many."""
        entries = {storable(entry.file): entry for entry in self.cohort.entries}
        graded = {file: entry for file, entry in entries.items() if file in feature_keys}
        if self._model.familiarity is None or not graded:
            return {}
        self._progress("Comparing with the training set", 1)
        found = self._model.familiarity.unlike(
            self._store.means([str(feature_keys[file]) for file in graded]),
            numbered_in_order(entry.patient or entry.path for entry in graded.values()),
            numbered_in_order((entry.site, entry.scanner) for entry in graded.values()),
        )
        return dict(zip(graded, found.tolist(), strict=True))

    def _read_cohort(self, request: PredictionRequest) -> tuple[Path, Cohort]:
        folder = Path(request.folder) if request.folder else None
        manifest = request.locate(request.manifest) if request.manifest else None
        names = request.files or None
        features = request.locate(request.features) if request.features else None
        if features and (manifest or not folder):  # The slides' files are not needed.
            folder, names = features.parent, []
        scheme, setting = self._model.scheme, Setting(feature_columns=self._feature_columns)

        def read(options: CohortOptions) -> Cohort:
            return read_cohort(
                folder, manifest, scheme, options, names=names, features=features, setting=setting
            )

        cohort = read_with_labels(read, request.options, self._model.settings.question)
        if cohort.features:
            cohort.features.require_columns(self._feature_columns, "The model was trained on")
        if not cohort.entries and not cohort.problems:
            raise PathalError(f"There are no slides or images in {folder}.")
        if len(cohort.entries) > MAX_SLIDES:
            raise PathalError(f"One prediction takes up to {MAX_SLIDES:,} slides. Split them.")
        return base_folder(folder, manifest), cohort

    def _prepare(
        self,
        entries: Sequence[Entry],
        known: Mapping[Path, SlideRequest],
        painted: Mapping[str, Correction],
        progress: Progress,
    ) -> Iterator[Candidate]:
        if self._spec is None:
            yield from map(self._with_own_features, entries)
            return
        requests = []
        for entry in entries:
            request = known.get(entry.path, SlideRequest(entry.path))
            requests.append(replace(request, mpp=entry.mpp or request.mpp, painted=painted))
        outcomes = process_slides(requests, self._spec, self._store, progress)
        for entry, outcome in zip(entries, outcomes, strict=True):
            yield Candidate(entry, outcome.problem, outcome.feature_key, outcome.facts)

    def _with_own_features(self, entry: Entry) -> Candidate:
        if (features := self._features.get(entry.features)) is None:
            return Candidate(entry, entry.features_problem)
        return Candidate(
            entry, features.problem, features.feature_key, own_patches=features.patches
        )

    def _run_model(self, candidates: Sequence[Candidate]) -> list[PredictedSlide]:
        if not candidates:
            return []
        model, classes = self._model, self._model.scheme.classes
        try:
            slides = [candidate.encoded for candidate in candidates]
            answers = model.predict(open_bags(slides, self._store, model.settings))
        except PathalError as error:
            if len(candidates) == 1:
                return [_row(replace(candidates[0], problem=str(error)))]
            return [row for candidate in candidates for row in self._run_model([candidate])]
        rounded = answers.probabilities.astype(float).round(6).tolist()
        areas = (
            measure(as_levels(own), candidate.tissue, model.scheme)
            for own, candidate in zip(answers.patch_probabilities or (), candidates, strict=False)
        )
        return [
            _row(
                candidate,
                model_label=classes[label],
                model_confidence=probabilities[label],
                probabilities=dict(zip(classes, probabilities, strict=True)),
                model_areas=next(areas, None),
                label=(given := candidate.entry.label) and classes[given.index],
                groups=given and groups_of(candidate.entry),
            )
            for candidate, label, probabilities in zip(
                candidates, answers.label, rounded, strict=True
            )
        ]


def predict(
    model_file: Path, request: PredictionRequest, store: FeatureStore, progress: Progress
) -> tuple[PredictionResult, PredictionScores]:
    predictor = Predictor(model_file, request, store, progress)
    done = [each for chunk in predictor.grade(predictor.cohort.entries, {}, {}) for each in chunk]
    graded = [row for _, row in done if row.model_label]
    keys = {row.file: candidate.feature_key for candidate, row in done if row.model_label}
    unlike = predictor.unlike_training(keys)
    for row in graded:
        row.unlike_training = unlike.get(str(row.file))
    rows = [*predictor.faults, *(row for _, row in done)]
    return PredictionResult.of(predictor.context, rows), score_slides(graded, predictor.scheme)


def _row(candidate: Candidate, **answer: object) -> PredictedSlide:
    entry, findings = candidate.entry, candidate.facts.findings if candidate.facts else []
    warnings = " ".join(finding.message for finding in findings) if answer else None
    return PredictedSlide(
        file=entry.file,
        patient=entry.patient,
        row=entry.row,
        problem=candidate.problem,
        warnings=warnings or None,
        **answer,
    )
