"""Giving slides the features that a lab already has, in place of an encoder's."""

from collections.abc import Iterable

from sqlalchemy import select, update

from pathal.core.encoders.feature_files import FeatureFiles
from pathal.core.errors import ConflictError, PathalError
from pathal.core.progress import Progress
from pathal.core.slide_facts import ExternalFeatures
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.manifests.features import FeatureSource
from pathal.study.cohort.encoding import require_no_round
from pathal.study.imports.inventory import Inventory
from pathal.study.imports.planning import ImportPlan
from pathal.study.imports.register import Register
from pathal.study.models.slides import Slide, SlideState


class OwnFeatures:
    """Bad features become one of the inventory's problems."""

    def __init__(self, source: FeatureSource, found: Inventory) -> None:
        self.source, self._found = source, found
        self.wanted = {seen.entry.features: seen for seen in found.sightings if seen.entry.features}
        self._by_path: dict[str, ExternalFeatures] = {}

    def take(self, read: Iterable[ExternalFeatures], progress: Progress) -> None:
        """The features that are `wanted`. No others may reach the store."""
        found = self._found
        for done, features in enumerate(read):
            progress("Reading the features", done / len(self.wanted))
            seen = self.wanted[features.name]
            if features.problem:
                found.problems.append(seen.entry.problem(features.problem))
            else:
                self._by_path[seen.path] = features
        if not self._by_path:
            cause = found.problems[-1].message if self.wanted else None
            raise PathalError(
                f"None of the features in {self.source.path} "
                + (f"can be used. {cause}" if cause else "is named after one of the slides.")
            )
        found.sightings = [
            seen
            for seen in found.sightings
            if seen.entry.has_image or seen.slide_id or seen.path in self._by_path
        ]

    @property
    def keys(self) -> list[str | None]:
        return [features.feature_key for features in self._by_path.values()]

    def add_to(self, session: Session, project: Project, plan: ImportPlan) -> None:
        """Refuses features that would leave the project's other slides unusable."""
        stored = select(Slide.id, Slide.feature_key).where(Slide.project == project)
        keys = {row.id: row.feature_key for row in session.execute(stored)}
        slides = plan.register.slides.values()
        others = [each for each in slides if each.path not in self._by_path and not each.companion]
        if project.encoding is not None:
            require_no_round(session, project)
            _require_none_usable([s.file for s in others if s.state != SlideState.UNUSABLE])
            keys = {}
        if kept := [key for each in others if (key := keys.get(each.id))]:
            self.source.require_columns(project.feature_columns, "The project's other slides have")
            self._require_dimension_of(FeatureFiles(session.settings.features_folder), kept)
        for slide in slides:
            if features := self._by_path.get(slide.path):
                before, after = keys.get(slide.id), features.feature_key
                plan.register.note(slide, "features", before and before[:12], after and after[:12])

    def attach(self, session: Session, project: Project, register: Register) -> None:
        """Before the register is written, since a new slide's row has its features."""
        if project.feature_columns != self.source.columns:
            project.feature_columns = self.source.columns
        if project.encoding is not None:
            project.encoding = None
            session.execute(
                update(Slide)
                .where(Slide.project_id == project.id)
                .values(feature_key=None, picture=None, patches=[], stale=True)
            )
        for slide in register.added.values():
            slide.features = self._by_path.get(slide.path)
        columns = Slide.id, Slide.feature_key, Slide.origin, Slide.stored_keys
        stored = session.execute(select(*columns).where(Slide.project == project))
        changes = [
            {
                "id": slide_id,
                "feature_key": features.feature_key,
                "stored_keys": stored_keys | {features.feature_key},
                "patches": [(x - left, y - top, size) for x, y, size in features.patches],
                "stale": True,
            }
            for slide_id, key, (left, top), stored_keys in stored
            if (features := self._by_path.get(register.slides[slide_id].path))
            and features.feature_key != key
        ]
        session.execute(update(Slide), changes)

    def _require_dimension_of(self, files: FeatureFiles, keys: list[str]) -> None:
        given = next(iter(self._by_path.values())).dimension
        if (before := _dimension_of(files, keys)) not in (0, given):
            raise PathalError(
                f"These slides have {given} features each, and the project's others have {before}. "
                "Import all of them from one encoder."
            )


def usual_dimension(session: Session, project: Project) -> int:
    """Of the lab's features that the project has. 0 if it has none."""
    keys = select(Slide.feature_key).where(
        Slide.project == project, Slide.state == SlideState.READY
    )
    some = [] if project.encoding else session.scalars(keys.limit(10)).all()
    return _dimension_of(FeatureFiles(session.settings.features_folder), filter(None, some))


def _dimension_of(files: FeatureFiles, keys: Iterable[str]) -> int:
    return next(map(files.dimension, filter(files.has, keys)), 0)


def _require_none_usable(files: list[str]) -> None:
    if files:
        raise ConflictError(
            f"These features would take the place of the project's encoder, and {len(files):,} of "
            f"its slides, such as {min(files)}, would be left with none. Import all of the slides "
            "with their features, or exclude the others first."
        )
