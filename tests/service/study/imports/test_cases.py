"""Cases, companions, further questions and kept columns, from a manifest to an export."""

import pytest

from tests.support.images import write_cohort, write_manifest

STAINS = ["H&E", "PIN4", "HE level 2"]


def write_cases(folder, count):
    """Two a patient. Each has two H&E slides, and a PIN4 between them."""
    return [
        {"file": row["file"], "label": row["label"], "patient": f"P{n // 6}"}
        | {"case": f"S24-{n // 3}", "stain": STAINS[n % 3], "Block": "AB"[n % 2]}
        for n, row in enumerate(write_cohort(folder, 3 * count))
    ]


@pytest.fixture
def cases(folder):
    return write_cases(folder, 4)


def import_table(study, folder, rows, **request):
    write_manifest(folder / "table.csv", rows)
    return study.import_folder(folder, manifest="table.csv", **request)


def companions(study):
    return sorted(study.by_file(state="companion"))


def test_a_companion_is_opened_beside_its_slide_and_is_never_queued_or_guessed(lab, folder):
    study, cases = lab.project(test_share=0), write_cases(folder, 12)
    report = study.import_rows(folder, cases, labelled=30)
    assert (report["cases"], report["companions"], report["labels"]) == (12, 12, 20)
    overview = study.admin.get("overview")
    assert (overview["slides"]["companion"], overview["label_states"]["unlabelled"]) == (12, 4)
    assert len(study.slides(label_state="unlabelled")) == 4
    assert len(study.admin.items("labels")) == 20

    metrics = study.run_round(informative=12)["metrics"]
    assert [metrics[n] for n in ("training_slides", "labels_used", "informative")] == [24, 20, 4]
    slides, reader = study.slides(), study.member("reader")
    assert {s["stain"] for s in slides.values() if s["model_label"]} == {"H&E", "HE level 2"}
    given = slides[reader.next()["slide_id"]]
    [beside] = reader.get(f"/slides/{given['id']}/companions")
    assert (beside.keys(), slides[beside["id"]]["case"]) == ({"id", "stain"}, given["case"])
    assert reader.get(f"/slides/{beside['id']}/pyramid")["width"]
    not_given = study.by_file()[cases[0]["file"]]["id"]
    assert reader.refusal("GET", f"/slides/{not_given}/companions")[0] == 403
    assert "no usable slide" in study.admin.refusal("POST", "queue", {"slides": [beside["id"]]})[1]


def test_the_stain_is_only_a_default_for_what_is_a_companion(lab, folder, cases):
    study, files = lab.project(), [row["file"] for row in cases]
    import_table(study, folder, [row | {"stain": "HER2"} for row in cases[:3]] + cases[4:5])
    assert companions(study) == []

    import_table(study, folder, cases[:6])
    assert companions(study) == sorted([files[1], files[4]])
    last = study.admin.items("jobs", kind="import")[0]
    study.admin.post(f"imports/{last['id']}/undo")
    study.wait_for_encoding()
    assert {slide["state"] for slide in study.slides().values()} == {"ready"}

    import_table(study, folder, cases[:6])
    by_file = study.by_file()
    for file, companion in ((files[1], False), (files[2], True)):
        study.admin.call("PATCH", f"/slides/{by_file[file]['id']}", {"companion": companion})
    for file in (files[3], files[5]):
        study.admin.call("DELETE", f"/slides/{by_file[file]['id']}")
    assert import_table(study, folder, [*cases[:3], cases[4]])["changes"] == []
    assert companions(study) == sorted([files[2], files[4]])
    assert study.by_file()[files[1]]["state"] == "ready"
    import_table(study, folder, [cases[4] | {"companion": "no"}])
    assert companions(study) == [files[2]]


def test_a_chosen_slide_brings_its_case_to_one_reader(lab, folder, cases):
    study = lab.project(test_share=0, queue_cases_together=True)
    study.import_rows(folder, [row | {"stain": ""} for row in cases])
    queued = study.run_round(informative=3)["metrics"]["informative"]
    slides = study.slides()
    read = {study.member(name): [] for name in ("one", "two")}
    for _ in range(3):
        for reader, its_cases in read.items():
            assignment = reader.next()
            its_cases.append(slides[assignment["slide_id"]]["case"])
            reader.answer(assignment, "low")
    assert queued in (6, 9)
    assert [len(set(its_cases)) for its_cases in read.values()] == [1, 1]


