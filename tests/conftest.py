"""Fixtures and rules that all tests share."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and reference values."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the reference data is not in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def studies(data):
    """The folder of example studies on the real corpora."""
    return SHARED / "studies"


@pytest.fixture(autouse=True)
def _new_studies_download_nothing(monkeypatch):
    """`init` writes the same study whether or not the `pretrained` extra is installed."""
    monkeypatch.setattr("logatome.commands.init.extra_is_installed", lambda: False)


@pytest.fixture(autouse=True)
def _no_workers_by_the_clock(monkeypatch):
    """On a busy machine any work would seem long, and go to workers that no patch reaches."""
    monkeypatch.setattr("logatome.workers.WORTH_A_WORKER_S", float("inf"))


@pytest.fixture
def short_report(monkeypatch):
    """`run` writes one small figure in place of the report, which would take most of the time."""

    def write_report(trials, context, folder):
        (folder / "figure.svg").write_text(f"<svg>{len(trials)}</svg>")
        return []

    monkeypatch.setattr("logatome.report.page.write_report", write_report)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[-1]}"
    return report
