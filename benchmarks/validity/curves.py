"""Thresholds, slopes, gaps, costs, ratings, monotonicity, benefits, and the power of a pilot."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from support.simulated_benefits import TwoLadders, TwoTracks
from support.simulated_curves import MACHINE, PEOPLE, World
from support.simulated_tracks import Tracks

from logatome.analysis.curves.benefits import ladder_benefits
from logatome.analysis.curves.calibration import rate_machines
from logatome.analysis.curves.fitting import costs_by, fit_curves
from logatome.analysis.curves.gaps import ladder_gaps
from logatome.analysis.curves.monotonicity import check_monotonicity
from logatome.analysis.curves.planning import Gains, advise
from logatome.analysis.curves.rows import split_ladders
from validity.design import Design, Outcome, coverage, false_positives, found


def covering(study):
    """A simulation from a function that gives one study's figures, each with its true value."""

    def simulate(rng, studies):
        limits = defaultdict(list)
        for _ in range(studies):
            for name, (figure, truth) in study(rng).items():
                limits[name].append((figure.ci_low, figure.ci_high, truth))
        return {name: coverage(*zip(*rows, strict=True)) for name, rows in limits.items()}

    return simulate


def on_ladders(world, change=lambda trials: trials):
    """People and a machine on a fixed ladder. `change` makes the design out of the full one."""
    people, machine = (world.true_level(side) for side in (world.first, world.second))
    slope, epsi = world.true_slope(world.first), world.true_epsi()

    def study(rng):
        (gap,) = ladder_gaps(change(world.trials(rng)), higher_is_easier=True)
        return {
            "threshold": (gap.curves[0].threshold, people),
            "machine's threshold": (gap.curves[1].threshold, machine),
            "slope": (gap.curves[0].slope, slope),
            "gap": (gap.at_threshold, machine - people),
            "EPSI": (gap.epsi, epsi),
        }

    return covering(study)


def _holding(figures, truth):
    """How often the interval or the bound of these figures holds the truth."""

    def limits(figure):
        if figure.above is not None:
            return figure.above, np.inf
        return (figure.ci_low, figure.ci_high) if figure.below is None else (-np.inf, figure.below)

    return replace(coverage(*zip(*map(limits, figures), strict=True), truth), width=None)


def at_the_edge(world, inside_db, rng, studies):
    """The ladder ends `inside_db` past the machine's threshold, so many studies give a bound."""
    people, machine = (world.true_level(side) for side in (world.first, world.second))
    world = replace(world, levels=tuple(machine + inside_db - 4 * step for step in range(6)[::-1]))
    gaps = [ladder_gaps(world.trials(rng), higher_is_easier=True)[0] for _ in range(studies)]
    return {
        "machine's threshold": _holding([gap.curves[1].threshold for gap in gaps], machine),
        "gap": _holding([gap.at_threshold for gap in gaps], machine - people),
    }


def at_both_edges(rng, studies):
    """The ladder runs from one threshold to the other, so the curves often share no accuracy.
    They have one shape, so the gap is the same at every accuracy."""
    machine = replace(PEOPLE, name="machine", kind="machine", midpoint=-2.0, levels_heard=None)
    world = World(second=replace(machine, listeners=1, listener_sd=0.0, own_talker_sd=1.8))
    people, machine = (world.true_level(side) for side in (world.first, world.second))
    world = replace(world, levels=tuple(np.linspace(people - 0.2, machine + 0.2, 4)))
    gaps = [ladder_gaps(world.trials(rng), higher_is_easier=True)[0] for _ in range(studies)]
    return {
        "threshold": _holding([gap.curves[0].threshold for gap in gaps], people),
        "gap": _holding([gap.at_threshold for gap in gaps], machine - people),
        "EPSI": _holding([gap.epsi for gap in gaps], machine - people),
    }


def never_reached(world, rng, studies):
    """The machine's curve stays just under the criterion, so it has no threshold."""
    gaps = [ladder_gaps(world.trials(rng), higher_is_easier=True)[0] for _ in range(studies)]
    thresholds = [gap.curves[1].threshold for gap in gaps]
    return {"given a threshold": false_positives([t.value is not None for t in thresholds])}


def on_tracks(world):
    truth = world.truth()

    def study(rng):
        (gap,) = ladder_gaps(world.trials(rng))
        people = gap.curves[0]  # of all their trials, since the machine heard every recording
        figures = {"threshold": people.threshold, "gap": gap.at_threshold, "slope": people.slope}
        return {name: (figure, truth[name]) for name, figure in figures.items()}

    return covering(study)


def costs(world, change=lambda trials: trials):
    def study(rng):
        trials = change(replace(world, dialect_cost=3.0).trials(rng).filter(kind="human"))
        return {"cost": (costs_by(trials, "dialect", higher_is_easier=True)[1].cost, 3.0)}

    return covering(study)


