"""The names of the files that `logatome record` writes, such as `ann/ann_up_fast_1.wav`.

Withdrawals know takes by how these names start, so the rule is part of the stored format.
"""

from logatome.storage.atomic import safe_name


def _shortened(talker: str) -> str:
    return talker[:16]


def take_folder(talker: str) -> str:
    """The name of the folder of a talker's takes."""
    return safe_name(_shortened(talker))


def take_prefix(talker: str) -> str:
    """How the file name of each of a talker's takes starts."""
    return safe_name(f"{_shortened(talker)}_")


def take_stem(talker: str, word: str, style: str, take: int) -> str:
    """The file name of a take, without its extension. Long parts are cut, to keep paths short."""
    parts = _shortened(talker), word[:24], style[:12], str(take)
    return safe_name("_".join(filter(None, parts)))
