"""Who gets which list, who is known again, and with which code each one leaves."""

import pytest
from support.listening import ScriptedListener, edit, get, join, look, post

import logatome
from logatome.errors import LogatomeError

OPEN = "open_link = true\n"
AGE = 'questions = [{ name = "age", text = "Age?", min = 18 }]\n'
PROLIFIC = "https://panel.example.org/complete?cc="
ONE, TWO, SUBMISSION = "5f3a" * 6, "77b0" * 6, "c4d2" * 6
DAY_S = 24 * 3600


def names(test):
    """The name of each participant, by their id."""
    rows = get(f"{test.experimenter_link}/overview").json()["listeners"]
    return {row["participant"]: row["name"] for row in rows if row["participant"]}


def started(listener):
    listener.enter().start()
    return listener


def way(state):
    return state.get("code"), state.get("url")


def test_lists_go_from_the_last_one_up_and_a_scanner_holds_none(served):
    test = served(OPEN + 'participant_parameter = "id"', listeners=3)
    ScriptedListener(test.links()["L01"]).enter()
    scanned, mailed = ScriptedListener(test.links()["L03"]), test.links()["L02"]
    assert [look(test, "s", id=name)["stage"] for name in "123"] == ["consent"] * 3
    one = started(join(test, "a", id="1"))
    assert post(f"{mailed}/open").status_code == 404
    started(join(test, "b", id="2"))
    assert names(test) == {"1": "L02", "2": "L03-2"}
    assert join(test, "a", id="1").link == one.link
    assert look(test, "c", id="3") == {"stage": "full", "code": "FULL", "url": None}
    assert post(f"{test.open_link}/list", browser="c" * 32, query={}).status_code == 409
    assert scanned.enter().answer()["stage"] == "done"


def test_a_list_is_handed_on_and_whoever_comes_back_loses_nothing(served, later, tmp_path):
    test = served(OPEN, listeners=3, practice=1)
    done, slow, gone = (join(test, n, participant=n).enter() for n in "abc")
    for listener, trials in ((done, 99), (slow, 2), (gone, 3)):
        listener.answer(trials)
    later(9 * 60)
    assert look(test, "d")["stage"] == "full"
    later(11 * 60)
    heirs = [started(join(test, n, participant=n)) for n in "de"]
    assert look(test, "f")["stage"] == "full"
    assert names(test) == {"a": "L03", "b": "L02", "c": "L01", "d": "L02-2", "e": "L01-2"}
    assert all(listener.answer()["code"] for listener in (*heirs, slow))

    result = logatome.run(tmp_path)
    left_out = result.trials.drop_nulls("excluded_because")
    assert left_out["listener"].to_list() == ["L01"] * 2
    report = result.report.read_text(encoding="utf-8")
    assert "stopped, and someone else completed their list" in report
    assert "Lists that more than one listener completed: 1." in report
    edit(tmp_path, OPEN, OPEN + "count_dropouts = true\n")
    counted = logatome.run(tmp_path).trials
    assert counted["excluded_because"].null_count() == len(result.trials)


def test_whom_prolific_sends_gets_the_list_of_the_one_who_has_left(served, later):
    test = served(OPEN, listeners=3)
    resting, closed, silent = (started(join(test, n, PROLIFIC_PID=n)) for n in "abc")
    resting.answer(1)
    later(60)
    silent.answer(1)
    closed.act("close")
    started(join(test, "d", PROLIFIC_PID="d"))
    later(120)
    newcomer = join(test, "e", PROLIFIC_PID="e")
    resting.answer(1)  # before the newcomer starts the trials
    started(newcomer)
    assert names(test) == {"a": "L03", "b": "L02", "c": "L01", "d": "L02-2", "e": "L01-2"}


def test_a_closed_page_goes_before_a_hidden_one_and_that_before_a_long_rest(served, later):
    test = served(OPEN, listeners=3)
    _, hidden, closed = (started(join(test, n, PROLIFIC_PID=n)) for n in "abc")
    later(240)
    for listener, actions in ((hidden, ["hide"]), (closed, ["close", "hide"])):
        listener.answer(1)
        for action in actions:
            listener.act(action)
    for name in "de":
        started(join(test, name, PROLIFIC_PID=name))
    assert names(test) == {"a": "L03", "b": "L02", "c": "L01", "d": "L01-2", "e": "L02-2"}


