"""The talker's page with a browser's own microphone, in real time."""

import io
import json
import os
import subprocess
import time

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from scipy.signal import correlate
from support.browser import DESKTOP, chromium, visitor
from support.firefox import SPEAKER, firefox, shown, sound_server
from support.recording import Talker, audio_files, manifest, write_study
from support.scripted_talker import ARGUMENTS, press
from support.small_study import GLIDES, say, write_wav

from logatome.audio.files import read_audio
from logatome.commands.record import recording

RATE_HZ = 44100  # that of Chromium's fake device, so that nothing is resampled
PERIOD_S = 5
LONG = {"timeout": 90_000}
TITLE = "return document.querySelector('h1').textContent"
WORD = """const shown = ':is([data-phase=ready], [data-phase=speak]) .word';
    return document.querySelector(shown)?.textContent"""


def microphone_file(path):
    """A word every few seconds, in room noise. Chromium plays it in a loop."""
    samples = np.random.default_rng(0).normal(0, 3e-4, PERIOD_S * RATE_HZ)
    word = say("up", "ann", rate_hz=RATE_HZ)
    samples[RATE_HZ:][: len(word)] += word
    write_wav(path, samples, RATE_HZ)
    return read_audio(path)[0]


def agree(page):
    page.get_by_role("checkbox").check()
    press(page, "Continue")


def difference(stored, played):
    """The largest difference from the best-fitting stretch of the looped file, in 16-bit steps."""
    looped = np.tile(played, 3).astype(float)
    misfit = correlate(looped**2, np.ones(len(stored)), "valid")
    start = (misfit - 2 * correlate(looped, stored.astype(float), "valid")).argmin()
    return np.abs(looped[start : start + len(stored)] - stored).max() * 32768


def all_takes(served):
    return pl.read_csv(
        io.BytesIO(Talker.client.get(f"{served.experimenter_link}/takes.csv").content)
    )


@pytest.mark.parametrize("route", ["track", pytest.param("web audio", marks=pytest.mark.long)])
def test_the_samples_of_the_device_are_stored(tmp_path, route):
    played = microphone_file(file := tmp_path / "microphone.wav")
    write_study(tmp_path, "tries = 20\nseconds = 1", words="word\nup\ndown")
    with (
        recording(tmp_path, port=0, jobs=1) as served,
        chromium(*ARGUMENTS, f"--use-file-for-fake-audio-capture={file}") as browser,
        visitor(browser, **DESKTOP) as page,
    ):
        page.add_init_script(
            """const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
            navigator.mediaDevices.getUserMedia = async (c) => (self.stream = await open(c));"""
        )
        if route == "web audio":  # as in Firefox and Safari
            page.add_init_script("delete window.MediaStreamTrackProcessor")
        Talker(link := served.links()["T01"]).begin().speak()
        page.goto(link)
        press(page, "Turn on the microphone")
        page.get_by_role("slider").fill("3")
        press(page, "Continue")
        expect(page.get_by_role("heading")).to_have_text("Ready to record", **LONG)
        press(page, "Continue")
        expect(page.get_by_role("heading")).to_have_text("Thank you", **LONG)

        take = all_takes(served).row(-1, named=True)
        stored, rate_hz = read_audio(tmp_path / "recordings" / take["file"])
        applied = json.loads(take["applied"])
        assert (take["gain_db"], take["rejected"], applied["route"]) == (3, None, route)
        assert rate_hz == applied["sampleRate"] == RATE_HZ
        assert len(stored) == 1.5 * RATE_HZ
        assert np.abs(stored).max() > 0.3
        # On a busy computer Web Audio drops blocks, so only short stretches are sure to be whole.
        parts = [stored] if route == "track" else np.array_split(stored, 150)[::25]
        assert any(difference(part / 10 ** (3 / 20), played) < 1 for part in parts)
        for processing in ("autoGainControl", "noiseSuppression", "echoCancellation"):
            assert applied[processing] is False

        press(page, "Redo last word")
        press(page, "Turn on the microphone")
        page.get_by_role("slider").wait_for()
        page.evaluate("stream.getTracks()[0].stop()")
        page.get_by_text("No sound comes from the microphone").wait_for()
        press(page, "Withdraw")
        press(page, "Withdraw and delete my data")
        page.get_by_text("You have withdrawn").wait_for()
        assert audio_files(tmp_path) == []


@pytest.mark.long
def test_a_session_in_firefox(tmp_path):
    """Its microphone hears a loudspeaker, through which each word is said when it is shown."""
    words = ("low", "high")
    write_study(tmp_path, "tries = 20", words="\n".join(["word", *words]), takes=2)
    for word in words:
        write_wav(tmp_path / f"{word}.wav", say(word, "ann", rate_hz=48_000, silence_s=0.4), 48_000)
    microphone = f"module-remap-source master={SPEAKER}.monitor source_name=microphone"
    allowed = {"media.navigator.permission.disabled": True, "media.navigator.streams.fake": False}
    with (
        recording(tmp_path, port=0, jobs=1) as served,
        sound_server(tmp_path, microphone) as environment,
        firefox(tmp_path, environment, allowed) as browser,
    ):

        def speak(word):
            command = ["paplay", "--latency-msec=300", tmp_path / f"{word}.wav"]
            subprocess.run(command, env=os.environ | environment, check=True)

        def wait_until(has_happened, meanwhile=lambda: time.sleep(0.1)):
            deadline = time.monotonic() + 120
            while not has_happened():
                assert time.monotonic() < deadline, shown(browser, "main").text
                meanwhile()

        browser.navigate(link := served.links()["T01"])
        for control in ("[type=checkbox]", "form .primary", "main > .actions .primary"):
            shown(browser, control).click()
        onward = shown(browser, ".field ~ .actions .primary")
        wait_until(onward.is_enabled, lambda: speak("low"))
        onward.click()
        wait_until(lambda: browser.execute_script(TITLE) == "Ready to record")
        shown(browser, ".primary").click()
        while (state := Talker(link).state)["stage"] == "prompts":
            word, before = state["prompt"]["label"], audio_files(tmp_path)
            wait_until(lambda word=word: browser.execute_script(WORD) == word)
            speak(word)
            wait_until(lambda before=before: len(all_takes(served)) > len(before))
        wait_until(lambda: browser.execute_script(TITLE) == "Thank you")
        assert "Firefox" in all_takes(served)["browser"][0]
    assert sorted(manifest(tmp_path)["word"]) == sorted(words * 2)
    for file, word in manifest(tmp_path).select("file", "word").iter_rows():
        samples, rate_hz = read_audio(tmp_path / "recordings" / file)
        strongest_hz = np.abs(np.fft.rfft(samples)).argmax() * rate_hz / len(samples)
        assert strongest_hz == pytest.approx(GLIDES[word][0], abs=250)
        edges = np.concatenate([samples[: rate_hz // 10], samples[-rate_hz // 10 :]])
        assert np.abs(edges).max() < 0.01 < 0.2 < np.abs(samples).max()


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
