"""The last pages in a browser: each way back to a panel, and the end of `serve --listen`."""

import queue
import time
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from support.browser import PHONE, chromium, visitor
from support.listening import ScriptedListener, get, join, look, post, write_study
from support.pages import press, rows_of, unlocked
from support.panel import CODES, Panel, panel_settings

import logatome
from logatome.commands.serve import Serving, serving
from logatome.people.listening import presence
from logatome.people.web import running


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


def consent(page, link):
    """Agree on the open link's page. Gives a script that takes the further steps for the page."""
    page.goto(link)
    page.get_by_role("checkbox").check()
    press(page, "Continue")
    page.wait_for_url("**/listen/*")
    return ScriptedListener(page.url)


def withdraw(page):
    page.locator("footer button").click()
    page.locator("dialog .danger").click()
    expect(page.locator("main")).to_contain_text("You have withdrawn")


@pytest.mark.long
def test_each_way_out_shows_its_code_and_leads_to_the_panel(browser, tmp_path):
    panel = Panel(places=1)

    def admitted(who, *, wrong=0):
        listener = consent(page, f"{test.open_link}?PROLIFIC_PID={who}").enter(age="30")
        while listener.state["stage"] == "headphones":
            listener.check_headphones(wrong=wrong)
        return listener

    def leaves(said, code, button="Back to where you signed up"):
        expect(page.locator("main")).to_contain_text(said)
        expect(page.locator(".code")).to_have_text(code)
        press(page, button)
        page.wait_for_url(f"{address}/submissions/complete?cc={code}")

    with running(panel.app(), host="127.0.0.1", port=0) as address:
        own = 'listeners = 1\npractice = 0\nsessions = 2\nways_out.session_1 = "C7FIRST"\n'
        write_study(tmp_path, f'{own}ways_out.closed = "C8CLOSED"\n{panel_settings(address)}')
        with serving(tmp_path, port=0) as test, visitor(browser, **PHONE) as page:
            page.goto(f"{test.open_link}?PROLIFIC_PID=a")
            press(page, "I do not want to take part")
            leaves("Nothing about you has been stored", CODES["declines"])

            consent(page, f"{test.open_link}?PROLIFIC_PID=b").enter(age="17")
            page.reload()
            leaves("Thank you", CODES["too young"])

            admitted("c", wrong=1)
            page.reload()
            leaves("headphone check", CODES["has no headphones"])

            admitted("d")
            withdraw(page)
            leaves("You have withdrawn", CODES["withdraws"])

            admitted("e")
            rows = get(f"{test.experimenter_link}/overview").json()["listeners"]
            [number] = [row["id"] for row in rows if row["participant"] == "e"]
            post(f"{test.experimenter_link}/order", act="delete", listener=number)
            page.reload()
            leaves("have closed your link and deleted your data", "C8CLOSED")

            listener = admitted("f")
            listener.answer(listener.state["trials"] - 1)
            page.reload()
            press(page, "Continue")
            unlocked(page).first.click()
            leaves(listener.link, "C7FIRST", "Confirm that you have taken part")

            second = f"{test.open_link}?PROLIFIC_PID=f&session=2"
            with visitor(browser, **PHONE) as elsewhere:
                elsewhere.goto(second)
                elsewhere.get_by_label("Your personal link").fill(listener.link)
                press(elsewhere, "Continue")
                expect(elsewhere.get_by_role("heading")).to_have_text("Session 2 of 2")
            ScriptedListener(listener.link).answer()
            page.goto(second)
            leaves("Thank you", CODES["finishes"], "Confirm that you have taken part")

            page.goto(f"{test.open_link}?PROLIFIC_PID=g")
            leaves("all the listeners that it needs", CODES["full"])


@pytest.mark.long
def test_people_without_an_id_share_a_browser_and_a_closed_page_frees_its_list(browser, served):
    test = served('open_link = true\nquestions = [{ name = "age", text = "Age?", min = 18 }]')
    with visitor(browser, **PHONE) as page:
        consent(page, test.open_link).enter(age="17")
        begun = consent(page, test.open_link).enter(age="30")
        page.goto(test.open_link)
        press(page, "Yes, continue my test")
        page.wait_for_url(begun.link)
        page.get_by_role("button", name="Start").wait_for()
        begun.answer(1)
        join(test, "b").enter(age="30").answer()
        with page.expect_response(lambda reply: reply.url.endswith("/hide") and reply.ok):
            page.evaluate(
                """Object.defineProperty(document, "hidden", { value: true });
                document.dispatchEvent(new Event("visibilitychange"))"""
            )
        page.goto("about:blank")
        deadline = time.monotonic() + 60
        while look(test, "c")["stage"] == "full" and time.monotonic() < deadline:
            time.sleep(0.1)
        page.goto(test.open_link)
        press(page, "No, I am someone else")
        page.get_by_role("checkbox").check()
        press(page, "Continue")
        expect(page.get_by_label("Age?")).to_be_visible()
        assert page.url != begun.link


@contextmanager
def listening_here(folder):
    """`serve --listen`. Gives the link that it opens, and the future of what it returns."""
    links = queue.Queue()
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(webbrowser, "open", links.put)
        patch.setattr(presence, "RELOAD_S", 600)
        ended = pool.submit(logatome.serve, folder, port=0, jobs=1, listen=True, say=str)
        try:
            yield links.get(timeout=120), ended
        finally:
            patch.setattr(Serving, "has_left", lambda *_: True)  # so that a failure does not hang


@pytest.mark.long
@pytest.mark.parametrize("answers", [1, 99], ids=["in the test", "on the last page"])
def test_serve_listen_lets_its_listener_withdraw(browser, tmp_path, answers):
    write_study(tmp_path, "listeners = 1\npractice = 0")
    with listening_here(tmp_path) as (link, ended), visitor(browser) as page:
        with page.expect_response("**/stay"):
            page.goto(link)
        ScriptedListener(link).enter().answer(answers)
        page.reload()
        page.get_by_role("button", name="Finish" if answers > 1 else "Continue").wait_for()
        withdraw(page)
        assert ended.result(timeout=120) is False
        expect(page.get_by_role("alert")).to_be_empty()
    assert rows_of(tmp_path) is None


@pytest.mark.long
def test_serve_listen_ends_on_finish_and_passes_over_a_gap(browser, tmp_path):
    write_study(tmp_path, "listeners = 2\npractice = 0\nsessions = 2\nmin_gap_hours = 24")
    for name in ("L01", "L02"):
        with listening_here(tmp_path) as (link, ended), visitor(browser) as page:
            with page.expect_response("**/stay"):
                page.goto(link)
            ScriptedListener(link).enter().answer()
            page.reload()
            press(page, "Finish")
            ended.result(timeout=120)
            expect(page.locator("footer")).to_be_empty()
        assert rows_of(tmp_path)["listener"].max() == name
    with pytest.raises(logatome.LogatomeError, match=r"between two sessions .* L01 can go on from"):
        logatome.serve(tmp_path, port=0, listen=True)