def test_newcomers_choose_in_the_order_in_which_they_start_the_trials(served, later):
    test = served(OPEN, listeners=3)
    slow, _, leaving = (started(join(test, n, PROLIFIC_PID=n)) for n in "abc")
    first = join(test, "d", PROLIFIC_PID="d")  # for now on the list of the slow one
    slow.answer(1)
    later(60)
    leaving.answer(1)
    second = join(test, "e", PROLIFIC_PID="e")  # for now on the list of the one who is gone
    started(first)
    later(120)
    slow.answer(1)
    first.answer(1)
    started(second)
    assert names(test) == {"a": "L03", "b": "L02", "c": "L01", "d": "L02-2", "e": "L01-2"}


def test_someone_who_lingers_before_the_start_takes_the_list_that_is_then_free(served):
    test = served(OPEN)
    lingering, gone = (join(test, n, PROLIFIC_PID=n).enter() for n in "ab")
    gone.answer(1)
    join(test, "c", PROLIFIC_PID="c").enter().answer()
    lingering.answer()
    assert names(test) == {"a": "L01-2", "b": "L01", "c": "L02"}


def test_a_list_is_kept_between_sessions_for_a_week(served, later):
    test = served(OPEN + "sessions = 2\nmin_gap_hours = 24", listeners=1)
    join(test, "a", PROLIFIC_PID=ONE).enter().answer()
    join(test, "a", PROLIFIC_PID=ONE).act("close")
    for days, stage in ((7.9, "full"), (8.1, "consent")):
        later(days * DAY_S)
        assert look(test, "b", PROLIFIC_PID=TWO)["stage"] == stage


def test_someone_who_has_left_does_not_fill_a_quota(served):
    asked = 'questions = [{ name = "sex", text = "Sex?", choices = ["f", "m"], balance = true }]'
    test = served(OPEN + asked)
    join(test, "a").enter(sex="m").answer()
    join(test, "b").enter(sex="f").act("close")
    stages = [join(test, n).enter(sex=sex).state["stage"] for n, sex in ("cm", "df")]
    assert stages == ["screened", "trials"]


def test_an_id_alone_leads_to_nobody_s_test(served):
    test = served(OPEN + "sessions = 2", listeners=2)
    own = join(test, "a", PROLIFIC_PID=ONE, SESSION_ID=SUBMISSION).enter().link
    join(test, "b", PROLIFIC_PID=TWO, SESSION_ID="{{%SESSION_ID%}}")
    for browser, query in (
        ("z", {"PROLIFIC_PID": ONE}),
        ("b", {"PROLIFIC_PID": ONE, "SESSION_ID": "0" * 24, "session": "2"}),
        ("z", {"PROLIFIC_PID": TWO, "SESSION_ID": SUBMISSION}),
        ("z", {"PROLIFIC_PID": TWO, "SESSION_ID": "{{%SESSION_ID%}}"}),
    ):
        assert look(test, browser, **query) == {"stage": "other_browser"}
        assert post(f"{test.open_link}/list", browser=browser * 32, query=query).status_code == 409
    assert join(test, "c", PROLIFIC_PID=ONE, SESSION_ID=SUBMISSION).link == own
    for browser in "ac":  # the next session is another study, with another submission
        assert join(test, browser, PROLIFIC_PID=ONE, SESSION_ID="1" * 24, session="2").link == own
    assert look(test, "d", PROLIFIC_PID="new", session="2") == {
        "stage": "no_first_session",
        "code": "CLOSED",
        "url": None,
    }


def test_a_placeholder_that_no_panel_filled_is_no_id(served):
    test = served(OPEN, listeners=3)
    for query in ({"participant": "%SURVEY_CODE%"}, {"PROLIFIC_PID": "{{%PROLIFIC_PID%}}"}):
        join(test, "a", **query).enter().answer()
        assert look(test, "b", **query)["stage"] == "consent"
    assert names(test) == {}


