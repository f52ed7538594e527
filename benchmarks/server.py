"""How fast `logatome serve` acknowledges answers, beside a bare SQLite commit on the same disk.

Each listener answers once a second and fetches a 2 s stimulus each time, while the experimenter's
page refreshes. A delay counts from when the answer was due, so a stall hides no answer.

    python benchmarks/server.py [--listeners 200] [--seconds 30]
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

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.listening import ScriptedListener, get, write_study
from support.servers import ServerProcess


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


async def listen(listener, start, seconds):
    request = await connect(listener.link)
    answers, sounds = [], []
    for second in range(seconds):
        await asyncio.sleep(start + second - time.perf_counter())
        listener.state = json.loads(await request("answer", listener.reply(button=0)))
        acknowledged = time.perf_counter()
        await request(f"trial/1/{listener.state['trial'] + listener.state['ahead']}")
        answers.append(acknowledged - start - second)
        sounds.append(time.perf_counter() - acknowledged)
    return answers, sounds


async def watch(link):
    request = await connect(link)
    while True:
        await request("overview")
        await asyncio.sleep(5)


async def load(link, listeners, seconds):
    rng, start = random.Random(1), time.perf_counter() + 1
    watching = asyncio.create_task(watch(link))
    delays = await asyncio.gather(*(listen(x, start + rng.random(), seconds) for x in listeners))
    watching.cancel()
    return np.transpose(delays, (1, 0, 2))


def bare_commits(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; CREATE TABLE t (x)")
        for _ in range(500):
            start = time.perf_counter()
            db.execute("INSERT INTO t VALUES (1)")
            yield time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--listeners", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        settings = (
            f'design = "shared"\nlisteners = {options.listeners}\npractice = 0\nbreak_every = 0'
        )
        study = write_study(Path(scratch), settings, talkers=options.seconds // 4 + 2, seconds=2)
        with ServerProcess("serve", study) as server:
            tokens = [each["token"] for each in get(f"{server.link}/overview").json()["listeners"]]
            listeners = [ScriptedListener(f"{server.address}/listen/{t}").enter() for t in tokens]
            for listener in listeners:
                listener.start()
            answers, sounds = asyncio.run(load(server.link, listeners, options.seconds))
            (stored,) = get(f"{server.link}/overview").json()["conditions"]
        commits = list(bare_commits(study / "bare.sqlite"))
    print(
        f"{len(listeners)} listeners: {answers.size:,} answers sent, {stored['answered']:,} stored"
    )
    print(f"{'ms':<22}{'median':>8}{'99 %':>8}{'most':>8}")
    for name, delays in (("answer", answers), ("audio", sounds), ("bare SQLite commit", commits)):
        print(
            f"{name:<22}"
            + "".join(f"{1000 * d:8.1f}" for d in np.percentile(delays, [50, 99, 100]))
        )
    print(f"Acknowledged within 50 ms: {np.mean(answers <= 0.05):.2%}")


if __name__ == "__main__":
    main()
