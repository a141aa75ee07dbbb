"""Makes dashboard.png: `irisedge demo --dashboard` in Chromium, once its faulty kiosk has raised an alert."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).with_name("dashboard.png")
DEMO = [sys.executable, "-m", "irisedge", "demo", "--dashboard"]

with subprocess.Popen(DEMO, stdout=subprocess.PIPE, text=True) as demo, sync_playwright() as playwright:
    try:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 700})
        page.goto(demo.stdout.readline().strip())
        page.locator("#fleet .note.bad").first.wait_for(timeout=180_000)
        fleet = page.locator("#fleet").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1200, "height": fleet["y"] + fleet["height"] + 14}
        page.screenshot(path=PICTURE, clip=clip, full_page=True)
    finally:
        demo.terminate()
