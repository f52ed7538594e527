import pytest
from playwright.sync_api import expect
from support.browser import PHONE, chromium, visitor
from support.listening import ScriptedListener, write_study

from logatome.commands.serve import serving


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with chromium("--host-resolver-rules=MAP booth.test 127.0.0.1", "--no-proxy-server") as browser:
        yield browser


def test_an_update_keeps_the_focus_and_the_scrolling_and_links_copy_over_http(browser, tmp_path):
    write_study(tmp_path, "listeners = 2\npractice = 0")
    with serving(tmp_path, port=0) as test, visitor(browser, **PHONE) as page:
        link = test.links()["L02"].replace("127.0.0.1", "booth.test")
        page.clock.install()
        page.goto(test.experimenter_link.replace("127.0.0.1", "booth.test"))
        assert not page.evaluate("isSecureContext")
        listener = ScriptedListener(test.links()["L01"]).enter()
        field, table = page.get_by_label("Link of L02"), page.locator(".scrolls").first
        field.focus()
        table.evaluate("(table) => table.scrollLeft = 40")
        listener.answer(2)  # which adds columns before that of the links
        page.clock.run_for(5000)
        expect(page.get_by_role("row", name="L01")).to_contain_text("2 of 4")
        expect(field).to_be_focused()
        assert table.evaluate("(table) => table.scrollLeft") == 40

        page.get_by_role("row", name="L02").get_by_role("button", name="Copy").tap()
        page.evaluate("document.body.append(document.createElement('textarea'))")
        page.locator("textarea").press("ControlOrMeta+v")
        expect(page.locator("textarea")).to_have_value(link)
