"""Taking the listening test on its real page in Chromium."""

import numpy as np
from support.listening import RATE_HZ, heard_button

from logatome.study.study import open_study
from logatome.study.trials import listening_rows

UNLOCKED = ".choices button[aria-disabled=false]"

HELD = "main:has(> .held) .primary, #notice:not(:empty) ~ main:has(> .choices) .primary:enabled"
"""The button with which the page asks before it plays a sound that was long in coming."""

SPY = """
const start = AudioBufferSourceNode.prototype.start;
window.played = [];
AudioBufferSourceNode.prototype.start = function (...given) {
  played.push(this);
  start.apply(this, given);
};
"""
"""Keeps every sound that the page starts."""

DEVICE = """
window.AudioContext = class extends AudioContext {
  constructor(options) {
    super({ sampleRate: window.deviceHz, ...options });
    window.asked = options;
  }
};
"""
"""Makes the sound device seem to run at `window.deviceHz`."""

LAST_SOUND = f"""(() => {{
  const {{ buffer, loopStart, loopEnd }} = played.at(-1);
  const length = Math.round((loopEnd - loopStart) * {RATE_HZ});
  const at = (n) => Math.round((loopStart + n / {RATE_HZ}) * buffer.sampleRate);
  return Array.from({{ length: buffer.numberOfChannels }}, (_, n) => buffer.getChannelData(n))
    .map((samples) => Array.from({{ length }}, (_, n) => samples[at(n)].toFixed(4)).join());
}})()"""
"""The last sound without its margins, roughly at the study's rate, as a text for each channel."""


def as_samples(channels):
    return np.array([channel.split(",") for channel in channels], dtype=float).T


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def unlocked(page):
    """The buttons, once they unlock. On a slow machine the page may ask first."""
    while page.wait_for_selector(f"{UNLOCKED}, {HELD}").get_attribute("class") == "primary":
        page.click(HELD)
        page.wait_for_selector(HELD, state="detached")
    return page.locator(UNLOCKED)


def last_sound(page):
    """Wait until the buttons unlock, and give the sound that was played."""
    unlocked(page)
    return as_samples(page.evaluate(LAST_SOUND))


def right_button(page):
    return page.locator(".choices button").nth(heard_button(last_sound(page)))


def rows_of(folder):
    with open_study(folder) as study:
        return listening_rows(study)
