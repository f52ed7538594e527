"""Talkers who start early, cough and misspeak, with real spoken digits as the microphone."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from support import room
from support.browser import DESKTOP, PHONE, chromium, visitor
from support.recording import Talker, audio_files, manifest, write_study
from support.scripted_talker import (
    ARGUMENTS,
    SIGNAL_S,
    SPEECH_DB,
    Booth,
    consonants,
    digits,
    press,
    unruly_session,
    voice,
)

from logatome.audio.files import read_audio
from logatome.commands.record import recording

RATE_HZ = 16_000
PATIENT = {"timeout": 60_000}


@pytest.fixture(scope="module")
def browser():
    with chromium(*ARGUMENTS) as browser:
        yield browser


@pytest.fixture(scope="module")
def words(data):
    return {label: take for label, [take] in voice(digits(data, "jackson", [0]), RATE_HZ).items()}


@pytest.fixture
def enter(browser, tmp_path):
    """Start a study of these words, and give the booth of a talker who has consented."""
    with ExitStack() as stack:

        def enter(labels="0749", settings="", *, screen=DESKTOP, study=None, **the_room):
            write_study(tmp_path, settings, words="\n".join(["word", *labels]), **(study or {}))
            link = stack.enter_context(recording(tmp_path, port=0, jobs=1)).links()["T01"]
            Talker(link).act("consent")
            booth = Booth(stack.enter_context(visitor(browser, **screen)), **the_room)
            booth.page.goto(link)
            return booth

        yield enter


def speak(booth, words, label, after_s=SIGNAL_S):
    """Say a word, and give the label of the prompt that follows."""
    booth.play(words[label], after_s, label)
    return booth.next_prompt()


def hint(booth):
    return booth.page.locator(".trouble").text_content()


def assert_whole(booth, folder, takes):
    assert booth.faults(folder) == {"takes": takes, "cut": 0, "wrong": 0, "cough": 0}


@pytest.mark.parametrize(
    ("settings", "after_s"), [("pre_roll_s = 0", 0), ('styles = ["fast"]', 0.45)]
)
def test_an_early_start_is_a_good_take(enter, words, tmp_path, settings, after_s):
    booth = enter("07", settings)
    second = speak(booth, words, booth.set_level(words["1"]), after_s)
    assert speak(booth, words, second, after_s) is None
    assert_whole(booth, tmp_path, 2)
    assert len(audio_files(tmp_path)) == 2


@pytest.mark.long
def test_a_long_weak_consonant_is_kept_down_to_the_background(enter, words, tmp_path):
    booth = enter("07", "pre_roll_s = 0", room_db=-80)
    booth.set_level(words["1"])
    hiss = room.at_level(booth.rng.normal(size=RATE_HZ * 6 // 10), SPEECH_DB - 40, RATE_HZ)
    speak(booth, words, "0", booth.play(hiss, 0.2))
    [take] = booth.takes(tmp_path)
    assert take.start < booth.sounds[1].start - 0.15 * RATE_HZ


def test_a_breath_between_two_words_does_not_draw_the_first_into_the_take(enter, words, tmp_path):
    booth = enter("07", room_db=-80)
    first = booth.set_level(words["1"])
    booth.request_s = 0.4
    corrected_s = booth.play(words[first], booth.play(words["3"], 1.5, "3") + 0.9, first)
    breath = room.at_level(booth.rng.normal(size=RATE_HZ), SPEECH_DB - 40, RATE_HZ)
    booth.play(breath, corrected_s)
    assert booth.next_prompt() == first
    assert speak(booth, words, first, 0.1) != first
    assert_whole(booth, tmp_path, 1)


def test_a_noise_or_a_cough_is_not_taken_for_the_word(enter, words, tmp_path):
    booth = enter("07")
    first = booth.set_level(words["1"])
    booth.play(room.disturbance(booth.rng, "rustle", RATE_HZ, SPEECH_DB), SIGNAL_S + 0.2)
    second = speak(booth, words, first, SIGNAL_S + 2.2)
    cough = room.at_level(room.cough(booth.rng, RATE_HZ), SPEECH_DB, RATE_HZ)
    booth.play(cough, SIGNAL_S, is_cough=True)
    assert booth.next_prompt() == second != first
    assert "cough" in hint(booth)
    assert speak(booth, words, second, booth.play(cough, 0.3, is_cough=True) + 0.1) == second
    assert speak(booth, words, second, booth.play(cough, 0.3, is_cough=True) + 0.45) is None
    assert_whole(booth, tmp_path, 2)


@pytest.mark.long
def test_a_talker_who_corrects_themselves_is_asked_again(enter, words, tmp_path):
    booth = enter("07")
    first = booth.set_level(words["1"])
    booth.request_s = 0.4
    for pause_s in (0.5, 0.9):  # within the take, and while it is being stored
        assert speak(booth, words, first, booth.play(words["3"], 1.5, "3") + pause_s) == first
        assert "More than one word" in hint(booth)
        assert manifest(tmp_path).is_empty()


def test_a_carrier_phrase_is_prompted_and_kept_whole(enter, words, tmp_path):
    booth = enter("07", study={"corpus": 'carrier = "6 4 {word} 2."'})
    phrase = booth.set_level(words["1"])
    assert phrase in ("6 4 0 2", "6 4 7 2")
    end_s = 0
    for label, pause_s in zip(phrase.split(), (0.4, 0.05, 1, 0.5), strict=True):
        end_s = booth.play(words[label], end_s + pause_s, label)
    assert booth.next_prompt() != phrase
    [take] = booth.takes(tmp_path)
    assert take.label == phrase[4]
    assert take.start < booth.sounds[1].start < booth.sounds[4].end < take.end


def test_redo_takes_back_a_wrong_word_after_a_rejected_take_and_a_reload(enter, words, tmp_path):
    booth = enter()
    first = booth.set_level(words["1"])
    second = speak(booth, words, "3")
    assert booth.next_prompt() == second
    assert hint(booth) == "Nothing was heard. Once more, please."
    expect(booth.page.get_by_role("button", name="Redo last word")).to_be_enabled()
    booth.page.reload()
    assert booth.set_level(words["1"]) == second
    press(booth.page, "Redo last word")
    assert booth.next_prompt() == first
    assert hint(booth) == f"“{first}” was taken back. Once more, please."
    assert manifest(tmp_path).is_empty()


def test_redo_while_the_misspoken_word_is_shown_takes_back_only_that(enter, words, tmp_path):
    booth = enter()
    first = booth.set_level(words["1"])
    second = speak(booth, words, first)
    for until_s in (0.2, 0.9):  # before the take is cut, and while it is being stored
        booth.request_s = 0.5
        assert not booth.listen(booth.play(words["3"], 1.5, "3") + until_s)
        press(booth.page, "Redo last word")
        assert booth.next_prompt() == second
        assert hint(booth) == f"“{second}” was taken back. Once more, please."
        expect(booth.page.get_by_role("button", name="Redo last word")).to_be_disabled()
        assert manifest(tmp_path)["word"].to_list() == [first]


def test_room_noise_is_no_good_level(enter, words):
    booth = enter(room_db=-55)
    booth.open_microphone()
    booth.page.get_by_role("slider").fill("30")
    booth.play(room.disturbance(booth.rng, "click", RATE_HZ, SPEECH_DB), 1)
    booth.listen(2)
    expect(booth.page.locator(".verdict")).to_have_text("Please speak.")
    expect(booth.page.get_by_role("button", name="Continue")).to_be_disabled()
    booth.page.get_by_role("slider").fill("0")
    booth.listen(booth.play(words["1"]))
    expect(booth.page.locator(".verdict")).to_have_text("The level is good.")


def test_a_slip_in_the_answers_gets_a_question_back(enter):
    page = enter(study={"questions": None}).page
    page.get_by_label("female").check()
    for age, dialect, question in (
        ("-25", "Kent", "from 0 to 120"),
        ("340", "Kent", "from 0 to 120"),
        ("25", "  ", "Please answer this question: Which dialect"),
    ):
        page.get_by_label("How old").fill(age)
        page.get_by_label("dialect").fill(dialect)
        press(page, "Continue")
        expect(page.locator(".problem")).to_contain_text(question)
        expect(page.get_by_label("How old")).to_have_value(age)
    page.get_by_label("dialect").fill("Kent")
    press(page, "Continue")
    press(page, "That is right")
    page.get_by_role("heading", name="Your microphone").wait_for()


def test_no_word_of_a_prompt_is_broken_on_a_phone(enter, words):
    lines = {"Überraschung": 1, "WWWWWWWWWWWW": 1, "<b>Donaudampfschifffahrtskapitän</b>": 1}
    booth = enter(lines, screen=PHONE)
    label = booth.set_level(words["1"])
    for _ in lines:
        boxes = booth.page.locator(".word").evaluate(
            """(word) => { const all = new Range(); all.selectNodeContents(word.firstChild);
            return [...all.getClientRects()].map(({ left, right }) => [left, right]); }"""
        )
        assert len(boxes) == lines[label]
        assert 16 < boxes[0][0] < boxes[0][1] < 360 - 16
        label = speak(booth, words, "1")


@pytest.mark.long
def test_the_talker_has_the_last_say_on_a_word_without_voice(enter, words, tmp_path):
    booth = enter("07", "tries = 1\nseconds = 1")
    booth.set_level(words["1"])
    whisper = room.at_level(room.whisper(booth.rng, RATE_HZ), SPEECH_DB, RATE_HZ)
    booth.play(whisper, SIGNAL_S)
    assert booth.next_prompt() is None
    press(booth.page, "Listen to it")
    press(booth.page, "It is right as it is")
    booth.page.locator(".card").wait_for()
    booth.next_prompt()
    booth.play(whisper, SIGNAL_S)
    booth.next_prompt()
    assert booth.seen()["title"] == "Thank you"
    takes = [read_audio(tmp_path / "recordings" / file)[0] for file in manifest(tmp_path)["file"]]
    assert [len(take) for take in takes] == [1.5 * RATE_HZ] * 2


@pytest.mark.long
def test_the_experimenter_hears_takes_and_the_open_page_learns_what_they_ask(
    browser, words, tmp_path
):
    write_study(tmp_path, "talkers = 2\ntries = 1", words="word\n0\n7", questions=None)
    with (
        recording(tmp_path, port=0, jobs=1) as served,
        visitor(browser) as page,
        visitor(browser, **DESKTOP) as desk,
    ):
        Talker(link := served.links()["T01"]).begin(sex="male", age="52", dialect="Kent")
        booth = Booth(page)
        page.goto(link)
        left_out = booth.set_level(words["1"])
        booth.next_prompt()
        press(page, "Move on without it")
        page.locator(".card").wait_for()
        speak(booth, words, said := booth.next_prompt())

        desk.goto(served.experimenter_link)
        expect(desk.get_by_label("T01")).to_contain_text(
            f"Left out: {left_out} (take 1)", **PATIENT
        )
        expect(desk.get_by_label("T01")).to_contain_text("kept on: noise suppression")
        desk.get_by_role("button", name="Add a talker").dblclick()
        desk.get_by_label("T03").wait_for()
        desk.get_by_label("T02").get_by_role("button", name="Remove the link").click()
        desk.get_by_label("T02").wait_for(state="detached")
        assert list(served.links()) == ["T01", "T03"]

        press(desk, "Correct the answers")
        desk.get_by_label("How old").fill("250")
        press(desk, "Save")
        desk.get_by_text("not understood").wait_for()
        desk.get_by_label("How old").fill("25")
        press(desk, "Save")
        desk.get_by_text("male, 25, Kent").wait_for()
        assert manifest(tmp_path).select("sex", "age").rows() == [("male", "25")]

        desk.get_by_role("link", name="All takes", exact=True).click()
        desk.get_by_text("Not used: nothing was heard").wait_for()
        take, [file] = desk.get_by_label(f"{said} (take 1)"), manifest(tmp_path)["file"]
        take.locator("img").evaluate("(picture) => picture.decode()")
        heard_s = take.locator("audio").evaluate(
            "(audio) => audio.play().then(() => audio.duration)"
        )
        stored_s = len(read_audio(tmp_path / "recordings" / file)[0]) / RATE_HZ
        assert heard_s == pytest.approx(stored_s, abs=0.01)
        take.get_by_role("button", name="Ask again").click()
        page.get_by_text("asks for a word again").wait_for()
        assert manifest(tmp_path).is_empty()
        assert booth.set_level(words["1"]) == said
        speak(booth, words, said)
        assert manifest(tmp_path)["file"].to_list() not in ([], [file])
        desk.reload()
        press(desk, "Use this take")
        desk.get_by_text("the experimenter chose another").wait_for()
        assert manifest(tmp_path)["file"].to_list() == [file]


@pytest.mark.long
@pytest.mark.parametrize(("talker", "room_db"), [("lucas", -50), ("french", -65)])
def test_an_unruly_talker(enter, data, tmp_path, talker, room_db):
    """A short form of `benchmarks/recording.py`."""
    files = consonants(data) if talker == "french" else digits(data, talker, range(5))
    booth = enter(files, study={"takes": 2}, room_db=room_db, seed=1)
    counts = unruly_session(booth, voice(files, RATE_HZ)) + booth.faults(tmp_path)
    assert (counts["takes"], counts["cut"], counts["wrong"]) == (2 * len(files), 0, 0)
    assert counts["disturbed"] > 2
    assert counts["well-spoken, asked again"] <= 0.05 * counts["well-spoken"]
