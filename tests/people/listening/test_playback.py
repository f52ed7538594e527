"""What a listener hears: resampling, long waits, underruns, and trials that are heard twice."""

from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect
from support.browser import chromium, visitor
from support.listening import RATE_HZ, ScriptedListener, edit, wav_samples, write_study
from support.pages import DEVICE, HELD, SPY, last_sound, press, right_button, rows_of, unlocked

import logatome
from logatome.audio.files import pcm_to_wav, samples_to_pcm
from logatome.commands.serve import serving
from logatome.people.listening.playback import EDGE_HZ, MARGIN_S, MOST_GAIN_DB, resampled


@pytest.mark.parametrize("from_hz", [8000, 11025, 16000, 44100, 48000])
@pytest.mark.parametrize("to_hz", [16000, 44100, 48000, 96000, 47999])
def test_resampling_gives_the_same_tones_at_the_new_rate(from_hz, to_hz):
    def tones(time_s, frequencies_hz):
        envelope = np.exp(-0.5 * ((time_s - 0.3) / 0.05) ** 2)[:, None]
        return envelope * np.sin(2 * np.pi * np.outer(time_s, frequencies_hz))

    top_hz = min(from_hz, to_hz) / 2
    kept = [50, top_hz - EDGE_HZ - 10]
    given = tones(np.arange(int(0.6 * from_hz)) / from_hz, kept)
    if from_hz / 2 > top_hz + 200:  # this one would alias
        given += tones(np.arange(len(given)) / from_hz, [top_hz + 50])
    got = resampled(given.astype(np.float32), from_hz, to_hz)
    assert len(got) / to_hz == pytest.approx(0.6 + 2 * MARGIN_S, abs=1e-4)
    assert abs(got - tones(np.arange(len(got)) / to_hz - MARGIN_S, kept)).max() < 1e-4


def test_a_noise_that_starts_and_ends_abruptly_gets_no_click():
    noise = np.random.default_rng(1).standard_normal(2000).astype(np.float32)
    power = abs(np.fft.rfft(resampled(noise, 8000, 48000), 48000)) ** 2
    assert power[4000:].sum() < 1e-8 * power.sum()


def test_peaks_between_the_samples_are_sent_whole_and_fit_below_full_scale(tmp_path):
    write_study(tmp_path, "listeners = 1\npractice = 0", talkers=1)
    for number, path in enumerate((tmp_path / "audio").iterdir()):  # no sample lies on a crest
        tone = 1.4 * np.sin(np.pi / 2 * np.arange(3200 + 4 * number) + np.pi / 4)
        path.write_bytes(pcm_to_wav(samples_to_pcm(tone), RATE_HZ))
    with serving(tmp_path, port=0) as test:
        listener = ScriptedListener(test.links()["L01"])
        assert listener.state["gain_db"] == MOST_GAIN_DB
        stored = listener.enter().sound("trial/1/1")
        for path in ("sound/level", "trial/1/1"):
            reply = listener.request(f"{path}?rate_hz=96000")
            assert int.from_bytes(reply.content[24:28], "little") == 96000
            for bad in ("0", "-48000", "1e5", "9" * 5000, "768001"):
                assert listener.request(f"{path}?rate_hz={bad}").status_code == 400
    sent = wav_samples(reply.content) * float(reply.headers["x-scale"])
    assert abs(sent[8000:16000]).max() == pytest.approx(2**0.5 * abs(stored).max(), rel=1e-3)
    assert 1 < abs(sent).max() < 10 ** (-MOST_GAIN_DB / 20)


ALL_EIGHT = "[analysis]\nexclude = [{ trials_below = 8 }]"
"""A rule that must not catch someone who finished, but heard one trial twice."""


def test_a_trial_that_was_heard_twice_is_in_the_table_and_in_no_figure(tmp_path):
    write_study(tmp_path, "listeners = 1\npractice = 0", more=ALL_EIGHT)
    with serving(tmp_path, port=0) as test:
        listener = ScriptedListener(test.links()["L01"]).enter()
        listener.answer(1)
        for _ in range(2):  # the page held the second word back, and its request came twice
            listener.act("hold", turn=listener.turn)
        listener.answer(1)
        listener.start()  # after a reload
        listener.answer(1)
        listener.act("answer", **listener.reply(interrupted=True))  # the page was hidden
        listener.answer()
        listener.act("underrun", session=1, part=1, trial=4)
    result = logatome.run(tmp_path, jobs=1)
    trials = logatome.read_trials(tmp_path / "results" / "trials.csv")
    assert trials["excluded_because"].to_list() == [None, None, "heard twice", *[None] * 5]
    assert trials["interrupted"].arg_true().to_list() == [2, 3]
    assert trials["underrun"].arg_true().to_list() == [3]
    assert result.summary["trials"].to_list() == [7]
    note = "Heard twice after an interruption, and left out: 1 trial of 1 listener"
    assert sum(note in line for line in [*result.answer, *result.notes]) == 1
    report = result.report.read_text(encoding="utf-8")
    assert note in report
    assert "Excluded" not in report + "".join(result.notes)
    edit(tmp_path, "[analysis]", "[analysis]\nkeep_heard_twice = true")
    assert logatome.run(tmp_path, jobs=1).summary["trials"].to_list() == [8]


