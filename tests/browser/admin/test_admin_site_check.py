from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.admin.steps import rows_of
from tests.support.hospitals import two_hospitals


def test_the_dashboard_warns_of_a_model_that_knows_only_the_hospital(stack, new_study, manage):
    study = new_study(labels="benign,cancer", ordinal=False, test_share=0)
    (folder := stack.slides / "hospitals").mkdir()
    two_hospitals(study, folder)
    study.run_round(informative=0, noisy=0)
    page = manage(study, "dashboard")
    warning = page.get_by_role("alert").filter(has_text="Site check")
    expect(warning).to_contain_text("The model may have learnt the site")
    for table in ("Scores by site", "Training slides by site"):
        expect(rows_of(page, table)).to_contain_text(
            ["north", "south", "Within groups", "All slides", "The group alone"]
        )
    assert_accessible(page)
