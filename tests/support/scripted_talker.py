"""A scripted talker before the real page in Chromium, who speaks faster than real time.

The page counts all time in the microphone's samples, so it cannot tell. The script knows where each
sound lies in the stream, and finds the stored takes there.
"""

import base64
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from support import room
from support.recording import manifest

from logatome.audio.files import read_audio, samples_to_pcm

ARGUMENTS = ("--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream")
SIGNAL_S = 1
"""How long after a prompt appears it turns black."""
SPEECH_DB = -20


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@dataclass(frozen=True)
class Sound:
    """Samples `start` to `end` of the stream. `label` is None for anything but a word."""

    label: str | None
    start: int
    end: int
    is_cough: bool = False


class Booth:
    """The page, and the stream that its microphone hears."""

    def __init__(self, page, *, rate_hz=16_000, room_db=-70, noise="pink", seed=0):
        self.page, self.rate_hz, self.rng = page, rate_hz, np.random.default_rng(seed)
        self._room = room.background(self.rng, 31, rate_hz, room_db, noise)
        self._coming, self._heard, self.now = np.zeros(0), [], 0
        self.sounds, self.request_s = [], 0.2
        page.add_init_script(path=Path(__file__).with_name("scripted_microphone.js"))

    def play(self, samples, after_s=0, label=None, *, is_cough=False):
        """Put a sound into the stream, so long from now. Gives the seconds until it ends."""
        start = round(after_s * self.rate_hz)
        end = start + len(samples)
        self._coming = np.pad(self._coming, (0, max(end - len(self._coming), 0)))
        self._coming[start:end] += samples
        self.sounds.append(Sound(label, self.now + start, self.now + end, is_cough))
        return end / self.rate_hz

    def listen(self, seconds):
        """Let time pass, but only until a prompt appears. Gives whether one did."""
        samples = self._room.take(self.now + np.arange(round(seconds * self.rate_hz)), mode="wrap")
        samples[: len(self._coming)] += self._coming[: len(samples)]
        pcm = samples_to_pcm(samples)
        given = [base64.b64encode(pcm.tobytes()).decode(), self.rate_hz, self.request_s]
        fed, appeared = self.page.evaluate("given => feed(given)", given).values()
        self._heard.append(pcm[:fed])
        self._coming, self.now = self._coming[fed:], self.now + fed
        return appeared

    def seen(self):
        return self.page.evaluate("seen()")

    def next_prompt(self):
        """Let time pass until a prompt appears, and give its label; None on any other screen."""
        while not self.listen(2):
            if not self.seen()["phase"]:
                return None
        return self.seen()["label"]

    def open_microphone(self):
        self.page.evaluate("window.microphoneSink = null")
        press(self.page, "Turn on the microphone")
        self.page.wait_for_function("() => window.microphoneSink")
        while not self.page.get_by_role("slider").count():
            self.listen(0.1)

    def set_level(self, word):
        """Go from "Turn on the microphone" to the first prompt, and give its label."""
        self.open_microphone()
        self.listen(self.play(word, 1) + 0.5)
        press(self.page, "Continue")
        self.listen(0.1)
        self.page.get_by_role("heading", name="Ready to record").wait_for()
        press(self.page, "Continue")
        return self.next_prompt()

    def takes(self, folder):
        """The manifest's takes, as sounds that are labelled with their word."""
        stream = np.concatenate(self._heard)
        for file, word in manifest(folder).select("file", "word").iter_rows():
            take = samples_to_pcm(read_audio(folder / "recordings" / file)[0])
            peak = int(take.argmax())
            starts = np.flatnonzero(stream == take[peak]) - peak
            [start] = [n for n in starts if np.array_equal(stream[n : n + len(take)], take)]
            yield Sound(word, int(start), int(start) + len(take))

    def faults(self, folder):
        """Count the manifest's `takes`, those that lack any sample of their word (`cut`), those
        that hold no word, another or several (`wrong`), and those with over 50 ms of
        a `cough`."""
        counts = Counter(takes=0, cut=0, wrong=0, cough=0)
        for take in self.takes(folder):
            inside = [s for s in self.sounds if s.start < take.end and s.end > take.start]
            words = [sound for sound in inside if sound.label]
            counts["takes"] += 1
            counts["wrong"] += [word.label for word in words] != [take.label]
            counts["cut"] += any(w.start < take.start or w.end > take.end for w in words)
            shared = [min(s.end, take.end) - max(s.start, take.start) for s in inside if s.is_cough]
            counts["cough"] += sum(shared) > 0.05 * self.rate_hz
        return counts


