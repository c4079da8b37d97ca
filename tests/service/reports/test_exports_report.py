import hashlib
import re
import subprocess
import sys
from pathlib import Path
from uuid import UUID

import numpy as np
from sklearn.metrics import cohen_kappa_score, recall_score
from sqlalchemy import update

from pathal.study.models.rounds import RoundSlide
from tests.support.commands import on_sqlite_only, run_command
from tests.support.images import CLASSES
from tests.support.pages import report_of, tables_of, value


def test_the_reports_figures_are_those_of_an_independent_count(lab, folder, rows):
    study = lab.project()
    for index, row in enumerate(rows):
        row |= {"patient": f"MRN-{index // 2}", "split": "test" if index < 24 else "train"}
    rows[0]["label"] = ""
    (folder / rows[1]["file"]).write_text("not an image")
    study.import_rows(folder, rows, labelled=60)
    study.run_round()
    # This model makes no mistakes on these images, so it is given some.
    test = [slide for slide in study.slides(split="test", state="ready").values() if slide["label"]]
    truth = np.array([CLASSES.index(slide["label"]) for slide in test])
    guess = np.where(np.arange(22) % 4, truth, (truth + 1) % 3)
    with lab.database.transaction() as session:
        for slide, index in zip(test, guess, strict=True):
            of_slide = update(RoundSlide).where(RoundSlide.slide_id == UUID(slide["id"]))
            session.execute(of_slide.values(prediction=CLASSES[index]))

    page = report_of(study)
    tables = tables_of(page)
    assert "on 22 held-out slides, with 1 unread, 0 disputed and 1 excluded." in page
    assert "Unreadable: 1" in page
    assert tables["Size"]["Slides"] == ["36", "23", "59"]
    highest = [labels.reshape(-1, 2).max(axis=1) for labels in (truth, guess)]
    units = {"Per slide": (truth, guess), "Per patient": highest}
    for column, (unit, (people, model)) in enumerate(units.items()):
        weighted = tables["Agreement with people"]["Quadratic weighted kappa"][column]
        assert value(weighted) == round(cohen_kappa_score(people, model, weights="quadratic"), 3)
        _, sensitivity, _, specificity, kappa = tables[unit]["≥ high"]
        cut = people == 2, model == 2
        assert value(sensitivity) == round(recall_score(*cut), 3)
        assert value(specificity) == round(recall_score(*cut, pos_label=False), 3)
        assert value(kappa) == round(cohen_kappa_score(*cut), 3)
        low, high = map(float, re.search(r"\((\S+) to (\S+)\)", sensitivity).groups())
        assert low < value(sensitivity) <= high


def test_the_report_tells_of_readers_review_and_the_sealed_set_and_names_nobody(
    lab, folder, rows, settings, tmp_path
):
    study = lab.project(test_share=0.1, sealed_share=0.1, readings_per_slide=2, double_read_share=1)
    assert "No round has trained a model yet" in report_of(study)
    (folder / "slide-copy.png").write_bytes((folder / rows[0]["file"]).read_bytes())
    copy = rows[0] | {"file": "slide-copy.png"}
    study.import_rows(folder, [copy, *rows], labelled=55)
    study.run_round(informative=3, noisy=1, curriculum=False)
    for name in ("reader-1", "reader-2"):
        study.grade_queue(study.member(name))
    reviewer = study.member("reviewer-1", "reviewer")
    while assignment := reviewer.next("review"):
        reviewer.answer(assignment, "low")
        reviewer.rule(assignment, "exclude", comment="MRN-0001 has a fold")
    assert (
        "sealed slides have not been scored" in study.admin.send("GET", "rounds/1/model-card").text
    )
    study.admin.send("GET", "rounds/1/model")
    study.admin.post("sealed-set/score", round=1)
    lab.work()

    run_command(settings, "report", "study", "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    tables = tables_of(page)
    assert tables["Between"]["Readers 1 and 2"][0] == str(
        study.admin.get("readers")["agreement"]["pairs"]
    )
    assert tables["Labels"]["Flagged"][:3] == ["1", "0", "1"]
    assert "Excluded by a reviewer: 2" in page
    assert "scored once, with round 1" in page
    assert "pathal cannot see: 1." in page
    assert not re.search(r"MRN|slide-\w+\.png|reader-\d|reviewer-1|<script|src=", page)
    assert str(folder) not in page


@on_sqlite_only
def test_unordered_classes_are_scored_against_the_rest_and_stay_text(lab, folder, rows):
    names = dict(zip(CLASSES, ("<b>", "$x_$", "a|b"), strict=True))
    for index, row in enumerate(rows):
        row |= {"label": names[row["label"]], "split": "test" if index < 12 else "train"}
    study = lab.project(labels=",".join(names.values()), ordinal=False)
    study.import_rows(folder, [row | {"patient": ""} for row in rows[:3]] + rows[3:], labelled=60)
    study.run_round()
    page = report_of(study)
    assert "<b>" not in page
    assert "Without patient ids it may be optimistic." in page
    tables = tables_of(page)
    assert list(tables["Per slide"]) == list(names.values())
    # Three slides stand alone, and three patients have a slide of each class.
    found, sensitivity, cleared, *_ = tables["Per patient"]["<b>"]
    assert (found, sensitivity, cleared) == ("4/4", "1.000 (0.510 to 1.000)", "2/2")
    card = study.admin.send("GET", "rounds/1/model-card").text
    assert r"\<b>, \$x\_\$, a\|b" in card
    assert "may be optimistic" in card


def test_a_models_card_states_its_file_data_encoder_and_score(flagged, settings, tmp_path):
    study = flagged(test_share=0.2)
    test = study.admin.get("rounds/1")["metrics"]["test"]
    written = run_command(settings, "model", "study", "--out", tmp_path / "model.safetensors")
    weights = Path(written["file"]).read_bytes()
    card = Path(written["card"]).read_text()
    assert weights == study.admin.send("GET", "rounds/1/model").content
    assert card == study.admin.send("GET", "rounds/1/model-card").text
    trained = [row for row in study.admin.items("rounds/1/slides") if row["target"]]
    for fact in (
        hashlib.sha256(weights).hexdigest(),
        f"trained on {len(trained)} slides of {len({row['patient'] for row in trained})} patients",
        f"QWK {test['score']['value']:.3f}",
        f"{test['unread']} unread",
        "efficientnet_b0.ra_in1k",
    ):
        assert fact in card
    assert study.admin.get("audit", action="export")["total"] == 4


@on_sqlite_only
def test_a_round_without_a_model_has_none_to_export(queued):
    study = queued()
    for path in ("rounds/1/model", "rounds/1/model-card"):
        assert study.admin.refusal("GET", path) == (409, "Round 1 has no model.")
    assert study.admin.refusal("GET", "report", round=2)[0] == 404
    assert tables_of(report_of(study))["Label from"]["No label yet"] == ["6 (100.0%)"] * 2


def test_the_server_starts_without_matplotlib():
    check = "import sys, pathal.api.app; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
