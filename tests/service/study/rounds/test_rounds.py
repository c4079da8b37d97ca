import random
import shutil
from collections import Counter

import pytest

from pathal_worker.tasks import round_job
from tests.support.images import write_cohort


def files_with(study, number, decision):
    return [row["file"] for row in study.admin.items(f"rounds/{number}/slides", decision=decision)]


def test_rounds_go_from_no_labels_to_a_scored_model(lab, folder, rows):
    study = lab.project(test_share=0.2)
    study.import_rows(folder, rows)
    first = study.run_round(informative=12)
    assert not first["has_model"]
    assert (first["metrics"]["informative"], first["metrics"]["held_out_queued"]) == (12, 12)
    assert first["metrics"]["test"]["unread"] == 12
    test_slides = study.slides(split="test")
    assert Counter(slide["site"] for slide in test_slides.values()) == {"north": 6, "south": 6}
    assert all(row["slides"] == 3 for row in study.admin.items("patients", split="test"))

    assert len(study.grade_queue(study.member("reader-1"))) == 24
    metrics = study.run_round(informative=6, confident=4, noisy=1)["metrics"]
    assert metrics["test"]["score"]["value"] > 0.8
    assert set(metrics["test"]["by_site"]) == {"north", "south"}
    assert [metrics[name] for name in ("labels_used", "informative", "confident")] == [12, 6, 4]
    assert len(study.admin.get("rounds/2/map")["x"]) == 48
    for row in study.admin.items("rounds/2/slides"):
        if row["slide_id"] in test_slides:
            assert (row["target"], row["decision"]) == (None, None)


def test_pseudo_labels_are_never_peoples_labels_and_end_when_someone_reads(flagged):
    study = flagged()
    guesses = study.admin.items("pseudo-labels")
    assert len(guesses) == 3
    assert not {guess["slide_id"] for guess in guesses} & {
        row["id"] for row in study.admin.items("labels")
    }
    assert study.slide(guesses[0])["label"] is None

    study.admin.post("queue", slides=[guesses[0]["slide_id"]])
    study.grade_queue(study.member("reader-1"))
    assert len(study.admin.items("pseudo-labels")) == 2
    assert study.run_round(strategy="pathal", confident=0)["metrics"]["pseudo_labels_used"] == 2


def test_auto_decides_pseudo_labels_afresh_and_trains_on_none(flagged):
    study = flagged()
    assert study.run_round(informative=1, confident=2)["metrics"]["pseudo_labels_used"] == 0
    assert [guess["round"] for guess in study.admin.items("pseudo-labels")] == [2, 2]
    assert all("label is wrong" in stay["reason"] for stay in study.admin.items("noisy-pool"))


def test_an_audit_keeps_the_pseudo_labels_and_says_which_labels_it_skips(flagged):
    study = flagged(test_share=0.2)
    before = study.admin.items("pseudo-labels")
    audit = study.run_round(informative=0, confident=0, noisy=2)
    assert study.admin.items("pseudo-labels") == before != []
    test_labels = sum(bool(slide["label"]) for slide in study.slides(split="test").values())
    assert f"held-out slides ({test_labels}) were not audited" in audit["note"]


def test_reviewers_are_given_a_flags_doubt_as_a_number(flagged):
    study = flagged(controls_per_flag=0)
    study.run_round(informative=0, confident=0, noisy=2)
    doubts = {stay["slide_id"]: stay["doubt"] for stay in study.admin.items("noisy-pool")}
    assert min(doubts.values()) < 0.5 < max(doubts.values())
    reviewer = study.member("reviewer-1", "reviewer")
    assignment = reviewer.next("review")
    reviewer.answer(assignment, "low")
    evidence = reviewer.get(f"/assignments/{assignment['id']}/evidence")
    assert evidence["doubt"] == doubts[assignment["slide_id"]]
    assert evidence["rival"] in {"low", "middle", "high"} - {evidence["label"]}
    audit = study.admin.get("review/summary")["audit"]
    assert audit["errors"]["rate"]["low"] < audit["errors"]["rate"]["high"]
    assert audit["text"] in study.admin.get("rounds/2")["note"]


