import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from support.models import read_rows, write_rows

MARKUP = "<img src=x onerror=alert(1)>$\\frac$"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if not (chromium := shutil.which("chromium")):
            pytest.skip("chromium is not installed")
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, path):
    """Checks what holds for every report: it is whole, needs no other file, and fits a phone."""
    page, requests, faults = browser.new_page(viewport={"width": 420, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.goto(path.as_uri())
    assert (requests, faults) == ([path.as_uri()], [])
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    return page


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def test_a_training_report_is_complete_shows_no_eye_and_keeps_text_as_text(
    train, manifest, browser, tmp_path
):
    rows = [row | {"site": MARKUP if row["site"] == "north" else "south"} for row in read_rows(manifest)]
    figures = train(
        "--report", tmp_path / "r.html", "--name", MARKUP, on=write_rows(tmp_path / "m.csv", rows)
    ).json
    page = opened(browser, tmp_path / "r.html")
    assert texts(page, "h1") == [f"irisedge Training of {MARKUP}"]
    assert texts(page, "h2") == [
        "Accuracy on held-out people of m",
        "Comparisons",
        "Probabilities",
        "Breakdown",
        "Block importance",
        "Filters",
        "Model card",
    ]
    assert {"brightness only", "iris mask only", MARKUP, "south", "left"} <= set(texts(page, "tbody th"))
    assert f"{figures['accuracy']:.1%}" in page.inner_text("dl")
    assert page.locator("img").count() == 5


def test_an_evaluation_report_shows_eyes_when_asked(command, second, browser, tmp_path):
    command("evaluate", "starter", second, "--report", tmp_path / "r.html", "--show-images")
    page = opened(browser, tmp_path / "r.html")
    assert texts(page, "h2")[0] == f"Accuracy on {second.parent.name}"
    captions = texts(page, "section:has(h2:text('mistakes')) figcaption")
    assert captions
    assert all(re.fullmatch(r".+png\nTruth: \w+\nAnswer: \w+, [\d.]+%", caption) for caption in captions)
    assert {"with the manifest's circles", "iris mask only"} <= set(texts(page, "tbody th"))


def test_a_sweep_report_has_the_papers_plots_and_agreement_table(
    command, manifest, second, quick, browser, tmp_path
):
    axes = ("--regions", "iris-only,iris-excluded", "--sizes", "3,5", "--bits", "5,6", "--second", second)
    command(
        "sweep",
        manifest,
        "--recipe",
        quick,
        *axes,
        "--cache",
        tmp_path,
        "--report",
        tmp_path / "r.html",
        "--jobs",
        1,
    )
    page = opened(browser, tmp_path / "r.html")
    assert len([caption for caption in texts(page, "figcaption") if caption.endswith(" eye")]) == 4
    cells = texts(page, "section:has(h2:text('Agreement')) td")
    assert sum(float(cell.split("%")[0]) for cell in cells) == pytest.approx(100, abs=0.3)
    assert f"on {second.parent.name}" in texts(page, "tbody th")
    assert texts(page, "h2")[:2] == ["The best experiment", "Every experiment"]
    balanced = [float(cell[:-1]) for cell in texts(page, "section:nth-child(2) td:nth-child(6)")]
    assert balanced == sorted(balanced, reverse=True)
    assert texts(page, "tr.marked:first-child .badge") == ["best"]


def test_a_training_report_leads_with_the_worst_source_and_says_why_images_got_no_score(
    train, manifest, browser, tmp_path
):
    first, *rest = read_rows(manifest)
    listed = write_rows(tmp_path / "m.csv", [first | {"path": "gone.png"}, *rest])
    train("--report", tmp_path / "r.html", "--source-column", "site", on=listed)
    page = opened(browser, tmp_path / "r.html")
    assert texts(page, "section:first-child tr.marked th") == ["north worst"]
    assert texts(page, "section:has(h2:text('no score')) dt") == ["unreadable"]
