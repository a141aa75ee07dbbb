import threading

import numpy as np
import pytest

from irisedge import IrisEdgeError, read_image
from irisedge.cli.frame_selection import best_frames
from irisedge.cli.live_view import read_only_source
from irisedge.cli.volunteers import add_volunteer, check_volunteer, remove_volunteer
from irisedge.settings import SourceSettings
from irisedge.sources.images import Image
from irisedge.sources.manifest import read_manifest
from support.films import empty, eye, people, png, write_captures, write_video
from support.processes import irisedge


def sitting(wanted=6, **settings):
    with read_only_source(SourceSettings(**settings)) as source:
        images = best_frames(source, wanted, 3 if settings.get("watch") else 60, lambda _: None)
    return [image.frame for image in images]


def shows(frame, person):
    return np.abs(frame.astype(int) - eye(person)).mean() < 5


def test_the_command_adds_and_removes_a_volunteer(tmp_path):
    out = tmp_path / "set"
    for person, (subject, sex) in enumerate([("007", "F"), ("008", "male")]):
        source = write_captures(tmp_path / subject, 1, first=person)
        assert (
            irisedge(
                "collect", "--source", source, "--subject", subject, "--sex", sex, "--out", out
            ).returncode
            == 0
        )
    rows = read_manifest(out / "manifest.csv")
    assert [(row.subject, row.sex) for row in rows] == [("007", "female"), ("008", "male")]
    assert np.array_equal(read_image(rows[0].path), eye(0))
    assert not any(path.stat().st_mode & 0o077 for path in (out, rows[0].path, out / "manifest.csv"))

    assert irisedge("collect", "--remove", "007", "--out", out).returncode == 0
    assert [row.subject for row in read_manifest(out / "manifest.csv")] == ["008"]
    assert list(out.rglob("*.png")) == [rows[1].path]


def test_the_next_person_in_view_is_not_saved(tmp_path):
    frames = sitting(source=write_video(tmp_path / "a.avi", people(2, gap_s=0.55)))
    assert 2 <= len(frames) <= 3
    assert all(shows(frame, 0) for frame in frames)


def test_leave_s_says_how_long_a_volunteer_may_look_away(tmp_path):
    film = write_video(tmp_path / "a.avi", people(1, gap_s=0.55) * 2)
    assert len(sitting(source=film, leave_s=1)) > len(sitting(source=film))


def test_file_names_say_which_eye_was_saved(tmp_path):
    (source := tmp_path / "in").mkdir()
    for person, side in enumerate("LR"):
        (source / f"v-{side}.png").write_bytes(png(eye(person)))
    flags = ["--pair-pattern", r"(?P<capture>\w+)-(?P<eye>[LR])", "--subject", "v", "--sex", "f"]
    assert irisedge("collect", "--source", source, *flags, "--out", tmp_path / "set").returncode == 0
    saved = {row.eye: read_image(row.path) for row in read_manifest(tmp_path / "set/manifest.csv")}
    assert np.array_equal(saved["left"], eye(0))
    assert np.array_equal(saved["right"], eye(1))


def test_a_watched_folders_earlier_visitors_are_not_saved(tmp_path):
    write_captures(tmp_path, 1)
    threading.Event().wait(0.05)
    threading.Timer(0.5, write_captures, (tmp_path, 1, 1)).start()
    [frame] = sitting(source=tmp_path, watch=True, delete_after=True)
    assert shows(frame, 1)
    assert len(list(tmp_path.iterdir())) == 2


def test_no_usable_frame_is_an_error_with_a_hint(tmp_path):
    with pytest.raises(IrisEdgeError, match=r"nothing was saved\. No eye"):
        sitting(source=write_video(tmp_path / "a.avi", [empty()] * 3))


def test_a_manifest_that_was_edited_in_a_spreadsheet_keeps_its_form(tmp_path):
    edited = b"Lobby set\r\nSubject;Path;Sex;Glasses\r\nv1;a.png;F;yes, thick\r\n"
    (tmp_path / "manifest.csv").write_bytes(edited)
    assert add_volunteer(tmp_path, "v2", "male", None, [Image(eye(), None)]) == 1
    assert add_volunteer(tmp_path, "v2", "male", None, [Image(eye(), None)]) == 0
    assert [row.extra["glasses"] for row in read_manifest(tmp_path / "manifest.csv")] == ["yes, thick", ""]
    remove_volunteer(tmp_path, "v2")
    assert (tmp_path / "manifest.csv").read_bytes() == edited


@pytest.mark.parametrize(
    ("subject", "cause"),
    [("v1", "is male here, but female"), ("V1", "differs"), ("../x", "must be"), ("=1+1", "must be")],
)
def test_a_volunteer_who_would_spoil_the_manifest_is_refused(tmp_path, subject, cause):
    add_volunteer(tmp_path, "v1", "female", "left", [Image(eye(), None)])
    with pytest.raises(IrisEdgeError, match=cause):
        check_volunteer(tmp_path, subject, "male")


def test_removal_deletes_nothing_outside_the_folder(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "kept.png").touch()
    (tmp_path / "set/manifest.csv").write_text("path,subject,sex\n../kept.png,v1,f\n")
    for subject, cause in [("v1", "outside"), ("..", "no subject")]:
        with pytest.raises(IrisEdgeError, match=cause):
            remove_volunteer(tmp_path / "set", subject)
    assert (tmp_path / "kept.png").exists()
