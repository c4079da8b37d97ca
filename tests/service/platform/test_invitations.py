"""Access reaches only the person whom it was given to, though admins see the links they send."""

from datetime import timedelta

import pytest
from sqlalchemy import MetaData, insert

from pathal.core.labels import LabelScheme
from pathal.platform.accounts.credentials import digest
from pathal.platform.columns import now
from pathal.platform.database import Database
from pathal.platform.migrating import changing_tables, upgrade
from tests.support.accounts import at_once, change_password, projects_of, set_password, sign_in
from tests.support.commands import run_command
from tests.support.lab import Caller

KEPT, OWN = "the admin chose this", "the invitee chose this"


@pytest.fixture
def admins(lab):
    """One of project A and one of project B. Neither is the server's."""
    return [lab.project(name).member(f"admin-{name}", "admin") for name in "AB"]


def invite(admin, role="admin", name="new"):
    return admin.call("PUT", f"members/{name}", {"role": role})["link"]


@pytest.mark.parametrize("kept", [0, 1])
def test_a_kept_link_opens_only_the_project_that_made_it(lab, admins, kept):
    links = [invite(admin) for admin in admins]
    assert projects_of(set_password(lab.http, links[kept], KEPT)) == ["AB"[kept]]
    assert lab.http.get(f"/api/v1/projects/{'BA'[kept]}/slides").status_code == 404
    assert set_password(lab.http, links[1 - kept], OWN).status_code == 403


def test_a_password_that_was_set_earlier_does_not_open_a_further_project(lab, admins):
    set_password(lab.http, invite(admins[0]), KEPT)
    kept = Caller(lab.http, "new", lab.http.post("/api/v1/tokens", json={}).json()["token"])
    link = invite(admins[1])
    assert projects_of(sign_in(lab.http, "new", KEPT)) == ["A"]
    assert kept.refusal("GET", "/projects/B/slides")[0] == 404
    assert [row["accepted"] for row in admins[1].items("members") if row["name"] == "new"] == [
        False
    ]

    about = lab.http.post("/api/v1/invitation", json={"token": link.split("#")[1]}).json()
    assert about == {"name": "new", "project": "B", "needs_current_password": True}
    assert set_password(lab.http, link, OWN, current_password="a wrong guess").status_code == 403
    assert set_password(lab.http, link, KEPT, current_password=KEPT).status_code == 422
    assert projects_of(set_password(lab.http, link, OWN, current_password=KEPT)) == ["A", "B"]
    assert kept.refusal("GET", "/me")[0] == sign_in(lab.http, "new", KEPT).status_code == 401


def test_changing_the_password_does_not_earn_further_projects(lab, admins):
    set_password(lab.http, invite(admins[0]), KEPT)
    change_password(lab.http, KEPT, OWN)
    assert invite(admins[1])
    assert projects_of(sign_in(lab.http, "new", OWN)) == ["A"]


def test_what_a_server_admin_gives_does_not_reach_the_kept_password(lab, admins, settings):
    set_password(lab.http, invite(admins[0]), KEPT)
    owner = lab.user("owner", "B")
    assert invite(owner)
    assert run_command(settings, "user", "add", "new", "--project", "B")["link"]
    assert "Reset" in owner.refusal("PATCH", "/users/new", {"is_admin": True})[1]
    assert projects_of(sign_in(lab.http, "new", KEPT)) == ["A"]

    link = owner.post("/users/new/invitation")["link"]
    assert sign_in(lab.http, "new", KEPT).status_code == 401
    assert projects_of(set_password(lab.http, link, OWN)) == ["A", "B"]
    assert owner.call("PATCH", "/users/new", {"is_admin": True})["is_admin"]


def test_an_account_that_a_server_admin_made_joins_at_once_and_with_no_link(lab, admins):
    link = invite(lab.user("owner", "A"))
    assert invite(admins[1]) is None
    assert admins[1].refusal("POST", "members/new/invitation")[0] == 409
    assert projects_of(set_password(lab.http, link, OWN)) == ["A", "B"]


