"""What holds for every trained machine that needs no PyTorch and is no HMM."""

import numpy as np
import pytest
from support.machines import DIGITS, VOWELS, accuracy, digits, hear, machine, train, vowels

from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.machines.mlp import gradients


@pytest.fixture(params=["mlp", "discriminant"])
def settings(request):
    return machine(type=request.param)


@pytest.mark.parametrize("rate_hz", [8000, 44100])
def test_learns_from_few_talkers_whatever_the_level_and_silence(settings, rate_hz):
    model = train(settings, VOWELS, vowels([1, 2, 3], rate_hz=rate_hz), rate_hz)
    stimuli, words, _ = vowels([4, 5], rate_hz=rate_hz)
    moved = [np.pad(pcm // 4, (rate_hz // 2, rate_hz // 5)) for pcm in stimuli]
    for heard in (stimuli, moved):
        assert accuracy(model.score(hear(settings, VOWELS, heard, rate_hz)), VOWELS, words) == 1


def test_a_score_depends_on_no_other_stimulus_and_is_never_nan(settings):
    model = train(settings, VOWELS, vowels([1], takes=1))
    stimuli = [*vowels([2])[0], np.zeros(0, np.int16), np.zeros(900, np.int16), np.int16([9] * 50)]
    together = model.score(hear(settings, VOWELS, stimuli))
    assert np.isfinite(together).all()
    for pcm, row in zip(stimuli, together, strict=True):
        assert np.array_equal(model.score(hear(settings, VOWELS, [pcm]))[0], row)


def test_a_word_without_examples_is_named_and_never_chosen(settings):
    model = train(settings, VOWELS, vowels([1, 2], words=VOWELS[::2]))
    scores = model.score(hear(settings, VOWELS, vowels([3])[0]))
    assert list(np.isfinite(scores).all(axis=0)) == [True, False, True]
    assert "No training talker said a," in model.notes[0]
    with pytest.raises(LogatomeError, match="none of the words e"):
        train(settings, [Word("e", "head")])


@pytest.mark.parametrize(("kind", "least"), [("mlp", 0.6), ("discriminant", 0.85)])
def test_recognises_real_digits_of_new_talkers(data, kind, least):
    settings = machine(type=kind)
    model = train(settings, DIGITS, digits(data, ["george", "jackson", "lucas", "nicolas"], 8))
    stimuli, words, _ = digits(data, ["theo", "yweweler"], 5)
    assert accuracy(model.score(hear(settings, DIGITS, stimuli)), DIGITS, words) > least


def test_the_perceptrons_gradients_equal_finite_differences():
    rng = np.random.default_rng(1)
    shapes = {
        "hidden_weights": (4, 5),
        "hidden_biases": 5,
        "output_weights": (5, 3),
        "output_biases": 3,
    }
    layers = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    inputs, targets = rng.normal(size=(6, 4)), np.eye(3)[rng.integers(3, size=6)]

    def loss(at):
        hidden = np.tanh(inputs @ at["hidden_weights"] + at["hidden_biases"])
        odds = np.exp(hidden @ at["output_weights"] + at["output_biases"])
        return -np.log((odds * targets).sum(1) / odds.sum(1)).mean()

    for name, gradient in gradients(layers, inputs, targets).items():
        step = 1e-6 * rng.normal(size=gradient.shape)
        change = loss(layers | {name: layers[name] + step}) - loss(layers)
        assert change == pytest.approx((gradient * step).sum(), rel=1e-3)
