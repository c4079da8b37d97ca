"""An import, a stopped encoding and an erasure, on PostgreSQL with a Celery worker."""

import signal

from tests.support.images import write_cohort
from tests.support.servers import Redis
from tests.support.stack import running_stack


def test_a_cohort_is_imported_its_encoding_stopped_and_a_patient_erased(tmp_path, postgres):
    with (
        Redis(tmp_path) as queue,
        running_stack(
            tmp_path, database_url=postgres.new_database(), broker_url=queue.url
        ) as stack,
    ):
        study, features = stack.project(), stack.database.settings.features_folder
        study.import_rows(stack.slides, write_cohort(stack.slides, 12), labelled=12)
        assert len(study.slides(state="ready")) == 12

        stack.worker.popen.send_signal(signal.SIGSTOP)  # Or it would be done before the Stop.
        study.admin.call("PUT", "encoding", {"overlap": 0.5})
        study.admin.post("encoding/cancel")
        stack.worker.popen.send_signal(signal.SIGCONT)
        study.erase("MRN-0000")
        assert [job["kind"] for job in study.admin.items("jobs", state="cancelled")] == ["encode"]
        assert len(list(features.rglob("*.safetensors"))) == 9

        assert study.import_folder(stack.slides)["new"] == 0
        assert len(list(features.rglob("*.safetensors"))) == 2 * 9
        assert len(study.admin.items("labels")) == 9
