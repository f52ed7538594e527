"""The findings in plain sentences, with which the report opens and which the terminal prints."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from logatome.analysis.contrasts import AGREES, DIFFERS, OPPOSITE, UNDECIDED
from logatome.errors import counted
from logatome.report.blocks import Paragraph
from logatome.report.data import ReportData
from logatome.report.findings import Finding
from logatome.report.wording import (
    INTERVAL,
    SPACE,
    amount_and_limits,
    capital,
    fitting_style,
    in_words,
    joined,
    per_cent,
    rounded,
    size_of,
    sure_sign,
)
from logatome.trials import HUMANS

MAX_LISTED = 3
"""More findings of one kind than this are summed up, and not given one by one."""

_AGREEMENT = {
    AGREES: "That agrees with {}.",
    DIFFERS: "That differs in size from what {} show.",
    OPPOSITE: "That is the opposite of what {} show.",
    UNDECIDED: "Whether that agrees with {} is undecided.",
}


def side_in_words(data: ReportData, side: str, *, short: bool = False) -> str:
    """How a sentence names a side: "the recogniser “hmm”", or if `short` just "“hmm”"."""
    if side in data.machines:
        return f"{'' if short else 'the recogniser '}“{data.name(side)}”"
    return "the one listener" if side == HUMANS and data.people_count == 1 else data.mention(side)


def _where(data: ReportData, finding: Finding) -> str:
    """Words such as " in “noise” over all levels". Empty where the study has nothing else."""
    return data.in_condition(finding.condition) + _at_levels(data, finding)


def _at_levels(data: ReportData, finding: Finding) -> str:
    """For a finding in points on a ladder, at which levels it was measured."""
    if not finding.in_points or finding.condition not in data.ladders:
        return ""
    if len(finding.levels) != 1:
        return " over all levels" if finding.levels else ""
    level = data.level((finding.condition, finding.levels[0]))
    return f" {'in' if finding.levels[0] is None else 'at'} {level}"


def _is_snr(data: ReportData, finding: Finding) -> bool:
    return not finding.in_points and data.info(finding.condition).parameter == "SNR"


# Differences


@dataclass(frozen=True)
class _Comparison:
    """The words for one kind of difference."""

    other: str
    """With whom or what the subject is compared."""
    first_subject: Callable[[Finding], str]
    """The subject of the first sentence."""
    further_subject: Callable[[Finding], str]
    """The subject of each later sentence."""
    phrase: Callable[[Finding], tuple[str, str, str]]
    """A verb, and what follows the amount if the difference is positive and if it is negative."""
    count_sentence: Callable[[str, bool], str]
    """From a count such as "3 of 5" and whether the difference is positive in those conditions."""
    none_sentence: Callable[[int], str]
    """From the number of conditions, if the difference could be chance in all of them."""
    noun: str
    """What the difference is called."""
    than: bool = True
    """Whether the phrase goes on with "than"."""


def _difference(
    data: ReportData, words: _Comparison, finding: Finding, *, first: bool = False
) -> tuple[str, str]:
    """What a difference says of its subject, as "is 3.0 dB harder", and then its interval and
    whether it could be chance."""
    size, (verb, positive, negative) = size_of(finding.estimate), words.phrase(finding)
    unit = data.unit(finding.condition) or " units"
    if finding.in_points:
        unit = f"{SPACE}{'percentage ' * first}points"
    than = f" than {words.other}" if first and words.than else ""
    if (known := _known(finding)) is None:
        return f"cannot be measured against {words.other}", f": {size.reason}."
    if size.value is None:
        way, other_way = (positive, negative) if size.above is not None else (negative, positive)
        amount = f"{fitting_style(known)(abs(known))}{unit}"
        why = f" (there is no closer figure, since {size.reason})."
        if finding.is_sure:
            return f"{verb} at least {amount} {way}{than}", why
        return f"{verb} {way}, or at most {amount} {other_way}", why
    amount, limits = amount_and_limits(size)
    interval = f" ({INTERVAL * first}{limits})" if limits else ""
    if not amount.strip("0."):
        return f"differs by {amount}{unit}", f"{interval}."
    said = f"{verb} {amount}{unit} {positive if float(finding.estimate) > 0 else negative}"
    if finding.is_sure:
        return said + than, f"{interval}."
    if not limits:
        return said, ", which has no interval and could be chance."
    among = "among so many comparisons " if finding.leaves_out_zero else ""
    return said, f"{interval}, which {among}could be chance."


def _known(finding: Finding) -> float | None:
    """The value of a difference, or else its bound."""
    figure = finding.estimate
    return next((x for x in (figure.value, figure.above, figure.below) if x is not None), None)


def _later_sentence(
    data: ReportData, words: _Comparison, finding: Finding, subject: str = ""
) -> str:
    """A whole sentence on a difference that is not the first of its paragraph."""
    return (
        f"{subject or words.further_subject(finding)} {''.join(_difference(data, words, finding))}"
    )


def _compared(data: ReportData, words: _Comparison, findings: Sequence[Finding]) -> Paragraph:
    """A few differences one by one, or of many a count and the largest."""
    if len(findings) > MAX_LISTED:
        return _summed_up(data, words, findings)
    finding, *others = findings
    said, rest = _difference(data, words, finding, first=True)
    if finding.is_sure:
        lead = f"{words.first_subject(finding)} {said}"
    elif _known(finding) is None:
        lead, rest = f"{words.first_subject(finding)} {said}:", rest.removeprefix(":")
    else:
        lead = f"{words.first_subject(finding)} is not shown to differ from {words.other}."
        rest = f"It {said}{rest}"
    text = " ".join([rest.strip(), *(_later_sentence(data, words, other) for other in others)])
    return Paragraph(text, lead=capital(lead))


def _summed_up(data: ReportData, words: _Comparison, findings: Sequence[Finding]) -> Paragraph:
    """How many of the differences are sure, and the largest in each unit: of the sure ones, if
    there are any."""
    sure = [finding for finding in findings if finding.is_sure]
    signs = [sure_sign(finding.estimate) > 0 for finding in sure]

    def named(positive: bool) -> str:
        alike = [f"“{f.condition}”" for f in sure if (sure_sign(f.estimate) > 0) == positive]
        return joined(alike) if len(alike) <= MAX_LISTED else str(len(alike))

    usual = 2 * sum(signs) >= len(signs)
    most, total = signs.count(usual), len(findings)
    lead = (
        words.count_sentence(f"{most} of {total}", usual) if signs else words.none_sentence(total)
    )
    if 0 < most <= MAX_LISTED:
        lead = f"{lead.removesuffix('.')}: {named(usual)}."
    sentences = [f"The reverse holds in {named(not usual)}."] if len(signs) > most else []
    if signs and len(signs) < total:
        sentences.append(f"In the other {total - len(signs)} no difference is shown.")
    by_unit: dict[str, list[Finding]] = {}
    for finding in sure or (finding for finding in findings if finding.estimate.value is not None):
        unit = "points" if finding.in_points else data.info(finding.condition).unit or "level"
        by_unit.setdefault(unit, []).append(finding)
    for n, (unit, alike) in enumerate(list(by_unit.items())[:2]):
        largest = max(alike, key=lambda finding: abs(_known(finding) or 0))
        said = "".join(_difference(data, replace(words, than=False), largest, first=not n))
        subject = words.further_subject(largest)
        which = f"The largest {words.noun}" + (f" in {unit}" if len(by_unit) > 1 else "")
        sentences.append(f"{which}: {subject[0].lower()}{subject[1:]} {said}")
    return Paragraph(" ".join(sentences), lead=capital(lead))


def _between_sides(data: ReportData, side: str, other: str) -> _Comparison:
    """The words for a gap from the side `other` to a recogniser."""

    def first(finding: Finding) -> str:
        where = _where(data, finding).strip()
        return f"{where}, {side_in_words(data, side)}" if where else side_in_words(data, side)

    def phrase(finding: Finding) -> tuple[str, str, str]:
        if finding.in_points:
            return "is", "less accurate", "more accurate"
        if _is_snr(data, finding):
            return "needs", "more signal", "less signal"
        return "does", "worse", "better"

    name, reference = side_in_words(data, side), side_in_words(data, other, short=True)
    return _Comparison(
        reference,
        first,
        lambda finding: capital(f"{_where(data, finding).strip()} it".strip()),
        phrase,
        lambda count, worse: (
            f"{name} does {'worse' if worse else 'better'} than {reference} in {count} conditions."
        ),
        lambda count: f"In none of {count} conditions is {name} shown to differ from {reference}.",
        "gap",
    )


def gaps(
    data: ReportData, reference: str, findings: Sequence[Finding], others: Sequence[Finding]
) -> Paragraph:
    """How far one recogniser is from the `reference` in each condition. `others` are the gaps of
    other recognisers in the first of these."""
    words = _between_sides(data, findings[0].side, reference)
    paragraph, sentences = _compared(data, words, findings), []
    for other in others if len(others) < MAX_LISTED and len(findings) <= MAX_LISTED else ():
        name = side_in_words(data, other.side, short=True)
        where = _where(data, other).strip() if len(findings) > 1 or other.in_points else ""
        sentences.append(
            _later_sentence(data, words, other, capital(f"{where}, {name}".lstrip(", ")))
        )
    return replace(paragraph, text=" ".join([paragraph.text, *sentences]))


def errors(data: ReportData, findings: Sequence[Finding]) -> Paragraph:
    """How far one prediction is from people in each condition."""
    ways, name = ("too pessimistic", "too optimistic"), side_in_words(data, findings[0].side)
    words = replace(
        _between_sides(data, findings[0].side, HUMANS),
        phrase=lambda finding: ("is", *ways),
        count_sentence=lambda count, low: f"{name} is {ways[not low]} in {count} conditions.",
        noun="error",
        than=False,
    )
    return _compared(data, words, findings)


def benefits(data: ReportData, findings: Sequence[Finding], others: Sequence[Finding]) -> Paragraph:
    """How much easier each condition is than the baseline, for one side. `others` are the benefits
    of the first of these conditions for other sides."""
    whom, baseline = side_in_words(data, findings[0].side), f"“{data.baseline}”"

    def count_sentence(count: str, easier: bool) -> str:
        verb = "is" if count.startswith("1 ") else "are"
        way = "easier" if easier else "harder"
        return f"For {whom}, {count} conditions {verb} {way} than {baseline}."

    words = _Comparison(
        baseline,
        lambda finding: f"For {whom}, “{finding.condition}”{_at_levels(data, finding)}",
        lambda finding: f"“{finding.condition}”{_at_levels(data, finding)}",
        lambda finding: ("is", "easier", "harder"),
        count_sentence,
        lambda count: f"For {whom}, none of {count} conditions is shown to differ from {baseline}.",
        "difference",
    )
    paragraph, sentences = _compared(data, words, findings), []
    for other in others[: MAX_LISTED - 1] if len(findings) <= MAX_LISTED else ():
        subject = f", {words.further_subject(other)}" if len(findings) > 1 else " it"
        sentences.append(
            _later_sentence(
                data, words, other, f"For {side_in_words(data, other.side, short=True)}{subject}"
            )
        )
        if other.agreement:
            sentences.append(_AGREEMENT[other.agreement].format(data.mention(HUMANS)))
    return replace(paragraph, text=" ".join([paragraph.text, *sentences]))


def groups(
    data: ReportData, attribute: str, scores: Sequence[Finding], findings: Sequence[Finding]
) -> Paragraph:
    """How far the threshold of each value of an attribute is from that of the first value."""
    side, first = scores[0].side, f"“{scores[0].group}”"
    where = _where(data, scores[0]) + (f" for {side_in_words(data, side)}" * (len(data.styles) > 1))
    words = replace(
        _between_sides(data, side, side),
        other=first,
        first_subject=lambda finding: f"By {attribute}{where}, “{finding.group}”",
        further_subject=lambda finding: f"“{finding.group}”",
    )
    paragraph, unit = _compared(data, words, findings[:1]), data.unit(scores[0].condition)
    thresholds = joined([f"{in_words(f.estimate, unit, '')} for “{f.group}”" for f in scores])
    further = (_later_sentence(data, words, finding) for finding in findings[1:])
    return replace(
        paragraph, text=" ".join([paragraph.text, *further, f"The threshold is {thresholds}."])
    )


# Scores


def scores(data: ReportData, sentences: Sequence[Sequence[Finding]]) -> Paragraph:
    """A sentence for each list in `sentences`, which holds one side's thresholds or its accuracies.
    The paragraph's `lead` ends with the first of these figures."""
    pieces = [
        piece for n, own in enumerate(sentences) for piece in _sentence_on(data, own, first=not n)
    ]
    return Paragraph("".join(pieces[1:]).strip(), lead=pieces[0].strip())


