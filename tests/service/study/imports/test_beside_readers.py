import pytest

from pathal.study.imports import applying
from tests.support.images import write_cohort


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_readers_go_on_while_new_slides_are_written(queued, folder, monkeypatch):
    study, schedule = queued(1, launch_next_round=True), applying.schedule_encoding
    reader, seen = study.member("reader"), []

    def answer_and_schedule(*arguments):
        # This would wait for ever if the queue were locked, and so would the round that follows.
        reader.answer(reader.next(), "low")
        seen.append((len(study.slides()), len(study.admin.items("rounds"))))
        schedule(*arguments)

    monkeypatch.setattr(applying, "schedule_encoding", answer_and_schedule)
    study.import_rows(folder, write_cohort(folder, 3, first=1), labelled=3)
    assert seen == [(1, 2)]
    assert len(study.admin.items("labels")) == 4
