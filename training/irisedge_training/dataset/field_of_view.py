"""Which region a set of images shows."""

from collections.abc import Sequence

from irisedge.core.errors import IrisEdgeError
from irisedge.sources.manifest import Row
from irisedge.vision.crop import Crop, Region, fits
from irisedge_training.dataset.observe import locate_row, read_row
from irisedge_training.parallel import parallel_map

WIDEST_FIRST: tuple[Region, ...] = ("periocular", "cropped", "iris-only")
SAMPLE = 100
MIN_FITTING = 0.75  # the share of eyes that must show a region; the rest are taken for badly framed


def widest_region(rows: Sequence[Row]) -> Region:
    """Judged on an even sample of the images. If none suits, the widest, so that the reasons are reported."""
    sample = rows[:: len(rows) // SAMPLE + 1]
    eyes = [
        eye for eyes in parallel_map(_regions_shown, sample, "Measuring the field of view") for eye in eyes
    ]
    suited = (
        region for region in WIDEST_FIRST if sum(region in eye for eye in eyes) >= MIN_FITTING * len(eyes)
    )
    return next(suited, WIDEST_FIRST[0])


def _regions_shown(row: Row) -> list[set[Region]]:
    try:
        frame = read_row(row)
    except IrisEdgeError:
        return []  # Loading reports it.
    irises = [row.iris] if row.iris else [eye.iris for eye in locate_row(frame, row).detections.eyes]
    return [
        {region for region in WIDEST_FIRST if fits(frame.shape, iris, [Crop(region=region)])}
        for iris in irises
    ]
