"""Do machines make people's mistakes?"""

from collections.abc import Iterator, Sequence

import polars as pl

from logatome.analysis.consistency import error_consistency, human_consistency
from logatome.analysis.estimate import Undefined
from logatome.analysis.groups import SIDE
from logatome.analysis.patterns import ConfusionComparison, compare_confusions, one_sided_recordings
from logatome.errors import counted
from logatome.report.blocks import (
    Block,
    Caveat,
    Column,
    Folded,
    Heading,
    Paragraph,
    ReportTable,
    Row,
    Section,
    TableCell,
    choice,
)
from logatome.report.data import ReportData, place_of
from logatome.report.findings import Findings
from logatome.report.matrix_sets import MatrixSet
from logatome.report.wording import (
    NO_VALUE,
    count_column,
    estimated,
    main_column,
    p_column,
    per_cent,
    share_column,
    text_column,
    two_places,
)
from logatome.trials import CODED, HUMANS, StimulusKey

_MAX_COMPARISONS = 12
_KAPPA = (
    "Error consistency was Cohen's kappa between a person's and a machine's being right on the "
    "same stimulus, with chance taken within each condition, level and closed set."
)
_SIMILARITY = "The correlation of their confusions was corrected for attenuation."
_DIFFERENCES = "Confusions picked for their size were tested with Bonferroni's correction."


def mistakes(findings: Findings, pools: Sequence[tuple[str, str, set[str]]]) -> Section:
    """The section on whether machines make people's mistakes. It is empty unless both heard the
    same stimuli. Confusions are compared over all the levels of a ladder: in a full report for
    each recogniser and condition, and otherwise for the best one in the main condition. `pools` has
    the condition, the pool and the sides of each set of matrices that can be compared."""
    data, gaps = findings.data, findings.accuracy_gaps
    if gaps is None or not gaps.filter(pl.col("machine").is_in(data.machines))["stimuli"].sum():
        return Section("mistakes", "Shared mistakes", [])
    shared = set(gaps.filter(pl.col("stimuli") > 0).select("condition", "machine").rows())
    pairs = list(
        dict.fromkeys(
            (condition, machine, pool)
            for condition, pool, sides in pools
            for machine in data.ranked_machines
            if (condition, machine) in shared and {HUMANS, machine} <= sides
        )
    )
    if not data.context.full_report:
        pairs = [pair for pair in pairs if pair[:2] == pairs[0][:2]]
    several_pools = len({pool for _, pool, _ in pools}) > 1
    compared, methods = [], set()
    for condition, machine, pool in pairs[: max(_MAX_COMPARISONS, len(data.machines))]:
        is_of_pair = SIDE.is_in([HUMANS, machine]) & (data.pool == pool)
        rows = data.core.filter(is_of_pair, condition=condition).with_columns(set=pl.lit("", CODED))
        names = [condition] * (len(data.conditions) > 1) + [pool] * several_pools
        view = MatrixSet(", ".join(names), {})
        patterns = compare_confusions(rows, machine)
        blocks = [
            *_most_different_confusion(data, machine, patterns),
            *_patterns(data, view, machine, patterns),
            *(_one_sided(data, view, machine, rows) if data.context.full_report else ()),
        ]
        compared.append(Folded(data.name(machine) + view.aside, blocks))
        if not isinstance(patterns, Undefined):
            methods |= {_DIFFERENCES} if len(patterns.differences) else set()
            similarity = patterns.similarity
            if not isinstance(similarity, Undefined) and similarity.value is not None:
                methods.add(_SIMILARITY)
    blocks = list(_consistency(data))
    if any(isinstance(b, ReportTable) and b.numbers["kappa"].count() for b in blocks):
        methods.add(_KAPPA)
    if compared:
        blocks += [Heading("Where the confusions differ"), *choice("People against", compared)]
    made = [text for text in (_KAPPA, _SIMILARITY, _DIFFERENCES) if text in methods]
    return Section("mistakes", "Shared mistakes", blocks, methods=made)


