"""A listening plan: every trial of every listener, in order.

A plan is a table with the columns of `COLUMNS`. Its `list` counts the listeners from 1, and its
session 0 is practice.

The recordings are divided into balanced lists, which rotate as a Latin square: a listener hears
their own list in the first condition, the next list in the second, and so on. So every recording is
heard in every condition, and no listener can know an answer from an earlier trial. With
`same_recordings`, a listener hears their own list in all conditions.

A trial of an adaptive test names its `track`. It has a `level` only if it is the track's first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, cycle, islice

import numpy as np
import polars as pl

from logatome.corpus.model import Corpus, codes
from logatome.design.allocation import Allocation, BalanceFactors, allocate, ladder_steps
from logatome.design.dividing import Integers, divide, sample
from logatome.design.order import counterbalanced_orders, shuffled_apart
from logatome.design.selection import Selected, select
from logatome.design.settings import Design
from logatome.design.staircase import Staircase
from logatome.design.track_levels import staircases
from logatome.errors import LogatomeError
from logatome.seeds import derive_rng
from logatome.trials import StimulusKey

COLUMNS = pl.Schema(
    {
        "list": pl.Int64,
        "session": pl.Int64,
        "trial": pl.Int64,
        "file": pl.String,
        "condition": pl.String,
        "level": pl.Float64,
        "track": pl.Int64,
    }
)
UNDECIDED = pl.col("track").is_not_null() & pl.col("level").is_null()
"""Whether the level of a planned trial is left to its track."""

MAX_TRIALS = 3_000_000

Level = float | None
_Lists = Mapping[int, Mapping[int, dict[str, list[int]]]]
"""For each list and session its recordings, with the position of their level in every condition."""
_Session = dict[str, dict[int, int]]
"""A listener's recordings in a session, each with the positions of its conditions and levels."""