def _sentence_on(data: ReportData, findings: Sequence[Finding], *, first: bool) -> Iterator[str]:
    """The pieces of a sentence that lists a few scores, or gives the range of many."""
    subject = f" {capital(_start_of_sentence(data, findings[0], short=not first))} "
    if len(findings) > MAX_LISTED:
        low, *_, high = sorted(findings, key=lambda finding: float(finding.estimate))
        ends = (f"{_score(data, end)}{_where(data, end)}" for end in (low, high))
        yield f"{subject}between {' and '.join(ends)},"
        yield f" over {len(findings)} conditions."
        return
    for n, finding in enumerate(findings):
        before = subject if not n else " and " if n == len(findings) - 1 else ", "
        yield f"{before}{_score(data, finding)}{_where(data, finding)}"
        yield _in_brackets(data, finding, first=first and not n)
    yield "."


def _start_of_sentence(data: ReportData, finding: Finding, *, short: bool) -> str:
    """The start of a sentence that a score completes, such as "people are right on"."""
    side, name = finding.side, side_in_words(data, finding.side, short=short)
    are_many = side == HUMANS and data.people_count != 1
    if finding.in_points and data.is_rhyme_test:
        return f"corrected for guessing, {name} {'score' if are_many else 'scores'}"
    if side in data.predictors:
        whose = f" of {side}" if len(data.predictors) > 1 else ""
        return f"the predicted {'accuracy' if finding.in_points else 'threshold'}{whose} is"
    if finding.in_points:
        return f"{name} {'are' if are_many else 'is'} right on"
    if not are_many:
        return f"the threshold of {name} is"
    if data.curves[finding.condition][side].tracked:
        return f"the mean threshold of {name} is"
    return f"the threshold of all {name} together is"


