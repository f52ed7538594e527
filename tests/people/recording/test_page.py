"""The talker's page in Chromium, whose microphone is a WAV file that starts anew when opened."""

import io
import json

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from scipy.signal import correlate
from support.browser import DESKTOP, PHONE, chromium, visitor
from support.recording import Talker, audio_files, manifest, write_study
from support.small_study import say, write_wav

import logatome
from logatome.audio.files import read_audio
from logatome.commands.record import recording

RATE_HZ = 44100  # that of Chromium's fake device, so that nothing is resampled
PERIOD_S = 2.4
TWO_WORDS = "word,label\nup,<b>up</b>\ndown,down"
LONG = {"timeout": 90_000}


def microphone_file(path, pattern):
    """A word for each x and none for each dot, in room noise that never repeats."""
    period = round(PERIOD_S * RATE_HZ)
    samples = np.random.default_rng(0).normal(0, 3e-4, len(pattern) * period)
    for place in (n for n, mark in enumerate(pattern) if mark == "x"):
        word = say("up", "ann", place, rate_hz=RATE_HZ)
        samples[place * period + period // 2 :][: len(word)] += word
    write_wav(path, samples, RATE_HZ)
    return read_audio(path)[0]


def browser_hearing(path):
    return chromium(
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={path}",
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def agree(page):
    page.get_by_role("checkbox").check()
    press(page, "Continue")


def start(page, gain_db=None):
    press(page, "Turn on the microphone")
    if gain_db is not None:
        page.get_by_role("slider").fill(str(gain_db))
        for verdict in ("The level is good.", "Too quiet."):  # then the first words are over
            page.get_by_text(verdict).wait_for()
    press(page, "Continue")
    expect(page.get_by_role("heading")).to_have_text("Ready to record", **LONG)
    press(page, "Continue")


def difference(stored, played):
    """The largest difference from the best-fitting stretch of the looped file, in 16-bit steps."""
    looped = np.tile(played, 2).astype(float)
    misfit = correlate(looped**2, np.ones(len(stored)), "valid")
    start = (misfit - 2 * correlate(looped, stored.astype(float), "valid")).argmin()
    return np.abs(looped[start : start + len(stored)] - stored).max() * 32768


def all_takes(served):
    return pl.read_csv(
        io.BytesIO(Talker.client.get(f"{served.experimenter_link}/takes.csv").content)
    )


def test_a_session_with_a_silent_take_and_a_reload(tmp_path):
    played = microphone_file(tmp_path / "microphone.wav", "xx.....xxxxxxxxxx")
    write_study(tmp_path, "tries = 20", words=TWO_WORDS, questions=None, takes=2)
    with (
        recording(tmp_path, port=0, jobs=1) as served,
        browser_hearing(tmp_path / "microphone.wav") as browser,
        visitor(browser, **DESKTOP) as page,
    ):
        page.add_init_script(
            """const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
            navigator.mediaDevices.getUserMedia = async (c) => (self.stream = await open(c));"""
        )
        page.goto(served.links()["T01"])
        agree(page)
        page.get_by_label("female").check()
        page.get_by_label("How old").fill("27")
        page.get_by_label("dialect").fill("Geordie")
        press(page, "Continue")
        press(page, "That is right")
        start(page, gain_db=3)
        page.get_by_text("Nothing was heard. Once more, please.").wait_for()
        expect(page.get_by_role("heading")).to_have_text("1 of 4")
        expect(page.locator(".word")).to_contain_text(
            "up" if "up" in audio_files(tmp_path)[0] else "down"
        )
        expect(page.get_by_role("heading")).to_have_text("2 of 4", **LONG)

        page.reload()
        before = manifest(tmp_path)["file"]
        start(page)
        expect(page.get_by_role("heading")).to_have_text("Thank you", **LONG)
        assert 0 < len(before) < len(manifest(tmp_path)) == 4
        assert set(before) < set(manifest(tmp_path)["file"])

        takes = all_takes(served)
        assert takes["rejected"][0] == "empty"
        assert sorted(takes["file"]) == audio_files(tmp_path)
        assert set(takes["gain_db"]) == {3}
        for file, rejected, applied in takes.select("file", "rejected", "applied").iter_rows():
            stored, rate_hz = read_audio(tmp_path / "recordings" / file)
            applied = json.loads(applied)
            assert rate_hz == applied["sampleRate"] == RATE_HZ
            assert difference(stored / 10 ** (3 / 20), played) < 1
            assert rejected or np.abs(stored).max() > 0.3
            for processing in ("autoGainControl", "noiseSuppression", "echoCancellation"):
                assert applied[processing] is False

        press(page, "Redo last word")
        press(page, "Turn on the microphone")
        page.get_by_text("The level is good.").wait_for()
        page.evaluate("stream.getTracks()[0].stop()")
        page.get_by_text("No sound comes from the microphone").wait_for()

        Talker(served.links()["T02"], "bob").begin(sex="male", age="40", dialect="Kent").finish()
        page.goto(served.experimenter_link)
        expect(page.get_by_label("T01")).to_contain_text("3 of 4 recorded", **LONG)
        expect(page.get_by_label("T02")).to_contain_text("kept on: noise suppression")
    trials = logatome.run(tmp_path, jobs=1).trials
    assert trials.filter(talker="T01")["dialect"].to_list() == ["Geordie"] * 3


def test_web_audio_fixed_takes_moving_on_and_withdrawing(tmp_path):
    """Firefox and Safari capture through Web Audio."""
    played = microphone_file(tmp_path / "microphone.wav", "xx" + "." * 20)
    write_study(tmp_path, "seconds = 0.5\ntries = 2", words=TWO_WORDS)
    with (
        recording(tmp_path, port=0, jobs=1) as served,
        browser_hearing(tmp_path / "microphone.wav") as browser,
        visitor(browser, **PHONE) as page,
    ):
        page.add_init_script("delete window.MediaStreamTrackProcessor")
        page.goto(served.links()["T01"])
        agree(page)
        start(page, gain_db=0)
        press(page, "Move on without it")
        press(page, "Pause")
        page.get_by_text("1 of 2 are done").wait_for()
        press(page, "Continue")
        press(page, "Move on without it")
        expect(page.get_by_role("heading")).to_have_text("Thank you", **LONG)
        takes = all_takes(served)
        assert takes["rejected"].to_list() == ["empty"] * 4
        assert json.loads(takes["applied"][0])["route"] == "web audio"
        stored = [read_audio(tmp_path / "recordings" / file)[0] for file in takes["file"]]
        assert {len(take) for take in stored} == {RATE_HZ}
        # On a busy computer this route drops blocks, so only short stretches are sure to be whole.
        assert any(difference(take[-400:], played[: 30 * RATE_HZ]) < 1 for take in stored)

        press(page, "Withdraw")
        press(page, "Withdraw and delete my data")
        page.get_by_text("You have withdrawn").wait_for()
        assert audio_files(tmp_path) == []


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A server, and a browser without a microphone that knows it as booth.test too."""
    with (
        recording(write_study(tmp_path_factory.mktemp("site")), port=0, jobs=1) as served,
        chromium("--host-resolver-rules=MAP booth.test 127.0.0.1", "--no-proxy-server") as browser,
    ):
        yield served, browser


def test_the_page_says_why_there_is_no_microphone(site):
    served, browser = site
    with visitor(browser) as page:
        page.goto(served.links()["T01"].replace("127.0.0.1", "booth.test"))
        page.get_by_text("only on addresses that start with https://").wait_for()
        page.goto(served.links()["T01"])
        agree(page)
        press(page, "Turn on the microphone")
        page.get_by_text("try again").wait_for()
        page.goto(f"{served.address}/record/mistyped")
        page.get_by_text("This link does not work").wait_for()


def test_when_silence_ends_a_take(site):
    served, browser = site
    room, word = -70, -20
    takes = {  # stretches of (seconds, level) from the start of the pre-roll, and when it ends
        "a word": ([(1.5, room), (0.5, word)], 2.7),
        "a gap within the word": ([(1.5, room), (0.3, word), (0.4, room), (0.3, word)], 3.2),
        "a breath long before": ([(0.6, room), (0.3, -52), (1.6, room), (0.5, word)], 3.7),
        "a click long before": ([(0.6, room), (0.04, word), (1.86, room), (0.5, word)], 3.7),
        "a quiet word": ([(1.5, room), (0.5, -50)], 4.5),
        "speech past the patience": ([(4, room), (1, -50)], 5.7),
        "nothing": ([], 4.5),
    }
    script = """async (levels) => {
        const { isOver, background } = await import("/static/ending.js");
        const prompt = { pre_roll_s: 0.5, silence_s: 0.7 };
        const room = background([...Array(200).fill(-Infinity), ...levels]);
        return levels.findIndex((_, n) => isOver(levels.slice(0, n + 1), room, 0.02, prompt)) + 1;
    }"""
    with visitor(browser) as page:
        page.goto(served.address)
        for name, (stretches, end_s) in takes.items():
            levels = [db for s, db in [*stretches, (6, room)] for _ in range(round(s / 0.02))]
            assert page.evaluate(script, levels) * 0.02 == pytest.approx(end_s, abs=0.03), name
