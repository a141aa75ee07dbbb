import shutil
import subprocess
import sys

import cv2
import pytest
from distributed import Client, LocalCluster

from irisedge import IrisEdgeError
from irisedge_training.named_recipes import RECIPES
from irisedge_training.sweep import cache, run
from irisedge_training.sweep.grid import grid
from support.processes import free_port

SMALL = ("--sizes", "3,5", "--bits", "5,9")


@pytest.fixture
def sweep(command, manifest, quick, tmp_path):
    def sweep(*options, on=manifest, folder="cache"):
        return command(
            "sweep", on, "--recipe", quick, "--cache", tmp_path / folder, "--jobs", 1, "--json", *options
        )

    return sweep


def test_the_default_grid_is_bobeldyk_and_rosss():
    points = grid(RECIPES["bobeldyk-ocular"], {"region": ["ocular", "normalized"]})
    assert len(points) == 2 * (7 * 8 + 4)
    assert {(point["region"], recipe.views[0].block) for point, recipe in points} == {
        ("ocular", 20),
        ("normalized", 10),
    }


def test_a_sweep_gives_what_train_gives_for_the_same_recipe(sweep, train):
    swept, trained = sweep("--sizes", 5, "--bits", 5, "--eyes", "together").json, train().json
    assert [swept[name] for name in ("accuracy", "auc", "images")] == [
        trained[name] for name in ("accuracy", "auc", "images")
    ]


def test_an_interrupted_sweep_resumes_where_it_stopped(sweep, monkeypatch, tmp_path):
    whole, started, run_one = sweep(*SMALL, folder="other").lines, [], run._run

    def interrupt_the_third(index, *rest):
        started.append(index)
        if len(started) == 3:
            raise KeyboardInterrupt
        return run_one(index, *rest)

    monkeypatch.setattr(run, "_run", interrupt_the_third)
    assert sweep(*SMALL).status == 130
    monkeypatch.setattr(cache, "load", None)  # The crops must come from the cache.
    resumed = sweep(*SMALL)
    assert (resumed.lines, started) == (whole, [0, 1, 2, 2])
    assert "2 of 3 experiments came from" in resumed.err
    assert (tmp_path / "cache").stat().st_mode & 0o077 == 0


def test_another_classifier_reuses_the_codes(sweep, monkeypatch):
    sweep(*SMALL)
    monkeypatch.setattr(cache, "encode_all", None)
    assert len(sweep(*SMALL, "--classifiers", "quadratic-svm").lines) == 3


def test_a_changed_image_or_label_or_seed_is_never_answered_from_the_cache(sweep, manifest, tmp_path):
    copy = shutil.copytree(manifest.parent, tmp_path / "copy") / "manifest.csv"

    def resumed(*options):
        return sweep("--sizes", 5, "--bits", 5, *options, on=copy).err.startswith("1 of 1")

    assert [resumed(), resumed(), resumed("--seed", 1)] == [False, True, False]
    image = str(copy.with_name("000-left.png"))
    cv2.imwrite(image, cv2.imread(image) // 2)
    assert not resumed()
    copy.write_text(copy.read_text().replace("s0,male", "s0,female"))
    assert not resumed()


def test_a_damaged_cache_is_made_again(sweep, tmp_path):
    before = sweep(*SMALL).lines
    for entry in (tmp_path / "cache").glob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:200])
    assert sweep(*SMALL).lines == before


def test_processes_and_dask_workers_give_the_same_results_as_one_core(sweep, manifest, tmp_path, monkeypatch):
    """The images and the cache are named relative to a folder that the workers are not in."""
    expected = sweep(*SMALL).lines
    assert sweep(*SMALL, "--jobs", 2, folder="processes").lines == expected

    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(shutil.copytree(manifest.parent, tmp_path / "here"))
    with LocalCluster(
        n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        remote = (*SMALL, "--scheduler", address, "--cache", "cache")
        with pytest.raises(IrisEdgeError, match="has no workers"):
            sweep(*remote, on="manifest.csv")
        start = [
            sys.executable,
            "-m",
            "dask",
            "worker",
            address,
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--host=127.0.0.1",
        ]
        workers = [subprocess.Popen(start, cwd=elsewhere) for _ in range(2)]
        try:
            with Client(address) as client:
                client.wait_for_workers(2, timeout=100)
                assert sweep(*remote, on="manifest.csv").lines == expected
                assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= len(
                    expected
                )
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert not list(elsewhere.iterdir())


def test_a_scheduler_that_does_not_answer_is_named(sweep, monkeypatch):
    monkeypatch.setattr(run, "CONNECT_TIMEOUT_S", 0.2)
    with pytest.raises(IrisEdgeError, match="no Dask scheduler answers"):
        sweep(*SMALL, "--scheduler", f"tcp://127.0.0.1:{free_port()}")


def test_a_second_database_that_shares_a_subject_is_refused(sweep, second, tmp_path):
    shared = shutil.copytree(second.parent, tmp_path / "shared") / "manifest.csv"
    shared.write_text(shared.read_text().replace("s20,", "s0,"))
    with pytest.raises(IrisEdgeError, match=r"shared/manifest\.csv, line 2: subject 's0' is also among"):
        sweep(*SMALL, "--second", shared)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--sizes", "4"), "must be odd"),
        (("--sizes", "3", "--bits", "9"), "at most 8 bits"),
        (("--paddings", "mirror"), "padding"),
    ],
)
def test_a_bad_axis_is_refused(sweep, options, cause):
    with pytest.raises(IrisEdgeError, match=cause):
        sweep(*options)


def test_papers_prints_a_row_for_each_recipe_and_baseline(command, manifest, second):
    printed = command(
        "papers", manifest, "--second", second, "--only", "bobeldyk-normalized", "--jobs", 1
    ).out
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines()[2:]]
    assert [row[:2] for row in rows] == [
        ["`bobeldyk-normalized`", "linear-svm"],
        ["`bobeldyk-normalized`", "quadratic-svm"],
        ["brightness only", "logistic"],
        ["iris mask only", "logistic"],
    ]
    assert all(0 <= float(row[column]) <= 100 for row in rows for column in (2, 3, 5))
