"""A labelled cohort made ready to learn from: encoded, or matched to stored features."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pathal.core.encoders.choosing import choose_encoding
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.intervals import numbered_in_order
from pathal.core.labels import LabelScheme
from pathal.core.progress import Progress, no_progress
from pathal.core.round_settings import RoundSettings
from pathal.core.settings import Settings
from pathal.core.slide_facts import ExternalFeatures, SlideRequest
from pathal.sources.imaging.likeness import group_duplicates
from pathal.sources.manifests import Cohort, Entry, Problem
from pathal_worker.encoding.external import import_features
from pathal_worker.encoding.pipeline import process_slides
from pathal_worker.encoding.store import FeatureStore, make_key
from pathal_worker.learning.bags import Bags
from pathal_worker.learning.seeding import at_most, stream
from pathal_worker.learning.slide_bags import EncodedSlide, open_bags
from pathal_worker.learning.state import Flags, Integers

# A slide with its fingerprint, or the reason why it cannot be used.
Outcome = tuple[EncodedSlide, str] | str


@dataclass(frozen=True)
class LabelledCohort:
    """Row by row: every entry has a label, and a slide with features in the store."""

    scheme: LabelScheme
    entries: list[Entry]
    slides: list[EncodedSlide]
    store: FeatureStore
    duplicates: list[list[int]]
    notes: list[str]
    problems: list[Problem]
    marks: dict[int, Flags] = field(default_factory=dict)  # As in `CohortState`.

    @property
    def gleason(self) -> dict[int, str]:
        labels = enumerate(entry.label for entry in self.entries)
        return {row: label.gleason for row, label in labels if label and label.gleason}

    @property
    def truth(self) -> Integers:
        return np.array([entry.label.index for entry in self.entries if entry.label])

    @property
    def patient(self) -> Integers:
        """A slide with no patient is its own."""
        return numbered_in_order(entry.patient or row for row, entry in enumerate(self.entries))

    @property
    def key(self) -> str:
        """Changes when any slide's features do."""
        return make_key([slide.feature_key for slide in self.slides])

    def open_bags(self, settings: RoundSettings) -> Bags:
        return open_bags(self.slides, self.store, settings)


def load_cohort(
    read: Callable[..., Cohort],
    *,
    features: Path | None = None,
    encoding: EncodingSpec | None = None,
    sample: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> LabelledCohort:
    """Keep the labelled slides, or a `sample` of them, and get their features.

    `read` is `read_cohort` with every argument given but `names` and `features`.
    """
    store = FeatureStore(Settings().features_folder)
    outcomes: Iterable[Outcome]
    if features:
        progress("Reading stored features", 0)
        cohort = _labelled_part(read(names=(), features=features), sample, seed)
        assert cohort.features
        wanted = {entry.features for entry in cohort.entries}
        stored = {each.name: each for each in import_features(cohort.features, store, wanted)}
        outcomes = (_from_stored(entry, stored[entry.file]) for entry in cohort.entries)
        origin = f"The features come from {features.name}."
    else:
        spec = choose_encoding(encoding or EncodingSpec())
        cohort = _labelled_part(read(), sample, seed)
        outcomes = _encode(cohort.entries, spec, store, progress)
        origin = f"Encoded with {spec.encoder}."

    entries, slides, fingerprints, problems = [], [], [], list(cohort.problems)
    for entry, outcome in zip(cohort.entries, outcomes, strict=True):
        if isinstance(outcome, str):
            problems.append(Problem(outcome, entry.file, entry.row))
        else:
            entries.append(entry)
            slides.append(outcome[0])
            fingerprints.append(outcome[1])
    scheme = _require_labels(replace(cohort, entries=entries, problems=problems))
    duplicates = group_duplicates(fingerprints, [slide.feature_key for slide in slides])
    return LabelledCohort(
        scheme, entries, slides, store, duplicates, [*cohort.notes, origin], problems
    )


def _labelled_part(cohort: Cohort, sample: int | None, seed: int) -> Cohort:
    _require_labels(cohort)
    entries = [entry for entry in cohort.entries if entry.label]
    notes = list(cohort.notes)
    if len(entries) < len(cohort.entries):
        notes.append(f"{len(cohort.entries) - len(entries):,} slides without a label are left out.")
    if sample and sample < len(entries):
        notes.append(f"A random sample of {sample:,} of the {len(entries):,} slides.")
        rows = at_most(np.arange(len(entries)), sample, stream(seed, "sample"))
        entries = [entries[row] for row in rows]
    return replace(cohort, entries=entries, notes=notes)


def _require_labels(cohort: Cohort) -> LabelScheme:
    classes = {entry.label.index for entry in cohort.entries if entry.label}
    if cohort.scheme and len(classes) > 1:
        return cohort.scheme
    remedy = "Give the manifest a label column, or use --labels-from-folders."
    if cohort.problems:
        remedy = f"The first of {len(cohort.problems):,} problems is: {cohort.problems[0]}"
    raise PathalError(f"This needs usable slides with at least two different labels. {remedy}")


def _encode(
    entries: list[Entry], spec: EncodingSpec, store: FeatureStore, progress: Progress
) -> Iterator[Outcome]:
    requests = [SlideRequest(entry.path, entry.mpp) for entry in entries]
    for done, outcome in enumerate(process_slides(requests, spec, store), 1):
        progress("Encoding slides", done / len(requests))
        if (facts := outcome.facts) and (key := outcome.feature_key):
            yield EncodedSlide(outcome.request.path, key, facts.patches), facts.fingerprint
        else:
            yield str(outcome.problem)


def _from_stored(entry: Entry, stored: ExternalFeatures) -> Outcome:
    if stored.feature_key is None:
        return str(stored.problem)
    return EncodedSlide(entry.path, stored.feature_key, stored.patches), ""
