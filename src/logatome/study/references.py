"""Published results that a report can show beside its own."""

import polars as pl

from logatome.report.context import Reference

_MEYER_HUMAN: dict[str, dict[str, float]] = {
    "p": {"p": 97.1, "b": 2.5, "f": 0.5},
    "t": {"t": 99.5, "d": 0.5},
    "k": {"k": 100.0},
    "b": {"p": 2.0, "b": 94.6, "v": 3.4},
    "d": {"d": 100.0},
    "g": {"k": 2.4, "g": 97.6},
    "s": {"s": 100.0},
    "f": {"s": 2.0, "f": 98.0},
    "v": {"v": 100.0},
    "n": {"d": 0.5, "n": 99.5},
    "m": {"m": 100.0},
}

REFERENCES = {
    "meyer-human": Reference(
        title="Six people listening to real German consonants in quiet",
        source=(
            "Meyer, Wesker, Brand, Mertins and Kollmeier, A human-machine comparison in speech "
            "recognition based on a logatome corpus, Fig. 7"
        ),
        per_cent=pl.DataFrame(
            {"spoken": list(_MEYER_HUMAN)}
            | {
                heard: [row.get(heard, 0.0) for row in _MEYER_HUMAN.values()]
                for heard in _MEYER_HUMAN
            }
        ),
    )
}
