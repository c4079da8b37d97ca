"""Taking erased patients out of the records of imports and predictions, and nobody else."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from sqlalchemy import delete, exists, select

from pathal.platform.database import Session, in_parts
from pathal.platform.models.jobs import Job, JobKind
from pathal.platform.models.projects import Project
from pathal.sources.identity import bare_name
from pathal.sources.manifests.features import is_table
from pathal.study.cohort.erased import Erasures, Trace
from pathal.study.imports.schemas import Change, ImportRecord
from pathal.study.models.predictions import Prediction
from pathal.study.models.slides import Slide

_ERASED = "[erased]"
_IDENTIFYING = ("patient", "case", "column")
# A quotation, or a word. Messages quote an identifier, or put it after "patient".
_WORDS = re.compile(r"'[^']+'|(?<=patient ).+?(?=: row)|[^\s,']*[^\s,.':]")


def tables_of(job: Job) -> list[str]:
    """The paths of an import's or a prediction's manifest, and of its table of features."""
    names = filter(None, (job.payload["manifest"], job.payload["features"]))
    paths = (Path(job.payload["folder"] or "", name).resolve() for name in names)
    return [str(path) for path in paths if is_table(path)]


class Records:
    """Made once the slides' rows have gone. `files` has the names that they had."""

    def __init__(
        self,
        session: Session,
        project: Project,
        identifiers: Collection[str],
        files: Mapping[UUID, str],
        traces: Sequence[Trace],
    ) -> None:
        self._session, self._files = session, files
        self._identifiers = {identifier.casefold() for identifier in identifiers}
        self._paths = {trace.path for trace in traces}
        self._names = {name for path in self._paths for name in (path, Path(path).name)}
        self._names.update(files.values())
        kept = session.execute(select(Slide.id, Slide.path).where(Slide.project == project)).all()
        self._kept_ids, self._kept = {slide.id for slide in kept}, {slide.path for slide in kept}
        jobs = select(Job).where(Job.project == project)
        telling = Job.kind.in_((JobKind.IMPORT, JobKind.PREDICT)) | Job.error.is_not(None)
        self._jobs = session.scalars(jobs.where(telling)).all()
        self._reports = {
            job: ImportRecord.model_validate(job.result)
            for job in self._jobs
            if job.kind == JobKind.IMPORT and job.result
        }
        self._predictions = self._their_predictions(project, traces)

    def other_images(self) -> Iterator[Trace]:
        """Those that never became slides: rows that an import left out, and predicted ones."""
        found = {row.path: row.content_hash for row in self._predictions if row.path}
        for job, report in self._reports.items():
            for problem in report.problems:
                if problem.file and self._is_theirs(problem.patient):
                    found.setdefault(str(Path(job.payload["folder"], problem.file).resolve()), None)
        others = found.keys() - self._paths - self._kept
        return (Trace(path, None, found[path]) for path in others)

    def tables(self) -> Iterator[str]:
        """Those that have listed them."""
        predicted = {row.job_id for row in self._predictions}
        for job in self._jobs:
            report = self._reports.get(job)
            was_imported = report and (
                self._files.keys() & report.slide_ids
                or any(self._is_theirs(problem.patient) for problem in report.problems)
            )
            if was_imported or job.id in predicted:
                yield from tables_of(job)

    def forget(self, erasures: Erasures, awaited: Job | None) -> set[str]:
        """Returns the keys of the features that their predictions used. `awaited` is kept."""
        keys = {row.feature_key for row in self._predictions if row.feature_key}
        predicted = {row.job_id for row in self._predictions}
        for part in in_parts([row.id for row in self._predictions]):
            self._session.execute(delete(Prediction).where(Prediction.id.in_(part)))
        for job in self._jobs:
            if job in self._reports:
                job.result = self._without_them(job, erasures).model_dump(mode="json")
            if job is not awaited and self._was_only_theirs(
                job, had_their_rows=job.id in predicted
            ):
                self._session.delete(job)  # Its folder may be named after them.
                continue
            job.error = job.error and self._unnamed(job.error)
            if listed := job.payload.get("files"):
                folder = Path(job.payload["folder"])
                others = [file for file in listed if not erasures.has_name(folder, file)]
                job.payload = job.payload | {"files": others or [_ERASED]}
        return keys

    def _their_predictions(self, project: Project, traces: Sequence[Trace]) -> list[Prediction]:
        hashes = {trace.content_hash for trace in traces}
        names = {bare_name(trace.path) for trace in traces}

        def is_theirs(row: Prediction) -> bool:
            if self._is_theirs(row.patient) or row.path in self._paths:
                return True
            if row.path in self._kept:
                return False
            if row.content_hash:
                return row.content_hash in hashes
            return row.patient is None and bare_name(row.file or "") in names

        rows = select(Prediction).join(Job).where(Job.project == project)
        return list(
            filter(is_theirs, self._session.scalars(rows.execution_options(yield_per=2000)))
        )

    def _without_them(self, job: Job, erasures: Erasures) -> ImportRecord:
        report, folder = self._reports[job], Path(job.payload["folder"])
        listed = {self._files[each] for each in report.slide_ids if each in self._files}

        def is_theirs(file: str | None, patient: str | None = None) -> bool:
            at_their_path = file is not None and str(folder / file) in self._paths
            return at_their_path or file in listed or erasures.has_name(folder, file, patient)

        once_theirs = {
            change.slide_id
            for change in report.changes
            if change.field == "patient"
            and any(map(self._is_theirs, (change.before, change.after)))
        }

        def stands(change: Change) -> bool:
            names_them = change.slide_id in once_theirs and change.field in _IDENTIFYING
            # A slide that was removed earlier may have been theirs too.
            return change.slide_id in self._kept_ids and not names_them

        problems = [each for each in report.problems if not is_theirs(each.file, each.patient)]
        return report.model_copy(
            update={
                "problems": [
                    replace(each, message=self._unnamed(each.message)) for each in problems
                ],
                "changes": list(filter(stands, report.changes)),
                "omitted": [file for file in report.omitted if not is_theirs(file)],
                "without_patient": [file for file in report.without_patient if not is_theirs(file)],
                "slide_ids": [each for each in report.slide_ids if each not in self._files],
            }
        )

    def _was_only_theirs(self, job: Job, *, had_their_rows: bool) -> bool:
        if job.kind not in (JobKind.IMPORT, JobKind.PREDICT) or job.claim:
            return False
        if self._session.scalar(select(exists().where(Prediction.job_id == job.id))):
            return False
        if job.result and job.result.get("slide_ids"):
            return False
        folder = f"{Path(job.payload['folder'] or '/').resolve()}/"
        holds_theirs = any(path.startswith(folder) for path in self._paths)
        holds_others = any(path.startswith(folder) for path in self._kept)
        was_listed = job in self._reports and bool(self._reports[job].slide_ids)
        return had_their_rows or was_listed or (holds_theirs and not holds_others)

    def _is_theirs(self, patient: str | None) -> bool:
        return patient is not None and patient.casefold() in self._identifiers

    def _unnamed(self, text: str) -> str:
        def unless_theirs(word: re.Match[str]) -> str:
            named = word[0].startswith("'") or text.endswith("patient ", 0, word.start())
            bare = word[0].strip("'")
            return _ERASED if bare in self._names or (named and self._is_theirs(bare)) else word[0]

        return _WORDS.sub(unless_theirs, text)
