"""How the talker's page copes with a scripted talker who starts early, coughs and stays silent.

python benchmarks/recording.py DATA VOICE... [--room-db -80 -60 -50] [--words 30]

DATA is the folder of reference data. A VOICE is a talker of the spoken digits, such as "theo",
"french" for the French consonants, or a talker of Hillenbrand's vowels, such as "w05".
"""

import argparse
import itertools
import sys
import tempfile
from collections import Counter
from pathlib import Path

from logatome.commands.record import recording

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import scripted_talker as scripted
from support.browser import chromium, visitor
from support.recording import Talker, write_study
from support.room import SLOPES


def files_of(data: Path, voice: str) -> dict[str, list[Path]]:
    if vowels := sorted(data.glob(f"hillenbrand/audio/{voice}??.wav")):
        return {path.stem[-2:]: [path] for path in vowels}
    return scripted.consonants(data) if voice == "french" else scripted.digits(data, voice)


def session(browser, files: dict[str, list[Path]], words: int, **room) -> Counter:
    with tempfile.TemporaryDirectory() as name, visitor(browser) as page:
        folder, takes = Path(name), -(-words // len(files))
        write_study(folder, "break_every = 0", words="\n".join(["word", *files]), takes=takes)
        with recording(folder, port=0, jobs=1) as served:
            Talker(link := served.links()["T01"]).act("consent")
            booth = scripted.Booth(page, **room)
            page.goto(link)
            counts = scripted.unruly_session(booth, scripted.voice(files, booth.rate_hz))
        counts.update(booth.faults(folder))
        return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("voices", nargs="+")
    parser.add_argument("--room-db", type=float, nargs="+", default=[-80, -60, -50])
    parser.add_argument("--words", type=int, default=30, help="for each voice and room")
    parser.add_argument("--rate-hz", type=int, default=48_000)
    parser.add_argument("--first-seed", type=int, default=100)
    options = parser.parse_args()
    seeds, noises, total = itertools.count(options.first_seed), list(SLOPES), Counter()
    with chromium(*scripted.ARGUMENTS) as browser:
        for n, voice in enumerate(options.voices):
            for m, room_db in enumerate(options.room_db):
                room = {"room_db": room_db, "noise": noises[(n + m) % len(noises)]}
                files, rest = files_of(options.data, voice), {"rate_hz": options.rate_hz}
                counts = session(browser, files, options.words, seed=next(seeds), **room, **rest)
                print(voice, *room.values(), dict(sorted(counts.items())), flush=True)
                total.update(counts)
    print("all", dict(sorted(total.items())))
