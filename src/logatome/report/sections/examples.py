"""An example of each condition to play, beside its spectrogram."""

import numpy as np
import polars as pl

from logatome.analysis.groups import CORRECT
from logatome.report.blocks import Block, Examples, Paragraph, Section
from logatome.report.material import PLACE, Material, Place
from logatome.report.wording import sentence

_MOST_EXAMPLES = 60
_CANDIDATES = 200


def examples(material: Material) -> Section:
    """One recording through all conditions, so that only the condition differs."""
    blocks: list[Block] = []
    if material.context.stimulus:
        recordings = _recordings(material)
        blocks.append(Paragraph("Each spectrogram shows the 60 dB below its strongest point."))
        blocks += [_condition(material, name, recordings) for name in material.conditions]
    return Section("conditions", "Conditions", blocks)


def _recordings(material: Material) -> dict[Place, tuple[str, str]]:
    """For each place, the file and word that were heard in most places, and were heard best."""
    is_candidate = pl.col("file").is_in(
        material.trials["file"].unique(maintain_order=True).head(_CANDIDATES).implode()
    )
    heard = (
        material.trials.lazy()
        .filter(is_candidate | pl.struct(PLACE).is_first_distinct(), pl.col("file").is_not_null())
        .group_by("file", *PLACE, maintain_order=True)
        .agg(pl.first("word", "faulty"), right=(CORRECT * pl.col("count")).sum())
        .sort(
            pl.col("faulty").fill_null(False),
            -pl.len().cast(pl.Int64).over("file"),
            -pl.sum("right").over("file"),
            "file",
        )
        .unique(PLACE, keep="first", maintain_order=True)
        .collect()
    )
    return {
        (row[0], row[1]): (row[2], row[3]) for row in heard.select(*PLACE, "file", "word").rows()
    }


def _condition(material: Material, name: str, recordings: dict[Place, tuple[str, str]]) -> Examples:
    places = [place for place in material.places if place[0] == name and place in recordings]
    most = min(len(places), max(2, _MOST_EXAMPLES // len(material.conditions)))
    found = []
    for index in np.linspace(0, len(places) - 1, most).round().astype(int):
        file, word = recordings[places[index]]
        label = ", ".join(
            filter(None, [material.level(places[index]), f"“{material.label(word)}”"])
        )
        found.append(material.sounds.example((file, *places[index]), label))
    return Examples(name, sentence(material.info(name).description), [one for one in found if one])
