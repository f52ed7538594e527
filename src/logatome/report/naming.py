"""How each listener is named and drawn, the same throughout a report."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from logatome.report.blocks import Column
from logatome.report.context import Context, MachineInfo
from logatome.report.drawing.chart import Style, numbered_style
from logatome.report.wording import text_column
from logatome.trials import HUMANS


class Labels:
    """The listeners and the words of a report, by the names that the page gives them."""

    def __init__(
        self, sides: Iterable[str], context: Context, *, predictors: Collection[str] = ()
    ) -> None:
        self.context = context
        self.styles = _styles(sides, context.machines, predictors, pooled=context.pooled)
        self.predictors = [side for side in self.styles if side in predictors]
        self.machines = [side for side in self.styles if side != HUMANS and side not in predictors]
        """The recognisers. A predictor is never ranked among them."""
        self.has_people = HUMANS in self.styles

    def name(self, side: str) -> str:
        """A listener's name as it stands in tables and legends."""
        return self.styles[side].name

    def mention(self, side: str) -> str:
        """A listener's name as it stands inside a sentence, such as "people" or "the
        prediction"."""
        if side in self.predictors:
            return "the prediction" + (f" of {side}" if len(self.predictors) > 1 else "")
        return self.context.pooled.lower() if side == HUMANS else self.name(side)

    def label(self, word: str) -> str:
        """The label that people saw for a word, or its id if there is no word list."""
        return self.context.words[word].label if word in self.context.words else word

    def phone(self, target: str) -> str:
        """A target phone, or the label of a word that stands for itself."""
        word = self.context.words.get(target)
        return word.label if word and word.target is None else target

    def glossed(self, target: str) -> str:
        """A target phone with its word, where only one word has it: "ɛ (head)"."""
        words = [word.label for word in self.context.words.values() if word.target == target]
        names_one_word = len(words) == 1 and words[0] != target
        return f"{target} ({words[0]})" if names_one_word else self.phone(target)

    def quoted(self, target: str) -> str:
        """A target phone in quotation marks for a sentence, followed by its word if only one has
        it."""
        phone = self.phone(target)
        return f"“{phone}”{self.glossed(target).removeprefix(phone)}"

    def side_column(self, heading: str = "Listener", name: str = "side") -> Column:
        """A column that names listeners."""
        return replace(text_column(heading, name, self.name), needed=list(self.styles) != [HUMANS])


def _styles(
    listeners: Iterable[str],
    machines: Mapping[str, MachineInfo],
    predictors: Collection[str],
    *,
    pooled: str,
) -> dict[str, Style]:
    """The name, colour and marker of each listener: people first, in black and called `pooled`,
    then the machines in the study's order."""
    present = dict.fromkeys(listeners)
    found = {HUMANS: Style(pooled, in_legend=len(present) > 1)} if HUMANS in present else {}
    ordered = (name for name in {**machines, **present} if name in present and name != HUMANS)
    for number, name in enumerate(ordered):
        found[name] = numbered_style(_labelled(name, machines.get(name)), number)
        if name in predictors:
            label = "Prediction" if name == "predictor" else f"{found[name].name} (prediction)"
            found[name] = replace(found[name], name=label, filled=False, line="--")
    return found


def _labelled(name: str, machine: MachineInfo | None) -> str:
    """A machine's name, followed by "adapted", "semi-open" or "incomplete" where they apply."""
    if machine is None:
        return name
    remarks = {
        "adapted": machine.adapted,
        "semi-open": machine.semi_open,
        "incomplete": machine.failure is not None,
    }
    held = [label for label, holds in remarks.items() if holds]
    return f"{name} ({', '.join(held)})" if held else name
