import pytest

from tests.support.images import write_cohort, write_features


class Finishing:
    """A study with a goal, whose reader and worker take turns."""

    def __init__(self, study, folder):
        self.study, self.admin, self.folder = study, study.admin, folder
        self.reader = study.member("reader-1")
        self.imported = 0

    def add_slides(self, count):
        rows = write_cohort(self.folder, count, first=self.imported)
        self.imported += count
        features = write_features(self.folder.parent / "features.csv", rows)
        features = features.rename(self.folder / "features.csv")
        self.study.import_rows(self.folder, rows, features=str(features))
        self.truth = {key: self.study.truth[s["file"]] for key, s in self.study.slides().items()}

    def set(self, max_error=0.15, **more):
        return self.admin.call("PUT", "goal", {"max_error": max_error} | more)

    def goal(self):
        return self.admin.get("goal")

    def read_until(self, state, say=lambda truth: truth):
        """Returns the goal."""
        for _ in range(2 * len(self.truth)):
            self.study.lab.work()
            if (goal := self.goal())["state"] == state:
                return goal
            if assignment := self.reader.next():
                self.reader.answer(assignment, say(self.truth[assignment["slide_id"]]), seconds=9)
        raise AssertionError(goal)

    def accepted(self):
        return {key for key, s in self.study.slides().items() if s["final_source"] == "model"}


@pytest.fixture
def finishing(lab, folder):
    def make(slides=90, **options):
        made = Finishing(lab.project(**{"test_share": 0} | options), folder)
        made.add_slides(slides)
        return made

    return make