@contextmanager
def a_long_wait(page):
    """The page is offline during the block, which seems to it to take 20 s."""
    page.context.set_offline(True)
    yield
    page.evaluate("() => { const now = Date.now; Date.now = () => now() + 20_000 }")
    page.context.set_offline(False)


@pytest.fixture
def page(tmp_path):
    """A listener's page at the screen from which the trials start."""
    write_study(tmp_path, "listeners = 1\npractice = 0", talkers=1, seconds=0.5)
    with (
        serving(tmp_path, port=0) as test,
        chromium() as browser,
        visitor(browser, bypass_csp=True) as page,
    ):
        page.add_init_script(SPY + DEVICE + "window.deviceHz = 48000;")
        page.goto(ScriptedListener(test.links()["L01"]).enter().link)
        yield page


@pytest.mark.long
def test_the_page_asks_first_after_a_long_wait_or_a_change_of_device(page, tmp_path):
    def rates():
        return page.evaluate("played.map((p) => [p.buffer.sampleRate, p.context.sampleRate])")

    press(page, "Start")
    chosen = right_button(page)
    assert page.evaluate("asked") == {"latencyHint": "playback"}
    with a_long_wait(page):
        chosen.click()
    page.wait_for_selector(HELD)
    assert len(rates()) == 1
    page.reload()  # even so, the word has not been heard
    press(page, "Continue")
    chosen = right_button(page)
    page.evaluate(
        "deviceHz = 44100; navigator.mediaDevices.dispatchEvent(new Event('devicechange'))"
    )
    chosen.click()
    page.wait_for_selector(HELD)
    right_button(page).click()
    assert rates()[:2] == [[48000, 48000], [44100, 44100]]
    right_button(page).click()
    page.wait_for_selector(".code")
    rows = rows_of(tmp_path)
    assert rows["response"].equals(rows["word"])
    assert not rows["interrupted"].any()


@pytest.mark.long
def test_a_sound_of_the_checks_that_comes_late_waits_for_another_click(tmp_path):
    write_study(tmp_path, "listeners = 1")
    with serving(tmp_path, port=0) as test, chromium() as browser, visitor(browser) as page:
        ScriptedListener(link := test.links()["L01"]).act("consent")
        page.add_init_script(SPY)
        page.goto(link)
        page.wait_for_selector(".choices")
        with a_long_wait(page):
            press(page, "Play")
        page.get_by_text("Please start it again").wait_for()
        assert page.evaluate("played.length") == 0
        page.context.set_offline(True)  # the sound has been kept
        press(page, "Play")
        unlocked(page)


STALL = """async () => {
  const { context } = played.at(-1);
  const code = `registerProcessor("stall", class extends AudioWorkletProcessor {
    process() { for (const end = Date.now() + 300; Date.now() < end; ); }
  })`;
  const module = new Blob([code], { type: "text/javascript" });
  await context.audioWorklet.addModule(URL.createObjectURL(module));
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (when) {
    AudioBufferSourceNode.prototype.start = start;
    start.call(this, when);
    const stall = () => context.currentTime < when ? setTimeout(stall, 10)
      : new AudioWorkletNode(context, "stall").connect(context.destination);
    stall();
  };
}"""
"""Blocks the browser's audio thread for 0.3 s during the next word."""


@pytest.mark.long
def test_a_real_underrun_in_the_last_word_marks_its_trial(page, tmp_path):
    press(page, "Start")
    for _ in range(2):
        unlocked(page).first.click()
    unlocked(page)
    page.evaluate(STALL)
    for _ in range(2):
        unlocked(page).first.click()
    expect(page.locator(".code")).to_be_visible(timeout=60_000)
    assert rows_of(tmp_path)["underrun"][-1]


@pytest.mark.long
def test_no_sound_of_an_earlier_plan_is_played_after_an_edit(tmp_path):
    quiet = 'quiet = [{ type = "level", gain_db = -6 }]'
    write_study(tmp_path, "listeners = 1\npractice = 0", conditions=quiet, talkers=1)
    with chromium() as browser, visitor(browser, bypass_csp=True) as page:
        with serving(tmp_path, port=0) as test:
            page.add_init_script(SPY)
            page.goto(link := ScriptedListener(test.links()["L01"]).enter().link)
            press(page, "Start")
            before = last_sound(page).std()
        edit(tmp_path, "-6", "-18")
        with serving(tmp_path, port=int(test.address.rpartition(":")[2])):
            ScriptedListener(link).act("level", gain_db=0, device="script")
            unlocked(page).first.click()  # refused, since it answers the earlier plan
            press(page, "Start")
            for _ in range(2):
                assert last_sound(page).std() == pytest.approx(before / 4, rel=0.1)
                unlocked(page).first.click()
