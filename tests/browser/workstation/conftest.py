import pytest

from tests.browser.workstation.desk import Desk


@pytest.fixture
def queued(new_study, biopsies, images):
    """A study with slides waiting to be graded: biopsies, or else small images in three classes."""

    def make(count=3, *, isup=True, **options):
        folder, rows = biopsies if isup else images
        study = new_study(labels="isup" if isup else None, **options)
        study.import_rows(folder, rows[:count])
        study.admin.post("queue", slides=list(study.slides()))
        return study

    return make


@pytest.fixture
def sit(open_page):
    def sit_(study, screen="grade", name="reader-1", role="pathologist", **window):
        user = study.member(name, role)
        return Desk(open_page(user, f"/projects/{study.name}/{screen}", **window), study, user)

    return sit_
