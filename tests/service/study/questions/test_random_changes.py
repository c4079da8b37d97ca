"""Classes change at random while two people read, beside a plain account of what must follow."""

import random
from pathlib import Path

import pytest
from sqlalchemy import select

from pathal.platform.backup import restore
from pathal.platform.models.projects import Project
from pathal.study.labelling.current_label import refresh
from pathal.study.models.labelling import QueueEntry
from pathal.study.models.labels import SlideLabel
from pathal.study.models.slides import Slide

RELEASE = Path(__file__).parents[2] / "releases" / "0.1.0.zip"


def label_of(answers):
    if len(answers) < 2:
        return "unlabelled"
    return answers[0] if len(set(answers)) == 1 else "disputed"


@pytest.mark.parametrize(
    ("settings", "seed"), [("sqlite", 0), ("postgresql", 1)], indirect=["settings"]
)
def test_labels_follow_whatever_is_done_to_the_classes(queued, seed):
    study, rng = queued(9, readings_per_slide=2), random.Random(seed)
    admin, readers = study.admin, [study.member("one"), study.member("other")]
    first = admin.get("/projects/study")["first_question"]
    names, merged = {each["id"]: each["name"] for each in first["classes"]}, {}
    said = {slide_id: {} for slide_id in study.slides()}

    def now(class_id):
        return now(merged[class_id]) if class_id in merged else class_id

    for step in range(90):
        one, other, *rest = rng.sample(
            [each for each in names if each not in merged], k=len(names) - len(merged)
        )
        [action] = rng.choices(
            ["read", "add", "rename", "merge", "undo", "split"], [14, 1, 1, 2, 1, 1]
        )
        if action == "add":
            added = admin.post("questions/label/classes", name=f"class {step}", before=one)
            names |= {each["id"]: each["name"] for each in added["classes"]}
        elif action == "rename":
            names[one] = f"name {step}"
            admin.call("PATCH", f"classes/{one}", {"name": names[one]})
        elif action == "merge" and rest:
            merged[one] = other
            admin.post(f"classes/{one}/merge", into=other)
        elif action == "undo" and merged:
            admin.post(f"classes/{(parted := rng.choice(list(merged)))}/restore")
            del merged[parted]
        elif action == "split":
            admin.post(f"classes/{one}/read-again")
            said = {
                key: {} if one in map(now, each.values()) else each for key, each in said.items()
            }
        elif task := (reader := rng.choice(readers)).next():
            reader.answer(task, names[one])
            said[task["slide_id"]][reader.name] = one
        found = {key: each["label"] or each["label_state"] for key, each in study.slides().items()}
        assert found == {
            key: label_of([names[now(own)] for own in each.values()]) for key, each in said.items()
        }, (step, action)
        disputed = {slide_id for slide_id, state in found.items() if state == "disputed"}
        assert sorted(
            each["slide_id"] for each in admin.items("queue", purpose="review")
        ) == sorted(disputed)
    assert set(found.values()) - {"unlabelled", "disputed"}


def test_the_upgrade_gives_every_question_the_labels_that_the_service_derives(database):
    (database.settings.home / "features").unlink()
    restore(database, RELEASE, lambda *_: None)
    with database.transaction() as session:

        def stored():
            return [
                set(session.execute(select(*table.__table__.c[:7])))
                for table in (SlideLabel, QueueEntry)
            ]

        migrated = stored()
        refresh(session, session.scalars(select(Project)).one(), session.scalars(select(Slide.id)))
        assert stored() == migrated
    assert {"3", "low"} <= {label.label for label in migrated[0]}
