"""Giving slides the features that a lab already has, in place of an encoder's."""

from collections.abc import Iterable

from sqlalchemy import select, update

from pathal.core.encoders.feature_files import FeatureFiles
from pathal.core.errors import ConflictError, PathalError
from pathal.core.progress import Progress
from pathal.core.slide_facts import ExternalFeatures
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.cohort.encoding import require_no_round
from pathal.study.imports.inventory import Inventory
from pathal.study.imports.planning import ImportPlan
from pathal.study.models.slides import Slide, SlideState


class OwnFeatures:
    """A slide that has none becomes one of the inventory's problems."""

    def __init__(self, found: Inventory) -> None:
        assert found.features
        self._source, self._problems = found.features, found.problems
        entries = [sighting.entry for sighting in found.sightings]
        self.wanted = {entry.features: entry for entry in entries if entry.features}
        self._problems += [e.problem(e.features_problem) for e in entries if e.features_problem]
        self._by_path: dict[str, ExternalFeatures] = {}

    def take(self, read: Iterable[ExternalFeatures], progress: Progress) -> None:
        """The features that are `wanted`. No others may reach the store."""
        for done, features in enumerate(read):
            progress("Reading the features", done / len(self.wanted))
            entry = self.wanted[features.name]
            if features.problem:
                self._problems.append(entry.problem(features.problem))
            else:
                self._by_path[str(entry.path)] = features
        if not self._by_path:
            raise PathalError(
                f"None of the features in {self._source.path} is named after one of the slides."
            )

    @property
    def keys(self) -> list[str | None]:
        return [features.feature_key for features in self._by_path.values()]

    def add_to(self, session: Session, project: Project, plan: ImportPlan) -> None:
        """Refuses features that would leave the project's other slides unusable."""
        stored = select(Slide.id, Slide.feature_key).where(Slide.project == project)
        keys = {row.id: row.feature_key for row in session.execute(stored)}
        slides = plan.register.slides.values()
        others = [each for each in slides if each.path not in self._by_path]
        if project.encoding is not None:
            require_no_round(session, project)
            _require_none_usable([s.file for s in others if s.state != SlideState.UNUSABLE])
            keys = {}
        files = FeatureFiles(session.settings.features_folder)
        self._require_dimension_of(files, [key for each in others if (key := keys.get(each.id))])
        for slide in slides:
            if features := self._by_path.get(slide.path):
                before, after = keys.get(slide.id), features.feature_key
                plan.register.note(slide, "features", before and before[:12], after and after[:12])

    def attach(self, session: Session, project: Project) -> None:
        """Once the plan is written."""
        if project.encoding is not None:
            project.encoding = None
            session.execute(
                update(Slide)
                .where(Slide.project_id == project.id)
                .values(feature_key=None, picture=None, patches=[], stale=True)
            )
        columns = Slide.id, Slide.path, Slide.feature_key, Slide.origin, Slide.stored_keys
        stored = select(*columns).where(Slide.project == project)
        changes = [
            {
                "id": slide_id,
                "feature_key": features.feature_key,
                "stored_keys": stored_keys | {features.feature_key},
                "patches": [(x - left, y - top, size) for x, y, size in features.patches],
                "stale": True,
            }
            for slide_id, path, key, (left, top), stored_keys in session.execute(stored)
            if (features := self._by_path.get(path)) and features.feature_key != key
        ]
        session.execute(update(Slide), changes)

    def _require_dimension_of(self, files: FeatureFiles, keys: list[str]) -> None:
        if (kept := next(filter(files.has, keys), None)) is None:
            return
        before = files.dimension(kept)
        if (given := next(iter(self._by_path.values())).dimension) != before:
            raise PathalError(
                f"These slides have {given} features each, and the project's others have {before}. "
                "Import all of them from one encoder."
            )


def _require_none_usable(files: list[str]) -> None:
    if files:
        raise ConflictError(
            f"These features would take the place of the project's encoder, and {len(files):,} of "
            f"its slides, such as {min(files)}, would be left with none. Import all of the slides "
            "with their features, or exclude the others first."
        )
