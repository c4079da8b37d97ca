from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from pathal.platform.accounts import service
from pathal.platform.accounts.service import MAX_FAILED_SIGN_INS
from pathal.platform.columns import now
from pathal.platform.models.accounts import Credential
from tests.support.accounts import change_password, set_password, sign_in
from tests.support.lab import PASSWORD, Caller

NEW_PASSWORD = "long enough now"


def browser_at(lab, address):
    return TestClient(lab.http.app, client=(address, 1))


def guess(http, name="reader-1"):
    return {sign_in(http, name, "wrong").status_code for _ in range(MAX_FAILED_SIGN_INS)}


def test_an_invitation_sets_a_password_once(lab):
    link = lab.project().admin.call("PUT", "members/Reader-1", {"role": "pathologist"})["link"]
    assert sign_in(lab.http, "reader-1", "").status_code == 401
    assert "at least 10" in set_password(lab.http, link, "short").json()["detail"]
    me = set_password(lab.http, link, "long enough now").json()
    assert me["projects"] == [{"name": "study", "role": "pathologist", "archived": False}]
    assert set_password(lab.http, link, "somebody else's").status_code == 401
    assert sign_in(lab.http, " READER-1", "long enough now").is_success


def test_a_project_admin_gets_no_link_to_an_existing_account(lab):
    assert lab.project().admin.call("PUT", "members/owner", {"role": "reviewer"})["link"] is None


def test_each_kind_of_secret_opens_only_its_own_door(lab):
    owner = lab.user("owner", is_admin=True)
    invitation = owner.post("/users", name="new")["link"].split("#")[1]
    assert Caller(lab.http, "new", invitation).send("GET", "/me").status_code == 401
    assert set_password(lab.http, f"#{owner.token}", "long enough now").status_code == 401


def test_signing_out_ends_the_session_on_the_server(lab):
    lab.user("reader-1")
    cookie = sign_in(lab.http, "reader-1").headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert lab.http.delete("/api/v1/session").status_code == 204
    assert lab.http.get("/api/v1/me", headers={"Cookie": cookie.split(";")[0]}).status_code == 401


def test_the_cookie_is_secure_behind_a_tls_proxy(lab, settings):
    settings.public_url = "https://pathal.example"
    lab.user("reader-1")
    assert "Secure" in sign_in(lab.http, "reader-1").headers["set-cookie"]


@pytest.mark.parametrize("name", ["reader-1", "nobody"])
def test_guessing_passwords_is_cut_short_whether_or_not_the_name_exists(lab, name):
    lab.user("reader-1")
    assert guess(lab.http, name) == {401}
    assert sign_in(lab.http, name).status_code == 429


def test_someone_elses_guesses_do_not_lock_the_owner_out(lab, monkeypatch):
    monkeypatch.setattr(service, "MAX_FAILED_SIGN_INS_BY_STRANGERS", 2 * MAX_FAILED_SIGN_INS)
    lab.user("reader-1")
    usual = browser_at(lab, "192.0.2.1")
    sign_in(usual, "reader-1")
    usual.delete("/api/v1/session")
    guess(browser_at(lab, "192.0.2.1"))  # As behind a proxy, where all have one address.
    assert sign_in(browser_at(lab, "192.0.2.2"), "reader-1").is_success
    guess(browser_at(lab, "192.0.2.3"))
    assert sign_in(browser_at(lab, "192.0.2.4"), "reader-1").status_code == 429
    assert sign_in(usual, "reader-1").is_success


def test_a_reset_ends_every_way_in_and_lifts_the_lock(lab):
    reader, owner = lab.user("reader-1"), lab.user("owner", is_admin=True)
    thief = browser_at(lab, "192.0.2.1")
    sign_in(thief, "reader-1")
    guess(lab.http)
    link = owner.post("/users/reader-1/invitation")["link"]
    assert thief.get("/api/v1/me").status_code == sign_in(thief, "reader-1").status_code == 401
    set_password(lab.http, link, NEW_PASSWORD)
    assert reader.refusal("GET", "/me")[0] == 401
    lab.http.cookies.clear()
    assert sign_in(lab.http, "reader-1", NEW_PASSWORD).is_success


def test_changing_ones_password_needs_the_old_one_and_ends_other_ways_in(lab):
    reader, elsewhere = lab.user("reader-1"), browser_at(lab, "192.0.2.1")
    sign_in(elsewhere, "reader-1")
    sign_in(lab.http, "reader-1")
    assert change_password(lab.http, "a wrong guess", NEW_PASSWORD).status_code == 403
    assert change_password(lab.http, PASSWORD, "short").status_code == 422
    assert change_password(lab.http, PASSWORD, NEW_PASSWORD).is_success
    assert lab.http.get("/api/v1/me").is_success
    assert elsewhere.get("/api/v1/me").status_code == reader.refusal("GET", "/me")[0] == 401
    assert sign_in(elsewhere, "reader-1").status_code == 401
    assert sign_in(elsewhere, "reader-1", NEW_PASSWORD).is_success

    for _ in range(MAX_FAILED_SIGN_INS):
        change_password(lab.http, "a wrong guess", PASSWORD)
    assert change_password(lab.http, NEW_PASSWORD, PASSWORD).status_code == 429


def test_tokens_are_hashed_expire_and_can_be_revoked(lab, database):
    user = lab.user("reader-1")
    second = Caller(lab.http, user.name, user.post("/tokens", note="laptop")["token"])
    with database.transaction() as session:
        assert not {user.token, second.token} & set(session.scalars(select(Credential.digest)))
    token_id = user.items("/tokens")[1]["id"]
    assert lab.user("reader-2").refusal("DELETE", f"/tokens/{token_id}")[0] == 404
    user.call("DELETE", f"/tokens/{token_id}")
    assert second.refusal("GET", "/me")[0] == 401

    with database.transaction() as session:
        session.execute(update(Credential).values(expires_at=now() - timedelta(seconds=1)))
    assert user.refusal("GET", "/me")[0] == 401


def test_removing_someone_ends_their_access_at_once(queued, lab):
    study = queued()
    reader = study.member("reader-1")
    assignment = reader.next()
    study.admin.call("DELETE", "members/reader-1")
    path = f"/assignments/{assignment['id']}/reading"
    assert reader.refusal("POST", path, {"label": "low"})[0] == 404

    sign_in(lab.http, "reader-1")
    lab.user("owner").call("PATCH", "/users/reader-1", {"active": False})
    assert reader.refusal("GET", "/me")[0] == lab.http.get("/api/v1/me").status_code == 401
    assert sign_in(lab.http, "reader-1").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://testserver"}, 200),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://behind-a-proxy.example"}, 200),
    ],
)
def test_only_the_services_own_pages_may_write(lab, headers, status):
    lab.user("reader-1")
    response = sign_in(lab.http, "reader-1", headers=headers)
    assert response.status_code == status
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_bodies_and_pages_past_their_limits_are_refused(lab):
    admin = lab.project().admin
    assert admin.refusal("POST", "queue", {"slides": ["x" * 5 * 2**20]})[0] == 413
    assert admin.refusal("GET", "slides", limit=10_001)[0] == 422
