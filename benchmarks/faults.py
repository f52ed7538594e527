"""How many planted faults `logatome check` finds, and how many untouched files it flags.

python benchmarks/faults.py STUDY... [--seeds 5] [--in-room] [--share 0.02] [--only half=b]
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import logatome
from logatome.study.study import open_study

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.planting import plant_faults, tally


def measure(study: Path, options: argparse.Namespace) -> dict[str, np.ndarray]:
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        with tempfile.TemporaryDirectory() as name, open_study(study, out=name) as opened:
            folder, corpus = Path(name) / "planted", opened.corpus
            if options.only:
                key, values = options.only.split("=")
                kept = (
                    r for r in corpus.recordings if corpus.attributes(r)[key] in values.split(",")
                )
                corpus = replace(corpus, recordings=tuple(kept))
            planted = plant_faults(
                corpus, folder, seed=seed, share=options.share, in_room=options.in_room
            )
            pl.DataFrame(
                {"file": r.file, "word": r.word, "talker": r.talker, **r.attributes}
                for r in corpus.recordings
            ).write_csv(folder / "recordings.csv")
            tables = opened.settings.corpus.model_dump(
                mode="json", include={"words", "carrier"}, exclude_none=True
            )
            keys = (f"{key} = {json.dumps(value)}\n" for key, value in tables.items())
            text = f'[corpus]\nmanifest = "recordings.csv"\n{"".join(keys)}'
            (folder / "study.toml").write_text(text, encoding="utf-8")
            result = logatome.check(folder)
            for kind, counts in tally(result.faults, planted, result.recordings).items():
                totals[kind] += counts
    return totals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--share", type=float, default=0.02, help="of the files that get a fault")
    parser.add_argument("--in-room", action="store_true", help="put silence around the words")
    parser.add_argument("--only", metavar="ATTRIBUTE=A,B", help="use only these recordings")
    options = parser.parse_args()
    for path in options.studies:
        print(path.name)
        for kind, (flagged, total) in sorted(measure(path, options).items()):
            print(f"  {kind:<22}{flagged:>5} of {total:>6} flagged ({flagged / total:.1%})")
