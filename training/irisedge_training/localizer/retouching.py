"""Real eyes with what the real sets lack: heavy lashes, other lamps, glasses, and blinks."""

from dataclasses import replace

import cv2
import numpy as np

from irisedge.simulator.canvas import Canvas, Layer
from irisedge.simulator.eyeball import paint_glints
from irisedge.simulator.frames import expose
from irisedge.simulator.glasses import paint_glasses
from irisedge.simulator.lids import paint_lashes, shape_lids
from irisedge.simulator.person import random_person
from irisedge_training.localizer.scenes import Scene


def dressed(rng: np.random.Generator, scene: Scene) -> Scene:
    assert scene.iris
    height, width = scene.image.shape
    canvas = Canvas((width, height), scene.iris, 0, mirrored=rng.random() < 0.5)
    light = (scene.image * np.float32(1 / 255)) ** rng.uniform(0.8, 2)
    light *= rng.uniform(0.4, 0.9) / np.percentile(light, 80).item()
    person = replace(random_person(rng), upper_lid=rng.uniform(0.7, 1.1), lashes=rng.uniform(0.1, 1))
    if rng.random() < 0.5:
        paint_glints(light, canvas, person, rng)
    if rng.random() < 0.4:
        paint_lashes(light, canvas, person, shape_lids(person, rng, 1), rng)
    if rng.random() < 0.3:
        paint_glasses(light, canvas, rng)
    return replace(scene, image=expose(light, rng, blur=0.5, noise=0.5))


def shut(rng: np.random.Generator, scene: Scene) -> Scene:
    """Both lids pulled over the iris, with their own skin and lashes."""
    assert scene.iris
    iris, (height, width) = scene.iris, scene.image.shape
    canvas = Canvas((width, height), iris, 0)
    arc = np.maximum(0, 1 - np.square(canvas.u / rng.uniform(2.6, 3.5)))
    seam = rng.uniform(0.2, 0.7) * arc
    beyond = canvas.v - seam
    slope = rng.uniform(0.5, 0.9)  # the stretch of a lid that has come down
    v = np.where(
        beyond < 0, beyond * slope - rng.uniform(0.8, 1) * arc, beyond + rng.uniform(0.9, 1.05) * arc
    )
    x, y = (canvas.u * iris.r + iris.x).astype(np.float32), (v * iris.r + iris.y).astype(np.float32)
    image: Layer = cv2.remap(scene.image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.5:
        return dressed(rng, Scene(np.asarray(cv2.GaussianBlur(image, (0, 0), 0.6)), "closed", iris))
    return Scene(image, "closed", iris)
