"""Models of the wav2vec 2.0 family: their layers, and their CTC likelihood of a spelling."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from logatome.machines.pretrained.token_tree import Spelling
from logatome.tables.text import normal

_TIES_AND_STRESS = str.maketrans("", "", "\u0361\u035cˈˌ")


class Ctc:
    """A loaded model. Without a tokenizer, as for the machine `encoder`, only `layers` works."""

    def __init__(self, model: Any, extractor: Any, tokenizer: Any) -> None:
        self.model, self._extractor, self._tokenizer = model, extractor, tokenizer
        self.rate_hz: int = extractor.sampling_rate

    def layers(self, sounds: NDArray[np.float32]) -> Sequence[torch.Tensor]:
        """The transformer's input and each layer's output."""
        return self.model(**self._inputs(sounds), output_hidden_states=True).hidden_states

    def spell(self, text: str, language: str) -> list[Spelling]:
        """The tokens of `text` in the model's own letter case; none if it lacks a letter."""
        blank, unknown = self.model.config.pad_token_id, self._tokenizer.unk_token_id
        for form in (text, text.upper(), text.lower()):
            tokens = tuple(self._tokenizer.encode(form, add_special_tokens=False))
            if tokens and blank not in tokens and unknown not in tokens:
                return self._with_word_end(tokens)
        return []

    def spell_phones(self, phones: Sequence[str]) -> list[Spelling]:
        """The tokens of a word's `phones`; none if the model lacks one.

        A phone that is no token, such as an affricate or a diphthong, may be a run of tokens.
        """
        special = set(self._tokenizer.all_special_ids)
        known = {normal(s): n for s, n in self._tokenizer.get_vocab().items() if n not in special}
        longest_first = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
        symbols = [
            symbol
            for phone in map(normal, phones)
            for symbol in (
                [phone]
                if phone in known
                else re.findall(f"{longest_first}|.", phone.translate(_TIES_AND_STRESS))
            )
        ]
        if not symbols or not all(symbol in known for symbol in symbols):
            return []
        return self._with_word_end(tuple(known[symbol] for symbol in symbols))

    def _with_word_end(self, tokens: Spelling) -> list[Spelling]:
        """The tokens, also followed by the mark between words, with which some models end."""
        between = getattr(self._tokenizer, "word_delimiter_token_id", None)
        if between is None or between == self._tokenizer.unk_token_id:
            return [tokens]
        if between >= self.model.config.vocab_size:  # the tokenizer's default, never written
            return [tokens]
        return [tokens, (*tokens, between)]

    def likelihoods(
        self, sounds: NDArray[np.float32], spellings: Sequence[Spelling]
    ) -> torch.Tensor:
        """The log probability of each spelling for each sound, summed over all CTC alignments."""
        emissions = self.model(**self._inputs(sounds)).logits.log_softmax(2).cpu()
        targets = torch.tensor([token for tokens in spellings for token in tokens])
        losses = [
            torch.nn.functional.ctc_loss(
                frames[:, None].expand(-1, len(spellings), -1),
                targets,
                [len(frames)] * len(spellings),
                [len(tokens) for tokens in spellings],
                blank=self.model.config.pad_token_id,
                reduction="none",
            )
            for frames in emissions
        ]
        return -torch.stack(losses)

    def _inputs(self, sounds: NDArray[np.float32]) -> Any:
        inputs = self._extractor(list(sounds), sampling_rate=self.rate_hz, return_tensors="pt")
        return inputs.to(self.model.device)
