"""Reading and writing a study's tables of words and of talkers."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from logatome.corpus.lookup import Names
from logatome.corpus.model import Recording
from logatome.corpus.words import ONE_SET, REJECTION, Word, closed_sets
from logatome.errors import LogatomeError, some_of
from logatome.tables.read import Table, read_table
from logatome.tables.text import normal

_WORD_COLUMNS = ("label", "phones", "target", "set", "spellings", "use")


def _rows(table: Table, column: str) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Yield each row's position, its id in `column`, and its other cells. Ids must be distinct."""
    if table.cells.is_empty():
        raise LogatomeError(f"{table.path}: there is no {column} under the header.")
    names = table.ids(column, column)
    for position, row in enumerate(table.cells.iter_rows(named=True)):
        del row[column]
        yield position, names[position], row


def with_attributes(recordings: Sequence[Recording], path: Path) -> list[Recording]:
    """Add to the recordings the attributes in the table at `path`. Its first column names an
    attribute that they have already, and so picks each recording's row."""
    table = read_table(path, optional=list(recordings[0].attributes))
    key = table.cells.columns[0]
    if key not in recordings[0].attributes:
        raise LogatomeError(
            f'{path}: its first column is "{key}", but must be one of the recordings\' '
            f"attributes ({some_of(recordings[0].attributes) or 'they have none'})."
        )
    rows = {name: row for _, name, row in _rows(table, key)}
    names = Names(rows)
    found = {}
    for value in sorted({recording.attributes[key] for recording in recordings}):
        if (name := names.find(value)) is None:
            raise LogatomeError(f'{path}: it has no row for the {key} "{value}".')
        found[value] = rows[name]
    extended = ({**r.attributes, **found[r.attributes[key]]} for r in recordings)
    return [
        Recording(r.file, r.path, r.word, r.talker, attributes, r.start_s, r.end_s)
        for r, attributes in zip(recordings, extended, strict=True)
    ]


def _as_ipa(phones: str) -> str:
    bare = phones[1:-1].strip() if phones[:1] + phones[1:][-1:] in ("//", "[]") else phones
    return normal(bare).replace(":", "ː")


def read_talkers(path: Path) -> dict[str, dict[str, str]]:
    """Read a table of talkers. Returns the attributes of each talker, by id."""
    return {name: row for _, name, row in _rows(read_table(path, required=["talker"]), "talker")}


def _with_shared_ids(table: Table) -> Table:
    """The table of words, in which a word that is listed twice has the id `WORD@SET` each time."""
    word = pl.col("word")
    ids = pl.when(word.is_duplicated() & (word != "")).then(word + "@" + pl.col("set"))
    return replace(table, cells=table.cells.with_columns(ids.otherwise(word)))


def shared_words(words: Mapping[str, Word]) -> dict[str, list[Word]]:
    """The words that stand in several closed sets, under the name that they share."""
    shared: dict[str, list[Word]] = {}
    for word in words.values():
        if (name := word.id.removesuffix(f"@{word.set}")) not in words:
            shared.setdefault(name, []).append(word)
    return shared


def in_their_sets(recordings: Sequence[Recording], words: Mapping[str, Word]) -> list[Recording]:
    """Assign the recordings of words that are in several closed sets. A recording goes to the set
    that its attribute `set` names, or else to every such set, under the name `STEM@SET`.
    """
    shared, placed = shared_words(words), []
    for recording in recordings:
        if not (choices := shared.get(recording.word)):
            placed.append(recording)
        elif named := recording.attributes.get("set"):
            sets = {word.set: word.id for word in choices}
            if (found := Names(list(sets)).find(named)) is None:
                raise LogatomeError(
                    f'{recording.path}: "{recording.word}" is in the closed sets {some_of(sets)}, '
                    f'and not in "{named}".'
                )
            placed.append(recording._replace(word=sets[found]))
        else:
            stem, suffix = posixpath.splitext(recording.file)
            placed += [
                recording._replace(file=f"{stem}@{w.set}{suffix}", word=w.id) for w in choices
            ]
    return sorted(placed, key=lambda recording: recording.file) if shared else placed


def read_words(path: Path) -> dict[str, Word]:
    """Read and check a table of words. Returns the words by id, in the table's order."""
    return table_to_words(read_table(path, required=["word"], optional=_WORD_COLUMNS))


def table_to_words(table: Table) -> dict[str, Word]:
    """Check a table with the column `word`, and return its words by id."""
    has_sets = "set" in table.cells.columns and (table.cells["set"] != "").any()
    words: dict[str, Word] = {}
    for position, name, row in _rows(_with_shared_ids(table) if has_sets else table, "word"):
        label, phones, target, group, spellings, use = (row.pop(c, "") for c in _WORD_COLUMNS)
        training_only = use.lower() == "training"
        if name == REJECTION:
            raise table.error(position, f'"{REJECTION}" stands for a rejection, so it is no word.')
        if use.lower() not in ("", "test", "training"):
            raise table.error(position, f'`use` is "{use}", but must be "test" or "training".')
        if has_sets and not group and not training_only:
            raise table.error(position, f'"{name}" has no `set`, though other words have one.')
        words[name] = Word(
            id=name,
            label=label or table.cells["word"][position],
            phones=tuple(_as_ipa(phones).split()),
            target=_as_ipa(target) or None,
            set=group or ONE_SET,
            spellings=tuple(s.strip() for s in spellings.split("|") if s.strip()),
            training_only=training_only,
            attributes=row,
        )
    for group, members in closed_sets(words.values()).items():
        if len(members) < 2:
            raise LogatomeError(
                f'{table.path}: the closed set "{group}" has only the word "{members[0].id}", '
                "so there is nothing to choose."
            )
    return words


def words_to_table(words: Sequence[Word]) -> pl.DataFrame:
    """The words as a table that `read_words` reads. Empty optional columns are left out."""
    rows = [
        {
            "word": word.id,
            "label": word.label,
            "phones": " ".join(word.phones) or None,
            "target": word.target,
            "set": None if word.set == ONE_SET else word.set,
            "spellings": "|".join(word.spellings) or None,
            "use": "training" if word.training_only else None,
            **word.attributes,
        }
        for word in words
    ]
    table = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))
    return table.drop(name for name in table.columns[4:] if table[name].null_count() == len(table))
