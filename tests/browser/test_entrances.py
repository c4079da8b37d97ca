"""The two ways in that need a server of their own: the demo's link, and single sign-on."""

import re

from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from tests.support.servers import Process, wait_until
from tests.support.stack import PATHAL, environment, running_stack


def test_the_demos_link_opens_a_ready_project_in_each_role(browser, tmp_path):
    real = {"home": tmp_path, "database_url": f"sqlite:///{tmp_path}/real.db"}
    real["oidc_issuer"] = "http://127.0.0.1/unused"
    command = [*PATHAL, "demo", "--port", "0"]
    with (
        Process(command, tmp_path / "log", env=environment(**real)) as demo,
        browser.new_page() as page,
    ):

        def printed_link():
            assert demo.popen.poll() is None, demo.log.read_text()
            return re.search(r"http://\S+/welcome#\S+", demo.log.read_text())

        page.goto(wait_until(printed_link, "the demo", seconds=600)[0])
        slide = page.locator("section[data-sharp=true]:visible")
        expect(slide).to_be_visible()
        expect(page.get_by_text("Synthetic slides")).to_be_visible()

        page.get_by_label("Try a role").select_option("reviewer")
        expect(page).to_have_url(re.compile("/review$"))
        expect(slide).to_be_visible()

        page.get_by_label("Try a role").select_option("admin")
        expect(page.get_by_role("region", name="Test score").first).to_contain_text("kappa")
        api = page.url.split("/projects/")[0] + "/api/v1/projects/synthetic-biopsies"
        overview = page.request.get(f"{api}/overview").json()
        assert min(overview[name] for name in ("pseudo_labels", "in_noisy_pool")) > 0
    assert {path.name for path in tmp_path.iterdir()} == {"demo", "log"}


def test_a_reader_signs_in_through_their_organisation(browser, tmp_path):
    with run_server_in_thread() as provider, browser.new_page() as page:
        issuer = f"http://localhost:{provider.server_port}"
        client = {"oidc_issuer": issuer, "oidc_client_id": "pathal", "oidc_client_secret": "secret"}
        with running_stack(tmp_path, **client, oidc_name_claim="sub") as stack:

            def sign_on():
                page.goto(stack.url)
                page.get_by_role("link", name="Sign in with your organisation").click()
                page.locator("input[name=sub]").first.fill("reader-1")
                page.keyboard.press("Enter")

            # The provider's page would fetch its style sheet from the internet.
            page.route(re.compile("^https://"), lambda route: route.abort())
            sign_on()
            expect(page.get_by_text("You have no account here")).to_be_visible()
            stack.user("reader-1")
            sign_on()
            expect(page.get_by_role("banner")).to_contain_text("reader-1")
