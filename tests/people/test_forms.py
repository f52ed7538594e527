import pytest
from playwright.sync_api import expect
from pydantic import ValidationError
from support.browser import PHONE, chromium, visitor
from support.listening import ScriptedListener, write_study

from logatome.commands.serve import serving
from logatome.people.forms import Question


@pytest.mark.parametrize(
    ("settings", "understood", "asked_again"),
    [
        ({"name": "age", "min": 18}, ["0", "17", "120"], ["-25", "340", "nan", ""]),
        ({"name": "age", "max": 200}, ["150"], []),  # in months
        ({"name": "hours", "possible": (0, 24)}, ["7.5"], ["75", "many"]),
        ({"name": "loss", "max": 20}, ["-5", "340"], ["1e100"]),
        ({"name": "town"}, ["Ely"], ["  ", "\u00a0"]),
    ],
)
def test_an_answer_that_cannot_be_meant_is_not_understood(settings, understood, asked_again):
    question = Question(text="?", **settings)
    assert list(filter(question.understands, understood + asked_again)) == understood


def test_the_possible_numbers_must_hold_the_accepted_ones():
    with pytest.raises(ValidationError, match="holds `min` and `max`"):
        Question(name="age", text="?", min=18, possible=(0, 10))


def test_slips_are_asked_about_with_the_form_kept_and_screen_nobody_out(tmp_path):
    write_study(
        tmp_path,
        'listeners = 1\nquestions = [{ name = "age", text = "Age?", min = 18, max = 30 },'
        '{ name = "town", text = "Town?" }, { name = "years", text = "Years?", min = 0 }]',
    )
    with (
        serving(tmp_path, port=0) as test,
        chromium() as browser,
        visitor(browser, **PHONE) as page,
    ):
        link = test.links()["L01"]
        ScriptedListener(link).act("consent")
        page.goto(link)

        def send(**answers):
            for name, answer in answers.items():
                page.locator(f"[name={name}]").fill(answer)
            page.get_by_role("button", name="Continue").click()

        def told(message):
            expect(page.get_by_role("status")).to_contain_text(message, timeout=60_000)

        send(age="-25", town="  ", years="1e100")
        told("from 0 to 120 here: Age?")
        send(age="52")
        told("answer this question: Town?")
        send(age="340", town="Ely")
        told("from 0 to 120 here: Age?")
        send(age="52")
        assert "52" in page.get_by_role("dialog").inner_text()
        page.get_by_role("button", name="Change it").click()
        send(age="25")
        page.get_by_role("button", name="That is right").click()
        told("not understood")
        assert page.get_by_label("Town?").input_value() == "Ely"
        send(years="3")
        page.get_by_role("button", name="That is right").click()
        page.get_by_role("heading", name="Sound check").wait_for()
