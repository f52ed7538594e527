import re

import numpy as np
import pytest
from playwright.sync_api import expect
from support.browser import DESKTOP, PHONE, chromium, visitor
from support.listening import (
    CONDITIONS,
    WORDS,
    ScriptedListener,
    heard_pitch,
    heard_tones,
    write_study,
)
from support.pages import DEVICE, SPY, last_sound, press, right_button, rows_of, unlocked
from support.servers import ServerProcess

from logatome.audio.files import pcm_to_samples
from logatome.commands.serve import serving
from logatome.study.study import open_study
from logatome.study.trials import listening_rows
from logatome.trials import StimulusKey

TAP = """
const code = `registerProcessor("tap", class extends AudioWorkletProcessor {
  process([[samples]]) {
    if (samples?.some(Boolean)) this.port.postMessage([...samples]);
    return true;
  }
})`;
const { connect } = AudioNode.prototype, { resume } = AudioContext.prototype;
let last, tap;
window.output = [];
AudioNode.prototype.connect = function (to) {
  if (to instanceof AudioDestinationNode) last = this;
  return connect.call(this, to);
};
AudioContext.prototype.resume = async function () {
  await resume.call(this);
  if (tap) return;
  const module = new Blob([code], { type: "text/javascript" });
  await this.audioWorklet.addModule(URL.createObjectURL(module));
  tap = new AudioWorkletNode(this, "tap", { numberOfOutputs: 0 });
  tap.port.onmessage = ({ data }) => output.push(...data);
  last.connect(tap);
};
"""
"""Records what the audio graph hands to the device."""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with chromium("--autoplay-policy=document-user-activation-required") as browser:
        yield browser


def test_a_whole_test_outlasts_a_reload_a_double_click_a_lost_connection_and_a_restart(
    browser, tmp_path
):
    write_study(
        tmp_path,
        'listeners = 1\npractice = 1\nfeedback = true\nreject = true\nheadphone_check = "exclude"\n'
        'texts.consent = "Our <i>own</i> words."\n'
        'questions = [{ name = "age", text = "Age?", min = 18 }]',
    )
    with ServerProcess("serve", tmp_path) as server, visitor(browser, **DESKTOP) as page:
        page.add_init_script(SPY)
        page.goto(server.link)
        page.goto(page.get_by_label("Link of L01").input_value())
        expect(page.locator("main")).to_contain_text("Our <i>own</i> words.")
        page.get_by_role("checkbox").check()
        press(page, "Continue")
        page.get_by_label("Age?").fill("25")
        press(page, "Continue")
        press(page, "That is right")
        press(page, "Play")
        press(page, str(heard_tones(last_sound(page))))
        expect(page.get_by_role("button", name="Continue")).to_be_disabled()
        press(page, "Play")
        page.get_by_role("slider").fill("-12")
        press(page, "Continue")
        for number in range(6):
            expect(page.locator("main")).to_contain_text(f"{number + 1} of 6")
            press(page, "Play")
            page.keyboard.press(str(heard_pitch(last_sound(page)) + 1))
        press(page, "Start")
        right_button(page).click()
        expect(page.get_by_role("status")).to_contain_text("Right: ")
        press(page, "Start")

        right_button(page).dblclick()  # trial 1

        right_button(page)  # trial 2
        page.reload()
        press(page, "Continue")
        right_button(page).click()

        chosen = right_button(page)  # trial 3
        page.context.set_offline(True)
        chosen.click()
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        page.context.set_offline(False)

        chosen = right_button(page)  # trial 4 is stored, and its acknowledgement is lost
        page.route("**/answer", lambda route: (route.fetch(), route.abort()), times=1)
        chosen.click()

        chosen = right_button(page)  # trial 5
        server.kill()
        chosen.click()
        server.start()

        label = right_button(page).inner_text()  # trial 6, by the arrow keys
        page.locator(".choices").focus()
        for _ in range(list(WORDS.values()).index(label) + 1):
            page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")

        last_sound(page)  # trial 7
        page.wait_for_function(
            "(end) => played.at(-1).context.currentTime > end", arg=now(page) + 0.6
        )
        page.get_by_role("button", name="Could not tell").click()

        right_button(page)  # trial 8
        expect(page.locator("main")).not_to_contain_text("code")
        page.keyboard.type("ABA")
        expect(page.locator(".code")).to_be_visible()
        expect(page.get_by_role("alert")).to_be_empty()

    rows = rows_of(tmp_path)
    assert rows["trial"].to_list() == [1, 2, 3, 4, 5, 6, 7, 8]
    assert rows["interrupted"].to_list() == [False, True] + [False] * 6
    assert rows["heard_twice"].equals(rows["interrupted"])
    assert rows["response"].to_list() == [*rows["word"][:6], "*", "fourth"]
    assert rows["rt_ms"][6] > 500
    assert rows["listener_age"][0] == "25"


