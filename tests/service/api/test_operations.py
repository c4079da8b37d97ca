import json
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from pathal.platform.logs import configure_logs


def test_metrics_count_requests_jobs_and_the_queue(queued, lab):
    study = queued()
    study.member("reader-1").next()
    study.admin.post("rounds")
    assert lab.http.get("/readyz").is_success
    families = text_string_to_metric_families(lab.user("owner").send("GET", "/metrics").text)
    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
    assert values["pathal_request_seconds_count", "next_to_grade", "200"] == 1
    assert values["pathal_jobs", "queued"] == 1
    assert values["pathal_queued_slides", "grading"] == 6
    assert values["pathal_live_workers",] == 0


@pytest.fixture
def logged(capsys):
    handlers = logging.root.handlers[:]

    def start():
        configure_logs("info")
        return lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines()]

    yield start
    logging.root.handlers[:] = handlers
    logging.getLogger("pathal").setLevel(logging.NOTSET)


def test_logs_are_json_and_name_no_patient(queued, logged):
    study = queued()
    lines = logged()
    assert len(study.admin.items("slides", search="mrn-0001")) == 3
    name = study.admin.items("patients")[0]["patient"]
    try:
        raise FileNotFoundError(f"/slides/{name}.svs")
    except FileNotFoundError:
        logging.getLogger("pathal.jobs").exception("Job 1 failed")
    search, _, failure = lines()
    assert (search["route"], search["status"]) == ("list_slides", 200)
    assert failure["exc_info"].endswith("FileNotFoundError")
    assert "mrn" not in str([search, failure]).lower()
