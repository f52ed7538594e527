"""A whole study on a stand-in panel, with an experimenter who does nothing."""

from collections import Counter

import numpy as np
import pytest
from support.listening import get, look, write_study
from support.panel import CODES, Panel, panel_settings, scan, take_part

import logatome
from logatome.commands.serve import serving
from logatome.people.web import running

TROUBLES = [
    *("too young", "has no headphones", "declines", "withdraws"),
    *("looks", "returns", "returns silently", "times out"),
]


def recruit(panel, address, kinds, later, rng):
    """Let people of these `kinds` come whenever the panel has a place, all at once and second by
    second. Those who come after them finish. Returns the kind of each by their id."""
    people, next_steps, kinds = {}, {}, iter(kinds)
    for second in range(10**4):
        later(second)
        if panel.has_place:
            who = rng.bytes(12).hex()
            people[who] = next(kinds, "finishes")
            next_steps[take_part(address, who, people[who], rng)] = second
        for person in [person for person, due in next_steps.items() if due <= second]:
            del next_steps[person]
            if (pause_s := next(person, None)) is not None:
                next_steps[person] = second + pause_s
        if panel.approved == panel.places:
            break
    return people


@pytest.mark.long
def test_a_panel_fills_a_design_of_20_and_everyone_leaves_with_the_right_code(tmp_path, later):
    panel, rng = Panel(places=20), np.random.default_rng(0)
    study = tmp_path / "study"
    with running(panel.app(), host="127.0.0.1", port=0) as address:
        design = 'design = "shared"\nlisteners = 20\npractice = 1\n'
        with serving(write_study(study, design + panel_settings(address)), port=0) as test:
            panel.study_url = test.open_link
            for link in [test.open_link] * 25 + [test.links()["L05"]]:
                scan(link)
            kinds = rng.permutation(TROUBLES * 3 + ["finishes"] * 12)
            people = recruit(panel, address, kinds, later, rng)
            assert look(test, "z", PROLIFIC_PID="f" * 24)["code"] == CODES["full"]
            overview = get(f"{test.experimenter_link}/overview").json()

    assert Counter(people.values()) == {"finishes": 20, **dict.fromkeys(TROUBLES, 3)}
    assert panel.endings == {
        who: CODES.get(kind, "returned") for who, kind in people.items() if kind != "times out"
    }
    assert overview["completed"] == overview["lists"] == 20
    names = [listener["name"] for listener in overview["listeners"]]
    assert len(set(names)) == len(names)

    trials = logatome.run(study).trials
    counted = trials.filter(trials["excluded_because"].is_null())
    heard = counted.select(counted["listener"].str.head(3), "trial", "file")
    assert sorted(heard.rows()) == sorted(logatome.plan(study).trials[heard.columns].rows())
    assert len(counted) < len(trials)
    exported = logatome.export(study, tmp_path / "shared.zip").trials
    assert exported["excluded_because"].null_count() == len(counted)
