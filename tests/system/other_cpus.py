"""The bundle's own wheels on emulated older x86-64 CPUs and on Arm. Too slow for CI; run it as root:

    apt install debootstrap qemu-user-static
    make bundle
    .venv/bin/pytest -s tests/system/other_cpus.py

Each CPU must give the starter's known answers, and locate and score eyes as this host does. That also shows
that no wheel needs an instruction that the CPU lacks. Downloads are kept in build/.
"""

import json
import subprocess
import sys
import sysconfig
import zipfile

import numpy as np
import pytest

from irisedge.cli.bench import drawn_frame
from support.data import DATA, ROOT
from support.films import png

pytestmark = pytest.mark.timeout(1200)

BUNDLE, CACHE = ROOT / "dist/irisedge.pyz", ROOT / "build"
PYTHON, ARM_DEBIAN = sysconfig.get_python_version(), "sid"
DRAWN = 8
CIRCLE_TOLERANCE = 0.01  # in iris radii
# Resampling rounds differently on Arm. One grey level of noise moves an unsure probability by this much.
PROBABILITY_TOLERANCE = 0.1
# onnxruntime reads the host's /proc/cpuinfo, and crashes on an x86 one.
ARM_CPUINFO = (
    "processor\t: 0\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n"
    "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: {part}\nCPU revision\t: 4\n\n"
)
ARM_PARTS = {"cortex-a53": "0xd03", "cortex-a72": "0xd08", "cortex-a76": "0xd0b"}
PROGRAM = """
import json, sys
from irisedge import Predictor, read_image
import irisedge.service.agent, irisedge.service.metrics  # every library that a kiosk loads
model = Predictor.load("starter")
model.check_known_answers()
for path in sys.argv[1:]:
    found = model.predict(read_image(path))
    circles = [[one.x, one.y, one.r] for one in (found.iris, found.pupil) if one]
    print(json.dumps([circles, found.probability_female]))
"""


def predictions(python, images, libraries):
    """In an empty environment, and with no libraries but the bundle's."""
    command = [*python, "-S", "-c", PROGRAM, *images]
    env = {"PYTHONPATH": str(libraries), "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def unpack_wheels(machine, folder):
    with zipfile.ZipFile(BUNDLE) as bundle:
        for name in json.loads(bundle.read("wheels.json"))[f"Python {PYTHON} on {machine}"]:
            with bundle.open(f"wheels/{name}") as file, zipfile.ZipFile(file) as wheel:
                wheel.extractall(folder)
    return folder


def arm_debian():
    """Debian's packages for Arm, only unpacked, since none of their scripts can run here."""
    root = CACHE / f"arm64-{ARM_DEBIAN}"
    if not (root / "proc").exists():
        flags = ["--arch=arm64", "--variant=minbase", f"--include=python{PYTHON}", "--download-only"]
        subprocess.run(["debootstrap", *flags, ARM_DEBIAN, root / "download"], check=True)
        for package in root.glob("download/var/cache/apt/archives/*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
        (root / "proc").mkdir(exist_ok=True)
    return root


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for seed in range(DRAWN):
        (folder / f"{seed}.png").write_bytes(png(drawn_frame(seed=seed)))
    real = sorted(DATA.glob("iris-cameras/images/*.png"))
    print(f"\n{DRAWN} drawn and {len(real)} real frames")
    return [*sorted(folder.iterdir()), *real]


@pytest.fixture(scope="module")
def x86_libraries(tmp_path_factory):
    return unpack_wheels("x86_64", tmp_path_factory.mktemp("x86"))


@pytest.fixture(scope="module")
def native(images, x86_libraries):
    found = predictions([sys.executable], images, x86_libraries)
    assert sum(probability is not None for _, probability in found) > len(images) / 2
    return found


def assert_alike(cpu, emulated, native):
    shifts, changes = [], []
    for (circles, probability), (expected, expected_probability) in zip(emulated, native, strict=True):
        assert (len(circles), probability is None) == (len(expected), expected_probability is None)
        if circles:
            shifts.append(np.abs(np.subtract(circles, expected)).max() / expected[0][2])
        if probability is not None:
            changes.append(abs(probability - expected_probability))
    print(f"\n{cpu}: circles within {max(shifts):.2%} of the iris radius, probabilities {max(changes):.4f}")
    assert max(shifts) <= CIRCLE_TOLERANCE
    assert max(changes) <= PROBABILITY_TOLERANCE


@pytest.mark.parametrize("cpu", ["Haswell", "Nehalem"])  # AVX2 without VNNI, and no AVX at all
def test_x86(cpu, images, native, x86_libraries):
    qemu = ["/usr/bin/qemu-x86_64-static", "-cpu", cpu, sys.executable]
    assert_alike(cpu, predictions(qemu, images, x86_libraries), native)


@pytest.mark.parametrize("cpu", ARM_PARTS)
def test_arm(cpu, images, native, tmp_path):
    root = arm_debian()
    (root / "proc/cpuinfo").write_text(ARM_CPUINFO.format(part=ARM_PARTS[cpu]))
    [loader] = root.glob("**/aarch64-linux-gnu/ld-linux-aarch64.so.1")
    qemu = ["/usr/bin/qemu-aarch64-static", "-cpu", cpu, "-L", root, loader, root / f"usr/bin/python{PYTHON}"]
    found = predictions(qemu, images, unpack_wheels("aarch64", tmp_path))
    assert_alike(cpu, found, native)
