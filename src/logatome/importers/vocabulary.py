"""Which of the words a written response means, if any."""

from collections.abc import Collection, Container, Iterable, Sequence

import polars as pl

from logatome.corpus.lookup import Names
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, option, some_of

_R_MISSING = "NA"


class Vocabulary:
    """Finds the word that a response means, by its id or else its label.

    An exact spelling comes before one in another case. Words that are `case_sensitive` are found
    only in their own case, as the phones `s` and `S` of SAMPA must be.
    """

    def __init__(self, words: Iterable[Word | str], case_sensitive: Container[str] = ()) -> None:
        self.words = [Word(word, word) if isinstance(word, str) else word for word in words]
        self._labelled: dict[str, list[str]] = {}
        for word in self.words:
            self._labelled.setdefault(word.label, []).append(word.id)
        spellings = [word.id for word in self.words], list(self._labelled)
        self._exact = [Names(names) for names in spellings]
        self._any_case = [Names(n for n in names if n not in case_sensitive) for names in spellings]

    def find(self, text: str) -> str | None:
        """The id of the word, or None. Raises if the text could mean several words."""
        for fold_case, (ids, labels) in ((False, self._exact), (True, self._any_case)):
            if (word := ids.find(text, fold_case=fold_case)) is not None:
                return word
            if (label := labels.find(text, fold_case=fold_case)) is not None:
                if len(words := self._labelled[label]) > 1:
                    raise LogatomeError(f'"{text}" is the label of {some_of(words)}. Give the id.')
                return words[0]
        return None


def missing_in_r(responses: pl.Series, spellings: Collection[str]) -> pl.Series:
    """For each response, whether it is the `NA` that R writes where no answer was given.

    `spellings` are the ids and labels of the words. `NA` is a word if one is spelled so. It is the
    syllable "na" only if another word is written in capitals among the responses too.
    """
    is_na = responses.eq_missing(_R_MISSING)
    if not is_na.any():
        return is_na
    in_capitals = {spelling.upper() for spelling in spellings}
    others = in_capitals - {*spellings, _R_MISSING}
    is_typed_so = _R_MISSING in in_capitals and responses.is_in(list(others)).any()
    return is_na & (not (_R_MISSING in spellings or is_typed_so))


def unspoken_note(responses: Sequence[str]) -> str:
    """A note on responses that are none of the spoken words."""
    return (
        f"These responses were never spoken, and count as errors: {some_of(responses)}. "
        f'If one means "could not tell", name it with {option("reject")}.'
    )
