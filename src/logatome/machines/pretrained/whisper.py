"""Whisper, run layer by layer so that a short word does not cost a window of 30 s.

The window is nearly all silence. To score a word, the keys and values of that silence are computed
once and stored, and only the frames near the word are computed afresh, attending to both. The
spellings pass through the decoder together, as trees of tokens.

Every spelling is scored to its end, however unlikely its start: the results hold the score of each
alternative, and an ensemble weighs how far each lies below the best.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import gelu, scaled_dot_product_attention

from logatome.errors import LogatomeError, did_you_mean
from logatome.machines.pretrained.silence import Frames, Silence
from logatome.machines.pretrained.token_tree import Spelling, TokenTree, in_branches

_LOUDEST = 1.4
"""The largest input feature, to which every sound is scaled: that of speech near full scale."""
_FLOOR = _LOUDEST - 2  # 80 dB below, where Whisper's front end puts silence
_ENDINGS = ".!?。！؟۔"
"""Marks that end a sentence. The first token of "！" starts every full-width mark."""
_WITHOUT_SPACES = ("zh", "yue", "ja", "th", "lo", "my")
_WITH_DANDA = ("hi", "mr", "ne", "sa", "bn", "as", "pa")  # its first token also starts letters
_NODES_AT_ONCE = 80
"""The size of a tree of tokens. The decoder's attention grows with its square."""
_PREDICTIONS_AT_ONCE = 96
_PREDICTIONS_AT_ONCE_ON_GPU = 512
"""A prediction has a number for every token of the vocabulary, and so takes 200 kB."""
_MULTILINGUAL_VOCABULARY = 51865

Attention = Any
"""An attention layer of transformers' Whisper, of which only the weights are used."""
SilenceAfter = Mapping[Attention, Frames]
"""For each layer that attends to the audio, the silent frames that follow those of a stimulus."""
SilentWindow = dict[Attention, Silence]
"""What each such layer computes when the whole window is silent."""


