"""Which of a folder's slides a project's model may read, and how."""

from pathlib import Path

from sqlalchemy import select

from pathal.platform.database import Session
from pathal.platform.models.jobs import Job
from pathal.sources.identity import SlideFile
from pathal.sources.manifests import Cohort, Entry
from pathal.study.cohort.checking import request_for
from pathal.study.cohort.erased import Erasures
from pathal.study.cohort.folders import OUTSIDE, allowed_folders, is_within
from pathal.study.cohort.tissue import painted_images
from pathal.study.models.slides import Override, Slide


class Admission:
    def __init__(self, session: Session, job: Job) -> None:
        project = job.project
        self._erasures = Erasures(session, project)
        # The command line may read any file, and with features none is read.
        confined = job.user and not job.payload["features"]
        self._allowed = allowed_folders(session.settings, project) if confined else None
        self.erased_files: list[str] = []
        # A slide of the project is read with its stated scale and override, as rounds read it.
        adjusted = Slide.stated_mpp.is_not(None) | (Slide.override == Override.USE)
        slides = session.scalars(select(Slide).where(Slide.project == project, adjusted))
        self.requests = {slide.location: request_for(slide) for slide in slides}
        self.painted = painted_images(session, project)

    def admit(self, folder: Path, cohort: Cohort) -> Cohort:
        inside, problems = [], list(cohort.problems)
        for entry in cohort.entries:
            if self._allowed is None or is_within(entry.path, self._allowed):
                inside.append(entry)
            else:
                problems.append(entry.problem(OUTSIDE))
        theirs = [entry for entry in inside if self._erasures and self._is_erased(folder, entry)]
        self.erased_files = [str(entry.path) for entry in theirs]
        return self._erasures.without(folder, Cohort(None, inside, problems, cohort.notes), theirs)

    def _is_erased(self, folder: Path, entry: Entry) -> bool:
        if entry.path.exists():
            return self._erasures.has_file(SlideFile(entry.path), entry.patient)
        return self._erasures.has_name(folder, entry.file, entry.patient)
