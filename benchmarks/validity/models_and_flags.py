"""The mixed model, effects of attributes, button slips, and the flags on listeners."""

from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit
from support.simulated_confusions import World

from logatome.analysis.mixed_model import attribute_effect, mixed_model
from logatome.analysis.screening import screen_listeners
from logatome.analysis.slips import button_slips
from logatome.trials import complete
from validity.design import Design, coverage, false_positives, found


def of_variances(world, rng, studies, *, kept=True):
    models = [mixed_model(run.filter(kept, kind="human")) for run in world.studies(rng, studies)]
    table = pl.concat(model.variances for model in models if hasattr(model, "variances"))
    truths = {"listener": world.listener_sd, "talker": world.talker_sd, "word": world.word_sd}
    truths |= {"file": world.recording_sd, "talker:word": world.talker_word_sd}
    return {
        source: coverage(rows["ci_low"], rows["ci_high"], sd)
        for source, sd in truths.items()
        if len(rows := table.filter(source=source).drop_nulls("sd"))
    }


def of_attribute(world, attribute, rng, studies):
    runs = (run.filter(kind="human") for run in world.studies(rng, studies))
    effects = [attribute_effect(run.with_columns(value=attribute), "value") for run in runs]
    return {"effect": false_positives([one.p < 0.05 for one in effects if hasattr(one, "p")])}


def of_unequal_groups(rng, studies):
    """Four listeners who differ widely, against sixteen who are alike, at the same mean."""
    who, word = (index.ravel() for index in np.indices((20, 100)))
    claimed = []
    for _ in range(studies):
        log_odds = rng.normal(0, np.repeat([1.2, 0.3], [4, 16]))[who]
        response = np.where(rng.random(len(who)) < expit(log_odds), word % 10, -1)
        columns = {"listener": who, "word": word % 10, "response": response, "group": who < 4}
        claimed.append(attribute_effect(complete(pl.DataFrame(columns)), "group").p < 0.05)
    return {"effect": false_positives(claimed)}


def of_slips(layouts, slips, rng, studies):
    """Twelve buttons in rows of four. Each word is misheard as the one that is beside it in the
    first layout. `layouts` has the number of each listener's layout."""
    who, talker, word = (index.ravel() for index in np.indices((len(layouts), 10, 12)))
    claimed = []
    for _ in range(studies):
        drawn = [np.arange(12), *(rng.permutation(12) for _ in range(max(layouts)))]
        place = np.array(drawn)[layouts]
        log_odds = (
            2 + rng.normal(0, 0.8, len(layouts))[who] + rng.normal(0, 1, (10, 12))[talker, word]
        )
        wrong = np.where(
            rng.random(len(who)) < 0.5, word ^ 1, (word + rng.integers(1, 12, len(who))) % 12
        )
        answer = np.where(rng.random(len(who)) < expit(log_odds), word, wrong)
        beside = np.argsort(place)[who, place[who, word] ^ 1]
        answer = np.where(rng.random(len(who)) < slips, beside, answer)
        columns = {"listener": who, "talker": talker, "file": talker * 12 + word, "word": word}
        for name, chosen in (("word", word), ("button", answer)):
            columns[f"{name}_row"], columns[f"{name}_column"] = divmod(place[who, chosen], 4)
        p = button_slips(complete(pl.DataFrame(columns | {"response": answer}))).p
        claimed.append(isinstance(p, float) and p < 0.05)
    return {"slips": (found if slips else false_positives)(claimed)}


def of_flags(levels, rng, studies, *, listener_sd=0.4, own_recordings=False, cheats=False):
    """Listeners who each hear 120 recordings at one level, and answer sooner at easier levels. If
    one `cheats`, the last guesses within about 150 ms."""
    who, file = (index.ravel() for index in np.indices((len(levels), 120)))
    level, word, is_cheat = np.array(levels)[who], file % 12, cheats & (who == len(levels) - 1)
    file = file + 120 * who * own_recordings
    flags = []
    for _ in range(studies):
        hard = rng.normal(0, 1, file.max() + 1)[file]
        knows = rng.random(len(who)) < expit(
            level + hard + rng.normal(0, listener_sd, len(levels))[who]
        )
        pace = np.exp(6.8 - level / 4 + rng.normal(0, 0.4, len(levels))[who])
        columns = {"listener": who, "file": file, "word": word, "level": level}
        columns["response"] = np.where(knows & ~is_cheat, word, rng.integers(12, size=len(who)))
        columns["rt_ms"] = np.where(is_cheat, 150, pace) * rng.lognormal(0, 0.4, len(who))
        table = screen_listeners(complete(pl.DataFrame(columns)))
        table = table.filter(listener=str(len(levels) - 1)) if cheats else table
        flags.append(table.select(pl.col("guessing", "rushing").any()))
    outcome = found if cheats else false_positives
    return {column.name: outcome(column.to_numpy()) for column in pl.concat(flags)}


VARIANCES = {
    "only recordings differ": World(listener_sd=0.0, talker_sd=0.0),
    "all differ": World(10, people=0.5, word_sd=0.6),
    "30 listeners at 50 %": World(30, 5, people=0.0, word_sd=0.4),
    "2 listeners a recording": World(10, 12, heard_by=2, word_sd=0.4),
    "talkers say words their own way": World(6, 5, 3, talker_sd=0.0, talker_word_sd=1.0),
    "people at 96 %, in tallies": World(people=3.8, word_sd=0.5, tallied=True),
}
TAKE, TALKER, LISTENER = (pl.col(name).cast(int) for name in ("take", "talker", "listener"))
ATTRIBUTES = {
    "of one talker's recordings": (World(10, 1, 6), TAKE % 2),
    "of the recordings of three talkers": (World(6, 3, 2), TAKE),
    "of talkers": (World(6, 9), TALKER % 3),
    "of listeners, with one talker": (World(10, 1, 4), LISTENER % 2),
}
LADDER = np.repeat([-4.0, -2.5, -1.0, 0.5, 2.0], 4)

DESIGNS = [
    *(
        Design(f"variances: {name}", partial(of_variances, case))
        for name, case in VARIANCES.items()
    ),
    Design(
        "variances: 9 of 12 listeners leave early",
        partial(
            of_variances,
            World(12, 4, 4, people=0.8, listener_sd=0.5, recording_sd=0.5),
            kept=(pl.col("listener").cast(int, strict=False) < 3) | ((TALKER == 0) & (TAKE == 0)),
        ),
    ),
    *(Design(f"attribute: {n}", partial(of_attribute, *case)) for n, case in ATTRIBUTES.items()),
    Design("attribute: 4 varied listeners against 16 alike", of_unequal_groups),
    Design("slips: none, one layout", partial(of_slips, [0] * 10, 0.0)),
    Design("slips: none, two layouts of 9 and 3", partial(of_slips, [0] * 9 + [1] * 3, 0.0)),
    Design("slips: none, shuffled", partial(of_slips, list(range(1, 11)), 0.0)),
    Design("slips: 3 %, shuffled", partial(of_slips, list(range(1, 11)), 0.03)),
    Design("flags: honest, one level each", partial(of_flags, LADDER)),
    Design("flags: honest, listeners' SD 0.8", partial(of_flags, LADDER, listener_sd=0.8)),
    Design("flags: honest, own recordings", partial(of_flags, LADDER[::2], own_recordings=True)),
    Design("flags: one guesses fast", partial(of_flags, [-0.5] * 10, cheats=True)),
]
