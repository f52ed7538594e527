"""Adaptive tracks on the experimenter's page, and thresholds on a listener's last page."""

import polars as pl
import pytest
from playwright.sync_api import expect
from support.browser import DESKTOP, chromium, visitor
from support.listening import CONDITIONS, ScriptedListener, listen, write_study

import logatome
from logatome.commands.serve import serving

ADAPTIVE = 'listeners = 3\nprocedure = "adaptive"\nconditions = ["noise"]\npractice = 0\n'


def written(level):
    return f"{level:.1f}".replace("-", "−")


@pytest.mark.long
def test_pages_show_each_track_with_its_threshold_and_a_listener_their_own(tmp_path):
    machine = '[machines.lda]\ntype = "discriminant"\ndraws = 1'
    write_study(tmp_path, f"{ADAPTIVE}show_thresholds = true", conditions=CONDITIONS, more=machine)
    logatome.run(tmp_path, jobs=1)
    expect.set_options(timeout=60_000)
    with (
        serving(tmp_path, port=0) as test,
        chromium() as browser,
        visitor(browser, **DESKTOP) as page,
    ):
        usual, perfect, slow = (ScriptedListener(link).enter() for link in test.links().values())
        listen(usual, right=lambda sound: float(sound.std() > 0.01))
        listen(perfect, right=1)
        listen(slow, 5)
        assert slow.request("thresholds").status_code == 404

        page.goto(test.experimenter_link)
        tracks = page.locator(".tracks figure")
        expect(tracks).to_have_count(3)
        expect(page.locator(".tracks .marked")).to_contain_text(["L02, track 1"])
        expect(tracks.nth(1)).to_contain_text("Ran into a limit")
        expect(tracks.nth(1)).to_contain_text("No threshold")
        expect(tracks.nth(2)).to_contain_text("5 of 32 trials")
        drawn = tracks.first.inner_text()
        assert tracks.first.locator(".dots").get_attribute("d").count("M") == 32

        page.goto(usual.link)
        expect(page.get_by_role("row", name="lda")).to_be_visible()
        shown = page.get_by_role("row", name="You").inner_text()
        page.goto(perfect.link)
        expect(page.get_by_role("row", name="You")).to_contain_text("below −")

    trials = logatome.run(tmp_path, jobs=1).trials.filter(listener="L01")
    own = logatome.threshold_table(trials).filter(pl.col("listener") == "humans")["threshold"][0]
    assert f"{written(own)} dB SNR" in shown
    assert float(drawn.split("\n")[1].split()[0].replace("−", "-")) == pytest.approx(own, abs=1.5)


def test_a_machines_threshold_is_found_in_a_folder_with_brackets_in_its_name(tmp_path):
    study = write_study(
        tmp_path / "vowels [2]",
        f"{ADAPTIVE}track_trials = 8\nshow_thresholds = true",
        conditions=CONDITIONS,
        more='[machines.lda]\ntype = "discriminant"',
    )
    (study / "results").mkdir()
    (study / "results/thresholds.csv").write_text(
        "listener,condition,threshold,ci_low,ci_high,above,below\nlda,noise,-7.5,,,,\n"
    )
    with serving(study, port=0) as test:
        listen(listener := ScriptedListener(test.links()["L01"]).enter())
        [compared] = listener.request("thresholds").json()
    assert compared["machines"][0]["threshold"] == -7.5


def test_thresholds_are_not_told_unless_the_study_says_so(tmp_path):
    write_study(tmp_path, f"{ADAPTIVE}track_trials = 8", conditions=CONDITIONS)
    with serving(tmp_path, port=0) as test:
        listener = ScriptedListener(test.links()["L01"]).enter()
        listen(listener)
        assert listener.state["stage"] == "done"
        assert listener.request("thresholds").is_client_error