def test_someone_who_withdraws_is_credited_by_the_id_that_is_then_deleted(served):
    credit = "https://pool.example.org/credit?survey_code="
    test = served(f'{OPEN}ways_out.withdrawn = "{credit}{{participant}}"')
    listener = join(test, "a", participant="4711").enter()
    assert way(listener.act("withdraw")) == (None, f"{credit}4711")
    assert way(listener.act("open")) == ("WITHDRAWN", None)
    assert way(look(test, "a", participant="4711")) == (None, f"{credit}4711")


def test_without_an_id_a_test_that_has_ended_blocks_nobody(served):
    test = served(OPEN + AGE)
    assert join(test, "a").enter(age="17").state["stage"] == "screened"
    join(test, "a").enter(age="20").act("withdraw")
    begun = join(test, "a").enter(age="20")
    assert begun.state["stage"] == "trials"
    assert (look(test, "a"), join(test, "a").link) == ({"stage": "begun"}, begun.link)
    other = {"browser": "a" * 32, "query": {}, "someone_else": True}
    tokens = {post(f"{test.open_link}/list", **other).json() for _ in range(2)}
    assert len(tokens) == 1
    assert tokens.pop() not in begun.link


def test_each_session_credits_the_id_with_which_it_was_begun(served, later):
    credit = "https://pool.example.org/credit?part={}&survey_code={{participant}}"
    test = served(
        f'{OPEN}sessions = 2\nmin_gap_hours = 1\nparticipant_parameter = "id"\n'
        f'completion_url = "{credit.format(2)}"\nways_out.session_1 = "{credit.format(1)}"'
    )
    first = join(test, "a", id="1&x=2").enter().answer()
    assert way(first) == (None, "https://pool.example.org/credit?part=1&survey_code=1%26x%3D2")
    later(3600)
    assert look(test, "b", id="99", session="2") == {"stage": "other_browser"}
    join(test, "a", id="99", session="2")
    second = join(test, "a", session="2").answer()  # from a bookmark without the id
    assert way(second) == (None, "https://pool.example.org/credit?part=2&survey_code=99")


def test_a_way_out_that_is_not_set_has_a_code_of_its_own_and_never_the_completion_s(served):
    test = served(
        f'{OPEN}{AGE}sessions = 2\nmin_gap_hours = 1\ncompletion_code = "PAID"\n'
        f'completion_url = "{PROLIFIC}{{code}}"\nways_out.withdrawn = "BACK"'
    )
    assert "for: screened, full, session_1." in test.notes[-1]
    assert way(join(test, "a", PROLIFIC_PID=ONE).enter(age="17").state) == ("SCREENED", None)
    listener = join(test, "b", PROLIFIC_PID=TWO).enter(age="20")
    code, url = way(listener.answer())
    assert (code[-2:], url) == ("-1", None)
    assert way(listener.act("withdraw")) == ("BACK", f"{PROLIFIC}BACK")


@pytest.mark.parametrize(
    ("settings", "code", "url"),
    [
        (f'completion_url = "{PROLIFIC}PAID"', None, f"{PROLIFIC}PAID"),
        (f'completion_url = "{PROLIFIC}PAID"\ncompletion_code = "PAID"', "PAID", f"{PROLIFIC}PAID"),
        ('completion_code = "PAID"', "PAID", None),
    ],
)
def test_no_code_of_ours_stands_beside_the_panel_s(served, settings, code, url):
    assert way(ScriptedListener(served(settings).links()["L01"]).enter().answer()) == (code, url)


def test_a_way_out_of_the_last_session_is_refused(served):
    with pytest.raises(LogatomeError, match="session_2: the test has 2 sessions"):
        served('sessions = 2\nways_out.session_2 = "C2"')


def test_the_code_of_a_session_does_not_give_away_the_last_one(served, later):
    test = served(OPEN + "sessions = 2\nmin_gap_hours = 1")
    first = join(test, "a", participant="1").enter().answer()["code"]
    later(3600)
    assert join(test, "a", participant="1").answer()["code"] not in first
