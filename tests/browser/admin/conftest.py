import pytest

from tests.browser.admin.steps import MARKUP, SETS
from tests.support.images import write_cohort


@pytest.fixture
def manage(open_page):
    return lambda study, screen, **window: open_page(
        study.admin, f"/projects/{study.name}/admin/{screen}", **window
    )


@pytest.fixture(scope="session")
def trained(stack):
    """Two rounds with grading and review between them. Tests leave it as it is."""
    folder = stack.slides / "trained"
    rows = write_cohort(folder, 90)
    for row in rows:
        row["site"] = MARKUP if row["site"] == "north" else row["site"]
        row["split"] = "test" if row["patient"] >= "MRN-0024" else "train"
    for wrong in (rows[0], rows[-3]):  # One to flag, and one that keeps the test score below 1.
        wrong |= {"truth": "low", "label": "high"}
    rows = rows[-15:] + rows[:-15]
    study = stack.project("trained", double_read_share=1, controls_per_flag=1)
    study.import_rows(folder, rows, labelled=55)
    study.run_round(**SETS)
    for name in ("reader-1", "reader-2"):
        study.grade_queue(study.member(name))
    reviewer, slides = study.member("reviewer", "reviewer"), study.slides()
    while assignment := reviewer.next("review"):
        slide = slides[assignment["slide_id"]]
        truth = study.truth[slide["file"]]
        reviewer.answer(assignment, truth)
        if truth == slide["label"]:
            reviewer.rule(assignment, "confirm", comment=MARKUP)
        else:
            reviewer.rule(assignment, "correct", label=truth, comment=MARKUP)
    study.run_round(**SETS)
    return study


@pytest.fixture
def labelled(new_study, images):
    def make(count=45, **options):
        study = new_study(**options)
        study.import_rows(*images, labelled=count)
        return study

    return make
