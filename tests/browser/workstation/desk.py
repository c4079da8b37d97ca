"""What a reader does at the workstation, and what the server then holds."""

import re

from playwright.sync_api import expect

from tests.support.servers import wait_until

TABLET = (820, 1180)
READING = re.compile(r"/assignments/\d+/reading$")


class Desk:
    def __init__(self, page, study, user):
        self.page, self.study, self.user = page, study, user
        self.viewer = page.locator("section[data-drawn=true]:visible")
        self.readout = page.get_by_label("Your answer")
        self.scale = page.get_by_test_id("scale")

    def slide(self):
        """The id of the slide on the screen, once it is drawn."""
        return self.viewer.get_attribute("data-slide")

    def expect_slide(self, slide_id):
        expect(self.viewer).to_have_attribute("data-slide", slide_id)

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def wait_for_upcoming(self):
        upcoming = self.page.locator("[inert] section[data-drawn=true]")
        return upcoming.get_attribute("data-slide")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def answer(self, keys):
        """Types the keys and Enter. Returns the id of the slide answered."""
        slide_id = self.slide()
        self.press(*keys, "Enter")
        return slide_id

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def drag(self, *points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point, steps=2)
        self.page.mouse.up()

    def stored(self, count, table="readings"):
        """The user's rows, oldest first, once the outbox is empty. There must be `count`."""

        def sent():
            letters = self.page.evaluate("Object.values(localStorage).flatMap(JSON.parse)")
            return all("receipt" in letter or "refusal" in letter for letter in letters)

        wait_until(sent, "the outbox")
        rows = self.user.items(table, mine=True)[::-1]
        assert len(rows) == count, rows
        return rows
