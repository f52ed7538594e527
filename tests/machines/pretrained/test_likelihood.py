import json
import shutil

import numpy as np
import pytest
from support.machines import DIGITS, accuracy, digits, hear, machine, train

from logatome import cores
from logatome.audio.files import pcm_to_samples, resample
from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.machines.pretrained.model_files import model_folder

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WHISPER = "openai/whisper-tiny"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
WORDS = (Word("0", "zero", spellings=("oh", "0")), Word("3", "three"), Word("x", "who'd hawed"))


def scores_of(settings, words, stimuli):
    return train(settings, words).score(hear(settings, words, stimuli))


def padded(pcm):
    sound = resample(pcm_to_samples(pcm), 8000, 16000)
    return np.pad(sound * (0.9 / np.abs(sound).max()), 4000)


@pytest.fixture(scope="module")
def spoken(data):
    return digits(data, ["jackson", "theo"], 1)


@pytest.fixture(scope="module")
def plain_whisper(spoken):
    """transformers' own forward pass over 30 s, for one stimulus and one spelling at a time."""
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER).eval()
    processor = transformers.WhisperProcessor.from_pretrained(WHISPER)
    processor.tokenizer.set_prefix_tokens("english", "transcribe", predict_timestamps=False)

    def features(sound):
        return processor(sound, sampling_rate=16000, return_tensors="pt").input_features

    def likelihood(heard, text):
        tokens = processor.tokenizer(text).input_ids
        tokens = torch.tensor([tokens[:-1] if text[-1] in ".!?" else tokens])
        logits = model(encoder_outputs=heard, decoder_input_ids=tokens[:, :-1]).logits[0]
        return logits.log_softmax(1)[range(len(logits)), tokens[0, 1:]][3:].sum().item()

    def forms(word):
        texts = {way for text in (word.label, *word.spellings) for way in (text, text.capitalize())}
        return [f" {text}{stop}" for text in texts for stop in ("", ".", "!", "?")]

    stimuli, rows = [spoken[0][0], spoken[0][13]], []
    with torch.inference_mode():
        for sound in map(padded, stimuli):
            gain = 10 ** (2 * (1.4 - features(sound).max().item()))  # a feature's unit is 40 dB
            heard = model.model.encoder(features(gain * sound))
            rows.append(
                [np.logaddexp.reduce([likelihood(heard, t) for t in forms(w)]) for w in WORDS]
            )
    return stimuli, np.array(rows)


def test_whisper_over_the_whole_window_equals_the_plain_computation(plain_whisper):
    stimuli, expected = plain_whisper
    settings = machine(type="pretrained", model=WHISPER, window_s=30)
    assert scores_of(settings, WORDS, stimuli) == pytest.approx(expected, abs=2e-3)


def test_whisper_with_stored_silence_stays_near_the_whole_window(spoken):
    """Leaving out the silence, or its groups' sizes, gives an error of about 2."""
    whole, exact, default = (
        scores_of(machine(type="pretrained", model=WHISPER, **settings), DIGITS, spoken[0])
        for settings in ({"window_s": 30}, {"exact": True}, {})
    )
    for scores, largest_rms_error in ((exact, 0.5), (default, 0.7)):
        assert list(scores.argmax(1)) == list(whole.argmax(1))
        assert np.sqrt(np.mean((scores - whole) ** 2)) < largest_rms_error


def test_exact_keeps_the_window_of_the_first_release():
    def front_ends(**settings):
        return machine(type="pretrained", model=WHISPER, **settings).front_ends(WORDS)

    assert front_ends(exact=True) == front_ends(exact=True, window_s=1.5)
    assert front_ends() == front_ends(window_s=1) != front_ends(window_s=1.5)


def forward_algorithm(emissions, tokens):
    states = np.array([0, *(state for token in tokens for state in (token, 0))])
    may_skip = states[2:] != states[:-2]
    alpha = np.where(np.arange(len(states)) < 2, emissions[0, states], -np.inf)
    for frame in emissions[1:]:
        step = np.append(-np.inf, alpha[:-1])
        skip = np.append([-np.inf] * 2, np.where(may_skip, alpha[:-2], -np.inf))
        alpha = np.logaddexp.reduce([alpha, step, skip]) + frame[states]
    return np.logaddexp(*alpha[-2:])


