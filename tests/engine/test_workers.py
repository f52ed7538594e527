"""The machines' work gives the same results however it is shared out."""

import os
import threading

import pytest
from support.small_study import GLIDES, HMM, RATE_HZ, TALKERS, make_study, say

import logatome
from logatome import cores, workers
from logatome.engine import runner
from logatome.engine.machine_trials import run_machines
from logatome.study.study import open_study

BABBLE = '[conditions]\nbabble = [{ type = "noise", kind = "babble", snr_db = [0, 6, 12] }]\n'
OTHERS = (
    '[machines.lda]\ntype = "discriminant"\ntrain = "mixed"\ndraws = 2\n'
    '[machines.predictor]\ntype = "predictor"\ndraws = 1\n'
)


@pytest.fixture
def sent(monkeypatch):
    """Sends all portable work to a worker, and lists the items that it finished."""
    items, do = [], workers.Pool.do

    def noted(pool, work, item, hear):
        result = do(pool, work, item, hear)
        items.append(item)
        return result

    def by_worker(sharing, item):
        if sharing._portable and cores.budget().cores > 1:
            with turn:  # one worker is enough
                sharing._under_way = 2
                return sharing._by_worker(item)
        return sharing._work(item, sharing._advance)

    turn = threading.Lock()
    monkeypatch.setattr(cores, "available", lambda: 2)
    monkeypatch.setattr(workers.Pool, "do", noted)
    monkeypatch.setattr(workers._Sharing, "do", by_worker)
    return items


def answers(study, out, jobs):
    with open_study(study, out=out, jobs=jobs) as opened:
        found = run_machines(opened.job_plan())
    assert not found.failures
    return found.rows.rows(), {name: table.rows() for name, table in found.scores.items()}


def test_workers_give_the_very_scores_of_one_core(tmp_path, sent, caplog):
    study = make_study(tmp_path / "study", BABBLE + HMM + OTHERS, takes=1)
    assert answers(study, tmp_path / "two", 2) == answers(study, tmp_path / "one", 1)
    machines = {unit.machine for item in sent for unit in getattr(item, "answer", ())}
    assert machines == {"hmm", "lda", "predictor"}
    assert not caplog.messages


def test_workers_render_the_very_stimuli_of_one_core(tmp_path, sent, caplog):
    study = make_study(tmp_path / "study", BABBLE, takes=1)
    one, two = (logatome.render(study, out=tmp_path / str(n), jobs=n) for n in (1, 2))
    assert two.table.equals(one.table)
    for path in one.table["path"]:
        assert (tmp_path / "2" / path).read_bytes() == (tmp_path / "1" / path).read_bytes()
    assert sent
    assert not caplog.messages


@pytest.mark.parametrize("has_step", [False, True])
def test_objects_from_memory_stay_in_the_calling_process(tmp_path, sent, caplog, has_step):
    pids, lock = [], threading.Lock()  # a lock cannot be pickled

    def own(samples, rate_hz, alternatives=None):
        with lock:
            pids.append(os.getpid())
        return alternatives[0] if alternatives else samples / 2

    said = [(word, talker) for talker in TALKERS for word in GLIDES]
    corpus = {"audio": [say(*each) for each in said], "rate_hz": RATE_HZ}
    corpus |= {"word": [word for word, _ in said], "talker": [talker for _, talker in said]}
    study = logatome.Study(
        corpus=corpus,
        conditions={"a": [{"type": "function", "function": own}] if has_step else []},
        machines={"own": own, "lda": {"type": "discriminant"}},
    )
    rows, _ = answers(study, tmp_path, 2)
    assert len(rows) == 2 * len(said)
    assert len(pids) >= len(said)
    machines = {unit.machine for item in sent for unit in getattr(item, "answer", ())}
    assert machines == (set() if has_step else {"lda"})
    assert not caplog.messages


def test_a_choice_too_large_to_hold_is_tested_in_blocks_with_the_same_scores(tmp_path, monkeypatch):
    study = make_study(tmp_path / "study", BABBLE + HMM + "[split]\nfolds = 2\n")
    expected = answers(study, tmp_path / "whole", 1)
    held, test = [], runner.Runner._test

    def noted(self, unit, items, model, extracted):
        held.append(len(extracted.digests))
        return test(self, unit, items, model, extracted)

    monkeypatch.setattr(runner, "SPEECH_FOR_A_CORE_S", 1)
    monkeypatch.setattr(runner, "_BLOCK", 7)
    monkeypatch.setattr(runner.Runner, "_test", noted)
    assert answers(study, tmp_path / "blocks", 1) == expected
    assert max(held) == 7
