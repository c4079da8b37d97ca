"""What a program needs to drive a study with nobody watching."""

from pathal.core.errors import PathalError
from pathal.platform.jobs.attempt import next_job, run_job
from pathal.platform.models.jobs import JobKind
from pathal_worker.tasks.workers import do_next_job
from tests.support.commands import on_sqlite_only
from tests.support.images import write_cohort


def test_one_call_follows_an_import_until_its_slides_are_ready(lab, folder):
    study = lab.project()
    write_cohort(folder, 3)
    (folder / "damaged.png").write_bytes(b"not an image")

    def readiness(job):
        found = study.admin.get(f"imports/{job['id']}/readiness")
        return found["state"], found["waiting"], found["ready"], found["unusable"]

    def fail(_):
        raise PathalError("The encoder is missing.")

    job = study.admin.post("imports", folder=str(folder))
    assert readiness(job) == ("queued", 0, 0, 0)
    do_next_job(lab.database)
    assert readiness(job) == ("running", 4, 0, 0)
    with lab.database.transaction() as session:
        chunk = next_job(session)
    run_job(lab.database, chunk, fail)
    assert readiness(job) == ("failed", 4, 0, 0)
    assert "encoder" in study.admin.get(f"imports/{job['id']}/readiness")["error"]
    study.admin.post(f"jobs/{chunk}/retry")
    study.admin.post(f"jobs/{chunk}/cancel")
    assert readiness(job) == ("cancelled", 4, 0, 0)
    study.admin.post(f"jobs/{chunk}/retry")
    lab.work()
    assert readiness(job) == ("done", 0, 3, 1)

    dry_run = study.admin.post("imports", folder=str(folder), dry_run=True)
    assert study.admin.refusal("GET", f"imports/{dry_run['id']}/readiness")[0] == 409


@on_sqlite_only
def test_every_kind_of_job_has_a_typed_result(lab):
    document = lab.user("anyone").get("/openapi.json")
    answer = document["paths"]["/api/v1/projects/{name}/jobs/{job_id}"]["get"]["responses"]["200"]
    shapes = answer["content"]["application/json"]["schema"]["discriminator"]["mapping"]
    assert set(shapes) == set(JobKind)
    for shape in shapes.values():
        result = document["components"]["schemas"][shape.split("/")[-1]]["properties"]["result"]
        assert result.get("type") == "null" or "$ref" in result["anyOf"][0]
