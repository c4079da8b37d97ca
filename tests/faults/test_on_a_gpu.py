"""The whole service with a GPU: PostgreSQL, a Celery worker, an import and both engines."""

import pytest

from pathal.core.machine import HAS_GPU_DRIVER
from pathal_worker.synthetic.biopsies import write_biopsies
from tests.support.servers import Redis
from tests.support.stack import running_stack

pytestmark = pytest.mark.skipif(not HAS_GPU_DRIVER, reason="needs a CUDA GPU")


def test_biopsies_are_imported_and_both_engines_learn_to_grade_them(tmp_path, postgres):
    with (
        Redis(tmp_path) as queue,
        running_stack(
            tmp_path, database_url=postgres.new_database(), broker_url=queue.url
        ) as stack,
    ):
        study = stack.project(labels="benign,cancer", ordinal=False)
        rows = [
            {"file": each.file, "label": "benign" if each.gleason == "benign" else "cancer"}
            for each in write_biopsies(stack.slides, patients=40, seed=0)
        ]
        study.import_rows(stack.slides, rows, labelled=len(rows) * 3 // 4)
        assert len(study.slides(state="ready")) == len(rows)
        [worker] = study.admin.items("workers")
        assert worker["on_gpu"]

        unseen = {row["file"]: row["label"] for row in rows[len(rows) * 3 // 4 :]}
        for settings in ({}, {"engine": "finetune", "recipe": {"epochs": 10}}):
            study.run_round(**settings)
            predicted = study.predict(folder=str(stack.slides), files=list(unseen))
            right = [slide["model_label"] == unseen[slide["file"]] for slide in predicted]
            assert sum(right) >= 0.8 * len(unseen)
