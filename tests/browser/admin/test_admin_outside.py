from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.admin.steps import download, press, rows_of
from tests.service.study.test_outside_cohorts import HOME, table
from tests.support.images import write_manifest


def test_an_outside_cohort_is_scored_and_unlike_slides_are_marked(stack, new_study, manage):
    study, folder = new_study(test_share=0), stack.slides / "outside"
    folder.mkdir()
    own = write_manifest(folder / "own.csv", HOME + table("far", 20, 3, shift=1.5, label=""))
    study.import_folder(folder, features=own.name)
    study.run_round(informative=0)
    new = write_manifest(folder / "new.csv", table("near", 60, 2) + table("odd", 40, 4, shift=-2))
    job = study.admin.post("predictions", features=str(new))

    page = manage(study, f"predictions/{job['id']}")
    score = page.get_by_role("region", name="Score against the manifest")
    expect(score).to_contain_text("Scored on 100 slides of 50 patients")
    expect(rows_of(page, "Scores by site").first).to_contain_text("near")
    expect(page.get_by_text("The test score may not hold")).to_be_visible()
    assert_accessible(page)
    assert "ROC curves" in download(page, lambda: press(score, "Report")).path().read_text()

    page = manage(study, "slides")
    page.get_by_label("Likeness").select_option("true")
    flagged = study.by_file(unlike_training=True)
    expect(rows_of(page, "Slides")).to_have_count(len(flagged))
    expect(rows_of(page, "Slides")).to_contain_text(["Unlike training"] * len(flagged))
    assert len(flagged) > 15
