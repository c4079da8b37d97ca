from playwright.sync_api import expect

from tests.browser.admin.steps import press, rows_of
from tests.support.receivers import Receiver


def test_a_server_admin_sets_a_webhook_and_sees_what_became_of_its_calls(
    new_study, stack, open_page, manage
):
    study = new_study()
    page = open_page(stack.user("owner"), f"/projects/{study.name}/admin/messages")
    with Receiver() as receiver:
        receiver.answers = [500]
        page.get_by_label("Address").fill(receiver.url)
        press(page, "Save")
        press(page, "Send a test")
        expect(rows_of(page, "Messages")).to_contain_text(["status 500"])
        press(page, "Send a test")
        expect(rows_of(page, "Messages")).to_contain_text(["Sent", "Failed"])
        page.get_by_text("The secret that signs each call").click()
        secret = page.get_by_text("whsec_").text_content()
        assert [event["type"] for event in receiver.events(secret)] == ["test", "test"]
    press(page, "Remove")
    press(page.get_by_role("dialog"), "Remove")
    expect(page.get_by_label("Address")).to_be_empty()
    expect(manage(study, "messages").get_by_text("A server admin can give")).to_be_visible()