def test_an_audit_that_cannot_judge_gives_no_rate_and_no_chance(lab, folder, rows):
    study = lab.project(test_share=0, controls_per_flag=0)
    drawn = random.Random(0).choices(["low", "high"], k=len(rows))
    rows = [row | {"label": label} for row, label in zip(rows, drawn, strict=True)]
    study.import_rows(folder, rows, labelled=len(rows))
    assert "cannot judge" in study.run_round(informative=0, confident=0, noisy=2)["note"]
    assert study.admin.get("review/summary")["audit"]["errors"]["rate"] is None
    for stay in study.admin.items("noisy-pool"):
        assert stay["doubt"] is None
        assert "too poorly" in stay["reason"]


def test_held_out_labels_are_checked_at_random_and_counted_apart(lab, folder, rows):
    study = lab.project(test_share=0.2)
    study.import_rows(folder, rows, labelled=len(rows))
    check = {"informative": 0, "confident": 0, "noisy": 0}
    assert "Of 12 held-out labels, 3 were" in study.run_round(**check, held_out=0.25)["note"]
    assert "Of 9 held-out labels, 9 were" in study.run_round(**check, held_out=50)["note"]
    test = study.slides(split="test")
    assert {each["slide_id"] for each in study.admin.items("queue")} == set(test)

    reviewer = study.member("reviewer-1", "reviewer")
    assignment = reviewer.next("review")
    reviewer.answer(assignment, "low")
    evidence = reviewer.get(f"/assignments/{assignment['id']}/evidence")
    assert (evidence["model"], evidence["doubt"], evidence["similar"]) == (None, None, [])
    other = "high" if evidence["label"] == "low" else "low"
    reviewer.post(f"/assignments/{assignment['id']}/verdict", verdict="correct", label=other)
    summary = study.admin.get("review/summary")
    assert (summary["held_out"]["corrected"], summary["controls"]["reviewed"]) == (1, 0)


def test_a_round_measures_its_calibration_on_the_test_set(lab, folder, rows):
    study = lab.project(test_share=0.4)
    study.import_rows(folder, rows, labelled=len(rows))
    test = study.run_round()["metrics"]["test"]
    right = sum(row[at] for at, row in enumerate(test["score"]["confusion"]))
    assert test["calibration"]["accuracy"] == pytest.approx(right / test["score"]["slides"])
    assert test["calibration"]["error"] < 0.2


def test_the_same_seed_and_labels_give_the_same_selection(lab, folder, rows):
    chosen = []
    for name, seed in (("one", 7), ("two", 7), ("three", 8)):
        study = lab.project(name)
        study.import_rows(folder, rows, labelled=30)
        study.run_round(seed=seed, patient_aware="random")
        chosen.append(
            [files_with(study, 1, kind) for kind in ("informative", "confident", "noisy")]
            + [sorted(slide["file"] for slide in study.slides(split="test").values())]
        )
    assert chosen[0] == chosen[1] != chosen[2]


def test_pooled_slides_return_without_using_a_reading(flagged):
    study = flagged()
    study.grade_queue(study.member("reader-1"))
    metrics = study.run_round(informative=7, confident=0, noisy=0)["metrics"]
    stays = [s for s in study.admin.items("noisy-pool", history=True) if s["exit_reason"]]
    assert (metrics["informative"], metrics["returned"]) == (7, len(stays))
    assert {(stay["exit_reason"], stay["exit_round"]) for stay in stays} == {("return-original", 2)}
    queued = {entry["slide_id"] for entry in study.admin.items("queue", purpose="grading")}
    assert not queued & {stay["slide_id"] for stay in stays}
    assert study.admin.get("overview")["pool_flow"][1]["returned_original"] == len(stays)


@pytest.mark.parametrize(
    ("chosen", "note"),
    [(slice(0, 30, 3), "two classes"), (slice(0, 60), "unlabelled|left|every")],
    ids=["one class", "nothing left to read"],
)
def test_an_awkward_cohort_gives_a_round_that_says_so(lab, folder, rows, chosen, note):
    study = lab.project(test_share=0)
    labelled = rows[chosen]
    study.import_rows(
        folder, labelled + [r for r in rows if r not in labelled], labelled=len(labelled)
    )
    assert any(word in study.run_round()["note"] for word in note.split("|"))