def ratings(world, clean_level):
    """The machine's trials at `clean_level` stand for its trials on clean speech."""
    truth = world.true_level(world.first, world.true_share(world.second, clean_level))

    def study(rng):
        trials = world.trials(rng)
        clean = trials.filter(kind="machine", level=clean_level).with_columns(
            condition=pl.lit("clean"), level=pl.lit(None, pl.Float64)
        )
        (rating,) = rate_machines(pl.concat([trials.filter(kind="human"), clean]))
        return {"rating": (rating.level, truth)}

    return covering(study)


def monotonicity(world, change, rng, studies):
    checks = [
        check_monotonicity(
            *fit_curves(change(world.trials(rng).filter(kind="human")), higher_is_easier=True)
        )
        for _ in range(studies)
    ]
    holds = np.array([check.holds for check in checks])
    reverses = false_positives([check.verdict == "reverses" for check in checks])
    if world.first.steepness:
        return {"said not to fall": false_positives(~holds), "said to reverse": reverses}
    return {"said to fall": false_positives(holds), "said to reverse": reverses}


def _benefits(trials, *, each_person=False):
    return ladder_benefits(*split_ladders(trials, True).values(), each_person=each_person)


def benefits(world):
    """One person's true benefit is known only where all gain alike."""

    def study(rng):
        each = not world.listener_gain_sd
        people, *own = _benefits(world.trials(rng), each_person=each)
        figures = dict(zip(["benefit", "one person's benefit"], [people, *own], strict=False))
        return {name: (figure.benefit, world.benefit) for name, figure in figures.items()}

    return covering(study)


def power(world, rng, studies):
    """The power that a large pilot forecasts, and how often the test then finds the benefit."""
    pilot = replace(world, listeners=40, trials_each=240).trials(rng).filter(condition="noisy")
    advice = advise(*fit_curves(pilot), advantage=world.benefit / 2)
    gains = Gains(world.listener_gain_sd, world.talker_gain_sd)
    size = {"listeners": world.listeners, "trials": world.trials_each, "talkers": world.talkers}
    forecast = advice.power(world.benefit, gains, **size).power
    test = replace(world, levels=advice.levels)
    p = [_benefits(test.trials(rng))[0].p for _ in range(studies)]
    return {
        "forecast power": Outcome("found", forecast, studies),
        "power": found([value is not None and value < 0.05 for value in p]),
    }


def listeners_a_level(*numbers):
    """Each level is heard by so many listeners of its own."""
    steps = np.repeat(np.arange(len(numbers)), numbers)
    levels = {f"person{n}": float(World().levels[step]) for n, step in enumerate(steps)}
    own = pl.col("listener").replace_strict(levels, default=None, return_dtype=pl.Float64)
    world = World(replace(PEOPLE, listeners=len(steps), levels_heard=None, listener_sd=2))
    return world, lambda trials: trials.filter(own.is_null() | (own == pl.col("level")))


def few_at_the_easiest(number):
    easiest = (pl.col("level") == pl.max("level")) & (pl.col("kind") == "human")
    return lambda trials: trials.filter(~easiest | (easiest.cum_sum() <= number))


