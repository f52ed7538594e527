"""The people who listened: who guessed or rushed, how they agree, and slips of the hand."""

from collections.abc import Iterator

import polars as pl

from logatome.analysis.consistency import agreement
from logatome.analysis.estimate import Undefined
from logatome.analysis.screening import screen_listeners
from logatome.analysis.slips import button_slips
from logatome.errors import counted, some_of
from logatome.report.blocks import (
    Block,
    Caveat,
    Column,
    Folded,
    Heading,
    Paragraph,
    ReportTable,
    Section,
)
from logatome.report.data import PLACE, ReportData
from logatome.report.wording import (
    CREDIT,
    count_column,
    estimated,
    figure_column,
    fixed,
    main_column,
    p_is,
    per_cent,
    text_column,
)
from logatome.trials import HUMANS, attribute_columns

_PAIRS = {"between": "two listeners", "within": "one listener, twice"}


def people(data: ReportData) -> Section:
    """The section on the people who listened: their screening, and in a full report their agreement
    and button slips. Empty without people."""
    if not data.has_people:
        return Section("listeners", "Listeners", [])
    screened = screen_listeners(data.all_trials)
    flagged = screened.filter(pl.col("reason").is_not_null())["listener"]
    blocks = list(_screening(data, screened, flagged))
    if data.context.full_report:
        blocks += [*_agreement(data), *_slips(data)]
    warning = Caveat(
        f"{some_of(flagged)} may have guessed or rushed. Their trials are in every figure, unless "
        "the study excludes them.",
        lead=f"{counted(len(flagged), 'listener')} flagged:",
    )
    methods = f"Listeners were screened for {_checks(screened, 'and')}; " + (
        f"{len(flagged)} of {len(screened)} were flagged and kept."
        if len(flagged)
        else "none was flagged."
    )
    return Section(
        "listeners",
        "Listeners",
        blocks,
        ([warning] if len(flagged) else []),
        ([methods] if len(screened) else []),
    )


def _checks(screened: pl.DataFrame, conjunction: str) -> str:
    """What listeners were screened for: guessing, and rushing if there are response times."""
    return f"guessing {conjunction} rushing" if screened["median_rt_ms"].count() else "guessing"


def _screening(data: ReportData, screened: pl.DataFrame, flagged: pl.Series) -> Iterator[Block]:
    if screened.is_empty():
        return
    timed = [figure_column("Median time (ms)", "median_rt_ms", lambda ms: fixed(ms, 0))]
    caption = f"Each listener over all conditions, beside the others on the same stimuli. {CREDIT}"
    scores = [
        count_column("Correct", "correct"),
        count_column("Rejected", "rejected"),
        main_column("Score (%)", "accuracy"),
        figure_column("The others (%)", "others_accuracy"),
    ]
    if any(side == HUMANS for _, side in data.tracked):
        caption, scores = (
            "Each listener over all conditions. Their thresholds are under Curves.",
            [],
        )
        screened = screened.drop("correct", "accuracy", "ci_low", "ci_high", "others_accuracy")
    table = ReportTable(
        "listeners",
        caption,
        screened.sort(pl.col("reason").is_null(), maintain_order=True),
        [
            text_column("Listener", "listener"),
            count_column("Trials", "trials"),
            *scores,
            *(timed if screened["median_rt_ms"].count() else []),
            *([text_column("Flagged for", "reason")] if len(flagged) else []),
        ],
    )
    outcome = (
        f"{len(flagged):,} may have guessed or rushed"
        if len(flagged)
        else f"none is flagged for {_checks(screened, 'or')}"
    )
    yield Paragraph(
        f"Of {counted(len(screened), 'named listener')}, {outcome}. All of them are kept."
    )
    yield table if len(flagged) else Folded("Listener by listener", [table])


def _agreement(data: ReportData) -> Iterator[Block]:
    if HUMANS in data.without_responses or (table := agreement(data.core, PLACE)).is_empty():
        return
    yield Heading("Agreement")
    yield ReportTable(
        "agreement",
        "How often two answers to the same stimulus are the same. Chance is the agreement of "
        "answers to any two stimuli of a closed set.",
        data.ordered(table),
        [
            *data.place_columns(),
            text_column("Answers of", "pairs", _PAIRS.__getitem__),
            count_column("Stimuli", "stimuli"),
            count_column("Trials", "trials"),
            main_column("Agreement (%)", "agreement"),
            figure_column("Chance (%)", "chance"),
        ],
    )


def _slips(data: ReportData) -> Iterator[Block]:
    if not data.all_trials["button_row"].count():
        return
    yield Heading("Suspected button slips")
    slips = button_slips(data.all_trials)
    if isinstance(slips, Undefined):
        yield Paragraph(f"The share of slips is {slips}.")
        return
    if isinstance(slips.p, Undefined) or isinstance(slips.expected_share, Undefined):
        test = f"Whether any are slips is {slips.p}."
    else:
        test = (
            f"Had the listeners swapped their layouts, {per_cent(slips.expected_share)} of the "
            f"same errors would have ({p_is(slips.p)}, one-sided permutation test)."
        )
    yield Paragraph(
        f"Of {counted(slips.errors, 'wrong answer')}, {slips.on_neighbour:,} fell on a button "
        f"next to the right one, which is {estimated(slips.share)}. {test} "
        "They are flagged, and still count as errors."
    )
    if slips.heard_elsewhere:
        yield Paragraph(
            f"For {slips.heard_elsewhere:,} of them the recording was also heard in another "
            f"condition or at another level. The same error recurs there for {slips.recurring:,} "
            f"of these, {estimated(slips.recurring_share)}. An error that recurs is less likely "
            "to be a slip."
        )
    if slips.on_neighbour:
        columns = [
            text_column("Listener", "listener"),
            text_column("Recording", "file"),
            *data.place_columns(),
            text_column("Word", "word", data.label),
            text_column("Response", "response", data.label),
            Column(
                "Recurs?",
                lambda row: (
                    ("yes" if row["recurs"] else "no")
                    if row["heard_elsewhere"]
                    else "not heard again"
                ),
                False,
            ),
        ]
        table = ReportTable(
            "suspected-slips",
            "The errors on a neighbouring button.",
            slips.suspects.drop(attribute_columns(data.all_trials), strict=False),
            columns,
        )
        yield Folded("The suspected slips", [table])
