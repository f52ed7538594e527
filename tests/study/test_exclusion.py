import numpy as np
import polars as pl
import pytest
from support.report_page import Page
from support.small_study import GLIDES, TALKERS, edit_study, make_study

import logatome
from logatome.errors import LogatomeError
from logatome.study.exclusion import Exclusion, with_exclusions
from logatome.trials import complete

ACCURACIES = {"a": 0.9, "b": 0.9, "c": 0.9, "d": 0.9, "guesser": 0.0}
RESPONSES = '[[responses]]\nfile = "answers.csv"\n[analysis]\n'


def answers():
    rng, rows = np.random.default_rng(0), []
    for listener, knows in ACCURACIES.items():
        for talker in TALKERS[: 1 if listener == "d" else None]:
            for word in list(GLIDES) * 6:
                guess = list(GLIDES)[len(rows) // 4 % 4]  # right on exactly one in four
                response = word if rng.random() < knows else guess
                hearing = "impaired" if listener == "b" else "normal"
                rows.append((listener, f"{talker}_{word}_0.wav", word, response, hearing))
    columns = ["listener", "file", "word", "response", "listener_hearing"]
    return pl.DataFrame(rows, schema=columns, orient="row")


def excluded(*rules):
    trials = with_exclusions(complete(answers()), [Exclusion.model_validate(r) for r in rules])
    return dict(trials["listener", "excluded_because"].drop_nulls().rows())


@pytest.mark.parametrize(
    ("rule", "who"),
    [
        ("c", {"c": "named in the study"}),
        ({"listeners": ["a", "c"], "reason": "tired"}, {"a": "tired", "c": "tired"}),
        ({"flagged": True}, {"guesser": "flagged for guessing or rushing"}),
        ({"flagged": "rushing"}, {}),
        (
            {"accuracy_below": 60, "condition": "clean"},
            {"guesser": "less than 60 % correct in “clean”"},
        ),
        ({"trials_below": 25}, {"d": "fewer than 25 trials"}),
        ({"trials_below": 24}, {}),
        ({"where": {"hearing": "impaired"}}, {"b": "did not meet a criterion for taking part"}),
        ({"where": {"hearing": "Impaired"}}, {"b": "did not meet a criterion for taking part"}),
        ({"where": {"replaced": "yes"}}, {}),
    ],
)
def test_a_rule_says_who_and_why(rule, who):
    assert excluded(rule) == who


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("guessor", 'Did you mean "guesser"'),
        ({"where": {"haering": "impaired"}}, 'Did you mean "hearing"'),
        ({"accuracy_below": 60, "condition": "quiet"}, 'in the condition "quiet"'),
    ],
)
def test_a_misspelt_rule_is_refused_rather_than_exclude_nobody(rule, message):
    with pytest.raises(LogatomeError, match=message):
        excluded(rule)


def test_the_report_says_who_why_and_whether_it_changes_the_answer(tmp_path):
    answers().write_csv(make_study(tmp_path, takes=1) / "answers.csv")
    right = pl.col("word") == pl.col("response")
    for name, effect in (("guesser", "would change 1 of the 1"), ("d", "would not change")):
        edit_study(
            tmp_path, f'{RESPONSES}exclude = [{{ listeners = "{name}", reason = "<b>ill" }}]'
        )
        result, kept = logatome.run(tmp_path), answers().filter(pl.col("listener") != name)
        assert result.summary["trials", "correct"].row(0) == (len(kept), len(kept.filter(right)))
        assert len(result.trials) == len(answers())
        page = Page(result.folder)
        assert f"1 listener excluded: {name} (<b>ill). Keeping them {effect}" in page["answer"]
        everyone = 100 * answers().select(right.mean()).item()
        assert page.numbers("tables/with-excluded")["with_them"][0] == pytest.approx(everyone)
        assert name not in page.numbers("tables/listeners")["listener"]
    assert logatome.analyze(result.folder).accuracy["trials"].item() == len(kept)
    edit_study(tmp_path, f"{RESPONSES}exclude = {{ trials_below = 999 }}")
    with pytest.raises(LogatomeError, match="no trial is left"):
        logatome.run(tmp_path)


def test_a_benefit_that_rests_on_the_exclusion_is_named(tmp_path):
    make_study(tmp_path, takes=1)
    plain = answers().filter(listener="a").with_columns(response="word")
    rows = [
        plain.with_columns(
            listener=pl.lit(name),
            condition=pl.lit(condition),
            response=pl.when(pl.int_range(pl.len()) % 6 < errors)
            .then(pl.lit("*"))
            .otherwise("word"),
        )
        for name in "abcde"
        for condition, errors in {"plain": 2, "aided": 6 if name == "e" else 1}.items()
    ]
    pl.concat(rows).write_csv(tmp_path / "answers.csv")
    edit_study(tmp_path, f'[conditions]\nplain = []\naided = []\n{RESPONSES}exclude = "e"')
    table = Page(logatome.run(tmp_path).folder).numbers("tables/with-excluded")
    changes = dict(table["figure", "change"].rows())
    assert changes["benefit of aided over plain (points)"] == "it loses significance"
    assert changes["accuracy in plain (%)"] is None
