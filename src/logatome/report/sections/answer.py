"""The answer: which findings the report opens with, in which order, and the figure beside them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import polars as pl

from logatome.analysis.confusions import Confusions
from logatome.analysis.information import information
from logatome.corpus.words import REJECTION
from logatome.errors import counted, option, some_of
from logatome.report import statements
from logatome.report.blocks import Block, Caveat, Figure, Paragraph, Section
from logatome.report.curve_figures import benefit_figure, curve_figure, group_figure
from logatome.report.data import ReportData
from logatome.report.findings import Finding, Findings
from logatome.report.naming import Labels
from logatome.report.sections.accuracy import score_figure, target_figure
from logatome.report.sections.cautions import cautions, warnings
from logatome.report.sections.methods import TRAINING
from logatome.report.statements import MAX_LISTED, side_in_words
from logatome.report.wording import capital, joined, per_cent, two_places
from logatome.trials import HUMANS, WRONG

TITLE = "The answer"

_FEWEST_TO_COMPARE = 10
"""A difference that rests on fewer trials is left to the tables."""
_FEWEST_FOR_A_SCORE = 20
"""A score on fewer trials is left to the tables, if its side has twice as many elsewhere."""
_LETTERS_IN_A_LINE = 88
_LINES_ABOVE_FIGURE = 11
"""With so many lines, the figure still fits on a screen 800 pixels high."""
_MAX_SCORES = 6
_ROUNDING = 0.1
"""The most by which rounding two figures to one decimal can change their difference."""


@dataclass(frozen=True)
class _Statement:
    """A paragraph of the answer, the findings that it states, and how to draw them."""

    paragraph: Paragraph
    findings: Sequence[Finding]
    figure: Callable[[], Figure | None]
    conditions: frozenset[str] = frozenset()
    """The conditions that it covers besides those of its findings: a benefit's baseline."""