def one_talker_a_level(trials):
    return trials.filter(pl.col("talker").cast(int) == (pl.col("level") + 18) // 6)


ALIKE = {"listener_sd": 0.3, "own_talker_sd": 0.3, "pair_sd": 0.0}
FLAT = World(replace(PEOPLE, steepness=0.0))
LADDERS = {
    "6 listeners, 12 talkers": World(),
    "6 listeners, 4 talkers": World(talkers=4, takes=3),
    "6 listeners, 40 talkers": World(talkers=40),
    "26 listeners, 6 talkers": World(replace(PEOPLE, listeners=26, levels_heard=1), talkers=6),
    "3 listeners, 6 talkers": World(replace(PEOPLE, listeners=3), talkers=6, takes=2),
    "little variation": World(
        replace(PEOPLE, **ALIKE), replace(MACHINE, own_talker_sd=0.3), talker_sd=0.3
    ),
    "much variation": World(replace(PEOPLE, listener_sd=3), talker_sd=3, recording_sd=3),
    "normal ogives, low ceiling": World(second=replace(MACHINE, ceiling=0.75), normal_shape=True),
    "two machines, 6 talkers": World(
        replace(MACHINE, name="better", midpoint=-5, ceiling=0.97), talkers=6, takes=4
    ),
    "three levels": World(levels=(-12, -3, 6)),
    "20 recordings": World(talkers=5, words=4),
}

UNEVEN = Tracks(listener_sd=1.5, word_sd=5, recording_sd=1.5)
TRACKS = {
    f"{down}-down, {listeners} listeners, SD {sd} dB": Tracks(listeners, sd, down)
    for down, listeners, sd in product((1, 2), (12, 30), (1.5, 3.5))
} | {
    "one track of 16 trials": Tracks(tracks=1, length=16),
    "one 2-down track of 24 trials, 30 listeners": Tracks(30, down=2, tracks=1, length=24),
    "steep, in steps of 4 dB, 20 trials": Tracks(tracks=1, length=20, steepness=1.2, step_db=4),
    "3 listeners": Tracks(3),
    "words spread evenly over 16 dB": UNEVEN,
    "levels jitter by 2.5 dB, 3 tracks of 16": Tracks(
        tracks=3, length=16, jitter_db=2.5, word_sd=3
    ),
    "2-down, slopes differ by 30 %": Tracks(down=2, steepness_sd=0.3),
    "2-down, 5 % of lapses": Tracks(30, 1.5, down=2, ceiling=0.95),
    "words spread normally by 5 dB": replace(UNEVEN, normal_words=True),
}

VARIED = TwoLadders(listener_gain_sd=1.5, talker_gain_sd=1, recording_gain_sd=2)
BENEFITS = {
    "0 dB on fixed ladders": replace(VARIED, benefit=0),
    "2 dB on fixed ladders": VARIED,
    "0 dB on tracks": TwoTracks(0),
    "2 dB on tracks": TwoTracks(2),
    "2 dB for all, same recordings": TwoLadders(same_recordings=True),
    "2 dB for all, one short track each": TwoTracks(2, 0, Tracks(tracks=1, length=20)),
    "2 dB, 3 listeners who gain unevenly": replace(VARIED, listeners=3, listener_gain_sd=3),
    "2 dB, one talker": replace(VARIED, talkers=1, talker_gain_sd=0, recording_gain_sd=4),
    "2 dB, other listeners in each condition": replace(VARIED, listeners=5, same_listeners=False),
}
POWERS = {
    "1 dB for all, 12 listeners": TwoLadders(1),
    "2 dB that varies, 8 listeners": TwoLadders(listeners=8, listener_gain_sd=1.5),
    "1.5 dB, one talker, 6 listeners": TwoLadders(1.5, 6, talkers=1, takes=20),
}

DESIGNS = [
    *(Design(f"ladder: {name}", on_ladders(world)) for name, world in LADDERS.items()),
    Design("uneven ladder: one listener a level", on_ladders(*listeners_a_level(*[1] * 6))),
    Design("uneven ladder: two listeners a level", on_ladders(*listeners_a_level(*[2] * 6))),
    Design("uneven ladder: one or three a level", on_ladders(*listeners_a_level(3, 1, 3, 1, 3, 1))),
    Design("uneven ladder: one talker a level", on_ladders(World(talkers=6), one_talker_a_level)),
    Design("uneven ladder: one trial at the easiest", on_ladders(World(), few_at_the_easiest(1))),
    *(
        Design(f"edge: {db:+} dB, {name}", partial(at_the_edge, LADDERS[name], db))
        for db, name in product((0.3, -0.3), ("6 listeners, 12 talkers", "20 recordings"))
    ),
    Design("edge: both ends", at_both_edges),
    *(
        Design(f"no threshold: {name}", partial(never_reached, World(second=machine)))
        for name, machine in {
            "flat": replace(MACHINE, steepness=0.0, ceiling=0.956),
            "levels off early": replace(MACHINE, ceiling=0.478, midpoint=-8),
            "levels off late": replace(MACHINE, ceiling=0.478, midpoint=0),
        }.items()
    ),
    *(Design(f"tracks: {name}", on_tracks(world)) for name, world in TRACKS.items()),
    Design("cost: 6 talkers against 6", costs(World())),
    Design("cost: 2 talkers against 2", costs(World(talkers=4, takes=3))),
    Design("cost: 1 talker against 1", costs(World(talkers=2, takes=6))),
    Design("rating: 144 clean recordings", ratings(World(), 6)),
    Design("rating: 20 clean recordings", ratings(World(talkers=5, words=4), 6)),
    Design("rating: near the ceiling", ratings(World(second=replace(MACHINE, ceiling=0.97)), 12)),
    *(
        Design(f"monotonicity: {name}", partial(monotonicity, world, change))
        for name, (world, change) in {
            "one trial at the easiest level": (World(), few_at_the_easiest(1)),
            "one listener a level": listeners_a_level(*[1] * 6),
            "flat": (FLAT, lambda trials: trials),
            "flat, three trials at the easiest level": (FLAT, few_at_the_easiest(3)),
        }.items()
    ),
    *(Design(f"benefit: {name}", benefits(world)) for name, world in BENEFITS.items()),
    *(Design(f"power: {name}", partial(power, world)) for name, world in POWERS.items()),
]
