"""Debian's Chromium, and the checks that every page must pass."""

import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
LAPTOP, PHONE, PHONE_LANDSCAPE = (1366, 650), (375, 667), (667, 375)
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@contextlib.contextmanager
def open_page(url, size=LAPTOP, **options):
    """Yields the page. Fails if it raises an error, breaks its security policy or loads from elsewhere."""
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(**options)
        errors, console, requests = [], [], []
        page.on("pageerror", errors.append)
        page.on("console", lambda message: console.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        resize(page, size)
        page.goto(url)
        yield page
    assert errors == []
    assert [line for line in console if "net::ERR_" not in line] == []  # tests do stop the server
    assert [other for other in requests if not other.startswith((url.partition("?")[0], "data:"))] == []


def resize(page, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))


def overflow(page):
    """By how many pixels the page is wider, and taller, than the window."""
    root = "document.documentElement"
    return page.evaluate(f"[{root}.scrollWidth - innerWidth, {root}.scrollHeight - innerHeight]")


def is_dark(page):
    red = page.evaluate("getComputedStyle(document.body).backgroundColor").removeprefix("rgb(").split(",")[0]
    return int(red) < 128