class Answer:
    """The statements with which a report opens, the one that answers the study's question first.

    A comparison leads if its conditions hold at least half of the first side's trials. That side is
    people if any listened. Otherwise, and in a rhyme test without curves, the scores lead.
    """

    def __init__(self, findings: Findings) -> None:
        self.findings, self.data = findings, findings.data
        compared = [*self._groups(), *self._gaps(), *self._benefits(), *self._errors()]
        if not self.data.has_people:  # a condition against another says more than two machines
            compared.sort(key=lambda statement: statement.findings[0] in findings.gaps)
        leading = [each for each in compared if self._share_of_trials(each) >= 0.5][:1]
        if self.data.is_rhyme_test and not self.data.curves:  # its result is its scores
            leading = []
        scores = self._scores(compared, leads=not leading)
        rest = [statement for statement in compared if statement not in leading]
        self.statements = [*leading, *scores, *rest]
        self.figure = next(filter(None, (each.figure() for each in self.statements)), None)

    def section(self, remarks: Sequence[Paragraph], restrictions: Sequence[str]) -> Section:
        """The first section. `remarks` are what other sections add, and `restrictions` say which
        trials were left out. Its `findings` are the paragraphs that the terminal prints."""
        data = self.data
        first = [*warnings(data), *(each.paragraph for each in self.statements[:1])]
        others = [each.paragraph for each in self.statements[1:]]
        others += [*(r for r in remarks if not isinstance(r, Caveat)), *self._commonest()]
        explained = [Paragraph(text)] if (text := " ".join(self._explanations())) else []
        while others and _lines([*first, others[0], *explained]) <= _LINES_ABOVE_FIGURE:
            first.append(others.pop(0))
        caveats = (remark for remark in remarks if isinstance(remark, Caveat))
        last = [*map(Caveat, restrictions), *caveats, *cautions(data)]
        figure = [self.figure] if self.figure else []
        notes = map(Caveat, data.context.notes)
        blocks: list[Block] = [*first, *explained, *figure, *others, *last, *notes]
        return Section("answer", TITLE, blocks, [*first, *others, *explained, *last])

    def _share_of_trials(self, statement: _Statement) -> float:
        """The share of the first side's trials that are in the conditions of a statement."""
        side = next(iter(self.data.styles))
        heard = {name: count for (who, name), count in self.data.heard.items() if who == side}
        covered = statement.conditions | {finding.condition for finding in statement.findings}
        return sum(heard.get(name, 0) for name in covered) / sum(heard.values())

    def _is_substantial(self, finding: Finding, *others: tuple[str, str]) -> bool:
        """Whether a finding rests on enough trials to be stated. For a difference, `others` is the
        side and condition of its other half, and it must use a quarter of the smaller half."""
        heard, own = self.data.heard, (finding.side, finding.condition)
        if others:
            smaller = min(heard[key] for key in (own, *others))
            return finding.trials >= max(_FEWEST_TO_COMPARE, smaller / 4)
        most = max(count for (side, _), count in heard.items() if side == finding.side)
        return finding.trials >= min(_FEWEST_FOR_A_SCORE, most / 2)

    def _of_one_side(
        self, findings: Sequence[Finding], sides: Sequence[str]
    ) -> tuple[list[Finding], list[Finding]]:
        """The findings of the first of `sides` that has any, and those of the other sides in the
        first one's condition. That is the main condition, unless only another shows a difference
        and has at least half as many trials."""
        order = self.data.ranked_conditions
        ranked = sorted(findings, key=lambda f: (sides.index(f.side), order.index(f.condition)))
        stated = [finding for finding in ranked if finding.side == ranked[0].side]
        enough = stated[0].trials / 2 if stated else 0
        stated.sort(key=lambda finding: not (finding.is_sure and finding.trials >= enough))
        return stated, [f for f in ranked[len(stated) :] if f.condition == stated[0].condition]

    def _gaps(self) -> Iterator[_Statement]:
        data, reference = self.data, str(self.findings.reference)
        found = [f for f in self.findings.gaps if self._is_substantial(f, (reference, f.condition))]
        stated, others = self._of_one_side(found, data.ranked_machines)
        if stated:
            sides = [reference, stated[0].side]
            sides += [other.side for other in others] if len(others) < MAX_LISTED else []
            paragraph = statements.gaps(data, reference, stated, others)
            yield _Statement(paragraph, stated, partial(self._figure, stated, sides))

    def _errors(self) -> Iterator[_Statement]:
        found = [f for f in self.findings.errors if self._is_substantial(f, (HUMANS, f.condition))]
        if stated := self._of_one_side(found, self.data.predictors)[0]:
            figure = partial(self._figure, stated, [HUMANS, stated[0].side])
            yield _Statement(statements.errors(self.data, stated), stated, figure)

    def _benefits(self) -> Iterator[_Statement]:
        data = self.data
        found = [
            f for f in self.findings.benefits if self._is_substantial(f, (f.side, data.baseline))
        ]
        stated, others = self._of_one_side(found, [HUMANS, *data.predictors, *data.ranked_machines])
        if not stated:
            return

        def figure() -> Figure | None:
            sides = [finding.side for finding in (stated[0], *others[: MAX_LISTED - 1])]
            in_level = None if stated[0].in_points else benefit_figure(data, sides)
            return in_level or self._figure(stated, sides)

        paragraph = statements.benefits(data, stated, others)
        yield _Statement(paragraph, stated, figure, frozenset([data.baseline]))

    def _groups(self) -> Iterator[_Statement]:
        for name, costs in self.findings.costs.items():
            scores, stated = self.findings.of_groups(name)
            stated = [finding for finding in stated if finding.trials >= _FEWEST_TO_COMPARE]
            if stated and scores[0].group == costs[0].curve.group:
                scores = [score for score in scores if score.trials >= _FEWEST_TO_COMPARE]
                shown = {(score.side, score.condition, score.group) for score in scores}
                drawn = [
                    c
                    for c in costs
                    if (c.curve.listener, c.curve.condition, c.curve.group) in shown
                ]
                paragraph = statements.groups(self.data, name, scores, stated)
                yield _Statement(paragraph, stated, partial(group_figure, self.data, name, drawn))

    def _scores(self, compared: Sequence[_Statement], *, leads: bool) -> list[_Statement]:
        """The statement of thresholds or accuracies. It has those of the first side in every
        condition. Up to two more sides follow, in the main condition only if there are many."""
        data, order = self.data, self.data.ranked_conditions
        found = [finding for finding in self.findings.scores if self._is_substantial(finding)]
        compared_sides = [statement.findings[0].side for statement in compared]
        first = [HUMANS] if data.has_people else [*data.predictors[:1], self.findings.reference]
        sides = list(
            dict.fromkeys([*first, *compared_sides, *data.ranked_machines, *data.predictors])
        )
        sides = [side for side in sides if any(finding.side == side for finding in found)]
        shown = sides if len(sides) <= MAX_LISTED else sides[: MAX_LISTED - 1]
        found.sort(key=lambda f: (sides.index(f.side), order.index(f.condition)))
        stated = [finding for finding in found if finding.side in shown]
        if len(stated) > _MAX_SCORES:
            mains = {f.side: f for f in reversed(stated)}
            stated = [f for f in stated if f.side == shown[0] or f is mains[f.side]]
        if not stated:
            return []
        paragraph = statements.scores(data, self._by_sentence(stated))
        rest = [f for f in found if f.side not in shown and f.side in data.machines]
        text = " ".join([paragraph.text, *self._not_stated(stated, rest, len(sides) - len(shown))])
        if not leads:
            paragraph, text = Paragraph(""), f"{paragraph.lead} {text}"
        main = [finding for finding in stated if finding.side == stated[0].side]
        figure = partial(self._figure, main, [str(side) for side in sides])
        return [_Statement(replace(paragraph, text=text), stated, figure)]

    def _by_sentence(self, stated: Sequence[Finding]) -> list[list[Finding]]:
        """The scores that can share a sentence: one side's, of one kind and in one unit."""
        runs: dict[tuple[object, ...], list[Finding]] = {}
        for f in stated:
            info = self.data.info(f.condition)
            is_tracked = (f.condition, f.side) in self.data.tracked
            kind = () if f.in_points else (info.parameter, info.unit, is_tracked)
            runs.setdefault((f.side, f.estimate.value is None, *kind), []).append(f)
        return [  # bounds have no range, so many of them are given a few at a time
            run[start : start + size]
            for run in runs.values()
            for size in [MAX_LISTED if run[0].estimate.value is None else len(run)]
            for start in range(0, len(run), size)
        ]

    def _not_stated(
        self, stated: Sequence[Finding], rest: Sequence[Finding], more: int
    ) -> Iterator[str]:
        """Sentences on the sides and the conditions whose scores are not given."""
        data, main = self.data, next(f for f in stated if f.side == stated[-1].side)
        alike = [
            f
            for f in rest
            if (f.condition, f.in_points) == (main.condition, main.in_points)
            and f.estimate.value is not None
        ]
        if len(alike) > 1:
            yield statements.other_recognisers(data, alike)
            more -= len(alike)
        omitted = [counted(more, "more machine")] if more else []
        named = {finding.condition for finding in stated}
        if names := [f"“{name}”" for name in data.conditions if name not in named]:
            omitted.append(f"the condition{'s' * (len(names) > 1)} {some_of(names, most=4)}")
        if omitted:
            yield f"The tables below also have {joined(omitted)}."

    def _figure(self, stated: Sequence[Finding], sides: Sequence[str]) -> Figure | None:
        """The figure for these findings of one side: curves if the first is on a ladder, and else
        the accuracies of `sides`."""
        data = self.data
        ladders = [f.condition for f in stated if f.side in data.curves.get(f.condition, ())]
        if ladders[:1] == [stated[0].condition]:
            marked = [g for g in self.findings.ladder_gaps if g.second in sides[:MAX_LISTED]]
            return curve_figure(data, ladders[:MAX_LISTED], marked)
        scores = [finding for finding in self.findings.scores if finding.in_points]
        if len({finding.condition for finding in scores}) > 1:
            scores = [finding for finding in scores if finding.side in sides[:MAX_LISTED]]
        return score_figure(data, scores) if len(scores) > 1 else target_figure(data)

    def _commonest(self) -> list[Paragraph]:
        """For one side in one condition, which gives a single figure, its commonest errors."""
        data = self.data
        if len(data.heard) > 1 or data.ladders or data.without_responses:
            return []
        cells = data.all_trials.group_by(
            spoken="target", response="response_target", maintain_order=True
        ).agg(size=pl.sum("count"))
        return _commonest_confusions(data, cells, counts=True)

    def _explanations(self) -> Iterator[str]:
        """What a newcomer needs to read the statements: what the machines and the measures are."""
        data = self.data
        stated = [finding for statement in self.statements for finding in statement.findings]
        sides = [side for side in data.styles if any(finding.side == side for finding in stated)]
        kinds = {side: kind for side in sides if (kind := _kind_of_recogniser(data, side))}
        clauses = [
            f"{joined(names)} {'are each' if len(names) > 1 else 'is'} {kind}"
            for kind, alike in groupby(kinds, key=kinds.__getitem__)
            if (names := [side_in_words(data, side, short=True) for side in alike])
        ]
        if clauses:
            yield f"{'; '.join(clauses)}."
        gaps = [finding for finding in stated if finding in self.findings.gaps]
        if gaps and len(data.machines) > MAX_LISTED and gaps[0].side == data.ranked_machines[0]:
            name = side_in_words(data, gaps[0].side, short=True)
            yield f"Of {len(data.machines)} recognisers, {name} has the highest mean accuracy."
        if any(side in data.predictors for side in sides):
            yield "The prediction comes from a model of a listener."
        if ladders := [f.condition for f in stated if f.condition in data.curves]:
            yield _what_a_threshold_is(data, ladders)
        differences = [f for f in stated if f.in_points and f not in self.findings.scores]
        if differences and data.is_rhyme_test:
            yield "Differences in points are of accuracy before the correction."
        if differences and data.summary["rejected"].sum():
            yield "In a difference, the answer “could not tell” counts as a guess."
        if gaps:
            clause = self._subtraction_clause(gaps[0])
            yield f"Each comparison uses the recordings that both heard{clause}."
        elif data.machines and data.has_people:
            yield "People and recognisers have too few trials in common to state a gap."
        if not data.has_people:
            yield "No people have listened."

    def _subtraction_clause(self, gap: Finding) -> str:
        """A clause for the reader who subtracts two scores and does not get the gap."""
        scores = [
            score.estimate.value
            for score in self.findings.scores
            if score.side in (gap.side, self.findings.reference)
            and (score.condition, score.in_points) == (gap.condition, gap.in_points)
            and score.estimate.value is not None
        ]
        if len(scores) < 2 or gap.estimate.value is None:
            return ""
        is_unlike = abs(max(scores) - min(scores) - abs(gap.estimate.value)) > _ROUNDING
        what = "accuracies" if gap.in_points else "thresholds"
        return f", so a gap is not just the difference of the {what}" if is_unlike else ""