def _consistency(data: ReportData) -> Iterator[Block]:
    pairs = data.each_beside_people(data.machines)
    with_machines = (error_consistency(trials, "condition") for trials in pairs)
    among_people = human_consistency(data.core, "condition").with_columns(machine=pl.lit(HUMANS))
    table = pl.concat([*with_machines, among_people], how="diagonal_relaxed")

    def attainable(row: Row) -> str:
        if row["kappa_min"] is None:
            return NO_VALUE
        return f"{two_places(row['kappa_min'])} to {two_places(row['kappa_max'])}"

    def partner(side: str) -> str:
        return "other people" if side == HUMANS else data.name(side)

    yield ReportTable(
        "error-consistency",
        "Error consistency: kappa between two listeners' being right on the same stimulus. It is 0 "
        "if their errors coincide only by chance, and 1 if they always do. The two accuracies "
        "limit what is attainable. The consistency of people with other people is the yardstick.",
        data.ordered(table, "machine"),
        [
            *data.condition_columns(),
            text_column("People with", "machine", partner),
            count_column("Stimuli", "stimuli"),
            count_column("People's trials", "trials"),
            main_column("Kappa", "kappa", two_places),
            Column("Attainable", attainable),
        ],
    )
    if among_people.is_empty():
        yield Paragraph("There is no yardstick, because no two people heard the same stimulus.")
    if (at_ceiling := table.filter("ceiling", pl.col("machine") != HUMANS)).height:
        names = ", ".join(at_ceiling["condition"].unique(maintain_order=True))
        yield Caveat(
            f"They are right on {per_cent(min(at_ceiling['human_accuracy']))} of trials or more, "
            "which leaves few errors to share. Read kappa against what is attainable. A harder "
            "condition would tell more.",
            lead="People are at ceiling"
            + (f" ({names})" if len(data.conditions) > 1 else "")
            + ".",
        )


def _patterns(
    data: ReportData, view: MatrixSet, machine: str, patterns: ConfusionComparison | Undefined
) -> Iterator[Block]:
    name = data.name(machine)
    if isinstance(patterns, Undefined):
        yield Paragraph(f"The similarity of the confusions is {patterns}.")
        return
    counts = (
        f"On {counted(patterns.stimuli, 'shared stimulus', 'shared stimuli')}, people made "
        f"{counted(patterns.human_errors, 'confusion')} and {name} made "
        f"{patterns.machine_errors:,}."
    )
    similarity = estimated(patterns.similarity, two_places, "")
    yield Paragraph(
        f"{counts} The correlation of their matrices off the diagonal, corrected for the noise in "
        f"both, is {similarity}."
    )
    if patterns.differences.is_empty():
        return

    def share(heading: str, side: str) -> Column:
        return share_column(heading, f"{side}_share", f"{side}_count", f"{side}_trials")

    yield ReportTable(
        view.named(f"differing-confusions-{machine}"),
        f"The confusions on which people and {name} differ most{view.aside}, in per cent of what "
        "was spoken. Stimuli are weighted alike on both sides and a rejection is spread over the "
        "alternatives, so a share may differ from its raw counts. The p-values allow for their "
        "being picked from all confusions.",
        patterns.differences,
        [
            text_column("Spoken", "spoken", data.phone),
            text_column("Response", "response", data.phone),
            share("People (%)", "human"),
            share("Machine (%)", "machine"),
            main_column("Machine − people", "difference"),
            p_column("p (corrected)", "p_adjusted"),
        ],
    )


def _one_sided(
    data: ReportData, view: MatrixSet, machine: str, rows: pl.DataFrame
) -> Iterator[Block]:
    table, name = one_sided_recordings(rows, machine), data.name(machine)
    if table.is_empty():
        return

    def right(heading: str, side: str) -> Column:
        return Column(
            heading, lambda row: f"{row[f'{side}_correct']:,} of {row[f'{side}_trials']:,}"
        )

    def recording(row: Row) -> TableCell:
        return TableCell(
            row["file"], sound=data.sounds.key(StimulusKey(row["file"], *place_of(row)))
        )

    columns = [
        data.side_column("Right only for", "only"),
        Column("Recording", recording, numeric=False),
        text_column("Word", "word", data.label),
        right("People right", "human"),
        text_column("Their usual response", "human_response", data.label),
        right("Machine right", "machine"),
        text_column("Its response", "machine_response", data.label),
    ]
    caption = (
        f"Recordings that most people got right and {name} did not, or the reverse{view.aside}. "
        "The clearest come first. The list is for listening, and its length is no test: even an "
        "equal machine misses many recordings that a majority of people gets right."
    )
    yield Folded(
        "Recordings that only one side got right",
        [ReportTable(view.named(f"one-sided-recordings-{machine}"), caption, table, columns)],
    )


def _most_different_confusion(
    data: ReportData, machine: str, patterns: ConfusionComparison | Undefined
) -> list[Paragraph]:
    if isinstance(patterns, Undefined):
        return []
    sure = patterns.differences.head(1).filter(pl.col("p_adjusted") < 0.05)
    if sure.is_empty():
        return []
    row = sure.row(0, named=True)
    text = (
        f"is {data.quoted(row['spoken'])} heard as {data.quoted(row['response'])}: "
        f"{per_cent(row['machine_share'])} of the time for {data.name(machine)}, and "
        f"{per_cent(row['human_share'])} for people."
    )
    return [Paragraph(text, lead="The confusion that differs most")]
