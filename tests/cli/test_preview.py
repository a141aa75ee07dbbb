import contextlib
import http.client
import json
import signal
import subprocess
import threading
from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from irisedge import Predictor
from irisedge.cli.live_view import HINTS, read_only_source
from irisedge.cli.preview.assessment import Assessment
from irisedge.cli.preview.feed import PreviewFeed
from irisedge.core.geometry import Circle
from irisedge.core.terms import Reason
from irisedge.settings import SourceSettings
from irisedge.simulator import draw_eye, random_person
from irisedge.sources.source import Source
from support.browser import (
    LAPTOP,
    PHONE,
    PHONE_LANDSCAPE,
    is_dark,
    needs_chromium,
    open_page,
    overflow,
    resize,
)
from support.films import SIZE, StreamCamera, empty, eye, png, write_video
from support.processes import IRISEDGE, wait_for


@pytest.fixture(scope="module")
def model():
    return Predictor.load("starter")


@pytest.fixture(scope="module")
def preview():
    with StreamCamera() as camera:
        command = [*IRISEDGE, "preview", "--source", camera.url, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield camera, process, process.stdout.readline().strip()
            finally:
                process.send_signal(signal.SIGCONT)
                process.terminate()
        assert process.returncode == 0


@contextlib.contextmanager
def following(model, **settings):
    """Yields a function that waits until the page's data holds some text, and returns that data."""
    stop = threading.Event()
    with read_only_source(SourceSettings(**settings)) as source:
        feed = PreviewFeed(source, model)
        thread = threading.Thread(target=feed.follow, args=(stop,))
        thread.start()
        try:
            yield lambda text: wait_for(lambda: text in json.dumps(view := feed.snapshot()) and view)
        finally:
            stop.set()
            thread.join()


def eye_at(x, y, radius):
    rng = np.random.default_rng(0)
    return draw_eye(random_person(rng), rng, size=SIZE, iris=Circle(x, y, radius))[0]


def blurred(sigma):
    return cv2.GaussianBlur(eye(), (0, 0), sigma)


@pytest.mark.parametrize(
    ("frame", "advice", "failing"),
    [
        (eye, "Good", None),
        (empty, "No eye", "brightness"),
        (lambda: cv2.convertScaleAbs(eye(), alpha=3), "Overexposed", "clipped to white"),
        (lambda: np.full_like(eye(), 255), "Overexposed", "clipped to white"),
        (lambda: np.zeros_like(eye()), "check the illuminator", "brightness"),
        (lambda: eye() // 8, "check the illuminator", "brightness"),
        (lambda: blurred(4), "focus", "focus"),
        (lambda: cv2.resize(eye(), None, fx=0.65, fy=1), "stretched", "distorted"),
        (lambda: eye_at(160, 125, 114), "Move back", "crop outside"),
        (lambda: eye_at(45, 135, 46), "towards the centre", "crop outside"),
    ],
)
def test_each_fault_gets_one_hint_and_its_measure_is_marked(model, frame, advice, failing):
    assessment = Assessment(frame(), model, SourceSettings())
    tone, text = assessment.advice(0)
    assert advice in text
    assert (tone == "good") == (advice == "Good")
    marked = [row.name for row in assessment.rows() if not row.passes]
    assert failing in marked if failing else not marked


def test_no_defocused_eye_is_called_good_whatever_the_model_takes(model):
    series = [Assessment(blurred(sigma), model, SourceSettings()) for sigma in (2, 3, 4.5)]
    assert all("focus" in assessment.advice(0).text for assessment in series)
    assert all(not row.passes for one in series for row in one.rows() if row.name == "focus")
    assert series[0].sharpness > series[1].sharpness > series[2].sharpness


def test_an_eye_well_below_the_peak_is_not_called_good(model):
    assessment = Assessment(eye(), model, SourceSettings())
    assert [assessment.advice(assessment.sharpness * ratio).tone for ratio in (1.1, 1.4)] == ["good", "warn"]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(("turns", "rotate"), [(1, 0), (2, 0), (3, 0), (0, 90), (1, 180)])
def test_the_rotate_value_that_it_names_mends_a_turned_camera(model, turns, rotate, mirror):
    def advice(rotate):
        settings = SourceSettings(rotate=rotate, mirror=mirror)
        frame = Source(settings).orient(np.ascontiguousarray(np.rot90(eye(), turns)))
        return Assessment(frame, model, settings).advice(0).text

    assert "Good" in advice(int(advice(rotate).partition("set rotate = ")[2]))


def test_every_reason_that_a_view_can_have_has_a_hint():
    assert set(Reason) - set(HINTS) == {Reason.LOW_CONFIDENCE, Reason.UNREADABLE, Reason.MODEL_ERROR}


def test_a_film_that_has_ended_shows_no_picture(model, tmp_path):
    with following(model, source=write_video(tmp_path / "film.avi", [eye()] * 5)) as shown:
        view = shown("The film has ended")
    assert (view["tone"], view["label"], "picture" in view) == ("bad", "Not live", False)


@pytest.mark.parametrize("mode", ["stalled", "frozen"])
def test_a_camera_that_stops_is_not_shown_as_live_until_it_is_reopened(model, mode):
    with StreamCamera(eye()) as camera, following(model, source=camera.url, stall_s=600) as shown:
        shown('"Live"')
        camera.mode = mode
        assert "picture" not in shown("stopped changing")


def test_a_folder_names_its_file_or_why_it_shows_none(model, tmp_path):
    with following(model, source=tmp_path) as shown:
        shown(f"There is no image in {tmp_path}")
    with following(model, source=tmp_path, watch=True) as shown:
        shown("Waiting for a new file")
        (tmp_path / "a.png").write_bytes(png(eye()))
        assert "picture" in shown("Still image: a.png")
    (tmp_path / "a.png").write_bytes(b"not a picture")
    with following(model, source=tmp_path) as shown:
        assert "a.png" in shown("Cannot read")["text"]


@needs_chromium
def test_the_page_follows_the_camera_and_holds_still_on_any_screen(preview):
    camera, process, url = preview
    with open_page(url) as page:
        hint, picture = page.get_by_role("status"), page.get_by_role("img")
        for size, scheme in [(LAPTOP, "light"), (PHONE, "dark"), (PHONE_LANDSCAPE, "light")]:
            resize(page, size)
            page.emulate_media(color_scheme=scheme)
            places = []
            for frame, text in [(eye(), "Good"), (eye() * 0, "Too dark"), (blurred(4), "focus")]:
                camera.frame = frame
                expect(hint).to_contain_text(text)
                places.append(picture.bounding_box())
                assert overflow(page) == [0, 0]
                assert hint.evaluate("hint => hint.scrollHeight <= hint.clientHeight")
            assert places[0] == places[1] == places[2]
            assert is_dark(page) == (scheme == "dark")
            expect(page.locator("tr.bad", has_text="focus")).to_be_in_viewport()
        expect(picture).to_have_js_property("naturalHeight", 240)
        expect(page.locator("#region")).to_be_visible()

        peak = "Number(document.getElementById('sharpness').textContent.split('peak ')[1])"
        sharpest = page.evaluate(peak)
        page.get_by_role("button", name="Reset peak").click()
        wait_for(lambda: page.evaluate(peak) < 0.8 * sharpest)

        process.send_signal(signal.SIGSTOP)
        expect(hint).to_contain_text("No contact")
        expect(picture).to_be_hidden()
        process.send_signal(signal.SIGCONT)
        expect(picture).to_be_visible()
        camera.mode = "unplugged"
        expect(hint).to_contain_text("The camera is missing")
        expect(picture).to_be_hidden()


def test_it_listens_on_loopback_alone(preview):
    connections = psutil.Process(preview[1].pid).net_connections()
    assert {one.laddr.ip for one in connections if one.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize(("host", "status"), [("localhost:1", 200), ("site.example", 403)])
def test_a_page_from_another_site_cannot_read_it(preview, host, status):
    connection = http.client.HTTPConnection(urlsplit(preview[2]).netloc)
    connection.request("GET", "/view", headers={"Host": host})
    assert connection.getresponse().status == status