def _kind_of_recogniser(data: ReportData, side: str) -> str:
    """What a recogniser is, and how it was trained if any learnt from more than clean speech."""
    infos = {name: info for name, info in data.context.machines.items() if name in data.machines}
    if side not in infos:
        return ""
    is_unusual = len(data.places) > 1 and {i.train for i in infos.values()} - {"clean", None}
    training = TRAINING.get(infos[side].train or "") if is_unusual else None
    return " ".join(filter(None, [infos[side].kind, training]))


def _lines(paragraphs: Sequence[Paragraph]) -> float:
    """About how many lines of the page these paragraphs fill, with the space between them."""
    return sum((len(each.lead) + len(each.text)) // _LETTERS_IN_A_LINE + 1.5 for each in paragraphs)


def _what_a_threshold_is(data: ReportData, ladders: Sequence[str]) -> str:
    parameters = {data.info(name).parameter for name in ladders}
    level = "signal-to-noise ratio (SNR)" if parameters == {"SNR"} else "level"
    rising = {c.higher_is_easier for name in ladders for c in data.curves[name].values()}
    better = f"; {'lower' if min(rising) else 'higher'} is better" if len(rising) == 1 else ""
    return f"A threshold is the {level} at which accuracy is {data.criterion_in_words()}{better}."


def _commonest_confusions(labels: Labels, cells: pl.DataFrame, *, counts: bool) -> list[Paragraph]:
    """A sentence on the two largest confusions in `cells`, whose `size` is a count or a share."""
    errors = cells.filter(
        pl.col("spoken") != pl.col("response"), ~pl.col("response").is_in([REJECTION, WRONG])
    )
    rows = errors.sort("size", descending=True, maintain_order=True).head(3).rows(named=True)
    sizes = [row["size"] for row in rows]
    stated = [
        f"{labels.quoted(row['spoken'])} heard as {labels.quoted(row['response'])} "
        f"({counted(row['size'], 'time') if counts else per_cent(row['size'])})"
        for row in rows[:2]
        if sizes[2:] != [row["size"]]  # or it would be one of several that are as common
    ]
    if not stated:
        return []
    subject = "the commonest confusions are" if stated[1:] else "the commonest confusion is"
    return [Paragraph(capital(f"in these answers {subject} {joined(stated)}."))]


def matrix_answer(labels: Labels, matrix: Confusions) -> Section:
    """The first section for a confusion matrix in per cent: its accuracy and transmitted
    information."""
    total = information(matrix, labels.context.features).row(0, named=True)
    stated = [
        Paragraph(
            f"of the responses, which transmit {two_places(total['transmitted_bits'])} of "
            f"{two_places(total['entropy_bits'])} bits.",
            lead=f"The right word was given in {per_cent(float(matrix.accuracy()))}",
        ),
        *_commonest_confusions(
            labels, matrix.cell_intervals().rename({"share": "size"}), counts=False
        ),
        Caveat(
            "So no figure has an interval or a correction, and every row counts alike. To get "
            f"them, give the trials behind each row with {option('trials_per_row')}.",
            lead="A matrix in per cent has no counts.",
        ),
    ]
    return Section("answer", TITLE, [*stated, *map(Caveat, labels.context.notes)], stated)
