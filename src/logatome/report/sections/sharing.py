"""What someone who is sent the report learns of the people in the study."""

from collections.abc import Sequence

import polars as pl

from logatome.analysis.groups import count_names
from logatome.errors import counted, some_of
from logatome.report.anonymity import FEWEST, OTHER
from logatome.report.blocks import Block, Paragraph, Section
from logatome.report.data import ReportData


def sharing(data: ReportData, grouped: Sequence[str]) -> Section:
    """The section on the voices and the details that the page holds. `grouped` are the attributes
    with values too rare to show. Call it once the page has all its sounds."""
    blocks: list[Block] = []
    if (sounds := len(data.sounds.encoded)) and not data.context.synthetic_speech:
        heard = data.all_trials.filter(pl.col("file").is_in(data.sounds.files))
        talkers = counted(count_names(heard, "talker"), "talker")
        text = (
            f"This page holds {counted(sounds, 'stimulus', 'stimuli')} by {talkers}, which every "
            "reader can play and save. With sounds = false under [analysis] it holds none."
        )
        blocks.append(Paragraph(text, lead="Voices."))
    if data.all_trials["listener"].count() and (data.has_people or grouped):
        text = (
            "The page, its figures and its tables name talkers and listeners, and show how each "
            f"scored. What people said of themselves is shown only for groups of {FEWEST} or more."
        )
        if grouped:
            text += (
                f" So rare values are joined as {OTHER}, or there is no breakdown at all, for "
                f"{some_of(grouped, most=20)}."
            )
        text += (
            " The table of trials is not part of the report, and may hold each person's details."
        )
        blocks.append(Paragraph(text, lead="People."))
    return Section("sharing", "Before you share this", blocks)
