"""Whisper, run layer by layer so that a short word does not cost a window of 30 s.

The window is nearly all silence. To score a word, the keys and values of that silence are computed
once and stored, and only the frames near the word are computed afresh, attending to both. All the
spellings pass through the decoder together, as one tree of tokens.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import gelu, pad, scaled_dot_product_attention

from logatome.errors import LogatomeError, did_you_mean
from logatome.machines.pretrained.silence import Frames, Silence
from logatome.machines.pretrained.token_tree import TokenTree

_LOUDEST = 1.4
"""The largest input feature, to which every sound is scaled: that of speech near full scale."""
_FLOOR = _LOUDEST - 2  # 80 dB below, where Whisper's front end puts silence
_ENDINGS = ".!?。！؟۔"
"""Marks that end a sentence. The first token of "！" starts every full-width mark."""
_WITHOUT_SPACES = ("zh", "yue", "ja", "th", "lo", "my")
_WITH_DANDA = ("hi", "mr", "ne", "sa", "bn", "as", "pa")  # its first token also starts letters
_PREDICTIONS_AT_ONCE = 96  # each over 50,000 tokens

Following = Mapping[torch.nn.Module, Frames]
"""For each attention over the audio, the silent frames that follow those of the stimulus."""
Noted = dict[torch.nn.Module, Silence]


class Whisper:
    """A loaded model of the Whisper family."""

    def __init__(self, model: Any, extractor: Any, tokenizer: Any, *, exact: bool) -> None:
        self.model, self._extractor, self._tokenizer = model, extractor, tokenizer
        self.rate_hz: int = extractor.sampling_rate
        self._exact = exact
        self._following: dict[int, Following] = {}

    def layers(self, sounds: NDArray[np.float32]) -> Sequence[torch.Tensor]:
        """The encoder's input and each layer's output, in a window cut to the sounds' length."""
        return self._encode(self._features(sounds), {})

    def spell(self, text: str, language: str) -> list[tuple[int, ...]]:
        """The prompt followed by the tokens of `text`, as it is and with a capital. It starts
        with a space and, in a language that is written without spaces, also with none."""
        code = self._language_code(language)
        prompt = self._prompt(code)
        spelled = (
            self._tokens(start + form + end)
            for start in ((" ", "") if code in _WITHOUT_SPACES else (" ",))
            for form in (text, text[0].upper() + text[1:])
            for end in (("", "।") if code in _WITH_DANDA else ("",))
        )
        room = self.model.config.max_target_positions - len(prompt)
        return [(*prompt, *tokens) for tokens in spelled if len(tokens) <= room]

    def likelihoods(
        self, sounds: NDArray[np.float32], spellings: Sequence[tuple[int, ...]]
    ) -> torch.Tensor:
        """Shape (sounds, spellings): the log probability of the tokens, and of an ending next."""
        tree = TokenTree.of(spellings, self._prompt_length, self.model.device)
        endings = [self._tokenizer.eos_token_id, *{self._tokens(mark)[0] for mark in _ENDINGS}]
        features = self._features(sounds)
        silence = self._silence_after(features.shape[2] // 2)
        heard = self._encode(features, silence)[-1]
        states = self._decode(heard, tree, silence)[:, self._prompt_length - 1 :]
        scores = []
        for some in states.split(max(_PREDICTIONS_AT_ONCE // states.shape[1], 1)):
            chances = self.model.proj_out(some).log_softmax(2)
            steps = chances[:, tree.step_nodes, tree.step_tokens] * tree.step_counts
            scores.append(steps.sum(2) + chances[:, :, endings].logsumexp(2)[:, tree.last_nodes])
        return torch.cat(scores)

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    @property
    def _is_multilingual(self) -> bool:
        return bool(self.model.config.vocab_size >= 51865)

    @property
    def _prompt_length(self) -> int:
        return 4 if self._is_multilingual else 2

    def _language_code(self, language: str) -> str:
        from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

        code = TO_LANGUAGE_CODE.get(language.lower(), language.lower())
        known = LANGUAGES if self._is_multilingual else ("en",)
        if code not in known or f"<|{code}|>" not in self._tokenizer.get_added_vocab():
            raise LogatomeError(
                f'`language` is "{language}", which this model does not know.'
                + did_you_mean(language, TO_LANGUAGE_CODE if self._is_multilingual else known)
            )
        return code

    def _prompt(self, code: str) -> list[int]:
        task = (code, "transcribe") if self._is_multilingual else ()
        names = [f"<|{name}|>" for name in ("startoftranscript", *task, "notimestamps")]
        return list(self._tokenizer.convert_tokens_to_ids(names))

    def _features(self, sounds: NDArray[np.float32]) -> torch.Tensor:
        options = {"sampling_rate": self.rate_hz, "padding": "longest", "return_tensors": "pt"}
        each = [self._extractor(sound, **options).input_features for sound in sounds]
        features = torch.cat(each).to(self.model.device)
        loudest, softest = features.amax((1, 2), True), features.amin((1, 2), True)
        return torch.where(loudest > softest, features + (_LOUDEST - loudest), _FLOOR)

    @cached_property
    def _silent_window(self) -> Noted:
        noted: Noted = {}
        device = self.model.device
        shape = (1, self._extractor.feature_size, self._extractor.nb_max_frames)
        heard = self._encode(torch.full(shape, _FLOOR, device=device), {}, noted)[-1]
        prompt, tokens = self._prompt("en"), range(300, 5000, 50)  # any, for the decoder's queries
        spellings = [(*prompt, *tokens[i : i + 4]) for i in range(0, len(tokens), 4)]
        self._decode(heard, TokenTree.of(spellings, len(prompt), device), {}, noted)
        return noted

    def _silence_after(self, frames: int) -> Following:
        if frames not in self._following:
            self._following[frames] = {
                attention: silence.after(frames, exact=self._exact)
                for attention, silence in self._silent_window.items()
            }
        return self._following[frames]

    def _encode(
        self, features: torch.Tensor, silence: Following, noted: Noted | None = None
    ) -> list[torch.Tensor]:
        encoder = self.model.model.encoder
        # One at a time, as the features are: the last bit depends on the size of the batch,
        # and rounding to 8 bits would magnify that.
        x = torch.cat([gelu(encoder.conv2(gelu(encoder.conv1(f[None])))).mT for f in features])
        outputs = [x + encoder.embed_positions.weight[: x.shape[1]]]
        for layer in encoder.layers:
            normal = layer.self_attn_layer_norm(outputs[-1])
            x = outputs[-1] + _attend(layer.self_attn, normal, normal, silence, noted)
            outputs.append(_feed_forward(layer, x))
        outputs[-1] = encoder.layer_norm(outputs[-1])
        return outputs

    def _decode(
        self, heard: torch.Tensor, tree: TokenTree, silence: Following, noted: Noted | None = None
    ) -> torch.Tensor:
        decoder = self.model.model.decoder
        x = (decoder.embed_tokens(tree.tokens) + decoder.embed_positions.weight[tree.depths])[None]
        for layer in decoder.layers:
            normal = layer.self_attn_layer_norm(x)
            x = x + _attend(layer.self_attn, normal, normal, {}, None, tree.ancestors)
            x = x.expand(len(heard), -1, -1)
            normal = layer.encoder_attn_layer_norm(x)
            x = _feed_forward(layer, x + _attend(layer.encoder_attn, normal, heard, silence, noted))
        return decoder.layer_norm(x)


def _feed_forward(layer: Any, x: torch.Tensor) -> torch.Tensor:
    return x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))


def _attend(
    attention: Any,
    x: torch.Tensor,
    source: torch.Tensor,
    silence: Following,
    noted: Noted | None,
    mask: torch.Tensor | None = None,
) -> torch.Tensor:
    """Apply one attention layer from the queries `x` to the frames of `source`, and to the
    `silence` that follows them. Its queries, keys and values are noted in `noted`."""
    queries, keys, values = (
        each.unflatten(2, (attention.num_heads, -1)).transpose(1, 2)
        for each in (attention.q_proj(x), attention.k_proj(source), attention.v_proj(source))
    )
    if noted is not None:
        noted[attention] = Silence(queries, keys, values)
    if attention in silence:
        stored = silence[attention]
        if stored.log_counts is not None:
            mask = pad(stored.log_counts, (keys.shape[2], 0))
        keys = torch.cat([keys, stored.keys.expand(len(keys), -1, -1, -1)], dim=2)
        values = torch.cat([values, stored.values.expand(len(keys), -1, -1, -1)], dim=2)
    mixed = scaled_dot_product_attention(queries, keys, values, attn_mask=mask)
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))
