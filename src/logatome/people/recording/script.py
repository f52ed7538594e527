"""What each talker is asked, and what they say in which order."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from logatome.corpus.words import Word, in_carrier
from logatome.design.order import shuffled_apart
from logatome.people.forms import Question, built_in_texts
from logatome.people.recording.settings import (
    LONGEST_TAKE_S,
    RECORDING_TEXTS,
    STYLES,
    RecordingSettings,
)
from logatome.seeds import derive_rng
from logatome.storage.digests import digest

_LONGEST_WORD_S = 10
_PAUSE_IN_A_WORD_S = 0.35
"""Longer than the closure of a stop. A longer pause parts two sounds."""


class Prompt(NamedTuple):
    """One recording that a talker is asked for. `style` is empty if the study has no styles."""

    word: str
    style: str
    take: int

    @property
    def key(self) -> str:
        """The id by which the page refers to this prompt. Editing the study does not change it."""
        return digest(*self)


@dataclass(frozen=True)
class Script:
    """The script of a recording session: the texts, the questions, and each talker's prompts."""

    settings: RecordingSettings
    words: Mapping[str, Word]
    seed: int
    channel: int = 1
    known_attributes: Collection[str] = ()
    """The attributes that the tables of words and talkers give already, and so are not asked."""
    carrier: str | None = None
    """The phrase in which each test word is spoken."""
    _prompts: dict[str, dict[str, Prompt]] = field(default_factory=dict, repr=False)

    @cached_property
    def texts(self) -> dict[str, str]:
        """Every text that talkers read, by name: the built-in ones, or the study's own wording."""
        texts = built_in_texts(RECORDING_TEXTS, self.settings.language) | self.settings.texts
        if self.carrier:
            texts |= {name: texts[f"{name}_phrase"] for name in ("start", "again_several")}
        return texts | self.settings.texts

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        """The questions that talkers are asked about themselves: the study's own, or else sex, age
        and dialect, except where the study's tables give these already."""
        if self.settings.questions is not None:
            return self.settings.questions
        sexes = tuple(self.texts[f"sex_{name}"] for name in ("female", "male", "other"))
        usual = (
            Question(name="sex", text=self.texts["ask_sex"], choices=sexes),
            Question(name="age", text=self.texts["ask_age"], min=0),
            Question(name="dialect", text=self.texts["ask_dialect"]),
        )
        return tuple(question for question in usual if question.name not in self.known_attributes)

    @cached_property
    def size(self) -> int:
        """The number of prompts for each talker."""
        return len(self.prompts(""))

    def prompts(self, talker: str) -> dict[str, Prompt]:
        """A talker's prompts in their order, by key."""
        if talker not in self._prompts:
            self._prompts[talker] = {prompt.key: prompt for prompt in self._in_order(talker)}
        return self._prompts[talker]

    def _in_order(self, talker: str) -> Iterator[Prompt]:
        """Yield a talker's prompts in random order, all first takes before any second, so that a
        talker who stops early leaves a balanced corpus. Training items come last."""
        styles, last = self.settings.styles or ("",), None
        tested = [word.id for word in self.words.values() if not word.training_only]
        for take in range(1, self.settings.takes + 1):
            if not tested:
                break
            rng = derive_rng(self.seed, "prompts", talker, take)
            left = {word: rng.permutation(len(styles)).tolist() for word in tested}
            order = shuffled_apart(tested * len(styles), rng, after=last)
            yield from (Prompt(word, styles[left[word].pop()], take) for word in order)
            last = order[-1]
        training = [word.id for word in self.words.values() if word.training_only]
        for take in range(1, self.settings.training_takes + 1):
            rng = derive_rng(self.seed, "training prompts", talker, take)
            yield from (Prompt(training[n], "", take) for n in rng.permutation(len(training)))

    def shown(self, prompt: Prompt) -> dict[str, Any]:
        """What the page needs to show a prompt and to cut its take."""
        word, settings = self.words[prompt.word], self.settings
        carrier = None if word.training_only else self.carrier
        is_sentence = " " in word.label or carrier is not None
        wording = settings.instructions.get(prompt.style, self.texts.get(f"style_{prompt.style}"))
        silence_s = settings.silence_s * (2 if is_sentence else 1)
        is_own_style = prompt.style not in ("", *STYLES)  # it may be whispered, or spelt out
        has_pauses = is_sentence or word.training_only or is_own_style or prompt.style == "slow"
        longest_s = LONGEST_TAKE_S if is_sentence or word.training_only else _LONGEST_WORD_S
        return {
            "key": prompt.key,
            "label": (in_carrier(word, carrier) if carrier else word).label,
            "style": prompt.style,
            "instruction": wording,
            "pre_roll_s": settings.pre_roll_s,
            "seconds": None if word.training_only else settings.seconds,
            "silence_s": silence_s,
            "pause_s": silence_s if has_pauses else min(_PAUSE_IN_A_WORD_S, silence_s),
            "longest_s": max(longest_s, settings.seconds or 0),
            "has_voice": not is_own_style,
        }