@dataclass(frozen=True)
class Planner:
    """Makes the listening plan, with every trial of every listener, from a design and a corpus."""

    design: Design
    corpus: Corpus
    levels: Mapping[str, Sequence[Level]]
    """The levels of each condition that people hear, the easiest first."""
    seed: int
    criterion: float | None = None
    """The accuracy at which adaptive tracks aim; None for halfway from chance to 100 %."""

    @cached_property
    def staircases(self) -> dict[str, Staircase]:
        """The rule of each condition whose levels follow the answers."""
        rules = staircases(self.design, self.levels, self.criterion)
        if rules and self.criterion:
            sets = {self.corpus.words[s.recording.word].set for s in self.selected}
            chance = max(1 / len(self.corpus.closed_sets[name]) for name in sets)
            if self.criterion <= chance:
                raise LogatomeError(
                    f"analysis.criterion: guessing alone gives {100 * chance:.1f} %, so no track "
                    f"can find the level of {100 * self.criterion:g} %. Choose a higher criterion."
                )
        return rules

    @cached_property
    def selected(self) -> list[Selected]:
        """The recordings from which the plan is made: those that the design's `select` admits."""
        return select(self.design, self.corpus)

    @cached_property
    def _repeats(self) -> dict[str, int]:
        return {s.recording.file: s.repeats for s in self.selected}

    @cached_property
    def _factors(self) -> BalanceFactors:
        return BalanceFactors.of(self.selected, self.corpus)

    def plan(self) -> pl.DataFrame:
        """Make the table of all listeners' trials in order, with practice as session 0."""
        rng = derive_rng(self.seed, "lists")
        lists = allocate(self.design, self._factors, len(self.levels), rng)
        return self._trials(self._with_levels(lists), range(self.design.listeners))

    def extension(self, frozen: pl.DataFrame, *, first_round: int) -> pl.DataFrame:
        """Make the trials of further listeners, for a frozen plan that was made for `first_round`
        listeners.

        They go through the same lists again, at the next levels and in orders of their own.
        """
        names, added = list(self.levels), range(frozen["list"].n_unique(), self.design.listeners)
        if not added:
            return frozen.clear()
        lists = self.design.model_copy(update={"listeners": first_round}).lists(len(names))
        positions = {s.recording.file: position for position, s in enumerate(self.selected)}
        steps = {}
        for number, session, _, file, name, level, track in frozen.filter(
            pl.col("list") <= lists, pl.col("session").is_between(1, self.design.sessions)
        ).iter_rows():
            condition = names.index(name)
            entry = positions[file], self._list_of(number - 1, condition, lists), session - 1
            steps[entry, condition] = 0 if track else self.levels[name].index(level)
        # With fewer listeners than lists, some lists have no levels yet in some conditions.
        item, owner, held = np.array(sorted({entry for entry, _ in steps})).T
        made = self._with_levels(Allocation(item, owner, held, len(item)))
        for ((position, number, session), condition), step in steps.items():
            made[number][session][self.selected[position].recording.file][condition] = step
        return self._trials(made, added)

    def _with_levels(self, lists: Allocation) -> _Lists:
        """Give each recording of each list a level in every condition."""
        steps = [
            ladder_steps(lists, self._factors, len(levels), derive_rng(self.seed, "steps", name))
            for name, levels in self.levels.items()
        ]
        made: dict[int, dict[int, dict[str, list[int]]]] = defaultdict(lambda: defaultdict(dict))
        for item, listener, session, *step in np.column_stack(
            [lists.item, lists.listener, lists.session, *steps]
        ).tolist():
            made[listener][session][self.selected[item].recording.file] = step
        return made

    def _list_of(self, listener: int, condition: int, lists: int) -> int:
        """The list that a listener hears in a condition. All three count from 0."""
        return (listener + (0 if self.design.same_recordings else condition)) % lists

    def _session(self, made: _Lists, listener: int, session: int) -> _Session:
        """The recordings that a listener hears in a session, with the level in each condition. Once
        all lists are given out, further listeners get them again, moved on by one level."""
        heard: _Session = defaultdict(dict)
        for condition, levels in enumerate(self.levels.values()):
            for file, steps in made[self._list_of(listener, condition, len(made))][session].items():
                heard[file][condition] = (steps[condition] + listener // len(made)) % len(levels)
        return heard

    def _trials(self, made: _Lists, listeners: range) -> pl.DataFrame:
        """The part of the plan for these listeners, who count from 0."""
        held = [*range(self.design.sessions), *(s - 1 for s in self.design.repeat_sessions)]
        size = sum(self._repeats[file] for session in held for file in made[0][session])
        size = max(size, len(held) * (self.design.track_length or 0))
        if (total := size * len(self.levels) * self.design.listeners) > MAX_TRIALS:
            raise LogatomeError(
                f"listening: the plan would have {total:,} trials, and the limit is "
                f"{MAX_TRIALS:,}. Narrow it with `select` or `recordings`."
            )
        parts = [pl.DataFrame(schema=COLUMNS)]
        for listener in listeners:
            sessions = [self._session(made, listener, session) for session in held]
            ordered = [
                self._practice({file for session in sessions for file in session}, listener),
                *(self._ordered(session, listener, n) for n, session in enumerate(sessions)),
            ]
            rows = [
                (listener + 1, session, number, *trial)
                for session, trials in enumerate(ordered)
                for number, trial in enumerate(self._on_tracks(trials, listener, session), 1)
            ]
            parts.append(pl.DataFrame(rows, schema=COLUMNS, orient="row"))
        return pl.concat(parts, rechunk=True)

    def _on_tracks(
        self, trials: Sequence[StimulusKey], listener: int, session: int
    ) -> list[tuple[str, str, Level, int | None]]:
        """A session's trials, each with its track or None. A condition's trials are divided among
        its tracks with talkers and words spread evenly, and tracks count on over the sessions."""
        rows: list[tuple[str, str, Level, int | None]] = [(*trial, None) for trial in trials]
        for name, rule in self.staircases.items() if session else ():
            places = [place for place, trial in enumerate(trials) if trial.condition == name]
            rng = derive_rng(self.seed, "tracks", listener, session, name)
            parts = divide(
                *self._talkers_and_words(trials[p].file for p in places), self.design.tracks, rng
            )
            begun = set()
            for place, part in zip(places, parts.tolist(), strict=True):
                track = (session - 1) * self.design.tracks + part + 1
                rows[place] = trials[place].file, name, None if part in begun else rule.start, track
                begun.add(part)
        return rows

    def _talkers_and_words(self, files: Iterable[str]) -> tuple[Integers, Integers]:
        """The two nestings by which these recordings are divided evenly."""
        recordings = [self.corpus.by_file[file] for file in files]
        talkers, words = codes(r.talker for r in recordings), codes(r.word for r in recordings)
        return talkers[:, None], words[:, None]

    def _lengthened(self, files: list[str], rng: np.random.Generator) -> list[str]:
        """A list's recordings, repeated evenly if the tracks have more trials than that."""
        times, rest = divmod(self.design.track_length or len(files), len(files))
        more = sample(*self._talkers_and_words(files), rest, rng) if rest else ()
        return files * times + [files[place] for place in more]

    def _ordered(self, session: _Session, listener: int, number: int) -> list[StimulusKey]:
        """Put the trials of one listener's session in order."""
        rng = derive_rng(self.seed, "order", listener, number)
        names, orders = list(self.levels), counterbalanced_orders(len(self.levels))
        files = sorted(session)

        def trial(file: str, condition: int) -> StimulusKey:
            name = names[condition]
            return StimulusKey(file, name, self.levels[name][session[file][condition]])

        def heard_in(condition: int) -> list[str]:
            own = [f for f in files if condition in session[f] for _ in range(self._repeats[f])]
            return self._lengthened(own, rng)

        if self.design.blocks:
            # The orders slip against the rotating lists, or one list would always come first.
            slip = 0 if self.design.same_recordings else listener // len(orders)
            trials: list[StimulusKey] = []
            for condition in orders[(listener + number + slip) % len(orders)]:
                last = trials[-1].file if trials else None
                block = shuffled_apart(heard_in(condition), rng, after=last)
                trials += [trial(file, condition) for file in block]
            return trials
        alike = derive_rng(self.seed, "conditions", number)  # so that listeners take turns
        rows = divide(*self._talkers_and_words(files), len(orders), alike)
        heard = [heard_in(condition) for condition in range(len(names))]
        times = [Counter(each) for each in heard]

        def in_turn(file: str, order: list[int]) -> Iterator[int]:
            """The conditions in which a recording comes, round after round."""
            return (c for round_ in count() for c in order if times[c][file] > round_)

        following = {
            file: in_turn(file, orders[(row + listener) % len(orders)])
            for file, row in zip(files, rows.tolist(), strict=True)
        }
        shuffled = shuffled_apart(list(chain(*heard)), rng)
        return [trial(file, next(following[file])) for file in shuffled]

    @cached_property
    def _for_practice(self) -> list[str]:
        """The recordings in the order in which practice uses them: the selected ones first, and one
        of each word before a second of any."""
        recordings, seen = self.corpus.testable, Counter[tuple[bool, str]]()
        ranks = {}
        for position in derive_rng(self.seed, "practice").permutation(len(recordings)):
            recording = recordings[position]
            kind = recording.file not in self._repeats, recording.word
            seen[kind] += 1
            ranks[recording.file] = kind[0], seen[kind]
        return sorted(ranks, key=ranks.__getitem__)

    def _practice(self, own: set[str], listener: int) -> list[StimulusKey]:
        """Make a listener's practice trials, at the easiest level. They use the recordings of
        the listener's `own` test only if the corpus has no others."""
        size = self.design.practice * len(self.levels)
        unasked = list(islice((file for file in self._for_practice if file not in own), size))
        files = islice(cycle(unasked or self._for_practice), size)
        conditions = zip(files, cycle(self.levels), strict=False)
        ladders = {**self.levels, **{name: rule.levels for name, rule in self.staircases.items()}}
        trials = [StimulusKey(file, name, ladders[name][0]) for file, name in conditions]
        return [trials[i] for i in derive_rng(self.seed, "practice", listener).permutation(size)]
