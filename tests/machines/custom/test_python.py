import pickle
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support.machines import VOWELS, accuracy, hear, machine, train, vowels

from logatome.errors import LogatomeError

MANUAL = Path(__file__).parents[3] / "docs" / "machines.md"
STIMULI = vowels([9])[0]


def own(folder, code, name="own.py:listen", **settings):
    (folder / "own.py").write_text(code, encoding="utf-8")
    return machine(folder, type="python", object=name, **settings)


def scores_of(settings, words=VOWELS, stimuli=STIMULI):
    return train(settings, words).score(hear(settings, words, stimuli))


def test_the_example_in_the_manual_learns_and_recognises(tmp_path):
    text = MANUAL.read_text(encoding="utf-8")
    code, section = re.search(r"```python\n(.*?)```.*?```toml\n(.*?)```", text, re.DOTALL).groups()
    assert len((code + section).splitlines()) < 20
    (settings,) = tomllib.loads(section)["machines"].values()
    (tmp_path / settings["object"].partition(":")[0]).write_text(code, encoding="utf-8")
    example = machine(tmp_path, **settings)
    assert example.learns
    stimuli, words, _ = vowels([4, 5])
    model = train(example, VOWELS, vowels([1, 2, 3]))
    assert accuracy(model.score(hear(example, VOWELS, stimuli)), VOWELS, words) > 0.9


def test_a_function_may_answer_in_four_ways_and_print_as_it_likes(tmp_path):
    code = """
def listen(samples, rate_hz, alternatives, text):
    print("thinking")
    return [text, "banana", None, alternatives[0], [rate_hz, samples[0], -1]][len(samples) - 1]
"""
    settings = own(tmp_path, code, options={"text": " Who'd!"})
    stimuli = [np.full(n, 2**14, np.int16) for n in range(1, 6)]
    no = -np.inf
    expected = [[no, no, 0], [no] * 3, [no] * 3, [0, no, no], [8000, 0.5, -1]]
    assert not settings.learns
    assert scores_of(settings, stimuli=stimuli).tolist() == expected
    assert pickle.loads(pickle.dumps(settings)).outside_inputs() == settings.outside_inputs()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["own.py"]


def test_random_answers_do_not_depend_on_the_other_stimuli(tmp_path):
    settings = own(tmp_path, "import numpy\ndef listen(s, r, a): return numpy.random.rand(len(a))")
    together = scores_of(settings)
    assert len(np.unique(together)) == together.size
    assert np.array_equal(scores_of(settings, stimuli=STIMULI[3:4])[0], together[3])


def test_what_one_fold_learns_cannot_reach_another(tmp_path):
    code = """
class Listen:
    heard = set()
    def learn(self, sounds, rate_hz, words, talkers): self.heard.update(talkers)
    def score(self, samples, rate_hz, alternatives): return [len(self.heard)] * 3
"""
    settings = own(tmp_path, code, "own:Listen")
    models = [train(settings, VOWELS, vowels([talker])) for talker in (1, 2)]
    assert [model.score(hear(settings, VOWELS, STIMULI))[0, 0] for model in models] == [1, 1]


def test_an_entry_point_is_found_by_its_name(tmp_path, monkeypatch):
    package = tmp_path / "ears-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: ears\nVersion: 1\n", encoding="utf-8")
    (package / "entry_points.txt").write_text("[logatome.machines]\nears = own:listen\n", "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    code = "def listen(s, r, a): return 'hod'"
    assert list(scores_of(own(tmp_path, code, "ears")).argmax(axis=1)) == [1] * len(STIMULI)
    with pytest.raises(LogatomeError, match='Did you mean "ears"'):
        scores_of(own(tmp_path, code, "ear"))


def test_editing_its_code_or_its_files_changes_its_inputs(tmp_path):
    def inputs():
        code = "import helper\ndef listen(s, r, a, weights): pass"
        return own(tmp_path, code, options={"weights": "w.txt"}, depends_on=["d"]).outside_inputs()

    (tmp_path / "d").mkdir()
    files = [tmp_path / name for name in ("helper.py", "w.txt", "d/more.txt")]
    for file in files:
        file.touch()
    seen = [inputs()]
    for file in files:
        file.write_text("1", encoding="utf-8")
        seen.append(inputs())
    assert len(set(map(tuple, seen))) == 4
    assert inputs() == seen[-1]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def listen(s, r, a):\n    1 / 0", r"own\.py, line 2: ZeroDivisionError"),
        ("def listen(", "SyntaxError"),
        ("def listens(s, r, a): pass", 'Did you mean "listens"'),
        ("class listen: pass", "a method `score`"),
        ("import os\ndef listen(s, r, a): os._exit(7)", "ended with status 7"),
        ("def listen(s, r, a): return [1, 2]", "a score for each of the 3"),
        ("def listen(s, r, a): return [1, 2, float('nan')]", "none NaN"),
    ],
)
def test_a_failure_says_what_happened(tmp_path, code, message):
    with pytest.raises(LogatomeError, match=message):
        scores_of(own(tmp_path, code))


def test_a_machine_that_hangs_is_stopped(tmp_path):
    settings = own(tmp_path, "def listen(s, r, a):\n    __import__('time').sleep(999)", timeout_s=4)
    model = train(settings, VOWELS)
    for _ in range(2):
        with pytest.raises(LogatomeError, match="no answer within 4 s"):
            model.score(hear(settings, VOWELS, STIMULI))
    assert model.ask.__self__.child.process.poll() is not None


def test_it_is_described_without_the_users_folders(tmp_path):
    settings = machine(tmp_path, type="python", object="/home/ann/asr/mine.py:Mine")
    assert settings.describe() == "an external recogniser (mine.py:Mine)"
