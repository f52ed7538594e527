"""The results of APEX 3 and 4, which are XML."""

from collections.abc import Sequence
from xml.etree import ElementTree

from logatome.errors import LogatomeError
from logatome.importers.importer import AnswerFile, Importer, RawTrials
from logatome.tables.grids import Grid, records_grid

_OLD_NAMES = {"correctanswer": "correct_answer", "result": "correct"}
"""APEX 3.0 has these in `<corrector>`. Later versions have them in `<procedure>`."""


class Apex(Importer):
    """Reads the answer of each `<trial>`. The word is its correct answer."""

    name = "APEX"
    suffixes = (".apr",)
    signatures = (("apex_trial", "answer"),)
    columns = {
        "listener": ("subject",),
        "file": ("stimulus",),
        "word": ("correct_answer",),
        "response": ("answer",),
        "rt_ms": ("responsetime",),
        "level": ("parameter",),
        "set": (),
    }
    bookkeeping = "apex_trial|correct|correct_answer|answer"

    def names_for(self, role: str) -> Sequence[str]:
        """The level is what a track adapts. A session's `level` and `set` are its own settings."""
        return self.columns[role] if role in ("level", "set") else super().names_for(role)

    def parse(self, file: AnswerFile) -> Grid | None:
        if not file.text.lstrip().startswith("<") or "<apex:results" not in file.text[:5000]:
            return None
        if "<!ENTITY" in file.text:
            raise LogatomeError(f"{file.path}: its XML defines entities, which APEX never does.")
        try:
            root = ElementTree.fromstring(file.text.lstrip())
        except ElementTree.ParseError as error:
            raise LogatomeError(
                f"{file.path}: this is not whole XML ({error}). The file may be cut short."
            ) from None
        session = {"subject": root.findtext("general/subject", "")}
        session |= {p.get("name", ""): p.text or "" for p in root.iterfind("parameters/parameter")}
        # A virtual trial only tells the level at which an adaptive track would have gone on.
        trials = (trial for trial in root.iterfind("trial") if trial.get("type") != "virtual")
        records = [session | _values(trial) for trial in trials]
        return records_grid(file.path, list(enumerate(records, 1)), unit="trial")

    def select(self, trials: RawTrials) -> None:
        """Read the trials as scored right or wrong if the correct button is always the same, since
        the experimenter then used the buttons to score spoken answers."""
        words, told = trials.role("word"), {"word", "response", "correct"}
        same = words.n_unique() == 1 and trials.role("file").n_unique() > 1
        if same and "correct" in trials.table.cells and not told & set(trials.settings.columns):
            trials.roles.pop("word", None)
            trials.roles.pop("response", None)
            trials.roles["correct"], trials.open_set = "correct", True

    def finish(self, trials: RawTrials) -> None:
        """Correct answers are the ids of buttons, as answers are, so `keys` renames both."""
        if "word" in trials.roles:
            trials.put("word", trials.role("word").replace(trials.settings.keys))


def _values(trial: ElementTree.Element) -> dict[str, str]:
    values = {"apex_trial": trial.get("id", ""), "answer": ""}
    for path in ("procedure//*", "corrector/*", "responsetime"):
        for leaf in trial.iterfind(path):
            if not len(leaf):
                values[leaf.get("name") or _OLD_NAMES.get(leaf.tag, leaf.tag)] = leaf.text or ""
    for field in trial.iterfind("screenresult/element"):  # such as the experimenter's own score
        if (text := field.text or "").strip() and text != values["answer"]:
            values.setdefault(field.get("id", ""), text)
    return values
