"""The buttons of a closed set: all in view on any screen, and chosen by typing."""

import string

import pytest
from support.browser import chromium, visitor
from support.listening import ScriptedListener, write_study
from support.pages import press, rows_of, unlocked

from logatome.commands.serve import serving

IPA = [f"a{c}a" for c in [*"pbtdkɡfvθðszʃʒhmnŋlɹwj", "t͡ʃ", "d͡ʒ"]]
KINDS = {
    "letters": [*string.ascii_uppercase, *"0123456789ÄÖÜß"],
    "IPA": [*IPA, *(label.replace("a", "u") for label in IPA)],
    "words": [start + end for end in ["eed", "awed", "ood", "eard"] for start in "hwmbdgnprs"],
}
SMALLEST = [(320, 454), (454, 320)]
SCREENS = [*SMALLEST, (360, 560), (568, 320), (390, 720), (844, 340), (768, 1024), (1280, 620)]

FAULTS = """() => {
  const buttons = [...document.querySelectorAll(".choices button")];
  const inside = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  const page = document.documentElement;
  const faults = buttons.flatMap((button) => {
    const box = button.getBoundingClientRect(), label = new Range(), { x, y, width, height } = box;
    label.selectNodeContents(button.firstChild);
    const edges = [[x + 2, y + height / 2], [box.right - 2, y + height / 2], [x + width / 2, y + 2], [x + width / 2, box.bottom - 2]];
    return Object.entries({
      hidden: !edges.every((point) => button.contains(document.elementFromPoint(...point))),
      small: Math.min(width, height) < 31.5 || parseFloat(getComputedStyle(button).fontSize) < 13,
      cut: !inside(label.getBoundingClientRect(), box),
    }).flatMap(([fault, found]) => (found ? [`${button.textContent} is ${fault}`] : []));
  });
  if (page.scrollHeight > innerHeight || page.scrollWidth > innerWidth) faults.push("it scrolls");
  return buttons.length ? faults : ["no buttons"];
}"""  # noqa: E501
"""All that is wrong with the buttons as they are drawn, judged without the page's own measures."""

EVERY_SIZE = f"""async (kinds) => {{
  const {{ choices }} = (await import("../static/trials.js")).trialScreen("Session 1 of 2");
  return Object.entries(kinds).flatMap(([kind, labels]) => Array.from({{ length: 39 }}, (_, n) => {{
    choices.offer(labels.slice(0, n + 2));
    const said = document.querySelector(".no-room").checkVisibility({{ visibilityProperty: true }});
    return (said ? ["refused"] : ({FAULTS})()).map((fault) => [n + 2, kind, fault]);
  }})).flat();
}}"""
"""The faults of the trials' screen with sets of 2 to 40 labels of each kind."""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def phone(browser, width, height):
    return visitor(browser, viewport={"width": width, "height": height}, has_touch=True)


def study_of(folder, labels, listening=""):
    """A study whose closed set has these labels, and whose words are w0, w1 and so on."""
    write_study(folder, f"listeners = 1\npractice = 0\n{listening}", talkers=1)
    recordings = list((folder / "audio").iterdir())
    for number in range(len(labels)):
        (folder / "audio" / f"t_w{number}.wav").write_bytes(recordings[0].read_bytes())
    for path in recordings:
        path.unlink()
    lines = "".join(f"w{number},{label}\n" for number, label in enumerate(labels))
    (folder / "words.csv").write_text(f"word,label\n{lines}", encoding="utf-8")
    return folder


@pytest.mark.long
def test_sets_of_2_to_40_labels_are_whole_on_every_screen(browser, tmp_path):
    """Only the largest sets of words may be refused, on the smallest screen. That depends on the
    system's font."""
    write_study(tmp_path, 'listeners = 1\nlanguage = "de"')  # which has the longer texts
    with serving(tmp_path, port=0) as test, phone(browser, 320, 454) as page:
        page.goto(ScriptedListener(test.links()["L01"]).enter().link)
        page.wait_for_selector(".primary")
        for width, height in SCREENS:
            page.set_viewport_size({"width": width, "height": height})
            faults = page.evaluate(EVERY_SIZE, KINDS)
            excused = range(33, 41) if (width, height) in SMALLEST else ()
            assert [f for f in faults if f not in ([n, "words", "refused"] for n in excused)] == []


def test_a_large_set_stays_in_view_when_the_phone_is_turned_and_its_places_are_stored(
    browser, tmp_path
):
    study_of(tmp_path, IPA, "reject = true")
    with serving(tmp_path, port=0) as test, phone(browser, 390, 720) as page:
        page.goto(ScriptedListener(test.links()["L01"]).enter().link)
        press(page, "Start")
        assert unlocked(page).count() == 25
        assert page.evaluate(FAULTS) == []
        for width, height in (320, 454), (844, 340), (568, 260):
            page.set_viewport_size({"width": width, "height": height})
            page.wait_for_function(f"() => ({FAULTS})().length === 0")
        boxes = [button.bounding_box() for button in unlocked(page).all()]
        with page.expect_response("**/answer"):
            unlocked(page).last.tap()
    rows, columns = (sorted({box[side] for box in boxes}) for side in "yx")
    place = len(rows), columns.index(boxes[-1]["x"]) + 1
    assert rows_of(tmp_path).select("button_row", "button_column").row(0) == place


@pytest.mark.long
def test_where_a_set_cannot_fit_the_page_says_so_before_consent_and_takes_no_answer(
    browser, tmp_path
):
    study_of(tmp_path, [f"Donaudampfschiff{number}" for number in range(40)])
    small, large = {"width": 320, "height": 454}, {"width": 1024, "height": 768}
    with serving(tmp_path, port=0) as test, phone(browser, **small) as page:
        said = page.get_by_text("do not all fit on this screen")
        page.goto(link := test.links()["L01"])
        said.wait_for()
        assert page.get_by_role("checkbox").count() == 0
        page.set_viewport_size(large)
        page.get_by_role("checkbox").wait_for()
        page.goto(ScriptedListener(link).enter().link)
        press(page, "Start")
        unlocked(page)
        page.set_viewport_size(small)
        said.wait_for()
        assert page.get_by_role("button", name="Donau").count() == 0
        page.keyboard.type("Donaudampfschiff7")
        page.set_viewport_size(large)
        with page.expect_response("**/answer"):
            press(page, "Donaudampfschiff39")
    assert rows_of(tmp_path)["response"].to_list() == ["w39"]


@pytest.mark.long
def test_the_buttons_of_the_sound_check_come_into_view_when_they_unlock(browser, tmp_path):
    write_study(tmp_path, "listeners = 1")
    with serving(tmp_path, port=0) as test, phone(browser, 320, 454) as page:
        ScriptedListener(link := test.links()["L01"]).act("consent")
        page.goto(link)
        press(page, "Play")
        unlocked(page)
        assert page.evaluate(FAULTS) == ["it scrolls"]


def test_a_typed_space_is_part_of_a_label(browser, tmp_path):
    study_of(tmp_path, ["a ba", "a da", "a", "da"])
    with serving(tmp_path, port=0) as test, visitor(browser) as page:
        page.goto(ScriptedListener(test.links()["L01"]).enter().link)
        press(page, "Start")
        for typed in "a da", "A BA", "a\n", "da":
            unlocked(page)
            page.keyboard.type(typed)
        page.wait_for_selector(".code")
    assert rows_of(tmp_path)["response"].to_list() == ["w1", "w0", "w2", "w3"]
