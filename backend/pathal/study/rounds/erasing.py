"""What an erasure leaves to be removed from the rounds' files, once its rows have gone."""

import shutil
from collections.abc import Mapping, Sequence

from pathal.platform.database import Session
from pathal.platform.models.jobs import UNFINISHED
from pathal.platform.models.projects import Project
from pathal.study.rounds.evidence_file import blank_rows
from pathal.study.rounds.model_file import MODEL_FILE
from pathal.study.rounds.service import newest_first


def erase_from_round_files(
    session: Session, project: Project, rows_by_round: Mapping[int, Sequence[int]]
) -> None:
    """Blank these rows of the evidence, by round id. Delete the cache, and withdrawn models."""
    settings = session.settings
    if (cache := settings.cache_folder(project.id)).exists():
        shutil.rmtree(cache)
    for round_ in session.scalars(newest_first(project)).all():
        if round_.folder is None:
            if round_.job.state not in UNFINISHED:  # It may have failed after writing its files.
                shutil.rmtree(round_.home(settings), ignore_errors=True)
            continue
        if rows := rows_by_round.get(round_.id):
            blank_rows(settings, round_, rows)
        if round_.model_withdrawn_at:
            round_.file(settings, MODEL_FILE).unlink(missing_ok=True)