def now(page):
    return page.evaluate("played.at(-1).context.currentTime")


@pytest.mark.parametrize("rate_hz", [16000, 22050])
def test_a_device_at_the_studys_rate_gets_exactly_the_samples_that_machines_get(
    browser, tmp_path, rate_hz
):
    write_study(tmp_path, "listeners = 1\npractice = 0\nrecordings = 2", conditions=CONDITIONS)
    path = tmp_path / "study.toml"
    text = path.read_text(encoding="utf-8").replace("[corpus]", f"[corpus]\nrate_hz = {rate_hz}")
    path.write_text(text, encoding="utf-8")
    with serving(tmp_path, port=0) as test, visitor(browser, bypass_csp=True) as page:
        page.add_init_script(TAP + DEVICE)
        page.add_init_script(f"window.deviceHz = {rate_hz}")
        page.goto(ScriptedListener(test.links()["L01"]).enter().link)
        press(page, "Start")
        for _ in range(4):
            unlocked(page).first.click()
        expect(page.locator(".code")).to_be_visible()
        output = np.array(page.evaluate("output"), np.float32)
    with open_study(tmp_path) as study:
        rows = listening_rows(study).select("file", "condition", "level", "stimulus").rows()
        stimuli = [study.stimulus(StimulusKey(*row[:3])) for row in rows]
    assert [stimulus.digest for stimulus in stimuli] == [row[3] for row in rows]
    expected = np.concatenate([pcm_to_samples(stimulus.pcm) for stimulus in stimuli])
    # A start time is a binary fraction of a second, which leaves a millionth of the last bit.
    assert output[abs(output) > 1e-9] == pytest.approx(expected[expected != 0], rel=0, abs=1e-9)


