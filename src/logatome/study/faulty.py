"""Cox's list of faulty files, which holds the faults that a person confirmed in the review."""

from pathlib import Path

import polars as pl

from logatome.people.review.tables import FINE
from logatome.storage.publishing import published_files, publishing
from logatome.study.opened import OpenStudy
from logatome.tables.write import write_csv

FAULTY_FILE = "faulty.csv"


def write_faulty(study: OpenStudy) -> Path:
    """Write the list into the folder of results: `file`, `fault`, `word` and `talker`."""
    plan = study.frozen_plan
    by_file = {plan.names[r.file]: r for r in plan.corpus.recordings} if plan else {}
    if plan is None or plan.today:
        by_file |= study.surveyed.by_file
    schema = dict.fromkeys(("file", "fault", "word", "talker"), pl.String)
    with publishing(study.out, "review") as folder:  # a lock, so the last to write reads last
        rows = [
            (file, verdict, by_file[file].word, by_file[file].talker)
            for file, verdict in study.verdicts().items()
            if verdict != FINE
        ]
        write_csv(pl.DataFrame(rows, schema, orient="row"), folder / FAULTY_FILE)
    return study.out / FAULTY_FILE


def renew_faulty(study: OpenStudy) -> None:
    """Write the list if the study has a verdict, or has had one."""
    if study.verdicts() or FAULTY_FILE in published_files(study.out):
        write_faulty(study)
