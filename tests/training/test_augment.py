"""The changed copies of a training image."""

import numpy as np
import pytest

from irisedge.simulator import draw_eye, random_person
from irisedge.vision.crop import Crop, cut
from irisedge_training.dataset.augment import NARROWEST, Augmentation, augment

UNCHANGED = Augmentation(blur=0, noise=0, gamma=0, shading=0, roll=0, localization=0, framing=0)


def copies(seed, **changes):
    rng = np.random.default_rng(seed)
    frame, eye = draw_eye(random_person(rng), rng, size=(200, 150))
    return (frame, eye), augment(frame, eye, 0.15, UNCHANGED.model_copy(update=changes), rng)


@pytest.mark.parametrize("seed", range(5))
def test_a_levelled_crop_undoes_the_tilt_of_a_copy(seed):
    pair = copies(seed, tilt=25)
    level, plain = (
        np.corrcoef([cut(*one, [Crop(region="cropped", scale=0.15, level=level)])[0].ravel() for one in pair])
        for level in (True, False)
    )
    assert level[0, 1] > max(0.98, plain[0, 1])


@pytest.mark.parametrize("seed", range(10))
def test_a_narrow_copy_is_smaller_and_keeps_the_whole_iris(seed):
    (frame, _), (part, eye) = copies(seed, narrow=1)
    iris, (height, width) = eye.iris, part.shape
    assert part.size < frame.size
    assert (np.array([iris.y, iris.x, height - iris.y, width - iris.x]) >= NARROWEST * iris.r - 1).all()
