"""From the button that was pressed to its label, where the labels are fixed or change by trial."""

import json
import re
from collections.abc import Sequence

import polars as pl

from logatome.corpus.words import REJECTION
from logatome.errors import LogatomeError, option, some_of
from logatome.importers.importer import RawTrials


def labels_in(choices: str) -> list[str]:
    """The labels in a list of JSON or Python, or with `|`, `;` or commas between them."""
    try:
        labels = json.loads(choices) if choices.startswith("[") else None
    except (ValueError, RecursionError):
        labels = [label.strip(" '\"") for label in choices.strip("[]").split(",")]
    labels = labels or choices.split(next((mark for mark in "|;" if mark in choices), ","))
    return [re.sub("<[^<>]*>", "", str(label)).strip() for label in labels]


def _label(index: str, labels: Sequence[str]) -> str:
    number = re.fullmatch(r"([0-9]{1,6})(\.0+)?", index)
    if number is None or int(number[1]) >= len(labels):
        raise LogatomeError(
            f'the response "{index}" is not the index of one of the {len(labels)} buttons, '
            "which count from 0."
        )
    return labels[int(number[1])]


def refuse_fixed_labels(trials: RawTrials) -> None:
    """Refuse `buttons` or `keys` where columns seem to give their labels anew for each trial."""
    settings, taken = trials.settings, trials.roles.values()
    labels = {*(settings.buttons or ()), *settings.keys.values()}
    if not labels or not trials.is_open("choices"):
        return
    varied = [c for c in trials.table.cells if c.name not in taken and c.n_unique() > 1]
    lists = [c.name for c in varied if len(labels & set(labels_in(c[0]))) > 1]
    place = r"(?i)left|right|button|btn|choice|option"
    single = [c.name for c in varied if re.search(place, c.name) and labels & set(c.unique())]
    if names := lists[:1] or (single if len(single) > 1 else []):
        keys = option("buttons", list(settings.keys))
        raise LogatomeError(
            f"{trials.table.path}: the buttons seem to change from trial to trial. Name the "
            f"columns of their labels, in order, as in "
            f"{option('columns', {'choices': ','.join(names)})}"
            f"{f', and the responses in the same order, as in {keys},' if settings.keys else ''} "
            f"in place of fixed labels. If they stay, add {option('columns', {'choices': ''})}."
        )


def pressed_labels(trials: RawTrials, pressed: pl.Series, buttons: Sequence[str]) -> pl.Series:
    """The label of the button for each of the responses `pressed`, or null where that is null.

    Without `choices`, `buttons` are the labels. With them, each trial has its own labels, and
    `buttons` are the responses that stand for the first of them, the second and so on.
    """
    settings, choices = trials.settings, trials.role("choices")
    keyed = len(settings.keys) > 1 and set(settings.keys) & set(pressed.unique())
    if keyed and choices.filter(choices != "").n_unique() > 1:
        raise LogatomeError(
            f"{trials.table.path}: the texts of the buttons change from trial to trial, as in "
            f"{some_of(choices.unique(maintain_order=True), most=2)}, so no response stands for "
            f"one word. Leave out {option('keys')}. If the responses are not indices from 0, list "
            f"them in the order of the texts, as in {option('buttons', list(settings.keys))}."
        )

    def label(response: str, offered: str) -> str:
        if offered and response in buttons:
            return _label(str(buttons.index(response)), labels_in(offered))
        if response in (REJECTION, *settings.reject, *settings.keys) or not (offered or buttons):
            return response
        if not offered:
            return _label(response, buttons)
        if not response[:1].isdigit():
            if response in labels_in(offered):
                return response
            raise LogatomeError(
                f'nothing tells which of the texts {offered} the response "{response}" stands for. '
                f"List the responses in the order of the texts with {option('buttons')}."
            )
        return _label(response, labels_in(offered))

    return trials.table.recode(label, pressed, choices)


def take_closed_sets(trials: RawTrials) -> None:
    """Where the labels of each trial's buttons are known, let their number give chance. They are
    also its closed set, if there are several such sets and each stimulus keeps to one."""
    choices, settings = trials.role("choices"), trials.settings
    words = {}
    for text in choices.unique():
        labels = labels_in(text) if text else settings.buttons or ()
        meant = {settings.keys.get(label, label) for label in labels}
        words[text] = sorted(meant - {"", REJECTION, *settings.reject})
    if min(map(len, words.values()), default=0) < 2:
        return
    if trials.is_open("alternatives"):
        trials.put("alternatives", choices.replace({t: str(len(w)) for t, w in words.items()}))
    sets = choices.replace({text: " ".join(each) for text, each in words.items()})
    stimuli = trials.role("word" if "word" in trials.roles else "file")
    keeps_to_one = pl.DataFrame({"a": stimuli, "b": sets}).n_unique() == stimuli.n_unique()
    if trials.is_open("set") and sets.n_unique() > 1 and keeps_to_one:
        trials.put("set", sets)
