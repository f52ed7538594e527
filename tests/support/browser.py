"""Real Chromium for the tests of pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium(*arguments, **options):
    """The system's Chromium, or else Playwright's own, started with these arguments."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
        if path is None:
            pytest.skip("Chromium is not installed")
        browser = playwright.chromium.launch(executable_path=path, args=list(arguments), **options)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visitor(browser, **options):
    """A page in a fresh profile. A script error or a blocked resource on it fails the test."""
    context = browser.new_context(**options)
    context.set_default_timeout(60_000)
    errors = []
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on(
        "console", lambda line: "Content Security Policy" in line.text and errors.append(line.text)
    )
    try:
        yield context.new_page()
    finally:
        context.close()
    assert not errors
