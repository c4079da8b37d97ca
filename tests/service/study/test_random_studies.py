"""One project goes through random steps, beside a plain account of what must then be true."""

import copy
import random
from dataclasses import dataclass, field

import pytest
from sqlalchemy import select

from pathal.platform.columns import Base
from tests.support.images import CLASSES, write_cohort

SLIDES, STEPS = 21, 70
PATIENTS = [f"MRN-{number:04}" for number in range(7)]
IMPORTED = "the manifest"


@pytest.fixture
def features_folder(tmp_path):
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


@dataclass
class Expected:
    patient: str
    said: dict = field(default_factory=dict)  # A label by who gave it.
    verdict: str | None = None
    judged: set = field(default_factory=set)

    @property
    def label(self):
        """With its state."""
        if self.verdict:
            news = set(self.said.items()) - self.judged
            labels = {self.verdict, *(label for _, label in news)}
        else:
            labels = {label for who, label in self.said.items() if who != IMPORTED}
            labels = labels or set(self.said.values())
        if len(labels) == 1:
            return labels.pop(), "labelled"
        return None, "disputed" if labels else "unlabelled"

    def hear(self, who, label):
        self.said.pop(who, None)
        if label:
            self.said[who] = label


class RandomStudy:
    def __init__(self, lab, folder, seed):
        self.rng, self.lab, self.folder = random.Random(seed), lab, folder / "0"
        self.rows = write_cohort(self.folder, SLIDES)
        self.study = lab.project(test_share=0.3, controls_per_flag=1)
        self.admin = self.study.admin
        self.readers = [self.study.member(f"reader-{number}") for number in (1, 2)]
        self.reviewer = self.study.member("reviewer", "reviewer")
        self.expected, self.erased, self.answers = {}, set(), {}
        self.trained_on, self.held_out = set(), set()
        self.last_import = None

    def import_rows(self):
        rows = [dict(row) for row in self.rng.sample(self.rows, self.rng.randint(8, SLIDES))]
        for row in rows:
            row["label"] = self.rng.choice([row["label"]] * 4 + ["", "", "", "garbled", "low"])
            row["patient"] = self.rng.choice([row["patient"]] * 12 + [self.rng.choice(PATIENTS)])
        shown = self.study.import_rows(self.folder, rows, labelled=SLIDES, dry_run=True)
        self.check()
        report = self.study.import_rows(self.folder, rows, labelled=SLIDES)
        assert report == shown | {"dry_run": False}
        before = copy.deepcopy(self.expected)
        for row in rows:
            file, patient = row["file"], row["patient"]
            if patient in self.erased and self.expected.pop(file, None):
                self.erased.add(file)
            if not self.erased & {file, patient}:
                slide = self.expected.setdefault(file, Expected(patient))
                slide.patient = patient
                slide.hear(IMPORTED, row["label"] if row["label"] in CLASSES else None)
        self.last_import = self.admin.items("jobs", kind="import")[0]["id"], before

    def undo_import(self):
        if not self.last_import:
            return
        job_id, before = self.last_import
        added = self.expected.keys() - before.keys()
        was_read = {row["file"] for row in self.admin.items("readings") if row["reader"]}
        response = self.admin.send("POST", f"imports/{job_id}/undo")
        assert response.status_code == (409 if added & was_read else 200), response.text
        if response.is_success:
            self.last_import = None
            self.expected = {f: slide for f, slide in self.expected.items() if f not in added}
            for file, slide in self.expected.items():
                slide.patient = before[file].patient
                slide.hear(IMPORTED, before[file].said.get(IMPORTED))
            self.lab.work()

    def move_folder(self):
        self.folder = self.folder.rename(self.folder.with_name(f"{self.folder.name}0"))
        assert self.study.import_folder(self.folder, relink=True)["relinked"] == len(self.expected)
        self.last_import = None

    def change_encoder(self):
        self.admin.call("PUT", "encoding", {"overlap": self.rng.choice([0, 0.5])})
        self.study.wait_for_encoding()

    def run_round(self):
        if not self.study.slides(state="ready"):
            return
        done = self.study.run_round(informative=3, noisy=2, curriculum=False, o2u=False)
        if not done["has_model"]:
            return
        rows = self.admin.items(f"rounds/{done['number']}/slides")
        held_out = {row["file"] for row in rows if row["standing"] == "held_out"}
        trained_on = {row["file"] for row in rows} - held_out
        sides = [{self.expected[file].patient for file in side} for side in (held_out, trained_on)]
        assert not sides[0] & sides[1]
        self.held_out |= held_out
        self.trained_on |= trained_on
        assert not self.held_out & self.trained_on

    def re_read(self):
        if ready := sorted(self.study.by_file(state="ready")):
            self.admin.post("queue", slides=[self.rng.choice(ready)])

    def answer(self):
        reader = self.rng.choice(self.readers)
        if assignment := reader.next():
            self._say(reader, assignment, self.rng.choice(CLASSES), assignment["reading_id"])

    def correct_or_undo(self):
        slides = self.study.slides()
        if standing := [each for each in self.answers.values() if each[3] in slides]:
            reader, assignment, reading_id, _ = self.rng.choice(standing)
            self._say(reader, assignment, self.rng.choice([*CLASSES, None]), reading_id)

    def give_verdict(self):
        if not (assignment := self.reviewer.next("review")):
            return
        label = self.rng.choice(CLASSES)
        if not assignment["awaits_verdict"]:
            self.reviewer.answer(assignment, label)
        evidence = self.reviewer.get(f"/assignments/{assignment['id']}/evidence")
        self.reviewer.rule(assignment, "correct", label=label, judged=evidence["judged"])
        slide = self.expected[self.study.slide(assignment)["file"]]
        slide.verdict, slide.judged = label, set(slide.said.items())

    def erase(self):
        patients = sorted({slide.patient for slide in self.expected.values()})
        if len(patients) < 5:
            return
        self.study.erase(patient := self.rng.choice(patients))
        self.erased |= {patient, *(f for f, s in self.expected.items() if s.patient == patient)}
        self.expected = {f: slide for f, slide in self.expected.items() if f not in self.erased}
        self.last_import = None

    def check(self):
        slides = self.study.by_file()
        assert {f: (s["patient"], s["label"], s["label_state"]) for f, s in slides.items()} == {
            file: (slide.patient, *slide.label) for file, slide in self.expected.items()
        }
        in_review = [
            row["file"] for row in self.admin.items("queue", purpose="review", state="open")
        ]
        disputed = {file for file, slide in slides.items() if slide["label_state"] == "disputed"}
        assert len(set(in_review)) == len(in_review)
        assert disputed <= set(in_review)
        with self.lab.database.engine.connect() as connection:
            rows = str(
                [connection.execute(select(table)).all() for table in Base.metadata.sorted_tables]
            )
        assert [name for name in self.erased if name in rows] == []

    def _say(self, reader, assignment, label, supersedes):
        outcome = "graded" if label else "withdrawn"
        reading = reader.answer(assignment, label, outcome=outcome, supersedes=supersedes)
        self.answers[assignment["id"]] = reader, assignment, reading["id"], assignment["slide_id"]
        self.expected[self.study.slide(assignment)["file"]].hear(reader.name, label)


WEIGHTS = {
    RandomStudy.import_rows: 4,
    RandomStudy.undo_import: 2,
    RandomStudy.move_folder: 1,
    RandomStudy.change_encoder: 1,
    RandomStudy.run_round: 3,
    RandomStudy.re_read: 3,
    RandomStudy.answer: 10,
    RandomStudy.correct_or_undo: 6,
    RandomStudy.give_verdict: 5,
    RandomStudy.erase: 1,
}


@pytest.mark.parametrize(
    ("settings", "seed"), [("sqlite", 0), ("postgresql", 1)], indirect=["settings"]
)
def test_labels_sides_and_erasures_hold_whatever_is_done(lab, folder, seed):
    study = RandomStudy(lab, folder, seed)
    steps = study.rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS)
    for step in (RandomStudy.import_rows, RandomStudy.run_round, *steps):
        step(study)
        study.check()
    assert study.answers
    assert study.trained_on