class Whisper:
    """A loaded model of the Whisper family."""

    def __init__(self, model: Any, extractor: Any, tokenizer: Any, *, exact: bool) -> None:
        self.model, self._extractor, self._tokenizer = model, extractor, tokenizer
        self.rate_hz: int = extractor.sampling_rate
        self._exact = exact
        self._silences: dict[int, SilenceAfter] = {}

    def layers(self, sounds: NDArray[np.float32]) -> Sequence[torch.Tensor]:
        """The encoder's input and each layer's output, in a window cut to the sounds' length."""
        return self._encode(self._features(sounds), {})

    def spell(self, text: str, language: str) -> list[Spelling]:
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
        self, sounds: NDArray[np.float32], spellings: Sequence[Spelling]
    ) -> torch.Tensor:
        """Shape (sounds, spellings): the log probability of the tokens, and of an ending next."""
        features, device = self._features(sounds), self.model.device
        silence = self._silence_after(features.shape[2] // 2)  # the encoder halves the frame rate
        audio = self._for_decoder(self._encode(features, silence)[-1])
        scores = torch.empty((len(sounds), len(spellings)), device=device)
        for branch in in_branches(spellings, _NODES_AT_ONCE):
            tree = TokenTree.of([spellings[i] for i in branch], self._prompt_length, device)
            scores[:, branch] = self._score_tree(tree, audio, silence)
        return scores

    def _score_tree(
        self, tree: TokenTree, audio: Sequence[Frames], silence: SilenceAfter
    ) -> torch.Tensor:
        states = self._decode(tree, audio, silence)[:, self._prompt_length - 1 :]
        at_once = _PREDICTIONS_AT_ONCE if states.is_cpu else _PREDICTIONS_AT_ONCE_ON_GPU
        scores = []
        for some in states.split(max(at_once // states.shape[1], 1)):
            logits = self.model.proj_out(some)
            log_p = torch.log_softmax(logits, 2, out=logits if logits.is_cpu else None)
            steps = log_p[:, tree.step_predictions, tree.step_tokens] * tree.is_step
            ending = log_p[:, :, self._endings].logsumexp(2)[:, tree.last_predictions]
            scores.append(steps.sum(2) + ending)
        return torch.cat(scores)

    @cached_property
    def _endings(self) -> torch.Tensor:
        """The tokens that may follow a word: the end of the text, or of a sentence."""
        marks = {self._tokens(mark)[0] for mark in _ENDINGS}
        return torch.tensor([self._tokenizer.eos_token_id, *marks], device=self.model.device)

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    @cached_property
    def _special_tokens(self) -> Mapping[str, int]:
        return self._tokenizer.get_added_vocab()

    @property
    def _is_multilingual(self) -> bool:
        return bool(self.model.config.vocab_size >= _MULTILINGUAL_VOCABULARY)

    @property
    def _prompt_length(self) -> int:
        return 4 if self._is_multilingual else 2

    def _language_code(self, language: str) -> str:
        from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

        code = TO_LANGUAGE_CODE.get(language.lower(), language.lower())
        known = LANGUAGES if self._is_multilingual else ("en",)
        if code not in known or f"<|{code}|>" not in self._special_tokens:
            raise LogatomeError(
                f'`language` is "{language}", which this model does not know.'
                + did_you_mean(language, TO_LANGUAGE_CODE if self._is_multilingual else known)
            )
        return code

    def _prompt(self, code: str) -> list[int]:
        """The tokens that ask for a transcript in this language, with no timestamps."""
        task = (code, "transcribe") if self._is_multilingual else ()
        names = ("startoftranscript", *task, "notimestamps")
        return [self._special_tokens[f"<|{name}|>"] for name in names]

    def _features(self, sounds: NDArray[np.float32]) -> torch.Tensor:
        """Shape (sounds, mel bands, frames): log spectra, each with its peak at `_LOUDEST`."""
        options = {"sampling_rate": self.rate_hz, "padding": "longest", "return_tensors": "pt"}
        each = [self._extractor(sound, **options).input_features for sound in sounds]
        features = torch.cat(each).to(self.model.device)
        loudest, softest = features.amax((1, 2), True), features.amin((1, 2), True)
        return torch.where(loudest > softest, features + (_LOUDEST - loudest), _FLOOR)

    @cached_property
    def _silent_window(self) -> SilentWindow:
        window: SilentWindow = {}
        device = self.model.device
        shape = (1, self._extractor.feature_size, self._extractor.nb_max_frames)
        encoded = self._encode(torch.full(shape, _FLOOR, device=device), {}, keep_in=window)[-1]
        prompt, tokens = self._prompt("en"), range(300, 5000, 50)  # any, for the decoder's queries
        spellings = [(*prompt, *tokens[i : i + 4]) for i in range(0, len(tokens), 4)]
        tree = TokenTree.of(spellings, len(prompt), device)
        self._decode(tree, self._for_decoder(encoded), {}, keep_in=window)
        return window

    def _silence_after(self, frames: int) -> SilenceAfter:
        if frames not in self._silences:
            self._silences[frames] = {
                attention: silence.after(frames, exact=self._exact)
                for attention, silence in self._silent_window.items()
            }
        return self._silences[frames]

    def _encode(
        self, features: torch.Tensor, silence: SilenceAfter, keep_in: SilentWindow | None = None
    ) -> list[torch.Tensor]:
        """The input of the encoder's layers and the output of each: (sounds, frames, size)."""
        encoder = self.model.model.encoder
        # One at a time, as the features are: the last bit depends on the size of the batch,
        # and rounding to 8 bits would magnify that.
        x = torch.cat([gelu(encoder.conv2(gelu(encoder.conv1(f[None])))).mT for f in features])
        outputs = [x + encoder.embed_positions.weight[: x.shape[1]]]
        for layer in encoder.layers:
            normal = layer.self_attn_layer_norm(outputs[-1])
            frames = _frames(layer.self_attn, normal)
            x = outputs[-1] + _attend(layer.self_attn, normal, frames, silence, keep_in=keep_in)
            outputs.append(_feed_forward(layer, x))
        outputs[-1] = encoder.layer_norm(outputs[-1])
        return outputs

    def _for_decoder(self, encoded: torch.Tensor) -> list[Frames]:
        """The encoder's output as each layer of the decoder attends to it."""
        layers = self.model.model.decoder.layers
        return [_frames(layer.encoder_attn, encoded) for layer in layers]

    def _decode(
        self,
        tree: TokenTree,
        audio: Sequence[Frames],
        silence: SilenceAfter,
        keep_in: SilentWindow | None = None,
    ) -> torch.Tensor:
        """The decoder's output, of shape (sounds, nodes, size)."""
        decoder = self.model.model.decoder
        x = (decoder.embed_tokens(tree.tokens) + decoder.embed_positions.weight[tree.depths])[None]
        for layer, frames in zip(decoder.layers, audio, strict=True):
            normal = layer.self_attn_layer_norm(x)
            text = _frames(layer.self_attn, normal)
            x = x + _attend(layer.self_attn, normal, text, {}, allowed=tree.ancestors)
            x = x.expand(len(frames.keys), -1, -1)  # up to here, the same for every sound
            normal = layer.encoder_attn_layer_norm(x)
            x = x + _attend(layer.encoder_attn, normal, frames, silence, keep_in=keep_in)
            x = _feed_forward(layer, x)
        return decoder.layer_norm(x)


def _feed_forward(layer: Any, x: torch.Tensor) -> torch.Tensor:
    return x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))


def _in_heads(attention: Attention, x: torch.Tensor) -> torch.Tensor:
    return x.unflatten(2, (attention.num_heads, -1)).transpose(1, 2)


def _frames(attention: Attention, source: torch.Tensor) -> Frames:
    """A layer's keys and values of `source`."""
    keys, values = attention.k_proj(source), attention.v_proj(source)
    return Frames(_in_heads(attention, keys), _in_heads(attention, values))


def _attend(
    attention: Attention,
    x: torch.Tensor,
    frames: Frames,
    silence: SilenceAfter,
    *,
    allowed: torch.Tensor | None = None,
    keep_in: SilentWindow | None = None,
) -> torch.Tensor:
    """Apply one attention layer from each row of `x` to the `frames` that it is `allowed` to see,
    by default all, and to the `silence` after them. Those of a silent window go to `keep_in`."""
    queries = _in_heads(attention, attention.q_proj(x))
    if keep_in is not None:
        keep_in[attention] = Silence(queries, frames.keys, frames.values)
    if attention in silence:
        frames = frames.followed_by(silence[attention])
    mask = frames.log_counts if allowed is None else allowed
    mixed = scaled_dot_product_attention(queries, frames.keys, frames.values, attn_mask=mask)
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))
