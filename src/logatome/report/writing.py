"""Writing sections to files: the page, and each figure and table as SVG, CSV or LaTeX."""

import base64
import hashlib
import html
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from logatome.report import shading
from logatome.report.blocks import Download, Figure, Matrices, ReportTable, Section, walk
from logatome.report.drawing.svg import PHONE_PT, to_svg
from logatome.report.latex import table_to_latex
from logatome.report.matrix_svg import to_svgs
from logatome.storage.atomic import write_file
from logatome.tables.write import csv_for_excel

PAGE = "report.html"

_TEMPLATES = Path(__file__).with_name("templates")
_LONGEST_STEM = 80

Saved = ReportTable | Download | Figure | Matrices


class _File(NamedTuple):
    path: str
    label: str
    """Of the button that saves it."""
    content: str


def write_sections(
    sections: Sequence[Section],
    folder: Path,
    *,
    title: str,
    facts: Sequence[str],
    trial_lists: Mapping[str, object],
    sounds: Sequence[str],
) -> None:
    """Write `figures/` and `tables/`, and last the page, which carries their files too."""
    saved = [b for section in sections for b in walk(section.blocks) if isinstance(b, Saved)]
    stems = _stems(saved)
    figures = [block for block in saved if isinstance(block, Figure | Matrices)]
    tables = [block for block in saved if isinstance(block, ReportTable)]
    numbers = {id(block): n for kind in (figures, tables) for n, block in enumerate(kind, 1)}
    files = {id(block): list(_files(block, stems[id(block)])) for block in saved}
    contents = {file.path: file.content for own in files.values() for file in own}
    for path, content in contents.items():
        write_file(folder / path, content)

    script = _read("report.js", "matrices.js")
    page = (
        _templates()
        .get_template(PAGE)
        .render(
            title=title,
            facts=facts,
            sections=sections,
            trial_lists=trial_lists,
            sounds=sounds,
            style=_read("report.css", "print.css"),
            script=script,
            script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            packed={path: _packed(content) for path, content in contents.items()},
            files=lambda block: files[id(block)],
            number=lambda block: numbers[id(block)],
            on_phone=lambda chart: to_svg(chart, PHONE_PT),
        )
    )
    write_file(folder / PAGE, page)


def _files(block: Saved, stem: str) -> Iterator[_File]:
    """The files of a figure or a table."""
    place = "figures" if isinstance(block, Figure | Matrices) else "tables"
    if isinstance(block, ReportTable):
        yield _File(f"{place}/{stem}.tex", "LaTeX", table_to_latex(block))
    elif not isinstance(block, Download):
        images = [to_svg(block.chart)] if isinstance(block, Figure) else to_svgs(block.matrices)
        for number, image in enumerate(images, 1):
            path = f"{place}/{stem}.svg" if number == 1 else f"{place}/{stem}.{number}.svg"
            yield _File(path, "SVG" if len(images) == 1 else f"SVG {number}", image)
    yield _File(f"{place}/{stem}.csv", "CSV", csv_for_excel(block.numbers))


def _packed(content: str) -> str:
    """A file as the page carries it: compressed, and in base 64."""
    return base64.b64encode(zlib.compress(content.encode())).decode()


def _read(*names: str) -> str:
    return "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in names)


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.globals.update(
        shaded=shading.shaded, upright=shading.upright, heading_letters=shading.heading_letters
    )
    templates.filters["with_keys"] = _with_keys
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return templates


def _with_keys(text: str) -> str:
    """The text as HTML, with the names of settings, which messages put in backticks, as code."""
    return re.sub(r"(?<!\S)`([a-z_]+)`(?!\w)", r"<code>\1</code>", html.escape(text, quote=False))


def _stems(blocks: Sequence[Saved]) -> dict[int, str]:
    """A file name for each block that is safe in a link, in LaTeX and on any file system."""
    taken: Counter[str] = Counter()
    stems = {}
    for block in blocks:
        stem = re.sub("[^a-z0-9]+", "-", block.name.lower().replace("−", " minus "))
        stem = stem[:_LONGEST_STEM].strip("-")
        kind = "figure" if isinstance(block, Figure | Matrices) else "table"
        taken[f"{kind} {stem}"] += 1
        repeat = taken[f"{kind} {stem}"]
        stems[id(block)] = stem if repeat == 1 else f"{stem}--{repeat}"
    return stems
