"""The whole test in Firefox and Chromium, behind an HTTPS proxy, recorded at the sound device."""

import os
import time
from collections.abc import Callable
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pytest
from scipy.signal import spectrogram
from support.browser import chromium, visitor
from support.firefox import firefox, recorded, shown, sound_server
from support.listening import (
    WORDS,
    check_tracks,
    edit,
    heard_button,
    heard_pitch,
    heard_tones,
    write_study,
)
from support.pages import HELD, LAST_SOUND, SPY, UNLOCKED, as_samples, rows_of
from support.proxy import https_proxy

from logatome.audio.files import pcm_to_wav, samples_to_pcm
from logatome.commands.serve import serving

STUDY_HZ, LOW_HZ, HIGH_HZ = 8000, 250, 3800
"""Each word has a tone at `LOW_HZ` and one at `HIGH_HZ`, equally strong, beside its own."""


class Tab(NamedTuple):
    """What the test needs of a browser. Clicks and keys are real input, as audio demands."""

    go: Callable[[str], Any]
    click: Callable[[str], Any]
    type: Callable[[str, str], Any]
    evaluate: Callable[[str], Any]

    def wait(self, expression):
        deadline = time.monotonic() + 120
        while not (value := self.evaluate(expression)):
            assert time.monotonic() < deadline, self.evaluate("document.body.innerText")
            time.sleep(0.1)
        return value

    def sees(self, words):
        self.wait(f"document.body?.innerText.includes({words!r})")

    def open(self, address):
        self.go(address)
        self.evaluate(f"(() => {{ {SPY} }})()")

    def hears(self):
        """The sound that was played, once the buttons unlock. A slow machine may have to ask."""
        while "primary" in self.wait(f'document.querySelector("{UNLOCKED}, {HELD}")?.outerHTML'):
            self.click(HELD)
            self.wait(f'!document.querySelector("{HELD}")')
        return as_samples(self.evaluate(LAST_SOUND))

    def choose(self, index):
        self.click(f"{UNLOCKED}:nth-child({index + 1})")


@contextmanager
def in_firefox(folder, environment):
    with firefox(folder, environment, {"media.autoplay.default": 1}) as browser:
        yield Tab(
            browser.navigate,
            lambda selector: shown(browser, selector).click(),
            lambda selector, keys: shown(browser, selector).send_keys(keys),
            lambda expression: browser.execute_script(f"return {expression}", sandbox=None),
        )


@contextmanager
def in_chromium(folder, environment):
    audible = {"env": {**os.environ, **environment}, "ignore_default_args": ["--mute-audio"]}
    with (
        chromium("--autoplay-policy=document-user-activation-required", **audible) as browser,
        visitor(browser, ignore_https_errors=True) as page,
    ):
        yield Tab(page.goto, page.click, page.type, page.evaluate)


def image_and_droop_db(samples, rate_hz):
    """The strongest component above half the study's rate, and the high tone, both against the low
    tone. They are medians over the words' frames, so that a busy machine's gaps do not count."""
    hz, _, power = spectrogram(samples, rate_hz, ("kaiser", 14), rate_hz // 10, rate_hz // 20)
    low, high = (power[abs(hz - tone_hz).argmin()] for tone_hz in (LOW_HZ, HIGH_HZ))
    words = low > np.quantile(low, 0.9) / 2
    assert words.sum() > 20
    image = power[hz > STUDY_HZ / 2].max(axis=0)
    return [10 * np.log10(np.median(each[words] / low[words])) for each in (image, high)]


def write_telephone_study(folder):
    write_study(
        folder,
        'listeners = 1\npractice = 1\nfeedback = true\nheadphone_check = "exclude"\n'
        'procedure = "adaptive"\ntracks = 1\ntrack_trials = 8\n'
        'questions = [{ name = "age", text = "Age?", min = 18 }]',
        conditions='noise = [{ type = "noise", kind = "white", snr_db = [20, 25, 30, 35] }]',
        talkers=1,
    )
    edit(folder, "[corpus]", f"[corpus]\nrate_hz = {STUDY_HZ}")
    phase = 2 * np.pi * np.arange(int(0.7 * STUDY_HZ)) / STUDY_HZ
    for place, word in enumerate(WORDS):
        tones = 2 * np.sin(500 * (place + 1) * phase) + np.sin(LOW_HZ * phase)
        pcm = samples_to_pcm(0.05 * (tones + np.sin(HIGH_HZ * phase)))
        (folder / "audio" / f"talker0_{word}.wav").write_bytes(pcm_to_wav(pcm, STUDY_HZ))
    return folder


def pass_the_checks(tab):
    tab.click("[type=checkbox]")
    tab.click(".primary")
    tab.type("[name=age]", "25")
    tab.click(".primary")
    tab.click("dialog .primary")
    tab.sees("Sound check")
    tab.click(".primary")
    tab.choose(heard_tones(tab.hears()) - 1)
    play = "form button[type=button]"
    tab.wait(f'!!document.querySelector("{play}")')
    while tab.evaluate("document.querySelector('form .primary').disabled"):
        tab.click(play)
        tab.wait(f'played.at(-1).loop || document.querySelector("{play}").innerText === "Play"')
    tab.click("form .primary")
    for number in range(6):
        tab.sees(f"{number + 1} of 6")
        tab.click(".primary")
        tab.choose(heard_pitch(tab.hears()))


@pytest.mark.long
@pytest.mark.parametrize(("browser", "device_hz"), [(in_firefox, 48000), (in_chromium, 44100)])
def test_a_whole_adaptive_test_behind_a_proxy_reaches_the_device_without_an_image(
    tmp_path, browser, device_hz
):
    study, output = write_telephone_study(tmp_path / "study"), tmp_path / "output.raw"
    with (
        serving(study, port=0) as test,
        https_proxy(tmp_path / "proxy", test.address) as address,
        sound_server(tmp_path, rate_hz=device_hz) as environment,
        browser(tmp_path, environment) as tab,
    ):
        tab.go(test.experimenter_link.replace(test.address, address))
        link = tab.wait("""document.querySelector("[aria-label='Link of L01']")?.value""")
        assert link == test.links()["L01"].replace(test.address, address)
        tab.open(f"{link}/")
        pass_the_checks(tab)
        tab.sees("Practice")
        tab.click(".primary")
        tab.choose(heard_button(tab.hears()))
        with recorded(output, environment, device_hz):
            for trial in range(1, 9):
                if trial in (1, 5):
                    tab.click(".actions .primary")
                button = heard_button(tab.hears())
                if trial == 4:
                    tab.open(link)
                    tab.click(".actions .primary")
                    assert heard_button(tab.hears()) == button
                    tab.click(".pause input")
                if trial == 8:
                    tab.type(".choices", list(WORDS.values())[button])
                else:
                    tab.choose((button + (trial == 6)) % 4)
            tab.wait("!!document.querySelector('.code')")
        assert tab.evaluate("document.getElementById('notice').textContent") == ""
        assert tab.evaluate("played.at(-1).context.sampleRate") == device_hz

    rows = rows_of(study)
    assert (rows["word"] != rows["response"]).arg_true().to_list() == [5]
    assert rows["heard_twice"].arg_true().to_list() == [3]
    assert check_tracks(study) == 1
    image_db, droop_db = image_and_droop_db(np.fromfile(output, "<f4"), device_hz)
    print(f"image {image_db:.1f} dB, {HIGH_HZ} Hz at {droop_db:+.2f} dB")
    assert image_db < -60
    assert abs(droop_db) < 0.2
