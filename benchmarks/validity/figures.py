"""Information, similarity of confusions, kappa and agreement."""

from functools import cache, partial

import numpy as np
import polars as pl
from support.simulated_confusions import PHONES, World
from support.simulated_trials import Population

from logatome.analysis.confusions import confusions
from logatome.analysis.consistency import agreement, error_consistency, human_consistency
from logatome.analysis.information import information, pointwise_bits
from logatome.analysis.patterns import compare_confusions
from logatome.analysis.phonetics import ipa_features
from logatome.analysis.sinfa import sinfa
from logatome.trials import complete
from validity.design import Design, coverage

FEATURES = ipa_features(PHONES.tolist())[:, [0]].hstack(
    ipa_features(PHONES.tolist()).select("voicing", "manner", "place")
)
ONE_TALKER = {"talkers": 1, "takes": 10, "talker_sd": 0.0}
TWO_TALKERS = {"talkers": 2, "takes": 3, "talker_sd": 0.0}


def covered(tables, truth):
    table = pl.concat(tables)
    return coverage(table["ci_low"], table["ci_high"], truth)


def of_information(world, side, rng, studies):
    features = FEATURES[:, :2]
    tables = [information(run.filter(kind=side), features) for run in world.studies(rng, studies)]
    return {
        name: covered([table.filter(feature=name) for table in tables], bits)
        for name, bits in world.information(side).items()
    }


def of_sinfa(world, side, rng, studies):
    @cache
    def truth(name, before):
        """The information in one feature, within the blocks of those taken before it."""
        cells, member = world.matrix(side) / 12, FEATURES[name].to_dummies().to_numpy()
        blocks = FEATURES.with_row_index().with_columns(one=1).group_by("one", *before).agg("index")
        inside = (np.array(block) for block in blocks["index"])
        merged = (member[at].T @ cells[np.ix_(at, at)] @ member[at] for at in inside)
        return sum((table * pointwise_bits(table)).sum() for table in merged)

    found = {1: [], 2: [], 3: []}
    for run in world.studies(rng, studies):
        before = ()
        for step in sinfa(run.filter(kind=side), FEATURES).iter_rows(named=True):
            names = step["features"].split(" = ")
            found[step["step"]].append((step["ci_low"], step["ci_high"], truth(names[0], before)))
            before += tuple(names)
    return {f"step {step}": coverage(*np.array(rows).T) for step, rows in found.items()}


def of_similarity(world, rng, studies):
    runs = world.studies(rng, studies)
    found = [compare_confusions(run, "machine", most=0).similarity for run in runs]
    low, high = ([getattr(one, end, None) for one in found] for end in ("ci_low", "ci_high"))
    return {"similarity": coverage(low, high, round(world.similarity(), 9))}


def of_kappa(world, rng, studies):
    analyses = {
        "kappa": error_consistency,
        "among people": human_consistency,
        "agreement": agreement,
    }
    truths = world.kappa("machine"), world.kappa("human"), world.agreement()
    tables = [[f(batch, "run") for f in analyses.values()] for batch in world.batches(rng, studies)]
    return dict(zip(analyses, map(covered, zip(*tables, strict=True), truths), strict=True))


def of_independent_sets(sizes, talkers, rng, studies):
    """Ten people and a machine who each know 30 % of the answers, and guess the others."""
    sets = np.repeat(np.arange(len(sizes)), sizes)
    tables = []
    for done in range(0, studies, 25):
        shape = min(25, studies - done), 11, talkers, len(sets)
        run, who, talker, word = (index.ravel() for index in np.indices(shape))
        size = np.array(sizes)[sets[word]]
        right = rng.random(len(word)) < 0.3 + 0.7 / size
        rows = pl.DataFrame({"run": run, "listener": who, "talker": talker, "word": word})
        trials = complete(
            rows.with_columns(
                kind=pl.Series(["human", "machine"]).gather(1 * (who == 10)),
                file=(talker * len(sets) + word) * 25 + run,
                set=sets[word],
                alternatives=size,
                response=np.where(right, word, -1),
                response_target=np.where(right, word, -1),
            )
        )
        tables.append((error_consistency(trials, "run"), human_consistency(trials, "run")))
    with_machine, among_people = zip(*tables, strict=True)
    return {"kappa": covered(with_machine, 0), "among people": covered(among_people, 0)}


