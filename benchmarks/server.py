"""How fast `logatome serve` acknowledges answers, beside a bare SQLite commit on the same disk.

Each listener answers once a second and fetches a 2 s stimulus for a 48 kHz device each time, while
the experimenter's page refreshes. A delay counts from when the answer was due, so a stall hides no
answer. With --adaptive the listeners follow tracks in noise, and most stimuli have to be rendered.

    python benchmarks/server.py [--listeners 200] [--trials 30] [--every 1] [--adaptive]
"""

import argparse
import asyncio
import json
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.listening import WORDS, ScriptedListener, get, write_study
from support.servers import ServerProcess

import logatome

NOISE = f'noise = [{{ type = "noise", snr_db = {list(range(-24, 7))}, duration_s = 2 }}]'
TRACKS_AIM = 0.625


async def connect(link):
    """A kept-alive connection. An HTTP library would use more of the cores than the server does."""
    address = urlsplit(link)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)

    async def request(path, body=None):
        content = b"" if body is None else json.dumps(body).encode()
        line = f"{'GET' if body is None else 'POST'} {address.path}/{path} HTTP/1.1"
        writer.write(
            f"{line}\r\nhost: x\r\ncontent-length: {len(content)}\r\n\r\n".encode() + content
        )
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        return await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))

    return request


async def listen(listener, start, every, buttons):
    request = await connect(listener.link)
    answers, sounds = [], []
    for trial, button in enumerate(buttons):
        due = start + trial * every
        await asyncio.sleep(due - time.perf_counter())
        listener.state = json.loads(await request("answer", listener.reply(button=button)))
        acknowledged = time.perf_counter()
        await request(f"trial/1/{listener.state['trial'] + listener.state['ahead']}?rate_hz=48000")
        answers.append(acknowledged - due)
        sounds.append(time.perf_counter() - acknowledged)
    return answers, sounds


async def watch(link):
    request = await connect(link)
    while True:
        await request("overview")
        await asyncio.sleep(5)


async def load(link, listeners, every, buttons):
    rng, start = random.Random(1), time.perf_counter() + 1
    watching = asyncio.create_task(watch(link))
    delays = await asyncio.gather(
        *(
            listen(x, start + every * rng.random(), every, own)
            for x, own in zip(listeners, buttons, strict=True)
        )
    )
    watching.cancel()
    return np.transpose(delays, (1, 0, 2))


def bare_commits(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; CREATE TABLE t (x)")
        for _ in range(500):
            start = time.perf_counter()
            db.execute("INSERT INTO t VALUES (1)")
            yield time.perf_counter() - start


def write(folder, options):
    settings = f"listeners = {options.listeners}\npractice = 0\nbreak_every = 0\n"
    if options.adaptive:
        settings += f'procedure = "adaptive"\ntrack_trials = {options.trials + 8}'
        return write_study(folder, settings, conditions=NOISE, talkers=100, seconds=1)
    talkers = options.trials // 4 + 3
    return write_study(folder, f'{settings}design = "shared"', talkers=talkers, seconds=2)


def buttons_to_press(study, trials):
    """For each listener, as often the right one as keeps a track away from its limits."""
    rng, planned = random.Random(1), logatome.plan(study).trials
    return [
        [(list(WORDS).index(w) + (rng.random() > TRACKS_AIM)) % len(WORDS) for w in own["word"]]
        for own in planned.group_by("listener", maintain_order=True)
        .head(trials)
        .partition_by("listener")
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--listeners", type=int, default=200)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--every", type=float, default=1, help="seconds from answer to answer")
    parser.add_argument("--adaptive", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        study = write(Path(scratch), options)
        buttons, stimuli = buttons_to_press(study, options.trials), study / "listening-stimuli"
        with ServerProcess("serve", study) as server:
            tokens = [each["token"] for each in get(f"{server.link}/overview").json()["listeners"]]
            listeners = [ScriptedListener(f"{server.address}/listen/{t}").enter() for t in tokens]
            listeners[0].answer(1)  # until the plan is frozen, each start checks it anew
            for listener in listeners[1:]:
                listener.start()
            process, files = psutil.Process(server.process.pid), len(list(stimuli.iterdir()))
            idle_s = sum(process.cpu_times()[:2])
            answers, sounds = asyncio.run(load(server.link, listeners, options.every, buttons))
            cpu_s = sum(process.cpu_times()[:2]) - idle_s
            (stored,) = get(f"{server.link}/overview").json()["conditions"]
        rendered = len(list(stimuli.iterdir())) - files
        commits = list(bare_commits(study / "bare.sqlite"))
    print(
        f"{len(listeners)} listeners: {answers.size:,} answers sent, "
        f"{stored['answered'] - 1:,} stored, {rendered:,} stimuli rendered"
    )
    print(f"{'ms':<22}{'median':>8}{'99 %':>8}{'most':>8}")
    for name, delays in {
        "answer": answers,
        "audio": sounds,
        "both": answers + sounds,
        "bare SQLite commit": commits,
    }.items():
        print(
            f"{name:<22}"
            + "".join(f"{1000 * d:8.1f}" for d in np.percentile(delays, [50, 99, 100]))
        )
    print(f"Acknowledged within 50 ms: {np.mean(answers <= 0.05):.2%}")
    print(f"Next stimulus within 150 ms: {np.mean(answers + sounds <= 0.15):.2%}")
    print(f"Server's CPU time for an answer and its audio: {1000 * cpu_s / answers.size:.1f} ms")


if __name__ == "__main__":
    main()
