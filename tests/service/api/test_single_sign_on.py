"""Against a real OpenID Connect provider on loopback."""

from urllib.parse import unquote

import httpx2
import pytest
from oidc_provider_mock import _app as provider_app
from oidc_provider_mock import run_server_in_thread

from pathal.core.settings import Settings
from tests.support.accounts import projects_of, set_password, sign_in

EMAIL = "reader-1@lab.example"


@pytest.fixture(scope="module")
def provider():
    with (
        run_server_in_thread(require_nonce=True) as server,
        httpx2.Client(base_url=f"http://localhost:{server.server_port}", trust_env=False) as client,
    ):
        yield client


@pytest.fixture
def settings(tmp_path, provider):
    return Settings(
        home=tmp_path,
        public_url="http://testserver",
        oidc_issuer=str(provider.base_url),
        oidc_client_id="pathal",
        oidc_client_secret="a secret for tests",
    )


@pytest.fixture
def sign_on(lab, provider):
    """Returns where the browser ends up, and whom it is signed in as."""

    def go(subject, email=EMAIL, tamper=lambda address: address, **claims):
        lab.http.cookies.clear()
        claims = claims or {"email_verified": True}
        provider.put(f"/users/{subject}", json={"email": email} | claims)
        away = lab.http.get("/api/v1/sso/start", follow_redirects=False).headers["location"]
        back = provider.post(away, data={"sub": subject}).headers["location"]
        landing = lab.http.get(tamper(back), follow_redirects=False).headers["location"]
        return unquote(landing), lab.http.get("/api/v1/me").json().get("name")

    return go


def test_an_account_is_found_by_email_and_then_belongs_to_that_subject(lab, sign_on):
    lab.user(EMAIL)
    assert lab.http.get("/api/v1/sso").json() == {"enabled": True}
    assert sign_on("first", email=EMAIL.upper()) == ("/", EMAIL)
    assert sign_on("first", email="renamed@lab.example") == ("/", EMAIL)
    assert sign_on("second")[1] is None


def test_signing_on_takes_an_account_from_the_project_admin_who_made_it(lab, sign_on):
    admins = [lab.project(name).member(f"admin-{name}", "admin") for name in "AB"]
    links = [each.call("PUT", f"members/{EMAIL}", {"role": "admin"})["link"] for each in admins]
    set_password(lab.http, links[0], "the admin chose this")
    sign_on("first")
    assert projects_of(lab.http.get("/api/v1/me")) == ["A", "B"]
    assert sign_in(lab.http, EMAIL, "the admin chose this").status_code == 401
    assert set_password(lab.http, links[1], "the other admin chose this").status_code == 401


def test_a_reset_frees_an_account_from_its_subject(lab, sign_on):
    lab.user(EMAIL)
    sign_on("first")
    lab.user("owner", is_admin=True).post(f"/users/{EMAIL}/invitation")
    assert sign_on("first", email="moved@lab.example")[1] is None
    assert sign_on("second") == ("/", EMAIL)


def test_strangers_unverified_addresses_and_removed_users_stay_out(lab, sign_on):
    landing, name = sign_on("first")
    assert ("no account" in landing, name) == (True, None)
    lab.user(EMAIL)
    landing, name = sign_on("first", email_verified=False)
    assert ("not verified" in landing, name) == (True, None)
    lab.user("owner", is_admin=True).call("PATCH", f"/users/{EMAIL}", {"active": False})
    assert sign_on("first")[1] is None


def test_an_answer_that_this_browser_did_not_ask_for_is_refused(lab, sign_on):
    lab.user(EMAIL)
    landing, name = sign_on("first", tamper=lambda back: back.replace("state=", "state=x"))
    assert ("failed" in landing, name) == (True, None)


def test_entra_id_verifies_an_address_with_a_claim_of_its_own(lab, sign_on):
    lab.user(EMAIL)
    for unverified in ({"tid": "a tenant"}, {"xms_edov": False}, {"xms_edov": "0"}):
        landing, name = sign_on("first", **unverified)
        assert ("xms_edov" in landing, name) == (True, None)
    assert sign_on("first", xms_edov=True) == ("/", EMAIL)
    lab.user("reader-2@lab.example")
    assert sign_on("second", "reader-2@lab.example", xms_edov="1")[1] == "reader-2@lab.example"


@pytest.fixture
def answer_with(monkeypatch):
    """Has the provider put the first claims in its ID tokens, and give the second as UserInfo."""

    def answer(in_token, user_info):
        monkeypatch.setattr(provider_app.OpenIDCode, "generate_user_info", lambda *_: in_token)
        monkeypatch.setattr(provider_app, "_user_claims_for_scope", lambda *_: user_info())

    return answer


@pytest.mark.parametrize("in_token", [{}, {"email": EMAIL}], ids=["Authelia", "Okta"])
def test_what_an_id_token_leaves_out_comes_from_user_info(lab, sign_on, answer_with, in_token):
    lab.user(EMAIL)
    in_token, verified = {"sub": "first"} | in_token, {"email": EMAIL, "email_verified": True}
    for of_no_use in ({"sub": "another"}, {"email": "other@lab.example"}, {"email_verified": None}):
        answer_with(in_token, lambda changed=of_no_use: {"sub": "first"} | verified | changed)
        assert sign_on("first")[1] is None
    answer_with(in_token, lambda: {"sub": "first"} | verified)
    assert sign_on("first") == ("/", EMAIL)
    answer_with(in_token, lambda: 1 / 0)  # UserInfo fails, and the subject is known by now.
    assert sign_on("first") == ("/", EMAIL)
