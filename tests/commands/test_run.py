import os
import signal
import subprocess
import sys
import time

import polars as pl
import pytest
from support.small_study import HMM, NOISE, cli, edit_study, make_study, snapshot

import logatome

ANSWERS = '[[responses]]\nfile = "answers.csv"\ncondition = "clean"\n'


def test_people_and_the_hmm_on_the_real_vowels(studies, tmp_path):
    printed = cli("run", studies / "hillenbrand.toml", "--out", tmp_path)
    summary = pl.read_csv(tmp_path / "summary.csv").rows_by_key("listener", named=True, unique=True)
    assert (summary["humans"]["correct"], summary["humans"]["trials"]) == (31571, 33359)
    assert summary["hmm"]["trials"] == 1668
    assert summary["hmm"]["accuracy"] >= 0.9065
    assert "31,571" in printed
    trials = pl.read_csv(tmp_path / "trials.csv", infer_schema=False)
    assert trials["stimulus"].is_null().equals(trials["kind"] == "human")


def test_the_classic_recipe_decides_as_htk_does(studies, data, tmp_path):
    trials = logatome.run(studies / "fsdd-classic.toml", out=tmp_path).trials
    htk = pl.read_csv(data / "htk/fsdd-decisions.csv", infer_schema=False)
    assert len(trials.join(htk, on=["file", "response"])) >= 0.99 * 3000


def test_results_are_never_stale_and_a_failed_run_leaves_them_whole(tmp_path):
    make_study(tmp_path, HMM + ANSWERS)
    (tmp_path / "answers.csv").write_text("file,response\nann_up_0.wav,up\n")
    first = logatome.run(tmp_path)
    written_ns = first.report.stat().st_mtime_ns
    assert logatome.run(tmp_path).summary.equals(first.summary)
    assert first.report.stat().st_mtime_ns == written_ns
    first.report.unlink()
    assert logatome.run(tmp_path).report.exists()

    (tmp_path / "answers.csv").write_text("file,response\nann_up_0.wav,low\n")
    assert logatome.run(tmp_path).summary.filter(listener="humans")["correct"][0] == 0
    good = snapshot(tmp_path / "results")
    (tmp_path / "answers.csv").write_text("file,response\nann_up_0.wav,lwo\n")
    assert 'line 2: the response "lwo"' in cli("run", tmp_path, status=1)
    assert snapshot(tmp_path / "results") == good


@pytest.mark.parametrize("command", ["run", "check", "render", "plan"])
def test_with_out_nothing_is_written_in_the_study(tmp_path, command):
    study = make_study(tmp_path / "study", HMM + "[listening]\nlisteners = 2\n")
    before = set(study.rglob("*"))
    cli(command, study, "--out", tmp_path / "out", "--jobs", 1)
    assert set(study.rglob("*")) == before


def test_a_machine_that_fails_is_named_and_the_rest_is_reported(tmp_path):
    make_study(tmp_path, HMM + '[machines.lost]\ntype = "saved"\nfile = "lost.npz"\n')
    assert 'The machine "lost" failed' in cli("run", tmp_path, status=1)
    assert pl.read_csv(tmp_path / "results/summary.csv")["listener"].to_list() == ["hmm"]
    page = (tmp_path / "results/report.html").read_text("utf-8")
    assert "lost.npz" in page
    assert str(tmp_path) not in page


def test_a_saved_machine_answers_on_other_talkers_but_not_on_its_own(tmp_path):
    cli("save", make_study(tmp_path / "a"), "hmm", tmp_path / "m.npz")
    saved = '[machines.old]\ntype = "saved"\nfile = "../m.npz"\n'
    other = make_study(tmp_path / "b", saved, talkers=["eve"])
    assert logatome.run(other).summary["accuracy"][0] > 0.8
    assert "was trained on ann" in cli("run", edit_study(tmp_path / "a", saved), status=1)


def start(*arguments):
    return subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stderr=subprocess.PIPE)


def wait_for_entries(out, count):
    deadline = time.monotonic() + 120
    while len(entries := list(out.glob(".logatome/cache/*.npz"))) <= count:
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return {path: path.stat().st_mtime_ns for path in entries}


@pytest.fixture(scope="module")
def long_study(tmp_path_factory):
    """A study of many tasks, and the trials of an undisturbed run."""
    ladder = NOISE.replace("[-6, 6]", str(list(range(-12, 12))))
    study = make_study(tmp_path_factory.mktemp("long"), ladder + HMM + 'train = "matched"\n')
    for path in (study / "audio").iterdir():
        os.utime(path, (1e9, 1e9))  # a file of the last 2 s is always read again
    return study, logatome.run(study).trials


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_resumes_without_redoing_finished_work(long_study, tmp_path, stop):
    study, expected = long_study
    with start("logatome", "run", study, "--out", tmp_path) as process:
        finished = wait_for_entries(tmp_path, 10)
        process.send_signal(getattr(signal, stop))
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert not (tmp_path / "trials.csv").exists()
    assert logatome.run(study, out=tmp_path).trials.equals(expected)
    assert {path: path.stat().st_mtime_ns for path in finished} == finished


def test_a_cluster_that_loses_a_worker_gives_the_local_trials(long_study, tmp_path):
    import psutil
    from distributed import Client, LocalCluster

    study, expected = long_study
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victim, _ = client.run(lambda: psutil.Process().pid).values()
        address = cluster.scheduler_address
        with start("logatome", "run", study, "--out", tmp_path, "--scheduler", address) as process:
            wait_for_entries(tmp_path, 20)
            psutil.Process(victim).kill()
            assert len(list(tmp_path.glob(".logatome/cache/*.npz"))) < 150
            errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert (tmp_path / "trials.csv").read_bytes() == (study / "results/trials.csv").read_bytes()
    assert len(expected) == 32 * 25


def test_own_answers_follow_the_seed_and_the_code_beside_the_machine(tmp_path):
    machine = '[machines.own]\ntype = "python"\nobject = "own.py:score"\n'
    make_study(tmp_path, machine, takes=1)
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "def score(samples, rate_hz, alternatives):\n"
        "    from helper import SIGN\n"
        "    return SIGN * np.random.rand(len(alternatives))\n"
    )
    (tmp_path / "helper.py").write_text("SIGN = 1\n")
    first = logatome.run(tmp_path, jobs=1).trials.sort("file")["response"]
    assert (
        logatome.run(tmp_path, out=tmp_path / "two", jobs=2)
        .trials.sort("file")["response"]
        .equals(first)
    )
    (tmp_path / "helper.py").write_text("SIGN = -1\n")
    second = logatome.run(tmp_path).trials.sort("file")["response"]
    assert (second != first).all()
    (tmp_path / "study.toml").write_text("seed = 2\n" + (tmp_path / "study.toml").read_text())
    assert not logatome.run(tmp_path).trials.sort("file")["response"].equals(second)


def test_a_machine_that_fails_on_a_cluster_costs_no_other_its_trials(tmp_path):
    from distributed import LocalCluster

    make_study(tmp_path, HMM + '[machines.own]\ntype = "python"\nobject = "own.py:score"\n')
    (tmp_path / "own.py").write_text("def score(samples, rate_hz, alternatives):\n    1 / 0\n")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as cluster:
        result = logatome.run(tmp_path, scheduler=cluster.scheduler_address)
    assert "ZeroDivisionError" in result.failures["own"]
    assert result.trials["listener"].to_list() == ["hmm"] * 32
