"""A written report, read back as a reader sees it."""

import json
from html.parser import HTMLParser

import polars as pl


class Page(HTMLParser):
    """The text of each section, and every tag with its attributes."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.tags, self.sections, self._inside = folder, [], {}, None
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag in ("section", "script", "dialog"):
            self._inside = dict(attributes).get("id")

    def handle_data(self, data):
        self.sections[self._inside] = self.sections.get(self._inside, "") + data

    def __getitem__(self, section):
        return " ".join(self.sections[section].split())

    def __contains__(self, section):
        return section in self.sections

    def carried(self, name):
        """What a script of JSON holds."""
        return json.loads(self.sections[name])

    def numbers(self, name):
        """The CSV file of a figure or a table, such as "tables/gap"."""
        return pl.read_csv(self.folder / f"{name}.csv", infer_schema_length=None)
