"""Grading slides with a saved model. It needs no project and no database."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from pathal.cohorts import Cohort, Entry, read_cohort
from pathal.cohorts.files import FileFinder
from pathal.encoders.spec import EncodingSpec
from pathal.errors import PathalError
from pathal.predictions.schemas import (
    MAX_SLIDES,
    PredictedSlide,
    PredictionRequest,
    PredictionResult,
    PredictionSummary,
)
from pathal.predictions.service import require_fitting_input
from pathal.progress import Progress
from pathal_worker.encoding.bags import EncodedSlide, open_bags
from pathal_worker.encoding.external import ExternalFeatures, import_features
from pathal_worker.encoding.pipeline import SlideFacts, SlideRequest, process_slides
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.learning.model import load_model

CHUNK_SLIDES = 100

# A manifest's labels may be of another scheme, and a fault in them must cost no slide.
_UNUSED_COLUMNS = dict.fromkeys(("label", "gleason", "split", "fold"), "")


@dataclass(frozen=True)
class Candidate:
    """A slide on its way to the model. One with a problem does not get there."""

    entry: Entry
    problem: str | None = None
    feature_key: str | None = None
    facts: SlideFacts | None = None  # None with imported features.

    @property
    def encoded(self) -> EncodedSlide:
        assert self.feature_key is not None
        patches = self.facts.patches if self.facts else []
        return EncodedSlide(self.entry.path, self.feature_key, patches)


@dataclass(frozen=True)
class Rules:
    """What a project adds: how its own slides are read, and which may not be graded."""

    requests: Mapping[Path, SlideRequest] = field(default_factory=dict)
    screen: Callable[[list[Candidate]], list[Candidate]] = list


class Predictor:
    """Slides are encoded as the model's file says, whatever its project has changed to since."""

    def __init__(
        self, model_file: Path, request: PredictionRequest, store: FeatureStore, progress: Progress
    ) -> None:
        progress("Reading the folder", 0)
        self._store, self._progress = store, progress
        self._model = load_model(model_file)
        self._spec: EncodingSpec | None = TypeAdapter(EncodingSpec | None).validate_json(
            self._model.metadata.get("encoding", "null")
        )
        require_fitting_input(self._spec, request)
        self._features: dict[str, ExternalFeatures] = {}
        if request.features:
            for features in import_features(request.locate(request.features), store):
                self._features[features.name] = features
                progress("Reading the features", 0)
        self._finder = FileFinder(Path(), self._features)
        self.cohort = self._read_cohort(request)
        names = (self.features_of(entry.file) for entry in self.cohort.entries)
        self._claims = Counter(features.name for features in names if not features.problem)

    def features_of(self, file: str) -> ExternalFeatures:
        try:
            return self._features[self._finder.find(file)]
        except PathalError as error:
            return ExternalFeatures(file, None, [], 0, str(error))

    def grade(self, entries: Sequence[Entry], rules: Rules) -> Iterator[list[PredictedSlide]]:
        """A row for each entry, a chunk at a time."""
        for start in range(0, len(entries), CHUNK_SLIDES):
            candidates: list[Candidate] = []
            for candidate in self._prepare(entries[start : start + CHUNK_SLIDES], rules):
                candidates.append(candidate)
                left = len(entries) - start - len(candidates)
                self._progress("Grading", 1 - left / len(self.cohort.entries))
            candidates = rules.screen(candidates)
            graded = iter(self._run_model([each for each in candidates if not each.problem]))
            yield [_row(each) if each.problem else next(graded) for each in candidates]

    def result(self, rows: Sequence[PredictedSlide]) -> PredictionResult:
        """With a row for each of the manifest's faults. Problems come first."""
        faults = [
            PredictedSlide(file=problem.file, row=problem.row, problem=problem.message)
            for problem in self.cohort.problems
        ]
        slides = sorted([*faults, *rows], key=lambda slide: (not slide.problem, slide.row or 0))
        labels = Counter(slide.model_label for slide in slides)
        summary = PredictionSummary(
            graded=len(slides) - labels[None],
            problems=labels[None],
            labels={name: labels[name] for name in self._model.scheme.classes},
            notes=self.cohort.notes,
        )
        return PredictionResult(summary=summary, slides=slides)

    def _read_cohort(self, request: PredictionRequest) -> Cohort:
        folder = Path(request.folder) if request.folder else None
        manifest = request.locate(request.manifest) if request.manifest else None
        names = request.files or None
        if request.features and (manifest or not folder):  # The slides' files are not needed.
            folder, names = request.locate(request.features).parent, list(self._features)
        columns = request.options.columns | _UNUSED_COLUMNS
        options = request.options.model_copy(
            update={"columns": columns, "labels_from_folders": False}
        )
        cohort = read_cohort(folder, manifest, self._model.scheme, options, names=names)
        if not cohort.entries and not cohort.problems:
            raise PathalError(f"There are no slides or images in {folder}.")
        if len(cohort.entries) > MAX_SLIDES:
            raise PathalError(f"One prediction takes up to {MAX_SLIDES:,} slides. Split them.")
        return cohort

    def _prepare(self, entries: Sequence[Entry], rules: Rules) -> Iterator[Candidate]:
        if self._spec is None:
            yield from map(self._with_own_features, entries)
            return
        requests = []
        for entry in entries:
            known = rules.requests.get(entry.path, SlideRequest(entry.path))
            requests.append(replace(known, mpp=entry.mpp or known.mpp))
        outcomes = process_slides(requests, self._spec, self._store)
        for entry, outcome in zip(entries, outcomes, strict=True):
            yield Candidate(entry, outcome.problem, outcome.feature_key, outcome.facts)

    def _with_own_features(self, entry: Entry) -> Candidate:
        features = self.features_of(entry.file)
        if self._claims[features.name] > 1:
            problem = f"The features '{features.name}' fit several slides. Rename the slides."
            return Candidate(entry, problem)
        return Candidate(entry, features.problem, features.feature_key)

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
        return [
            _row(
                candidate,
                model_label=classes[label],
                model_confidence=probabilities[label],
                probabilities=dict(zip(classes, probabilities, strict=True)),
            )
            for candidate, label, probabilities in zip(
                candidates, answers.label, rounded, strict=True
            )
        ]


def predict(
    model_file: Path, request: PredictionRequest, store: FeatureStore, progress: Progress
) -> PredictionResult:
    predictor = Predictor(model_file, request, store, progress)
    chunks = predictor.grade(predictor.cohort.entries, Rules())
    return predictor.result([row for chunk in chunks for row in chunk])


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
