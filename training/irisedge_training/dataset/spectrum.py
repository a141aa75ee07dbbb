"""Which light a set of images was taken in, as far as the files can tell."""

import cv2
import numpy as np

from irisedge.core.files import read_limited
from irisedge.core.limits import IMAGE_FILE_BYTES
from irisedge.core.terms import Spectrum
from irisedge_training.dataset.load import Dataset

SAMPLE = 20
MIN_COLOUR = 4  # grey levels between a pixel's channels, on average; JPEG leaves less on a grey image


def guess_spectrum(dataset: Dataset) -> Spectrum:
    """Iris cameras are monochrome, so any colour means visible light."""
    usable = np.flatnonzero(dataset.usable)
    for image in usable[:: max(len(usable) // SAMPLE, 1)]:
        data = read_limited(dataset.labels.rows[image].path, IMAGE_FILE_BYTES)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
        if pixels is not None and np.ptp(pixels[::4, ::4], axis=2).mean() > MIN_COLOUR:
            return "visible"
    return "nir"
