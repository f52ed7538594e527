"""The page as a reader uses it, sent on without its folders."""

import base64
import io
import shutil

import numpy as np
import polars as pl
import pytest
import soundfile
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from support.browser import DESKTOP, PHONE, chromium, visitor
from support.firefox import firefox, recorded, shown, sound_server
from support.report_page import Page
from support.simulated_study import many_words, simulate

from logatome.report import listing
from logatome.report.page import write_report

TRIALS, CONTEXT = simulate(machines=1, others=0, frames=1)
MATRIX = "#confusions table.matrix:visible"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(listing, "MAX_BYTES", 200_000)  # so that some cells are silent
        write_report(TRIALS, CONTEXT, folder)
    return folder


@pytest.fixture(scope="module")
def alone(folder, tmp_path_factory):
    return shutil.copy(folder / "report.html", tmp_path_factory.mktemp("sent") / "r.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_a_reader_saves_files_and_goes_from_a_cell_to_its_sounds(browser, folder, alone):
    with visitor(browser, offline=True, **DESKTOP) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(alone)
        for ending in (".svg", ".csv"):
            button = page.locator(f"#confusions [data-file$='{ending}']:visible").last
            with page.expect_download() as saved:
                button.click()
            original = folder / button.get_attribute("data-file")
            assert saved.value.suggested_filename == original.name
            assert saved.value.path().read_bytes() == original.read_bytes()

        page.locator("#confusions select").select_option("clean")
        matrix = page.locator(MATRIX, has_text="machine 1")
        mine = TRIALS.filter(listener="machine 1", condition="clean")
        error = mine.filter(pl.col("word") != pl.col("response")).row(0, named=True)
        spoken, answer = error["target"], error["response_target"]
        files = mine.filter(target=spoken, response_target=answer)["file"]
        matrix.locator("[tabindex]").focus()  # fails if there is more than one stop of Tab
        row = matrix.locator("tbody th").all_inner_texts().index(spoken)
        column = matrix.locator("thead th").all_inner_texts().index(answer)
        for key in ["ArrowUp", *["ArrowDown"] * row, *["ArrowRight"] * column]:
            page.keyboard.press(key)
        assert page.locator(":focus").get_attribute("aria-label") == (
            f"Spoken {spoken}, answered {answer}: {100 * len(files) / 8:.1f} %, "
            f"{len(files)} of 8 trials, with sound"
        )
        page.keyboard.press("Enter")
        listed = page.locator("dialog[open] tbody td:nth-child(2)").all_inner_texts()
        assert sorted(listed) == sorted(files)
        page.locator("dialog [data-sound]").first.click()
        page.locator("dialog .playing").wait_for(state="detached")
        assert page.locator("audio").evaluate("a => [a.ended, a.duration]") == [True, 0.2]
        page.keyboard.press("Escape")
        assert matrix.locator("[tabindex]:focus").count() == 1

        marked_and_heard = page.locator("#confusions .listed").evaluate_all(
            """cells => cells.filter((_, n) => n % 9 == 0).map(cell => {
                cell.click();
                const heard = document.querySelector("dialog [data-sound]") !== null;
                document.querySelector("dialog").close();
                return [cell.matches(".sound"), heard];
            })"""
        )
        assert set(map(tuple, marked_and_heard)) == {(True, True), (False, False)}
        assert page.locator("#conditions img").first.evaluate("i => i.naturalWidth") == 200
        assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [alone]


def test_a_dark_phone_shows_legible_plots_and_opens_each_list_at_its_top(browser, alone):
    with visitor(browser, color_scheme="dark", **PHONE) as page:
        page.goto(alone)
        page.locator("details").evaluate_all("all => all.forEach(d => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        texts = page.locator(".plot svg:visible text").evaluate_all(
            """all => all.map(text => [
                parseFloat(getComputedStyle(text).fontSize)
                    * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b),
                getComputedStyle(text).fill,
            ])"""
        )
        assert min(size for size, _ in texts) > 10.5
        assert "rgb(0, 0, 0)" not in {colour for _, colour in texts}
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
        assert page.locator(MATRIX).first.bounding_box()["width"] <= 360 - 32

        page.locator("#confusions select").select_option("clean")
        box = page.locator("dialog .scroll")
        for _ in range(2):
            page.locator(f"{MATRIX} .listed").first.click()
            assert box.evaluate("box => box.scrollTop + box.scrollLeft") == 0
            assert box.evaluate("box => (box.scrollTo(99, 99), box.scrollTop + box.scrollLeft)") > 0
            page.keyboard.press("Escape")


def test_a_print_has_the_answer_and_figures_and_the_tables_only_if_asked(browser, alone):
    with visitor(browser, **DESKTOP) as page:
        page.goto(alone)
        page.emulate_media(media="print")
        for printed in ("#answer .plot", "#information .plot", "#methods p"):
            assert page.locator(printed).first.is_visible()
        assert not page.locator("section:not(#answer) .scroll:visible").count()
        page.locator("#print-all").evaluate("box => box.click()")
        assert page.locator("#accuracy .scroll").first.is_visible()
        assert "Scroll" not in page.locator("main").inner_text()


@pytest.mark.long
def test_the_names_of_120_words_stay_in_view(browser, tmp_path):
    write_report(*many_words(), tmp_path)
    with visitor(browser, **DESKTOP) as page:
        page.goto((tmp_path / "report.html").as_uri())
        page.get_by_text("The whole matrices").click()
        matrix = page.locator(MATRIX).first
        matrix.locator("[tabindex]").press("Control+End")
        assert page.locator(":focus").get_attribute("aria-label").startswith("Spoken w119, answ")
        for last in ("thead th:last-child", "tbody tr:last-child th", ":focus"):
            assert matrix.locator(last).evaluate(
                """cell => {
                    const { x, y, width, height } = cell.getBoundingClientRect();
                    return cell.contains(document.elementFromPoint(x + width / 2, y + height / 2));
                }"""
            )


@pytest.mark.long
def test_firefox_plays_the_stimulus_of_a_cell_and_saves_a_figure(folder, alone, tmp_path):
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    aloud = saving | {"media.volume_scale": "1.0"}  # Marionette turns it down
    with sound_server(tmp_path) as environment, firefox(tmp_path, environment, aloud) as browser:
        browser.navigate(alone)
        button = shown(browser, "#answer [data-file]")
        original = folder / button.get_attribute("data-file")
        button.click()
        saved = tmp_path / original.name
        Wait(browser, 60).until(
            lambda _: saved.exists() and saved.read_bytes() == original.read_bytes()
        )

        browser.navigate(alone)
        shown(browser, "#confusions td[tabindex]").send_keys(Keys.ARROW_DOWN)
        assert ", answered " in browser.get_active_element().get_attribute("aria-label")
        shown(browser, "#confusions td.sound").click()
        play = shown(browser, "dialog [data-sound]")
        flac = Page(folder).carried("sounds")[int(play.get_attribute("data-sound"))]
        heard = tmp_path / "heard"
        with recorded(heard, environment, 8000):
            Wait(browser, 60).until(lambda _: heard.stat().st_size)
            play.click()
            player = browser.find_element(By.TAG_NAME, "audio")
            Wait(browser, 60).until(lambda _: player.get_property("ended"))
            Wait(browser, 60).until(lambda _: np.sum(np.fromfile(heard, "<f4") > 0.1) > 300)
    carried = soundfile.read(io.BytesIO(base64.b64decode(flac)))[0]
    assert pitch_hz(np.fromfile(heard, "<f4")) == pytest.approx(pitch_hz(carried), abs=6)


def pitch_hz(samples):
    length = max(len(samples), 8000)
    return np.abs(np.fft.rfft(samples, length)).argmax() * 8000 / length
