"""The same request twice at once does its work once, and neither answer is a server error."""

import pytest

from tests.support.accounts import at_once

pytestmark = pytest.mark.on_both_databases


def twice(caller, *request):
    return at_once((caller, *request), (caller, *request))


def test_projects_users_and_invitations_are_made_once(lab):
    admin, owner = lab.project().admin, lab.user("owner")
    for turn in range(4):
        project = {"name": f"new-{turn}", "labels": "a,b"}
        assert twice(owner, "POST", "/projects", project) == [201, 409]
        assert twice(owner, "POST", "/users", {"name": f"user-{turn}"}) == [201, 409]
        assert twice(admin, "PUT", f"members/user-{turn}", {"role": "admin"}) == [200, 200]
        assert twice(admin, "PUT", f"members/put-{turn}", {"role": "admin"}) == [200, 200]
        assert twice(admin, "POST", "members", {"name": f"post-{turn}", "role": "admin"}) == [
            201,
            409,
        ]
        assert twice(admin, "DELETE", f"members/put-{turn}") == [204, 204]


def test_studies_and_jobs_are_started_once(flagged, folder):
    study = flagged()
    admin = study.admin
    imports = len(admin.items("jobs", kind="import"))
    for path, body in {
        "reader-studies": {"slides_per_group": 2, "readers": 1, "admins_read": True},
        "spot-checks": {"slides": 2},
        "predictions": {"folder": str(folder)},
    }.items():
        assert max(twice(admin, "POST", path, body)) < 300
        assert len(admin.items(path)) == 1, path
    assert twice(admin, "POST", "imports", {"folder": str(folder)}) == [202, 202]
    assert len(admin.items("jobs", kind="import")) == imports + 1
    assert twice(admin, "POST", "rounds") == [202, 409]

    admin.post("spot-checks", slides=1)  # Another request is no repeat.
    study.grade_queue(study.member("reader-1"))
    admin.post("spot-checks", slides=1)  # Nor is the same one, once readers have begun.
    assert len(admin.items("spot-checks")) == 3
