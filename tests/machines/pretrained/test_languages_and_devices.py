"""Heads for several languages, models of phones, scripts without spaces, and GPUs.

The CTC models are tiny ones with random weights, saved as transformers saves the published ones.
"""

import json
import time
from types import SimpleNamespace

import numpy as np
import pytest
from support.machines import hear, machine, train, vowels

from logatome import cores
from logatome.audio.files import pcm_to_samples
from logatome.corpus.words import Word
from logatome.errors import LogatomeError
from logatome.machines.saved import save_machine

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from safetensors.torch import save_file  # noqa: E402

from logatome.machines.pretrained import devices  # noqa: E402
from logatome.machines.pretrained.network import in_batches  # noqa: E402

PCM = vowels([1], rate_hz=16000)[0][0][:3200]
SOUND = np.pad(pcm_to_samples(PCM) * (0.9 / np.abs(pcm_to_samples(PCM)).max()), 4000)


def vocabulary(symbols):
    return {symbol: n for n, symbol in enumerate(["<pad>", "<s>", "</s>", "<unk>", *symbols])}


def tiny_model(size, **options):
    config = transformers.Wav2Vec2Config(
        vocab_size=size,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        conv_dim=[8] * 7,
        do_stable_layer_norm=True,
        initializer_range=0.5,
        ctc_loss_reduction="sum",
        **options,
    )
    return transformers.Wav2Vec2ForCTC(config).eval()


def save(folder, model, tokenizer, symbols, **options):
    (folder / "vocab.json").write_text(json.dumps(symbols), encoding="utf-8")
    tokenizer(folder / "vocab.json", **options).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    model.save_pretrained(folder)


def scores(folder, words, **settings):
    one = machine(type="pretrained", model=str(folder), exact=True, **settings)
    return train(one, words).score(hear(one, words, [PCM], 16000))[0]


def their_likelihood(model, tokens):
    inputs = transformers.Wav2Vec2FeatureExtractor()(SOUND, sampling_rate=16000).input_values
    with torch.inference_mode():
        return -model(torch.tensor(np.array(inputs)), labels=torch.tensor([tokens])).loss.item()


def test_the_head_of_the_language_is_loaded_or_the_language_refused(tmp_path):
    torch.manual_seed(0)
    symbols = {"eng": vocabulary("ab|"), "deu": vocabulary("üba|"), "fra": vocabulary("ab|")}
    english, german = (
        tiny_model(len(symbols[code]), adapter_attn_dim=4) for code in ("eng", "deu")
    )
    save(tmp_path, english, transformers.Wav2Vec2CTCTokenizer, symbols, target_lang="eng")
    adapter = {name: weights.data for name, weights in german._get_adapters().items()}
    save_file(adapter, tmp_path / "adapter.deu.safetensors")
    theirs = transformers.Wav2Vec2ForCTC.from_pretrained(
        tmp_path, target_lang="deu", ignore_mismatched_sizes=True
    )
    words = [Word("aba", "aba"), Word("übü", "übü")]
    expected = [
        np.logaddexp(*(their_likelihood(theirs, tokens + end) for end in ([], [7])))
        for tokens in ([6, 5, 6], [4, 5, 4])
    ]
    assert scores(tmp_path, words, language="deu") == pytest.approx(expected, abs=1e-2)
    assert np.isfinite(scores(tmp_path, words)).tolist() == [True, False]
    with pytest.raises(LogatomeError, match="ISO 639-3, such as deu"):
        scores(tmp_path, words, language="de")
    with pytest.raises(LogatomeError, match=r"lacks the file adapter\.fra"):
        scores(tmp_path, words, language="fra")


@pytest.mark.parametrize(
    ("tokenizer", "settings"),
    [("Wav2Vec2PhonemeCTCTokenizer", {}), ("Wav2Vec2CTCTokenizer", {"writes": "phones"})],
)
def test_a_model_of_phones_scores_the_phones(tmp_path, tokenizer, settings):
    torch.manual_seed(0)
    symbols = vocabulary(["a", "aː", "ɡ", "t", "ʃ", "tʃ", "d", "ʒ"])
    model = tiny_model(len(symbols))
    options = {"word_delimiter_token": None} if settings else {"do_phonemize": False}
    save(tmp_path, model, getattr(transformers, tokenizer), symbols, **options)
    published = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(published | {"do_phonemize": True}))
    phones = {
        "ˈa: g a": [5, 6, 4],
        "a t͡ʃ a": [4, 9, 4],
        "a t ʃ a": [4, 7, 8, 4],
        "dʒ a": [10, 11, 4],
    }
    words = [Word(text, "unread", tuple(text.split())) for text in [*phones, "a θ a"]]
    expected = [*(their_likelihood(model, tokens) for tokens in phones.values()), -np.inf]
    assert scores(tmp_path, words, **settings) == pytest.approx(expected, abs=1e-2)
    with pytest.raises(LogatomeError, match="no `phones` for aba"):
        scores(tmp_path, [Word("aba", "aba")], **settings)
    with pytest.raises(LogatomeError, match="no choice of languages"):
        scores(tmp_path, words, language="de", **settings)


