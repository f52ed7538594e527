"""Over small random studies, what the opening says is what the tables of the same report hold."""

import re

import numpy as np
import polars as pl
import pytest
from support.report_page import Page
from support.simulated_study import simulate

from logatome.report.page import write_report

NUMBER = r"−?\d+\.\d+"
LIMITS = rf"\((?:95 % interval )?({NUMBER}) to ({NUMBER})"
WAYS = {
    "easier": ("benefit", 1),
    "harder": ("benefit", -1),
    "more signal": ("gap", 1),
    "less signal": ("gap", -1),
    "less accurate": ("gap", 1),
    "more accurate": ("gap", -1),
    "too pessimistic": ("error", 1),
    "too optimistic": ("error", -1),
}
DIFFERENCE = rf"({NUMBER}) (dB|(?:percentage )?points) ({'|'.join(WAYS)})[^(.]*{LIMITS}\)([^.]*)"
DIFFERENCES = [  # the kind, the table, its column, and what a value is multiplied by
    ("benefit", "contrasts", "benefit", 1),
    ("gap", "tables/ladder-gaps", "at_threshold", 1),
    ("gap", "tables/gap", "gap", 100),
    ("gap", "tables/machine-differences", "difference", 100),
    ("error", "tables/prediction-errors", "error", 1),
    ("error", "tables/prediction-accuracy", "error", 100),
]


def random_study(seed):
    """Any mix of people, recognisers, a predictor and ladders. In some, people heard a few trials,
    or hardly any of one condition."""
    rng = np.random.default_rng(seed)
    people = int(rng.choice([0, 1, 3, 3]))
    trials, context = simulate(
        machines=int(rng.integers(0 if people else 1, 4)),
        people=people,
        ladders=int(rng.integers(3)),
        others=int(rng.integers(3)),
        frames=1,
        talkers=int(rng.integers(1, 4)),
        styles=1,
        seed=seed,
    )
    conditions = [name for name in context.conditions if rng.random() < 0.8] or ["clean"]
    kept = {name: rng.choice([0.05, 0.3, 1, 1]) for name in context.conditions}
    is_kept = pl.Series(rng.random(len(trials))) < trials["condition"].replace_strict(kept)
    is_kept |= (trials["kind"] == "machine") | (pl.int_range(len(trials), eager=True) < 2)
    trials = trials.filter(is_kept)
    trials = (
        chosen if len(chosen := trials.filter(pl.col("condition").is_in(conditions))) else trials
    )
    predictor = "machine 1" if rng.random() < 0.3 else ""
    return trials.with_columns(prediction=pl.col("listener") == predictor), context


def is_shown_as(value, text):
    decimals = len(text.partition(".")[2])
    return value is not None and abs(value - float(text.replace("−", "-"))) <= 0.51 / 10**decimals


def figure(row, column):
    names = (f"{column}_low", f"{column}_high") if f"{column}_low" in row else ("ci_low", "ci_high")
    return [row[name] for name in (column, *names)]


def rows_of(page, name):
    return page.numbers(name).to_dicts() if (page.folder / f"{name}.csv").exists() else []


def check_differences(page, paragraph, conditions):
    found = re.findall(DIFFERENCE, paragraph)
    for size, unit, way, low, high, after in found:
        kind, sign = WAYS[way]
        rows = [
            row
            for of_kind, table, column, scale in DIFFERENCES
            if of_kind == kind and (kind == "benefit" or (scale == 1) == (unit == "dB"))
            for row in rows_of(page, table)
            if None not in (ends := figure(row, column))
            and is_shown_as(sign * scale * ends[0], size)
            and all(map(is_shown_as, sorted(sign * scale * e for e in ends[1:]), (low, high)))
        ]
        assert rows, f"No table has {size} {unit} {way}."
        assert len(conditions) == 1 or any(f"“{row['condition']}”" in paragraph for row in rows)
        if low.startswith("−") or all((row.get("p_holm") or 0) >= 0.05 for row in rows):
            assert "could be chance" in after
    return len(found)


def check_scores(page, paragraph):
    thresholds = re.findall(rf"({NUMBER}) dB SNR[^(.,]*{LIMITS}", paragraph)
    for texts in thresholds:
        rows = rows_of(page, "thresholds")
        assert any(all(map(is_shown_as, figure(row, "threshold"), texts)) for row in rows), texts
    accuracies = re.findall(rf"({NUMBER}) % of ([\d,]+) trial", paragraph)
    for text, count in accuracies:
        totals = (
            page.numbers("tables/accuracy")
            .group_by("side", "condition")
            .agg(pl.sum("trials", "correct"))
        )
        rows = totals.filter(trials=int(count.replace(",", "")))
        assert any(is_shown_as(100 * x, text) for x in rows["correct"] / rows["trials"]), text
    return len(thresholds) + len(accuracies)


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(4, 40))]
)
def test_the_prose_is_that_of_the_tables_and_rests_on_most_trials(seed, tmp_path):
    trials, context = random_study(seed)
    answer = [text.replace("\xa0", " ") for text in write_report(trials, context, tmp_path)]
    page, conditions = Page(tmp_path), trials["condition"].unique()
    assert all(" ".join(text.split()) in page["answer"] for text in answer)
    checked = [
        check_differences(page, text, conditions) + check_scores(page, text) for text in answer
    ]
    assert sum(checked) or " between " in answer[0] or "predicted accuracy" in answer[0]

    people = trials.filter(kind="human")
    first = people if len(people) else trials.filter(listener=trials["listener"][0])
    if len(conditions) > 1 and not re.search(r"\d conditions", answer[0]):
        named = [name for name in conditions if f"“{name}”" in answer[0]]
        assert first["condition"].is_in(named).mean() >= 0.5, answer[0]
    for count in re.findall(r"^[^(]*% of ([\d,]+) trial", answer[0]):
        assert int(count.replace(",", "")) >= first["condition"].value_counts()["count"].max() / 2