def _word_in(samples, file_rate_hz, rate_hz):
    """A recording from its first to its last 10 ms that are within 45 dB of its loudest."""
    samples, length = soxr.resample(samples - samples.mean(), file_rate_hz, rate_hz), rate_hz // 100
    power = np.add.reduceat(samples**2, np.arange(0, len(samples), length))
    sounding = np.flatnonzero(power > power.max() * 10**-4.5)
    return samples[sounding[0] * length : (sounding[-1] + 1) * length]


def voice(files, rate_hz):
    """One talker's recordings by label, from their files by label. One gain brings their median
    level to `SPEECH_DB`, so they differ in level as they did."""
    words = {
        label: [_word_in(*read_audio(path), rate_hz) for path in paths]
        for label, paths in files.items()
    }
    levels_db = [room.loudest_db(take, rate_hz) for takes in words.values() for take in takes]
    gain = 10 ** ((SPEECH_DB - np.median(levels_db)) / 20)
    return {label: [take * gain for take in takes] for label, takes in words.items()}


def digits(data, talker, takes=range(50)):
    return {str(d): [data / f"fsdd/audio/{d}_{talker}_{n}.wav" for n in takes] for d in range(10)}


def consonants(data):
    files = sorted((data / "french-consonants" / "audio").glob("*.wav"))
    return {f.stem[:-2]: [g for g in files if g.stem[:-2] == f.stem[:-2]] for f in files}


def unruly_session(booth, words):
    """Go through all prompts, and count the words that were said and those that were then lost.

    The talker starts between 1 s before the signal and 2 s after it, and says the word even if the
    page has moved on. At one prompt in ten they stay silent. At three in ten, silent or not, there
    is a cough, a click or a rustle: before the word, or up to 1 s after it.
    """
    rng, counts = booth.rng, Counter()
    label = booth.set_level(next(iter(words.values()))[0])
    while (title := booth.seen()["title"]) != "Thank you":
        if label is None:
            press(booth.page, "Try again")
            label = booth.next_prompt()
            continue
        word = words[label][rng.integers(len(words[label]))]
        speaks, is_disturbed = rng.random() > 0.1, rng.random() < 0.3
        start_s = SIGNAL_S + rng.uniform(-1, 2)
        if speaks:
            booth.play(word, start_s, label)
        if is_disturbed:
            kind = rng.choice(list(room.DISTURBANCES))
            sound = room.disturbance(rng, kind, booth.rate_hz, SPEECH_DB)
            room_before_s = start_s - len(sound) / booth.rate_hz
            after_s = start_s + len(word) / booth.rate_hz + rng.random()
            is_before = room_before_s > 0 and rng.random() < 0.7
            at_s = rng.uniform(0, room_before_s) if is_before else after_s
            booth.play(sound, at_s, is_cough=kind == "cough")
            counts["coughs"] += int(kind == "cough")
        booth.request_s = rng.uniform(0.05, 0.5)
        label = booth.next_prompt()
        now = booth.seen()["title"]
        step = 1 if now == "Thank you" else _number(now, title) - _number(title, title)
        counts["prompts"] += 1
        if speaks:
            kind = "disturbed" if is_disturbed else "well-spoken"
            counts[kind] += 1
            counts[f"{kind}, asked again"] += step < 1
        counts["earlier word asked again"] += step < 0
    return counts


def _number(title, otherwise):
    """The 3 of "3 of 20"."""
    return int((title if title[0].isdigit() else otherwise).split()[0])