def test_a_model_is_asked_about_the_carrier_again_once_its_tokenizer_changes(tmp_path):
    symbols = vocabulary("ab|")
    save(tmp_path, tiny_model(len(symbols)), transformers.Wav2Vec2CTCTokenizer, symbols)
    one = machine(type="pretrained", model=str(tmp_path))
    assert one.hears_carrier
    of_phones = {"tokenizer_class": "Wav2Vec2PhonemeCTCTokenizer"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(of_phones), encoding="utf-8")
    assert not one.hears_carrier


def test_whisper_scores_chinese_as_it_writes_it():
    name, words = "openai/whisper-tiny", [Word("4", "四"), Word("10", "十")]
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name).eval()
    processor = transformers.WhisperProcessor.from_pretrained(
        name, language="zh", task="transcribe"
    )

    def features(sound):
        return processor(sound, sampling_rate=16000, return_tensors="pt").input_features

    def likelihood(text):
        tokens = processor.tokenizer(text).input_ids
        tokens = torch.tensor([tokens[:-1] if text[-1] in "。.!?" else tokens])
        logits = model(encoder_outputs=heard, decoder_input_ids=tokens[:, :-1]).logits[0]
        return logits.log_softmax(1)[range(len(logits)), tokens[0, 1:]][3:].sum().item()

    with torch.inference_mode():
        gain = 10 ** (2 * (1.4 - features(SOUND).max().item()))
        heard = model.model.encoder(features(gain * SOUND))
        expected = [
            np.logaddexp.reduce([likelihood(word.label + end) for end in ("", "。", "!", "?")])
            for word in words
        ]
    assert scores(name, words, language="zh", window_s=30) == pytest.approx(expected, abs=0.2)


def test_a_gpu_gets_one_batch_at_a_time():
    network = SimpleNamespace(rate_hz=100, model=SimpleNamespace(device=torch.device("mps")))
    running, seen = [], []

    def work(sounds, _):
        running.append(1)
        time.sleep(0.02)
        seen.append(len(running))
        running.pop()
        return torch.zeros(len(sounds))

    stimuli = [np.ones(100 * seconds, np.int16) for seconds in range(1, 7)]
    with cores.limit(2):
        in_batches(network, stimuli, 100, work, padding_s=0, step_s=1, shortest_s=1)
    assert seen == [1] * 6


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(LogatomeError, match=r'"cuda:99", but PyTorch finds only .*cpu'):
        scores("openai/whisper-tiny", [Word("a", "a")], device="cuda:99")


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("is_saved", [False, True])
def test_answers_are_reused_only_by_a_computer_that_rounds_alike(
    tmp_path, monkeypatch, exact, is_saved
):
    symbols, words = vocabulary("ab|"), (Word("a", "a"), Word("b", "b"))
    save(tmp_path, tiny_model(len(symbols)), transformers.Wav2Vec2CTCTokenizer, symbols)
    one = machine(type="pretrained", model=str(tmp_path), exact=exact)
    if is_saved:
        save_machine(tmp_path / "file", one, {words: train(one, words)}, rate_hz=8000, talkers=[])
        one = machine(tmp_path, type="saved", file="file")

    def key_with(largest_weight, has_bfloat16, gpus):
        monkeypatch.setattr(devices, "largest_weight", lambda: largest_weight)
        monkeypatch.setattr(devices, "has_bfloat16", lambda: has_bfloat16)
        monkeypatch.setattr(devices, "_present", lambda: [*gpus, "cpu"])
        return one.key()

    computers = [(127, True, []), (127, False, []), (63, False, []), (127, True, ["cuda:0"])]
    assert len({key_with(*computer) for computer in computers}) == (1 if exact else 4)
    assert key_with(127, True, ["cuda:0"]) == key_with(63, False, ["cuda:0"])


def test_work_for_a_clusters_gpus_can_be_planned_on_a_computer_without_one():
    on_gpu = machine(type="pretrained", model="openai/whisper-tiny", device="cuda:99")
    assert on_gpu.key() == on_gpu.key()
