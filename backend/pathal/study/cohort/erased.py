"""What a project keeps of erased patients: digests, by which it keeps them from coming back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import insert, select

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.identity import SlideFile, bare_name, digest_of, is_stand_in
from pathal.sources.manifests import Cohort, Entry, Problem
from pathal.study.cohort.folders import is_upload
from pathal.study.models.slides import Erased, Slide

LEFT_OUT = "An erased patient's slide is left out."


@dataclass(frozen=True)
class Trace:
    """One image of a patient who is being erased."""

    path: str
    size_bytes: int | None
    content_hash: str | None


class Erasures:
    """False while the project has erased nobody. It needs its session only to `remember`."""

    def __init__(self, session: Session, project: Project) -> None:
        self._project_id = project.id
        self._settings = session.settings
        digests = select(Erased.digest).where(Erased.project_id == project.id)
        self._digests = set(session.scalars(digests))
        self._kept_paths = self._slide_paths(session) if self._digests else set()

    def __bool__(self) -> bool:
        return bool(self._digests)

    def remember(
        self, session: Session, identifiers: Iterable[str], traces: Iterable[Trace]
    ) -> None:
        """Call it once their slides' rows have gone."""
        signs = [*identifiers, *(sign for trace in traces for sign in self._signs(trace))]
        new = set(map(digest_of, signs)) - self._digests
        if new:
            rows = [{"project_id": self._project_id, "digest": digest} for digest in new]
            session.execute(insert(Erased), rows)
        self._digests |= new
        self._kept_paths = self._slide_paths(session)

    def has_patient(self, identifier: str | None) -> bool:
        return identifier is not None and self._has(identifier)

    def has_file(self, file: SlideFile, patient: str | None = None) -> bool:
        """`patient` is whose a manifest says it is. Another patient's slide stays theirs."""
        if not self or self.has_patient(patient):
            return bool(self)
        if str(file.path) in self._kept_paths:
            return False
        signs = f"place\n{file.path}", f"only name\n{bare_name(str(file.path))}"
        if self._has(file.path) or (patient is None and any(map(self._has, signs))):
            return True
        may_be = self._has(f"size\n{file.size_bytes}") or self._has("size\nNone")
        return may_be and self._has(f"content\n{file.content_hash}")

    def has_name(self, folder: Path, file: str | None, patient: str | None = None) -> bool:
        """For a row whose file cannot be asked: it is missing, or there are only its features."""
        if file is None or patient is not None:
            return self.has_patient(patient)
        return self._has(f"name\n{bare_name(file)}") and str(folder / file) not in self._kept_paths

    def unnamed(self, folder: Path, problems: Iterable[Problem]) -> list[Problem]:
        """Their rows by number alone, or the report would store the name again."""
        return [
            Problem(LEFT_OUT, row=each.row)
            if self and self.has_name(folder, each.file, each.patient)
            else each
            for each in problems
        ]

    def without(self, folder: Path, cohort: Cohort, theirs: Iterable[Entry]) -> Cohort:
        """The cohort less these entries, and with no problem that names an erased patient."""
        rows = {entry.file: entry.row for entry in theirs}
        problems = self.unnamed(folder, (each for each in cohort.problems if each.file not in rows))
        return replace(
            cohort,
            entries=[entry for entry in cohort.entries if entry.file not in rows],
            problems=[*problems, *(Problem(LEFT_OUT, row=row) for row in rows.values())],
        )

    def _signs(self, trace: Trace) -> Iterator[str]:
        # No identifier holds a line break, so the kinds cannot be mistaken for each other.
        yield f"name\n{bare_name(trace.path)}"
        if is_stand_in(trace.path):
            yield f"only name\n{bare_name(trace.path)}"
        if trace.content_hash:
            yield from (f"content\n{trace.content_hash}", f"size\n{trace.size_bytes}")
        # An upload is deleted, so what comes under its name later is something else.
        if not is_upload(self._settings, trace.path):
            yield f"place\n{trace.path}" if trace.content_hash else trace.path

    def _has(self, sign: object) -> bool:
        return digest_of(sign) in self._digests

    def _slide_paths(self, session: Session) -> set[str]:
        return set(session.scalars(select(Slide.path).where(Slide.project_id == self._project_id)))
