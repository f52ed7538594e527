"""An example of each condition to play, beside its spectrogram."""

import numpy as np
import polars as pl

from logatome.report.blocks import Block, Examples, Paragraph, Section
from logatome.report.material import PLACE, Material
from logatome.report.wording import sentence

_MOST_EXAMPLES = 60


def examples(material: Material) -> Section:
    """One recording through all conditions, so that only the condition differs."""
    blocks: list[Block] = []
    heard = (
        material.trials.lazy()
        .filter(pl.col("faulty").ne_missing(True))
        .select("file", "word", *PLACE)
    )
    if material.context.stimulus is None:
        return Section("conditions", "Conditions", blocks)
    widest_heard = heard.drop_nulls("file").sort(
        pl.len().over("file"), descending=True, maintain_order=True
    )
    chosen = widest_heard.unique(PLACE, keep="first", maintain_order=True).collect()
    files = {
        (condition, level): (file, word) for file, word, condition, level in chosen.iter_rows()
    }
    each = max(2, _MOST_EXAMPLES // len(material.conditions))
    for condition in material.conditions:
        places = [place for place in material.places if place[0] == condition and place in files]
        spread = np.unique(np.linspace(0, len(places) - 1, min(each, len(places))).round())
        found = []
        for place in (places[int(index)] for index in spread):
            file, word = files[place]
            label = material.level(place) or material.label(word)
            found.append(material.sounds.example((file, *place), label))
        recordings = ", ".join(
            dict.fromkeys(f"{files[p][0]} (“{material.label(files[p][1])}”)" for p in places)
        )
        description = f"{sentence(material.info(condition).description)} Recording: {recordings}."
        blocks.append(Examples(condition, description, [example for example in found if example]))
    if blocks:
        blocks.insert(0, Paragraph("Each spectrogram shows the 60 dB below its strongest point."))
    return Section("conditions", "Conditions", blocks)
