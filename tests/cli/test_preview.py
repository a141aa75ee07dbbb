import http.client
import shutil
import subprocess
from urllib.parse import urlsplit

import cv2
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from support.films import StreamCamera, empty, eye
from support.processes import IRISEDGE


@pytest.fixture(scope="module")
def preview():
    with StreamCamera() as camera:
        command = [*IRISEDGE, "preview", "--source", camera.url, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield camera, process, process.stdout.readline().strip()
            finally:
                process.terminate()
        assert process.returncode == 0


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_follows_the_camera_with_hints(preview):
    camera, _, url = preview
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(url)
        hint = page.get_by_role("status")
        for frame, text in [
            (empty(), "No eye"),
            (eye(), "Good"),
            (cv2.GaussianBlur(eye(), (0, 0), 4), "Out of focus"),
        ]:
            camera.frame = frame
            expect(hint).to_contain_text(text)
        expect(page.get_by_role("img")).to_have_js_property("naturalHeight", 240)
        expect(page.get_by_role("cell", name="sharpness")).to_be_visible()
        camera.mode = "unplugged"
        expect(hint).to_contain_text("The camera is missing")
        expect(page.get_by_role("img")).to_be_hidden()
    assert complaints == []


def test_it_listens_on_loopback_alone(preview):
    connections = psutil.Process(preview[1].pid).net_connections()
    assert {one.laddr.ip for one in connections if one.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize(("host", "status"), [("localhost:1", 200), ("site.example", 403)])
def test_a_page_from_another_site_cannot_read_it(preview, host, status):
    connection = http.client.HTTPConnection(urlsplit(preview[2]).netloc)
    connection.request("GET", "/view", headers={"Host": host})
    assert connection.getresponse().status == status
