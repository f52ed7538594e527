import base64
import io

import numpy as np
import polars as pl
import soundfile
from support.report_page import Page
from support.simulated_study import simulate, tone

from logatome.report import listing
from logatome.report.page import write_report


def written(folder):
    trials, context = simulate(ladders=0, others=0, frames=1)
    write_report(trials, context, folder)
    page = Page(folder)
    return trials, page, [line for cell in page.carried("trial-lists").values() for line in cell]


def test_every_trial_is_listed_and_every_error_plays_its_exact_samples(tmp_path):
    trials, page, lines = written(tmp_path)
    carried = page.carried("sounds")
    assert sum(line[4] for line in lines) == len(trials)
    errors = [line for line in lines if line[2] != line[3]]
    assert sum(line[4] for line in errors) == len(
        trials.filter(pl.col("word") != pl.col("response"))
    )
    for sound, file, *_ in errors:
        pcm, rate_hz = soundfile.read(io.BytesIO(base64.b64decode(carried[sound])), dtype="int16")
        assert rate_hz == 8000
        assert np.array_equal(pcm, tone(file, "clean", None)[0])


def test_few_sounds_go_to_the_commonest_error_of_every_matrix(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_BYTES", 7_000)
    _, page, _ = written(tmp_path)
    errors = pl.DataFrame(
        {"matrix": key.split()[0], "trials": sum(line[4] for line in lines)}
        | {"is_heard": any(line[0] is not None for line in lines)}
        for key, lines in page.carried("trial-lists").items()
        if lines[0][2] != lines[0][3]
    )
    commonest = errors.filter(pl.col("trials") == pl.max("trials").over("matrix"))
    assert commonest.group_by("matrix").agg(pl.any("is_heard"))["is_heard"].to_list() == [True] * 3
    assert not errors["is_heard"].all()


def test_the_caps_hold_and_are_stated(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_BYTES", 20_000)
    monkeypatch.setattr(listing, "MAX_LINES", 100)
    trials, page, lines = written(tmp_path)
    assert 0 < sum(map(len, page.carried("sounds"))) <= 20_000
    assert len(lines) == 100
    assert "so some have none" in page["confusions"]
    assert f"hold {sum(line[4] for line in lines)} of {len(trials)} trials" in page["confusions"]
    filled = [at for tag, at in page.tags if tag == "td" and "data-counts" in at]
    assert (
        len(page.carried("trial-lists")) == len(page.numbers("figures/confusions")) <= len(filled)
    )
