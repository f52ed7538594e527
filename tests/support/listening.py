"""A tiny study of tones, and a script that takes its listening test as the page does."""

import random
import secrets
from itertools import product

import httpx
import numpy as np

from logatome.audio.files import pcm_to_wav, samples_to_pcm
from logatome.design.staircase import Outcome
from logatome.people.listening.sound_checks import MAX_TONES
from logatome.stimuli.renderer import read_stored
from logatome.study.study import open_study

RATE_HZ = 16000
WORDS = {"first": "aʃa", "second": "aŋa", "third": "<b>ada</b>", "fourth": "aba"}
"""Ids and labels. The word in place n is a tone of 500 (n + 1) Hz."""

CONDITIONS = """
clean = []
noise = [{ type = "noise", kind = "white", snr_db = [0, 10], lead_s = 0.01, tail_s = 0.01 }]
"""


def write_study(folder, listening, *, conditions="clean = []", talkers=2, seconds=0.1, more=""):
    """Write `study.toml`, and the recordings unless they are there. Returns the folder."""
    if not (folder / "audio").exists():
        (folder / "audio").mkdir(parents=True)
        time_s = np.arange(int(seconds * RATE_HZ)) / RATE_HZ
        for talker, (place, word) in product(range(talkers), enumerate(WORDS)):
            tone = 0.1 * np.sin(2 * np.pi * 500 * (place + 1) * time_s)
            hiss = np.random.default_rng([talker, place]).normal(0, 0.002, len(tone))
            wav = pcm_to_wav(samples_to_pcm(tone + hiss), RATE_HZ)
            (folder / "audio" / f"talker{talker}_{word}.wav").write_bytes(wav)
        lines = "".join(f"{word},{label}\n" for word, label in WORDS.items())
        (folder / "words.csv").write_text(f"word,label\n{lines}", encoding="utf-8")
    (folder / "study.toml").write_text(
        '[corpus]\naudio = "audio"\npattern = "{talker}_{word}.wav"\nwords = "words.csv"\n'
        f"[conditions]\n{conditions}\n{more}\n[listening]\n{listening}\n",
        encoding="utf-8",
    )
    return folder


def edit(folder, old, new, name="study.toml"):
    text = (folder / name).read_text(encoding="utf-8")
    assert old in text
    (folder / name).write_text(text.replace(old, new), encoding="utf-8")


def wav_samples(wav):
    """Shape (frames, channels)."""
    return np.frombuffer(wav, "<i2", offset=44).reshape(-1, wav[22]) / 32768


def heard_button(samples):
    """The place of the word whose tone is in these samples."""
    return round(np.abs(np.fft.rfft(np.ravel(samples), RATE_HZ)).argmax() / 500) - 1


def heard_tones(samples):
    return int((np.abs(np.reshape(samples, (MAX_TONES, -1))).max(axis=1) > 1e-3).sum())


def heard_pitch(samples):
    """The noise, from 0, that differs between the ears."""
    return int(np.abs(samples[:, 0] - samples[:, 1]).argmax() // (1.5 * RATE_HZ))


_client = httpx.Client(trust_env=False, timeout=60, verify=False)  # loopback, without TLS


class ScriptedListener:
    """One tab. It knows only what the server sends, and keeps every reply in `received`."""

    def __init__(self, link):
        self.link, self.received = link, []
        self.act("open")

    def request(self, path, body=None):
        method = "GET" if body is None else "POST"
        self.received.append(_client.request(method, f"{self.link}/{path}", json=body))
        return self.received[-1]

    def act(self, name, **body):
        self.state = self.request(name, body).raise_for_status().json()
        return self.state

    def sound(self, path):
        return wav_samples(self.request(path).raise_for_status().content)

    def check_headphones(self, *, wrong=0):
        answers = [heard_pitch(self.sound(f"sound/{n}")) for n in range(self.state["trials"])]
        answers[0] = (answers[0] + wrong) % 3
        return self.act("headphones", attempt=self.state["attempt"], answers=answers)

    def enter(self, **answers):
        """Go through all that comes before the headphone check."""
        self.act("consent")
        if answers:
            self.act("questions", answers=answers)
        if self.state["stage"] == "sound":
            self.act("sound", attempt=0, answers=[heard_tones(self.sound("sound/sound"))])
            self.act("level", gain_db=0, device="script")
        return self

    def start(self):
        self.turn = secrets.token_hex(8)
        return self.act("start", turn=self.turn)

    def reply(self, button=None, **changes):
        """The answer to the current trial: the right one, unless `button` is given."""
        state = self.state
        if button is None:
            button = heard_button(self.sound(f"trial/{state['part']}/{state['trial']}"))
        return {
            **{name: state[name] for name in ("session", "part", "trial")},
            "turn": self.turn,
            "button": button,
            "places": [[1 + n // 2, 1 + n % 2] for n in range(len(state["labels"]))],
            "rt_ms": 500,
            "interrupted": False,
            "go_on": True,
            **changes,
        }

    def answer(self, count=10**9):
        """Answer `count` trials rightly, or all that can be had now."""
        for _ in range(count):
            if self.state["stage"] != "trials":
                break
            if not self.state.get("play"):
                self.start()
            self.act("answer", **self.reply())
        return self.state


def listen(listener, trials=10**9, *, right=0.65, seed=0):
    """Answer some trials, rightly with the probability `right`, which may be a function of the
    sound. Returns the sounds."""
    rng, sounds = random.Random(seed), []
    while len(sounds) < trials and listener.state["stage"] == "trials":
        if not listener.state.get("play"):
            listener.start()
        sounds.append(listener.sound(f"trial/{listener.state['part']}/{listener.state['trial']}"))
        is_wrong = rng.random() >= (right(sounds[-1]) if callable(right) else right)
        button = (heard_button(sounds[-1]) + is_wrong) % len(WORDS)
        listener.act("answer", **listener.reply(button=button))
    return sounds


def check_tracks(folder):
    """Assert that each stored track followed its rule without a break, and that each of its
    stimuli is on disk with the samples that the study renders. Returns the number of tracks."""
    with open_study(folder) as study:
        plan = study.frozen_plan
        tracks = plan.rows.drop_nulls("track").partition_by("listener", "condition", "track")
        for track in tracks:
            outcomes = [Outcome(right, 1 / 4) for right in track["word"] == track["response"]]
            rule = plan.staircases[track["condition"][0]]
            assert track["level"].to_list() == rule.course(outcomes).levels[:-1]
        heard = plan.rows.select("file", "condition", "level", "stimulus").unique()
        for file, condition, level, digest in heard.iter_rows():
            recording = study.corpus.by_file[file]
            rendered = study.renderer(condition).render(study.corpus, recording, level)
            stored = read_stored(plan.stimuli[file, condition, level])
            assert stored.digest == rendered.digest == digest
    return len(tracks)


def post(url, **body):
    return _client.post(url, json=body)


def get(url):
    return _client.get(url)


def look(test, browser, **query):
    """What the open link tells a browser, which is named by one letter."""
    return post(f"{test.open_link}/look", browser=browser * 32, query=query).json()


def join(test, browser, **query):
    """Go through the open link to a personal one."""
    reply = post(f"{test.open_link}/list", browser=browser * 32, query=query)
    return ScriptedListener(f"{test.address}/listen/{reply.raise_for_status().json()}")
