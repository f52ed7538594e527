"""Synthesise the corpora of the benchmarks: 108,000 logatomes (6 GB), and Cox's 8,112 letters.

python benchmarks/large_corpus.py FOLDER
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.shaped_corpora import write_alphabet, write_ollo

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if not (folder / "alphabet").exists():
        write_alphabet(folder / "alphabet")
    if not (folder / "ollo").exists():
        write_ollo(folder / "ollo")