def test_on_a_phone_in_german_through_the_open_link(browser, tmp_path):
    write_study(
        tmp_path, 'listeners = 2\npractice = 0\nlanguage = "de"\nopen_link = true', seconds=2
    )
    with serving(tmp_path, port=0) as test, visitor(browser, **PHONE) as page:
        page.add_init_script(SPY + "navigator.audioSession = {};")
        page.goto(f"{test.open_link}?participant=7")
        expect(page.get_by_role("heading")).to_have_text("Bevor Sie beginnen")
        page.get_by_role("checkbox").check()
        press(page, "Weiter")
        page.wait_for_url("**/listen/*")
        link = ScriptedListener(page.url).enter().link
        page.goto(f"{test.open_link}?participant=7")
        page.get_by_role("button", name="Start").tap()
        page.wait_for_function(
            "() => played.length && (document.querySelector('.choices button').click(), true)"
        )
        assert page.url == link
        assert page.evaluate("navigator.audioSession.type") == "playback"
        chosen = right_button(page)
        expect(page.locator(".progress")).to_have_text("1 von 4")  # the early click did nothing
        boxes = [button.bounding_box() for button in page.locator(".choices button").all()]
        assert all(box["height"] >= 44 and box["x"] + box["width"] <= 360 for box in boxes)
        assert [box["y"] > boxes[0]["y"] for box in boxes] == [False, False, True, True]
        chosen.tap()

        page.wait_for_function("() => played.length === 2 && played[1].context.suspend()  && true")
        expect(page.get_by_role("alert")).to_contain_text("Der Ton wurde angehalten")
        press(page, "Weiter")
        chosen = right_button(page)
        page.get_by_label("Pause nach diesem Wort").check()
        chosen.tap()
        expect(page.get_by_role("heading")).to_have_text("Pause")
        rows = rows_of(tmp_path)
        assert rows["interrupted"].to_list() == [False, True]
        places = [divmod(list(WORDS).index(word), 2) for word in rows["word"]]
        laid_out = [(row + 1, column + 1) * 2 for row, column in places]
        assert (
            rows.select("button_row", "button_column", "word_row", "word_column").rows() == laid_out
        )

        press(page, "Teilnahme widerrufen")
        press(page, "Abbrechen")
        assert len(rows_of(tmp_path)) == 2
        press(page, "Teilnahme widerrufen")
        press(page, "Widerrufen und meine Daten löschen")
        expect(page.locator("main")).to_contain_text("Ihre Daten wurden gelöscht")
        assert rows_of(tmp_path) is None
        page.goto(link[:-1])
        expect(page.locator("main")).to_contain_text("Dieser Link funktioniert nicht")


def test_a_second_tab_takes_over_and_the_experimenter_replaces_a_dropout(browser, tmp_path):
    write_study(tmp_path, "listeners = 1\npractice = 0")
    with serving(tmp_path, port=0) as test, visitor(browser) as page:
        link = ScriptedListener(test.links()["L01"]).enter().link
        page.goto(link)
        press(page, "Start")
        unlocked(page)
        ScriptedListener(link).answer(2)
        unlocked(page).first.click()
        expect(page.locator("main")).to_contain_text("You have done 2 of 8")

        page.goto(test.experimenter_link)
        expect(page.get_by_role("row", name="L01")).to_contain_text("2 of 8100.0 %")
        press(page, "Replace L01")
        page.get_by_role("dialog").get_by_role("button", name="Replace L01").click()
        expect(page.get_by_label("Link of L01-2")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download all links").click()
        lines = download.value.path().read_text(encoding="utf-8").splitlines()
        assert lines == ["listener,link", f"L01-2,{test.links()['L01-2']}"]


def test_german_stays_german_at_a_slip_in_the_address_offline_and_in_numbers(browser, tmp_path):
    settings = 'listeners = 1\nlanguage = "de"\nlevel = "meter"\nlevel_db_spl = 62.5\n'
    write_study(tmp_path, settings + 'texts.consent = "</script><!--<script>"')
    with serving(tmp_path, port=0) as test, visitor(browser) as page:
        link = test.links()["L01"]
        for address, said in ((test.address, "Bitte öffnen Sie"), (link + "/a/b", "Dieser Link")):
            page.goto(address)
            expect(page.locator("html[lang=de] main")).to_contain_text(said)
        page.route(re.compile("/open|/texts"), lambda route: route.abort())
        page.goto(f"{link}/?a=1")
        expect(page.get_by_role("alert")).to_contain_text("Der Server ist nicht erreichbar")
        page.unroute_all()
        assert page.url == f"{link}?a=1"
        expect(page.locator("main")).to_contain_text("</script><!--<script>")
        listener = ScriptedListener(link)
        listener.act("consent")
        listener.act("sound", attempt=0, answers=[heard_tones(listener.sound("sound/sound"))])
        page.reload()
        page.get_by_role("slider").fill("-6.5")
        expect(page.locator("main")).to_contain_text(re.compile("62,5 dB SPL.*-6,5 dB", re.S))
