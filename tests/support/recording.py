"""A study that is yet to be recorded, and a script that talks to its server as the page does."""

import secrets

import httpx
import numpy as np
import polars as pl
from support.small_study import GLIDES, HMM, RATE_HZ, say

CORPUS = '[corpus]\nmanifest = "recordings/recordings.csv"\nwords = "words.csv"\n'
WORDS = "word\n" + "\n".join(GLIDES)


def write_study(folder, recording="", *, words=WORDS, corpus="", questions="[]", takes=1):
    """`questions=None` leaves the usual ones."""
    asked = "" if questions is None else f"questions = {questions}\n"
    (folder / "words.csv").write_text(f"{words}\n", encoding="utf-8")
    (folder / "study.toml").write_text(
        f"{CORPUS}{corpus}\n{HMM}[recording]\ntakes = {takes}\n{asked}{recording}\n",
        encoding="utf-8",
    )
    return folder


def manifest(folder):
    return pl.read_csv(folder / "recordings" / "recordings.csv", infer_schema=False)


def audio_files(folder):
    """Everything in the folder of recordings but the manifest, hidden files included."""
    files = (p for p in (folder / "recordings").rglob("*") if p.is_file() and p.suffix != ".csv")
    return sorted(path.relative_to(folder / "recordings").as_posix() for path in files)


def room_noise(seconds=0.7):
    return np.random.default_rng(0).normal(0, 3e-4, round(seconds * RATE_HZ))


class Talker:
    """`state` is the server's last reply."""

    client = httpx.Client(timeout=60, trust_env=False)

    def __init__(self, link, voice="ann"):
        self.link, self.voice, self.microphone = link, voice, secrets.token_hex(16)
        self.act("open")

    def post(self, path, **body):
        response = self.client.post(f"{self.link}/{path}", **body)
        if response.is_success:
            self.state = response.json()
        return response

    def act(self, act, /, **body):
        self.post(act, json=body).raise_for_status()
        return self.state

    def begin(self, **answers):
        """Consent, answer, and set the level if that admits them."""
        self.act("consent")
        if self.act("questions", answers=answers)["stage"] == "prompts":
            applied = {"echoCancellation": False, "noiseSuppression": True}
            about = {"device": "Headset", "browser": "Script", "applied": applied}
            self.act("microphone", name=self.microphone, rate_hz=RATE_HZ, gain_db=6.0, **about)
        return self

    def take(self, samples=None):
        """The address and the body of a take of the current prompt."""
        prompt = self.state["prompt"]
        if samples is None:
            word = prompt["label"] if prompt["label"] in GLIDES else "up"
            samples = say(word, self.voice, self.state["done"], silence_s=0.2)
        self.upload = secrets.token_hex(16)
        path = f"take/{self.microphone}/{prompt['key']}/{self.upload}"
        return path, samples.astype("<f4").tobytes()

    def send(self, path, content):
        self.post(path, content=content).raise_for_status()
        return self.state["rejected"]

    def speak(self, samples=None):
        """Gives why the take was rejected, if it was."""
        return self.send(*self.take(samples))

    def finish(self):
        """Gives the prompts in the order in which they came."""
        prompts = []
        while self.state["stage"] == "prompts":
            prompts.append(self.state["prompt"])
            assert self.speak() is None
        return prompts