def _score(data: ReportData, finding: Finding) -> str:
    """A score without its interval, such as "81.1 % of 96 trials" or "−7.1 dB SNR"."""
    if finding.in_points:
        of_trials = finding.side not in data.predictors and not data.is_rhyme_test
        trials = f" of {counted(finding.trials, 'trial')}" if of_trials else ""
        return per_cent(float(finding.estimate) / 100) + trials
    amount = rounded(finding.estimate, data.unit(finding.condition))
    return amount + (" SNR" if _is_snr(data, finding) and amount != "undefined" else "")


def _in_brackets(data: ReportData, finding: Finding, *, first: bool) -> str:
    """What follows a score in brackets: its interval, or why there is no threshold."""
    if finding.estimate.value is None:
        return f" ({finding.estimate.reason})"
    _, limits = amount_and_limits(finding.estimate, in_per_cent=finding.in_points)
    parts = [INTERVAL * first + limits] if limits else []
    if finding.in_points and (curve := data.curves.get(finding.condition, {}).get(finding.side)):
        bound = in_words(curve.threshold, data.unit(finding.condition))
        is_bound = curve.threshold.value is None and bound != "undefined"
        parts.append(f"the threshold is {bound}" if is_bound else "the trials give no threshold")
    return f" ({'; '.join(parts)})" if parts else ""


def other_recognisers(data: ReportData, others: Sequence[Finding]) -> str:
    """A sentence on the range of several recognisers' scores in one condition."""
    low, *_, high = sorted(others, key=lambda finding: float(finding.estimate))
    ends = (_score(data, end).partition(" of ")[0] for end in (low, high))
    what = "score" if low.in_points else "have thresholds"
    return f"{len(others)} other recognisers {what} from {' to '.join(ends)}{_where(data, low)}."
