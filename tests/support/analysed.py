"""The figures that `logatome analyze --json` prints."""

import json

from support.small_study import cli


def analysed(*arguments):
    printed = cli("analyze", *arguments, "--json")
    return json.loads(printed[printed.index("[\n") :])  # the notes come first
