import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from pathal.cli import app
from pathal.core.errors import PathalError


@pytest.fixture
def audit(tmp_path, monkeypatch):
    monkeypatch.setenv("PATHAL_HOME", str(tmp_path / "home"))

    def run(cohort, out="audit.csv"):
        manifest, table = tmp_path / "manifest.csv", tmp_path / "features.csv"
        rows = [f"s{row},{'abc'[label]},=p{row}" for row, label in enumerate(cohort.labels)]
        manifest.write_text("\n".join(["file,label,patient", *rows]))
        rows = [",".join([f"s{row}", *map(str, bag[0])]) for row, bag in enumerate(cohort.features)]
        table.write_text("\n".join([",".join(["slide_id", *(f"f{n}" for n in range(24))]), *rows]))
        arguments = ["audit", manifest, "--features", table, "--out", tmp_path / out, "--json"]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        with (tmp_path / out).open() as file:
            return json.loads(result.stdout), list(csv.DictReader(file))

    return run


def test_wrong_labels_come_first_with_their_true_class_as_in_a_round(make_cohort, audit):
    cohort = make_cohort(labelled=200, signal=1.5)
    cohort.labels[::10] = (cohort.truth[::10] + [1, 2] * 10) % 3
    centres = [np.mean(cohort.features[k::3], axis=0) for k in range(3)]
    cohort.features[1] = 0.47 * centres[1] + 0.53 * centres[2]
    cohort.patient = np.arange(200)
    cohort.features = [bag.astype(np.float16) for bag in cohort.features]
    summary, rows = audit(cohort)

    order = [int(row["file"][1:]) for row in rows]
    assert sorted(order[:20]) == list(range(0, 200, 10))
    assert [row["suggested"] for row in rows[:20]] == ["abc"[k] for k in cohort.truth[order[:20]]]
    assert rows[order.index(1)]["verdict"] == "hard"
    assert (rows[-1]["verdict"], rows[-1]["suggested"]) == ("supported", rows[-1]["label"])
    assert summary["wrong"] == sum(row["verdict"] == "wrong" for row in rows) >= 15
    assert summary["error_rate"] == pytest.approx(0.1, abs=0.03)
    low, high = summary["error_rate_interval"]
    assert low < 0.1 < high
    assert rows[0]["patient"].startswith("'=")
    flagged = cohort.run(strategy="auto", informative=0, confident=0, noisy=25).decisions
    assert list(flagged) == order[:25]


def test_a_rare_class_is_pointed_out(make_cohort, audit):
    cohort = make_cohort(slides=60, classes=2)
    cohort.labels[0] = 2
    assert "examples of 'c'" in audit(cohort)[0]["notes"][-1]


@pytest.mark.parametrize(
    ("slides", "out", "message"),
    [(4, "a.csv", "needs 5"), (30, "manifest.csv", "overwrite"), (30, "a.txt", "format")],
)
def test_what_cannot_be_audited_or_written_is_refused(make_cohort, audit, slides, out, message):
    with pytest.raises(PathalError, match=message):
        audit(make_cohort(slides=slides), out)


def test_where_it_cannot_judge_it_gives_no_rate_and_supports_no_label(make_cohort, audit):
    summary, rows = audit(make_cohort(signal=0))
    assert summary["error_rate"] is summary["error_rate_interval"] is None
    assert "cannot judge" in summary["notes"][-1]
    assert "supported" not in {row["verdict"] for row in rows}