def test_decisions_about_slides_that_change_during_the_round_are_dropped(
    lab, folder, rows, monkeypatch
):
    study = lab.project(test_share=0)
    study.import_rows(folder, rows, labelled=30)
    run_round = round_job.run_round

    def while_an_admin_queues_and_a_reader_grades(*arguments, **options):
        study.admin.post("queue", slides=[row["file"] for row in rows[30:]])
        study.grade_queue(study.member("reader-1"))
        return run_round(*arguments, **options)

    monkeypatch.setattr(round_job, "run_round", while_an_admin_queues_and_a_reader_grades)
    metrics = study.run_round(informative=5, confident=3, noisy=0)["metrics"]
    assert (metrics["dropped"], metrics["informative"], metrics["confident"]) == (8, 0, 0)
    assert study.admin.items("queue") == study.admin.items("pseudo-labels") == []
    assert not any(row["decision"] for row in study.admin.items("rounds/1/slides"))


def test_one_round_runs_at_a_time_and_a_cancelled_one_leaves_nothing(
    lab, folder, rows, monkeypatch
):
    study = lab.project()
    assert "No slide is ready" in study.admin.refusal("POST", "rounds")[1]
    study.import_rows(folder, rows, labelled=30)
    write_files = round_job._write_files

    def cancelled_at_the_last_moment(*arguments):
        write_files(*arguments)
        study.admin.post("rounds/1/cancel")

    with monkeypatch.context() as patch:
        patch.setattr(round_job, "_write_files", cancelled_at_the_last_moment)
        assert study.admin.send("POST", "rounds").status_code == 202
        assert study.admin.refusal("POST", "rounds")[0] == 409
        assert study.follow("rounds/1")["state"] == "cancelled"
    assert study.admin.items("queue") == study.admin.items("rounds/1/slides") == []

    study.admin.post("rounds/1/retry")
    assert study.follow("rounds/1")["has_model"]
    assert len(list(lab.database.settings.rounds_folder.glob("*/1/*"))) == 1
    assert study.admin.refusal("POST", "rounds/1/retry")[0] == 409


def test_later_slides_inherit_their_patients_side_and_new_patients_are_drawn(lab, folder, rows):
    study = lab.project(test_share=0.25)
    study.import_rows(folder, rows)
    study.run_round()
    sides = {row["patient"]: row["split"] for row in study.admin.items("patients")}
    held_out = next(patient for patient, side in sides.items() if side == "test")
    later = write_cohort(folder, 27, first=60)
    later[:3] = [row | {"patient": held_out.lower()} for row in later[:3]]
    study.import_rows(folder, later)
    assert study.run_round()["metrics"]["held_out_queued"] == 3 + 2 * 3
    after = {row["patient"]: row["split"] for row in study.admin.items("patients")}
    assert sides.items() <= after.items()
    assert Counter(after.values()) == {"train": 21, "test": 7}


def test_copies_of_an_image_are_never_on_both_sides(lab, folder, rows):
    def copy_of(row, **columns):
        shutil.copy(folder / row["file"], folder / f"copy-{row['file']}")
        return row | {"file": f"copy-{row['file']}", "patient": f"other-{row['file']}"} | columns

    study = lab.project(test_share=0.5)
    study.import_rows(folder, rows + [copy_of(row) for row in rows[::3]])
    study.run_round()
    by_file = {slide["file"]: slide for slide in study.slides().values()}
    assert all(
        by_file[r["file"]]["split"] == by_file[f"copy-{r['file']}"]["split"] for r in rows[::3]
    )
    assert by_file["copy-slide-000.png"]["findings"][-1]["code"] == "duplicate"

    trained_on = next(row for row in rows[1::3] if by_file[row["file"]]["split"] == "train")
    study.import_rows(folder, [copy_of(trained_on, split="test")])
    assert study.run_round()["metrics"]["test"]["excluded"] == 1


def test_the_finetune_engine_runs_live(lab, folder, rows):
    study = lab.project(test_share=0.2)
    study.import_rows(folder, rows[:30], labelled=24)
    recipe = {"network": "test_resnet", "pretrained": False, "patch_size_px": 32, "epochs": 2}
    done = study.run_round(engine="finetune", recipe=recipe, strategy="margin", o2u=False)
    assert done["has_model"]
    assert done["metrics"]["informative"] == 2
    assert study.slide(study.admin.items("queue")[0])["model"]["round"] == 1
