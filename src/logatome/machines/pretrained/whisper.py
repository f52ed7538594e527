"""Whisper, run layer by layer so that a short word does not cost a window of 30 s.

The window is nearly all silence. To score a word, the keys and values of that silence are computed
once and stored, and only the frames near the word are computed afresh, attending to both. All the
spellings pass through the decoder together, as one tree of tokens.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import gelu, scaled_dot_product_attention

from logatome.errors import LogatomeError, did_you_mean

_LOUDEST = 1.4
"""The largest input feature, to which every sound is scaled: that of speech near full scale."""
_FLOOR = _LOUDEST - 2  # 80 dB below, where Whisper's front end puts silence
_ENDINGS = ".!?。！؟۔"
"""Marks that end a sentence. The first token of "！" starts every full-width mark."""
_WITHOUT_SPACES = ("zh", "yue", "ja", "th", "lo", "my")
_WITH_DANDA = ("hi", "mr", "ne", "sa", "bn", "as", "pa")  # its first token also starts letters
_PREDICTIONS_AT_ONCE = 160  # each over 50,000 tokens

Memory = dict[torch.nn.Module, tuple[torch.Tensor, torch.Tensor]]
"""For each attention over the audio, its keys and values throughout a window."""


class Whisper:
    """A loaded model of the Whisper family."""

    def __init__(self, model: Any, extractor: Any, tokenizer: Any) -> None:
        self.model, self._extractor, self._tokenizer = model, extractor, tokenizer
        self.rate_hz: int = extractor.sampling_rate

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
        tree = _Tree.of(spellings, self._prompt_length, self.model.device)
        endings = [self._tokenizer.eos_token_id, *{self._tokens(mark)[0] for mark in _ENDINGS}]
        heard = self._encode(self._features(sounds), self._silence)[-1]
        states = self._decode(heard, tree, self._silence)[:, self._prompt_length - 1 :]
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
        features = self._extractor(
            list(sounds), sampling_rate=self.rate_hz, padding="longest", return_tensors="pt"
        ).input_features.to(self.model.device)
        loudest, softest = features.amax((1, 2), True), features.amin((1, 2), True)
        return torch.where(loudest > softest, features + (_LOUDEST - loudest), _FLOOR)

    @cached_property
    def _silence(self) -> Memory:
        memory: Memory = {}
        shape = (1, self._extractor.feature_size, self._extractor.nb_max_frames)
        heard = self._encode(torch.full(shape, _FLOOR, device=self.model.device), memory)[-1]
        for layer in self.model.model.decoder.layers:
            memory[layer.encoder_attn] = _keys_and_values(layer.encoder_attn, heard)
        return memory

    def _encode(self, features: torch.Tensor, memory: Memory) -> list[torch.Tensor]:
        encoder = self.model.model.encoder
        x = gelu(encoder.conv2(gelu(encoder.conv1(features)))).transpose(1, 2)
        outputs = [x + encoder.embed_positions.weight[: x.shape[1]]]
        for layer in encoder.layers:
            normal = layer.self_attn_layer_norm(outputs[-1])
            x = outputs[-1] + _attend(layer.self_attn, normal, normal, memory)
            outputs.append(_feed_forward(layer, x))
        outputs[-1] = encoder.layer_norm(outputs[-1])
        return outputs

    def _decode(self, heard: torch.Tensor, tree: "_Tree", memory: Memory) -> torch.Tensor:
        decoder = self.model.model.decoder
        x = (decoder.embed_tokens(tree.tokens) + decoder.embed_positions.weight[tree.depths])[None]
        for layer in decoder.layers:
            normal = layer.self_attn_layer_norm(x)
            x = x + _attend(layer.self_attn, normal, normal, {}, tree.ancestors)
            x = x.expand(len(heard), -1, -1)
            x = x + _attend(layer.encoder_attn, layer.encoder_attn_layer_norm(x), heard, memory)
            x = _feed_forward(layer, x)
        return decoder.layer_norm(x)


def _feed_forward(layer: Any, x: torch.Tensor) -> torch.Tensor:
    return x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))


def _heads(attention: Any, x: torch.Tensor) -> torch.Tensor:
    return x.unflatten(2, (attention.num_heads, -1)).transpose(1, 2)


def _keys_and_values(attention: Any, source: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return _heads(attention, attention.k_proj(source)), _heads(attention, attention.v_proj(source))


def _attend(
    attention: Any,
    x: torch.Tensor,
    source: torch.Tensor,
    memory: Memory,
    mask: torch.Tensor | None = None,
) -> torch.Tensor:
    """Apply one attention layer from the queries `x` to the frames of `source`.

    The first call stores the layer's keys and values in `memory`. Later calls may give a shorter
    `source`, which is continued with the stored frames.
    """
    fresh = _keys_and_values(attention, source)
    stored = memory.setdefault(attention, fresh)
    keys, values = (
        torch.cat([new, old[:, :, new.shape[2] :].expand(len(new), -1, -1, -1)], dim=2)
        for new, old in zip(fresh, stored, strict=True)
    )
    queries = _heads(attention, attention.q_proj(x))
    mixed = scaled_dot_product_attention(queries, keys, values, attn_mask=mask)
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))


@dataclass(frozen=True)
class _Tree:
    """A prefix tree of the spellings' tokens, whose root is the prompt that they share."""

    tokens: torch.Tensor
    depths: torch.Tensor
    ancestors: torch.Tensor
    """Shape (nodes, nodes): whether the column lies on the way to the row."""
    step_nodes: torch.Tensor
    """Shape (lists, steps): the node that predicts each token, counted from the prompt's last."""
    step_tokens: torch.Tensor
    step_counts: torch.Tensor
    """0 past the end of a list, and else 1."""
    last_nodes: torch.Tensor

    @staticmethod
    def of(spellings: Sequence[tuple[int, ...]], prompt: int, device: torch.device) -> "_Tree":
        nodes: dict[tuple[int, ...], int] = {}
        ways = [
            [nodes.setdefault(tokens[: end + 1], len(nodes)) for end in range(len(tokens))]
            for tokens in spellings
        ]
        ancestors = np.zeros((len(nodes), len(nodes)), bool)
        steps = np.zeros((3, len(ways), max(map(len, spellings)) - prompt), np.int64)
        for row, (tokens, way) in enumerate(zip(spellings, ways, strict=True)):
            ancestors[np.ix_(way, way)] = np.tri(len(way), dtype=bool)
            before = np.subtract(way[prompt - 1 : -1], prompt - 1)
            steps[:, row, : len(before)] = before, tokens[prompt:], np.ones_like(before)
        parts = (
            [node[-1] for node in nodes],
            [len(node) - 1 for node in nodes],
            ancestors,
            *steps,
            [way[-1] - (prompt - 1) for way in ways],
        )
        return _Tree(*(torch.as_tensor(part, device=device) for part in parts))