def test_ctc_equals_the_plain_computation(spoken):
    model = transformers.Wav2Vec2ForCTC.from_pretrained(WAV2VEC2).eval()
    processor = transformers.Wav2Vec2Processor.from_pretrained(WAV2VEC2)
    letters = processor.tokenizer.get_vocab()
    stimuli, expected = [spoken[0][0], spoken[0][13], spoken[0][3]], []
    for sound in map(padded, stimuli):
        whole_tenths = np.pad(sound, (0, -len(sound) % 1600))
        with torch.inference_mode():
            logits = model(
                **processor(whole_tenths, sampling_rate=16000, return_tensors="pt")
            ).logits
        emissions = logits[0].log_softmax(1).double().numpy()
        spelled = [["ZERO", "OH"], ["THREE"], ["WHO'D|HAWED"]]
        expected.append([
            np.logaddexp.reduce([
                forward_algorithm(emissions, [letters[c] for c in text + end])
                for text in texts
                for end in ("", "|")
            ])
            for texts in spelled
        ])  # fmt: skip
    scores = scores_of(machine(type="pretrained", model=WAV2VEC2, exact=True), WORDS, stimuli)
    assert scores == pytest.approx(np.array(expected), abs=5e-3)
    rounded = scores_of(machine(type="pretrained", model=WAV2VEC2), WORDS, stimuli)
    assert list(rounded.argmax(1)) == list(scores.argmax(1))
    assert rounded == pytest.approx(scores, abs=3, rel=0.15)


def test_whisper_recognises_digits_whatever_the_level_batch_and_cores(spoken):
    stimuli, words, _ = spoken
    settings = machine(type="pretrained", model=WHISPER)
    together = scores_of(settings, DIGITS, stimuli)
    assert accuracy(together, DIGITS, words) >= 0.85
    with cores.limit(2):
        assert np.array_equal(scores_of(settings, DIGITS, stimuli), together)
    assert scores_of(settings, DIGITS, [stimuli[12]])[0] == pytest.approx(together[12], abs=1e-3)
    assert scores_of(settings, DIGITS, [stimuli[12] * 4])[0] == pytest.approx(together[12], abs=0.5)


@pytest.mark.parametrize("model", [WHISPER, WAV2VEC2])
def test_silence_is_scored_and_long_stimuli_are_refused(model):
    settings = machine(type="pretrained", model=model, padding_s=0)
    silences = [np.zeros(0, np.int16), np.zeros(4000, np.int16)]
    assert not np.isnan(scores_of(settings, DIGITS, silences)).any()
    with pytest.raises(LogatomeError, match="at most 30 s"):
        scores_of(settings, DIGITS, [np.zeros(8000 * 31, np.int16)])


def test_words_that_cannot_be_spelled_or_told_apart_are_named(spoken):
    words = (Word("sh", "aʃa"), Word("low", "ada"), Word("high", "ADA"))
    settings = machine(type="pretrained", model=WAV2VEC2)
    unspelled, alike = train(settings, words).notes
    assert "cannot spell sh" in unspelled
    assert "low, high alike" in alike
    assert list(np.isfinite(scores_of(settings, words, spoken[0][:1])[0])) == [False, True, True]
    with pytest.raises(LogatomeError, match="can spell none of aʃa"):
        scores_of(settings, words[:1], spoken[0][:1])


def test_the_language_is_checked_and_used(spoken):
    english, german = (
        scores_of(machine(type="pretrained", model=WHISPER, language=name), WORDS, spoken[0][:1])
        for name in ("en", "German")
    )
    assert english[0, 0] > german[0, 0]
    with pytest.raises(LogatomeError, match='Did you mean "german"'):
        train(machine(type="pretrained", model=WHISPER, language="germn"), WORDS)


def test_a_folder_beside_the_study_is_a_model_known_by_its_content(tmp_path, spoken):
    shutil.copytree(model_folder(WHISPER), tmp_path / "mine")
    local, hub = (machine(tmp_path, type="pretrained", model=name) for name in ("mine", WHISPER))
    assert np.array_equal(*(scores_of(one, WORDS, spoken[0][:1]) for one in (local, hub)))
    assert str(tmp_path) not in local.describe()
    before = local.outside_inputs()
    with (tmp_path / "mine" / "config.json").open("a", encoding="utf-8") as file:
        file.write("\n")
    assert local.outside_inputs() != before


def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config), encoding="utf-8")
    (tmp_path / "model.safetensors").touch()
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')", encoding="utf-8")
    with pytest.raises(LogatomeError, match="never run"):
        train(machine(type="pretrained", model=str(tmp_path)), WORDS)
    assert not (tmp_path / "ran").exists()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(LogatomeError, match="absent: not the folder of a model"):
        machine(tmp_path, type="pretrained", model="./absent").outside_inputs()


def test_a_word_scores_the_same_in_a_closed_set_of_several_trees(spoken):
    from logatome.machines.pretrained.whisper import _NODES_AT_ONCE

    texts = [f"{first}{middle}{last}" for first in "aeiou" for middle in "bdgptk" for last in "aio"]
    others = [Word(text, text) for text in texts]
    assert len(others) > _NODES_AT_ONCE
    settings, stimuli = machine(type="pretrained", model=WHISPER, exact=True), spoken[0][:3]
    among = scores_of(settings, [WORDS[1], *others, WORDS[0], WORDS[2]], stimuli)
    assert among[:, [-2, 0, -1]] == pytest.approx(scores_of(settings, WORDS, stimuli), abs=1e-3)
    assert among[:, 1:-2:9] == pytest.approx(scores_of(settings, others[::9], stimuli), abs=1e-3)