def test_a_link_ends_with_its_makers_power_and_with_the_role(lab, admins):
    owner = lab.user("owner", "A")
    theirs, withdrawn = invite(admins[0]), invite(admins[1], name="other")
    owner.call("DELETE", "members/admin-a")
    admins[1].call("DELETE", "members/other")
    second = lab.user("second", is_admin=True)
    reset = second.post("/users/admin-b/invitation")["link"]
    owner.call("PATCH", "/users/second", {"is_admin": False})
    for link in (theirs, withdrawn, reset):
        assert set_password(lab.http, link, KEPT).status_code == 401
    assert projects_of(set_password(lab.http, owner.post("members/new/invitation")["link"], OWN))


def test_a_link_that_was_kept_before_the_upgrade_opens_only_its_project(settings, open_lab):
    database = Database(settings)
    with changing_tables(database.engine) as connection:
        upgrade(connection, "0002")
        old = MetaData()
        old.reflect(connection)

        def add(table, **row):
            connection.execute(insert(old.tables[table]).values(row))

        scheme, made = LabelScheme.from_text("a,b").model_dump(mode="json"), {"created_at": now()}
        for number, name in enumerate(("admin-a", "new"), 1):
            add("users", id=number, name=name, is_admin=False, active=True, **made)
            add("projects", id=number, name="AB"[number - 1], scheme=scheme, options={}, **made)
        for user, project in ((1, 1), (2, 1), (2, 2)):
            add("memberships", user_id=user, project_id=project, role="admin")
        for action, project in (("user.invited", None), ("role.changed", 1), ("role.changed", 2)):
            event = {"at": now(), "user_id": 1, "subject": "2", "detail": {}}
            add("audit_events", action=action, project_id=project, **event)
        secret = {"digest": digest("kept"), "expires_at": now() + timedelta(days=1), "note": ""}
        add("credentials", user_id=2, kind="invitation", **secret, **made)
    database.engine.dispose()
    assert projects_of(set_password(open_lab(Database.open(settings)).http, "#kept", KEPT)) == ["A"]


def test_inviting_a_member_again_leaves_their_role(lab, admins, settings):
    other = lab.user("other", "A", "admin")
    status, detail = admins[0].refusal("POST", "members", {"name": "other", "role": "pathologist"})
    assert (status, "admin" in detail) == (409, True)
    run_command(settings, "user", "add", "other", "--project", "A")
    assert other.get("/projects/A")["role"] == "admin"


@pytest.mark.on_both_databases
def test_two_admins_cannot_take_each_others_access_at_once(lab):
    for turn in range(4):
        names = [f"first-{turn}", f"second-{turn}"]
        one, other = (lab.user(name, is_admin=True) for name in names)
        change = {"active" if turn % 2 else "is_admin": False}
        calls = [(one, "PATCH", f"/users/{other.name}"), (other, "PATCH", f"/users/{one.name}")]
        assert at_once(*[(*call, change) for call in calls]) in ([200, 401], [200, 403])

        study = lab.project(f"study-{turn}")
        one, other = (study.member(f"{name}-here", "admin") for name in names)
        calls = [(one, "DELETE", f"members/{other.name}"), (other, "DELETE", f"members/{one.name}")]
        assert at_once(*calls) == [204, 404]


def test_the_audit_log_says_whose_role_changed_and_from_what(lab, admins):
    invite(admins[0], "admin")
    invite(admins[0], "reviewer")
    event = admins[0].items("audit", search="new")[0]
    assert (event["user"], event["subject_user"]) == ("admin-a", "new")
    assert event["detail"] == {"role": "reviewer", "before": "admin"}
    assert admins[0].items("audit", action="project.created")[0]["subject_user"] is None
    created = lab.user("owner").items("/audit", action="user.created")[0]
    assert created["subject_user"] == "new"
