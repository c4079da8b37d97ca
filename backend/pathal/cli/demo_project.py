"""The demo's project. Its slides and its first readers are synthetic; the pipeline is real."""

import csv
import random
from collections.abc import Sequence
from pathlib import Path

from pathal.cli.steps import import_and_encode, run_round
from pathal.core.areas.schemas import FIGURES
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.finishing import Goal
from pathal.core.labels import GRADE_GROUPS, LabelScheme
from pathal.core.progress import Progress, part_of
from pathal.core.project_options import ProjectOptions
from pathal.core.round_settings import RoundSettings
from pathal.platform.accounts.service import create_user, get_user
from pathal.platform.database import Database
from pathal.platform.models.projects import Role
from pathal.platform.projects import Member, get_project, set_role
from pathal.study.goals.service import set_goal
from pathal.study.imports.schemas import ImportRequest
from pathal.study.labelling import queue
from pathal.study.labelling.mark_schemas import NewMark
from pathal.study.labelling.review_schemas import NewVerdict
from pathal.study.labelling.schemas import Answer
from pathal.study.labelling.verdicts import record_verdict
from pathal.study.models.labelling import Assignment, Reason
from pathal.study.models.reviews import Verdict
from pathal.study.projects import create_project
from pathal.study.readers_work import record_answer
from pathal_worker.synthetic.biopsies import SyntheticBiopsy, write_biopsies

PROJECT = "synthetic-biopsies"
PATIENTS = 26
ROUNDS = 3
READERS = ("simulated-reader-1", "simulated-reader-2")
OPTIONS = ProjectOptions(double_read_share=0.4, show_model_after_answer=True)
ROUND = RoundSettings(informative=12, confident=3)
REVIEWER = "simulated-reviewer"
GOAL = Goal(max_error=0.1)  # Of so few slides, a lower limit would leave the model none to label.

_IMPORTED_LABELS = 30
_WRONG_LABELS = 5
_SCALE = ("benign", "3+3", "3+4", "4+3", "4+4", "5+5")


def build_demo_project(database: Database, folder: Path, progress: Progress) -> None:
    rng = random.Random(0)
    biopsies = write_biopsies(
        folder, patients=PATIENTS, seed=0, small_foci=True, progress=part_of(progress, 0, 0.25)
    )
    scheme = LabelScheme.from_text("isup")
    with database.transaction() as session:
        project = create_project(session, None, PROJECT, scheme, OPTIONS, EncodingSpec())
        roles = {role.value: role for role in Role} | dict.fromkeys(READERS, Role.PATHOLOGIST)
        for name, role in (roles | {REVIEWER: Role.REVIEWER}).items():
            user = create_user(session, None, name, is_admin=role == Role.ADMIN)
            set_role(session, None, project, user, role)

    _write_manifest(folder / "manifest.csv", biopsies, scheme, rng)
    request = ImportRequest(folder=str(folder), manifest="manifest.csv")
    import_and_encode(database, PROJECT, request, part_of(progress, 0.25, 0.7))
    truth = {biopsy.file: biopsy for biopsy in biopsies}
    for number in range(ROUNDS):
        if number:
            _read_queue(database, truth, rng)
        if number == ROUNDS - 1:
            _leave_the_rest_to_one_reader(database, truth)
        # The first round also audits the imported labels.
        settings = ROUND if number else ROUND.model_copy(update={"noisy": _WRONG_LABELS})
        share = 0.7 + number / 10
        run_round(database, PROJECT, settings, part_of(progress, share, share + 0.1))
    with database.transaction() as session:
        set_goal(session, None, get_project(session, PROJECT), GOAL)


def _write_manifest(
    path: Path, biopsies: Sequence[SyntheticBiopsy], scheme: LabelScheme, rng: random.Random
) -> None:
    """As a lab might have it: some slides graded already, and a few of those wrongly."""
    # Every six patients cover the scale, so the first six make a fair test set.
    test_patients = set(sorted({biopsy.patient for biopsy in biopsies})[: len(_SCALE)])
    training = [biopsy for biopsy in biopsies if biopsy.patient not in test_patients]
    labels = {biopsy.file: biopsy.gleason for biopsy in biopsies if biopsy not in training}
    # For the reviewer to see a focus light up, and a benign core stay dark.
    missed = next(each for each in training if each.is_small_focus and each.gleason == "4+4")
    overcalled = next(each for each in training if each.gleason == "benign")
    others = [each for each in training if each not in (missed, overcalled)]
    for index, biopsy in enumerate([overcalled, *rng.sample(others, _IMPORTED_LABELS - 2)], 1):
        far_off = _SCALE[(scheme.parse(biopsy.gleason).index + 3) % len(_SCALE)]
        labels[biopsy.file] = far_off if index < _WRONG_LABELS else biopsy.gleason
    labels[missed.file] = "benign"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "patient", "site", "split", "label"])
        for biopsy in biopsies:
            split = "test" if biopsy.patient in test_patients else "train"
            writer.writerow(
                [biopsy.file, biopsy.patient, biopsy.site, split, labels.get(biopsy.file)]
            )


def _read_queue(database: Database, truth: dict[str, SyntheticBiopsy], rng: random.Random) -> None:
    """Two simulated readers take turns, and now and then one is a grade out."""
    with database.transaction() as session:
        project = get_project(session, PROJECT)
        readers = [Member(get_user(session, name), project, Role.PATHOLOGIST) for name in READERS]
        while any(leased := [queue.lease(session, reader, queue.GRADING) for reader in readers]):
            for reader, assignments in zip(readers, leased, strict=True):
                for assignment in assignments:
                    answer = _answer(truth[assignment.slide.file], slips=rng.random() < 0.1)
                    record_answer(session, reader, assignment, answer)


def _leave_the_rest_to_one_reader(database: Database, truth: dict[str, SyntheticBiopsy]) -> None:
    """No dispute, and no further double reading, stands between a newcomer and the goal."""
    with database.transaction() as session:
        project = get_project(session, PROJECT)
        project.options = OPTIONS.model_copy(update={"double_read_share": 0})
        reviewer = Member(get_user(session, REVIEWER), project, Role.REVIEWER)
        disputes = queue.open_entries(project, *queue.REVIEW).filter_by(reason=Reason.DISPUTED)
        for entry in session.scalars(disputes).all():
            label, until = truth[entry.slide.file].gleason, queue.lease_end(session)
            review = Assignment(
                entry=entry, slide=entry.slide, user_id=reviewer.user.id, lease_expires_at=until
            )
            session.add(review)
            record_answer(session, reviewer, review, Answer(label=label))
            verdict = NewVerdict(verdict=Verdict.CORRECT, label=label)
            record_verdict(session, reviewer, review, verdict)


def _answer(biopsy: SyntheticBiopsy, *, slips: bool) -> Answer:
    """With a click on each pattern, and the figures of a report."""
    if slips:
        return Answer(label=_SCALE[abs(GRADE_GROUPS.get(biopsy.gleason, 0) - 1)])
    return Answer(
        label=biopsy.gleason,
        marks=[
            NewMark(points=[place], label=f"pattern {pattern}")
            for pattern, place in biopsy.places_level0.items()
        ],
        fields={figure: float(getattr(biopsy, figure)) for figure in FIGURES},
    )
