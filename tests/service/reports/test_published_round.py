"""The site check, and the tables of the round that a paper reports."""

import csv
import io
import re

from sklearn.metrics import roc_auc_score

from pathal.core.round_settings import RoundSettings
from pathal.reports.settings_used import in_effect
from tests.support.commands import run_command
from tests.support.hospitals import two_hospitals
from tests.support.images import write_manifest
from tests.support.pages import report_of, tables_of, value


def test_the_first_round_warns_of_the_site_before_any_test_slide_is_read(lab, folder):
    study = lab.project(labels="benign,cancer", ordinal=False, test_share=0)
    two_hospitals(study, folder, unread=["test"])
    study.run_round(informative=0, noisy=0)
    found = study.admin.get("rounds/1/evaluation")
    [warning] = found["warnings"]
    assert (found["test"], warning["column"]) == (None, "Site")
    assert "On the training slides" in warning["text"]
    page = report_of(study)
    assert page.index(warning["text"]) < page.index("Flow of slides")
    assert value(tables_of(page)["Probe by Site"]["Within groups"][2]) < 0.65
    assert "may have learnt the site" in study.admin.send("GET", "rounds/1/model-card").text


def test_the_sealed_score_has_the_test_scores_tables_and_keeps_them(
    lab, folder, settings, tmp_path
):
    study = lab.project(labels="benign,cancer", ordinal=False, test_share=0, sealed_share=1 / 3)
    two_hospitals(study, folder)
    study.run_round(informative=0, noisy=0)
    assert study.admin.get("sealed-set/evaluation") is None
    assert b"sealed" not in study.admin.send("GET", "rounds/1/scored").content
    study.admin.post("sealed-set/score", round=1)
    lab.work()

    page = report_of(study)
    _, sealed, test = re.split(r"<h2>Round 1&#39;s model on the", page.split("<h2>Site check")[0])
    assert list(tables_of(sealed)) == list(tables_of(test))
    assert sealed.count("<svg") == test.count("<svg") == 3
    sent = study.admin.send("GET", "rounds/1/scored", download="csv").text
    rows_of = {}
    for split, part in {"sealed": sealed, "test": test}.items():
        rows = rows_of[split] = [
            r for r in csv.DictReader(io.StringIO(sent)) if r["split"] == split
        ]
        truth, chances = zip(*((r["label"], float(r["p_cancer"])) for r in rows), strict=True)
        assert value(tables_of(part)["AUROC"]["cancer"][0]) == round(
            roc_auc_score(truth, chances), 3
        )
        assert "may have learnt the site" in part
    assert tables_of(page)["TRIPOD+AI item"]["8b"][1] == "Not covered"
    assert not re.search("o2u|curriculum|double_read_share|controls_per_flag|patch_mpp", page)

    # The study goes on: a label changes, a slide is left out, and there is another round.
    write_manifest(folder / "later.csv", [{"file": f"s{n}", "label": "cancer"} for n in range(2)])
    study.import_folder(folder, manifest="later.csv", features=str(folder / "features.csv"))
    study.admin.call("PATCH", f"/slides/{study.by_file()['s4']['id']}", {"override": "exclude"})
    study.run_round(informative=0, noisy=0)
    assert tables_of(report_of(study, round=1)) == tables_of(page)
    latest = report_of(study)
    assert tables_of(latest)["Size"] != tables_of(page)["Size"]
    assert "That score says nothing of this round" in latest

    study.erase(rows_of["sealed"][0]["patient"])
    assert study.admin.get("sealed-set/evaluation")["per_slide"]["count"] == 59
    assert "tables therefore leave out: 1." in report_of(study, round=1)
    out = tmp_path / "scored.csv"
    command = ("export", "study", "--table", "scored", "--round", 1, "--out", out)
    assert run_command(settings, *command)["rows"] == 119


def test_a_setting_is_listed_only_if_the_round_used_it():
    def listed(**given):
        return set(in_effect(RoundSettings(**given), 100)) - {"learner", "engine", "seed"}

    assert listed(o2u=False) == {"strategy", "informative", "confident", "noisy"}
    assert listed(strategy="random") == {"strategy", "informative"}
    assert {"o2u", "curriculum"} < listed(strategy="pathal")
    assert listed(informative=0, confident=0, patient_aware=True) == {"noisy"}
