"""Giving slides the features that a lab already has, in place of an encoder's."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select, update

from pathal.cohorts import Problem
from pathal.cohorts.files import FileFinder
from pathal.database import Session
from pathal.errors import PathalError
from pathal.jobs.attempt import Attempt
from pathal.projects.models import Project
from pathal.slides.encoding import require_no_round
from pathal.slides.models import Slide
from pathal.slides.registration import Survey
from pathal.slides.schemas import ImportRequest
from pathal_worker.encoding.external import ExternalFeatures, import_features
from pathal_worker.encoding.store import FeatureStore

OwnFeatures = dict[Path, ExternalFeatures]


def read_features(attempt: Attempt, request: ImportRequest, found: Survey) -> OwnFeatures:
    """Copy the features into the store, and match them to the slides. Misses become problems."""
    assert request.features is not None
    source = Path(request.folder, request.features)
    store = FeatureStore(attempt.database.settings.features_folder)
    by_name = {}
    for features in import_features(source, store):
        by_name[features.name] = features
        attempt.progress("Reading the features", min(0.9, len(by_name) / (len(found.entries) + 1)))
    finder = FileFinder(source, by_name)
    matched: OwnFeatures = {}
    claimed: dict[str, str] = {}
    for entry in found.entries:
        try:
            features = by_name[finder.find(entry.file)]
            if features.problem:
                raise PathalError(features.problem)
        except PathalError as error:
            found.problems.append(Problem(str(error), entry.file, entry.row))
            continue
        if (other := claimed.setdefault(features.name, entry.file)) != entry.file:
            raise PathalError(
                f"The features called '{features.name}' fit both {other} and {entry.file}. "
                "Give the slides different names."
            )
        matched[entry.path] = features
    if not matched:
        raise PathalError(f"None of the features in {source} is named after one of the slides.")
    return matched


def attach_features(
    session: Session, project: Project, slides: Sequence[Slide], matched: OwnFeatures
) -> None:
    if project.encoding is not None:
        require_no_round(session, project)
        project.encoding = None
        session.execute(
            update(Slide)
            .where(Slide.project_id == project.id)
            .values(feature_key=None, picture=None, patches=[], stale=True)
        )
    _require_one_dimension(session, project, matched)
    for slide in slides:
        features = matched.get(slide.location)
        if features and features.feature_key != slide.feature_key:
            left, top = slide.origin
            slide.use_features(features.feature_key)
            slide.stale = True
            slide.patches = [(x - left, y - top, size) for x, y, size in features.patches]


def _require_one_dimension(session: Session, project: Project, matched: OwnFeatures) -> None:
    having = select(Slide.path, Slide.feature_key).where(
        Slide.project == project, Slide.feature_key.is_not(None)
    )
    kept = next((key for path, key in session.execute(having) if Path(path) not in matched), None)
    if kept is None:
        return
    before = FeatureStore(session.settings.features_folder).read(kept).shape[1]
    if (given := next(iter(matched.values())).dimension) != before:
        raise PathalError(
            f"These slides have {given} features each, and the project's others have {before}. "
            "Import all of them from one encoder."
        )