def of_population(population, rng, studies):
    """The cases on which the intervals of the first release were checked."""
    found = {"information": [], "kappa": [], "human kappa": []}
    for done in range(0, studies, 25):
        trials = population.trials(rng, min(25, studies - done))
        trials = trials.filter(pl.col("listener").ne_missing("machine2"))
        runs = trials.filter(kind="human").partition_by("run")
        found["information"] += [information(confusions(run), FEATURES) for run in runs]
        found["kappa"].append(error_consistency(trials, "run"))
        found["human kappa"].append(human_consistency(trials, "run"))
    truth = population.truth()
    return {name: covered(tables, truth[name]) for name, tables in found.items()}


USUAL = {
    "typical": Population(),
    "typical, 26 listeners": Population(26),
    "listeners differ most": Population(listener_sd=0.8, talker_sd=0.2),
    "6 talkers differ most": Population(listener_sd=0.1, talker_sd=0.7, talkers=6),
    "nobody differs": Population(listener_sd=0.0, talker_sd=0.0),
    "people at 96 %": Population(people=4.0, machine=2.5),
    "2 listeners a recording": Population(heard_by=2, talkers=26),
    "tallies": Population(tallied=True),
    "people at 99.9 %": Population(people=8.0, machine=2.5),
    "one talker": Population(**ONE_TALKER),
}
INFORMATION = {
    "recordings have their own confusions": (World(own="file"), "human"),
    "the same with one talker": (World(own="file", **ONE_TALKER), "human"),
    "the same in tallies of two talkers": (World(own="file", tallied=True, **TWO_TALKERS), "human"),
    "5 talkers have their own": (World(8, 5, 3, people=0.5, own="talker", uneven=True), "human"),
    "5 listeners have their own": (World(5, people=0.5, own="listener"), "human"),
    "people near chance": (World(6, people=-2.2, own="file"), "human"),
    "a machine at 50 %": (World(1, machine=0.0), "machine"),
    "a machine at 96 %": (World(1, machine=3.7, uneven=True), "machine"),
}
SINFA = {
    "recordings have their own confusions": (World(10, own="file", uneven=True), "human"),
    "a machine, features near a tie": (World(1, takes=2, machine=0.5), "machine"),
}
SIMILARITY = {
    "identical matrices": World(uneven=True),
    "identical, 40 recordings a word": World(6, takes=4, uneven=True),
    "half alike": World(6, takes=3, machine=0.5, uneven=True, alike=0.5),
    "unrelated, but recordings have their own": World(10, uneven=True, alike=0.0, own="file"),
    "listeners have their own": World(5, takes=2, uneven=True, alike=0.7, own="listener"),
    "one talker": World(10, uneven=True, alike=0.5, machine=0.5, own="file", **ONE_TALKER),
}
KAPPA = {
    "a machine that errs elsewhere": World(10, shared=False),
    "a machine at 96 %": World(10, machine=3.7),
    "near chance, 4 talkers": World(10, 4, people=-2.0, machine=-2.0),
    "recordings differ widely": World(4, recording_sd=2.5),
    "recordings hardly differ": World(10, recording_sd=0.3, talker_sd=0.1),
    "5 listeners differ more than recordings": World(
        5, takes=4, people=0.0, listener_sd=1.5, talker_sd=0.1, recording_sd=0.6
    ),
    "4 listeners who differ widely": World(4, takes=2, listener_sd=0.8),
}

DESIGNS = [
    *(Design(f"usual: {name}", partial(of_population, case)) for name, case in USUAL.items()),
    *(
        Design(f"information: {n}", partial(of_information, *case))
        for n, case in INFORMATION.items()
    ),
    *(Design(f"SINFA: {name}", partial(of_sinfa, *case)) for name, case in SINFA.items()),
    *(Design(f"similarity: {n}", partial(of_similarity, case)) for n, case in SIMILARITY.items()),
    *(Design(f"kappa: {name}", partial(of_kappa, case)) for name, case in KAPPA.items()),
    Design("kappa: sets of 2 and of 12 words", partial(of_independent_sets, [2] * 6 + [12], 10)),
    Design("kappa: 30 pairs of words, 2 talkers", partial(of_independent_sets, [2] * 30, 2)),
]
