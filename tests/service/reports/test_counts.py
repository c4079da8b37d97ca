"""The dashboard counts only the unusual slides. Here all are counted, and the two must agree."""

import random
from collections import Counter
from uuid import uuid4

import pytest
from sqlalchemy import select

from pathal.platform.models.projects import Project
from pathal.study.models.labels import LabelSource, LabelState, SlideLabel
from pathal.study.models.slides import Patient, QualityFinding, Slide, SlideState, Split
from pathal.study.questions.asked import first_question
from tests.support.images import CLASSES, write_cohort

BLUR = QualityFinding(code="blur", message="", blocking=False)


def random_slides(project, rng):
    question = first_question(project)
    for number in range(60):
        name = rng.choice([None, f"p{number}"])
        patient = Patient(project_id=project.id, identifier=name, split=rng.choice([None, *Split]))
        for core in range(rng.randint(1, 4) if name else 1):
            standing = rng.choice([*LabelState, LabelState.LABELLED, LabelState.UNLABELLED])
            has_label = standing == LabelState.LABELLED
            slide = Slide(
                id=uuid4(),
                project=project,
                patient=patient,
                path=f"/{number}-{core}",
                file=f"{number}-{core}",
                state=rng.choice([*SlideState, SlideState.READY]),
                stale=rng.random() < 0.2,
                findings=[BLUR] * (rng.random() < 0.2),
            )
            yield (
                slide,
                SlideLabel(
                    slide_id=slide.id,
                    question_id=question.id,
                    version=1,
                    state=standing,
                    label=rng.choice(CLASSES) if has_label else None,
                    source=rng.choice(list(LabelSource)) if has_label else None,
                ),
            )


@pytest.mark.parametrize("seed", range(3))
def test_the_dashboard_and_the_lists_count_every_slide_once(lab, database, seed):
    study, rng = lab.project(), random.Random(seed)
    lab.project("other")
    with database.transaction() as session:
        own, other = session.scalars(select(Project).order_by(Project.id)).all()
        with session.no_autoflush:
            labels, others = dict(random_slides(own, rng)), dict(random_slides(other, rng))
        for rows in ([*labels, *others], [*labels.values(), *others.values()]):
            session.add_all(rows)
            session.flush()
    slides = list(labels)
    ready = [slide for slide in slides if slide.state == SlideState.READY]
    overview = study.admin.get("overview")

    for name, values in {
        "slides": [slide.state for slide in slides],
        "splits": [slide.patient.split for slide in ready],
        "label_states": [labels[slide].state for slide in ready],
        "label_sources": [labels[slide].source for slide in ready],
        "labels": [labels[slide].label for slide in ready],
    }.items():
        assert Counter(overview[name]) == Counter(filter(None, values))
    assert overview["waiting_for_encoding"] == sum(slide.stale for slide in slides)
    assert overview["with_findings"] == sum(len(slide.findings) for slide in slides)
    assert overview["slides_without_patient_id"] == sum(not s.patient.identifier for s in slides)
    assert overview["patients"] == study.admin.get("patients", limit=1)["total"] == 60
    assert study.admin.get("slides", limit=1)["total"] == len(slides)
    assert study.admin.get("labels", limit=1)["total"] == sum(
        bool(s.label) for s in labels.values()
    )
    sealed = sum(slide.patient.split == Split.SEALED for slide in slides)
    assert study.admin.get("slides", split="sealed", limit=1)["total"] == sealed


def test_the_labels_export_leaves_out_a_slide_while_an_admin_has_it_excluded(lab, folder):
    study = lab.project()
    study.import_rows(folder, write_cohort(folder, 3), labelled=3)
    first, *others = study.slides()
    study.admin.call("PATCH", f"/slides/{first}", {"override": "exclude"})
    assert [row["id"] for row in study.admin.items("labels")] == others
    study.admin.call("PATCH", f"/slides/{first}", {"override": None})
    assert len(study.admin.items("labels")) == 3