@pytest.mark.on_both_databases
def test_cases_and_patients_have_their_highest_grade_until_they_are_erased(lab, folder, cases):
    study = lab.project(labels="isup", ordinal=False)
    grades = ["4+4", "5+5", "5+3", "3+4", "", "", "benign", "", "benign", "", "", ""]
    rows = [row | {"label": grade} for row, grade in zip(cases, grades, strict=True)]
    import_table(study, folder, rows)
    shown = "highest_label", "highest_gleason", "slides", "labelled", "companions"

    def grades_of(table, name):
        return {row[name]: [row[key] for key in shown] for row in study.admin.items(table)}

    assert grades_of("cases", "case") == {
        "S24-0": ["4", "5+3", 2, 2, 1],
        "S24-1": ["2", "3+4", 2, 1, 1],
        "S24-2": ["0", None, 2, 2, 1],
        "S24-3": [None, None, 2, 0, 1],
    }
    assert grades_of("patients", "patient")["P0"] == ["4", "5+3", 4, 3, 2]
    assert "S24-1" in study.admin.send("GET", "cases", download="csv", sort="-slides").text

    import_table(study, folder, [row | {"case": "S24-2"} for row in rows[6:]])
    assert list(grades_of("cases", "case")) == ["S24-0", "S24-1", "S24-2"]
    study.erase("P1")
    assert list(grades_of("cases", "case")) == ["S24-0", "S24-1"]
    assert study.admin.get("columns") == [{"heading": "Block", "slides": 6, "values": ["A", "B"]}]
    assert "S24-3" not in str(study.admin.items("jobs"))


def test_every_questions_answers_are_imported_and_follow_a_slide_between_cases(lab, folder, cases):
    study = lab.project(labels="isup", ordinal=False)
    study.admin.post(
        "questions", key="margin", title="Margin involved", kind="flag", subject="case"
    )
    said = [("Y", "12,5 mm"), ("", "[Not Available]"), ("", "long"), ("", "3")]
    rows = [
        {"file": row["file"], "patient": "P0", "case": row["case"]}
        | {"Margin Involved": margin, "tumour_length_mm": length}
        for row, (margin, length) in zip(cases, said, strict=False)
    ]

    def answers():
        slides = study.by_file()
        return [(slides[r["file"]]["margin"], slides[r["file"]]["tumour_length_mm"]) for r in rows]

    report = import_table(study, folder, rows)
    assert report["answers"] == {"tumour_length_mm": 2, "margin": 1}
    assert [problem["row"] for problem in report["problems"]] == [4]
    assert answers() == [("yes", 12.5), ("yes", None), ("yes", None), (None, 3)]
    assert [case["margin"] for case in study.admin.items("cases")] == ["yes", None]

    import_table(study, folder, [{"file": rows[0]["file"], "accession": "S24-1", "label": "3+4"}])
    assert answers() == [("yes", 12.5), (None, None), (None, None), ("yes", 3)]
    assert import_table(study, folder, rows[1:])["changes"] == []


@pytest.mark.on_both_databases
def test_other_columns_filter_slides_and_divide_the_test_score(lab, folder, rows):
    study = lab.project(ordinal=False, test_share=0.5)
    rows = [
        row | {"Batch": f"b{n % 2}", "age": 40 + n, "Name": "Doe"} for n, row in enumerate(rows)
    ]
    import_table(study, folder, rows)
    assert len(study.slides(column="Batch", value="b1")) == len(rows) // 2
    tested = study.run_round(informative=0)["metrics"]["test"]["score"]
    age, batch = sorted(
        study.admin.get("rounds/1/evaluation")["test"]["breakdowns"],
        key=lambda part: part["column"].lower(),
    )[:2]
    right = sum(each["scores"]["score"]["value"] * sum(each["labels"]) for each in batch["groups"])
    assert [each["name"] for each in batch["groups"]] == ["b0", "b1"]
    assert round(right) == round(tested["value"] * tested["slides"])
    assert len(age["groups"]) == 4

    again = [{"file": r["file"], "batch": "b2", "name": "Doe", "psa": "4"} for r in rows[:1]]
    report = import_table(study, folder, again)
    assert [(c["name"], c["before"], c["after"]) for c in report["changes"]] == [
        ("Batch", "b0", "b2")
    ]
    study.admin.post(f"imports/{study.admin.items('jobs', kind='import')[0]['id']}/undo")
    report = import_table(study, folder, rows, options={"ignore": ["Name"]})
    assert "Doe" not in str(report)
    slide = study.admin.get(f"/slides/{study.by_file()[rows[0]['file']]['id']}")
    assert {"Batch": "b0", "age": "40"}.items() <= slide["columns"].items()
    assert not {"Name", "psa"} & slide["columns"].keys()
