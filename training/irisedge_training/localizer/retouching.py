"""Real eyes with what the real sets lack: infrared, heavy lashes, other lamps, glasses, and blinks."""

from dataclasses import replace

import cv2
import numpy as np

from irisedge.simulator.canvas import Canvas, Layer, blend
from irisedge.simulator.eyeball import paint_glints
from irisedge.simulator.frames import expose
from irisedge.simulator.glasses import paint_glasses
from irisedge.simulator.lids import paint_lashes, shape_lids
from irisedge.simulator.person import random_person
from irisedge_training.localizer.photographed import rescaled
from irisedge_training.localizer.scenes import Scene


def as_infrared(rng: np.random.Generator, scene: Scene) -> Scene:
    """A visible-light eye, enlarged, with the pale iris and the black pupil that infrared shows."""
    assert scene.iris
    scale = max(1.0, 20 / scene.iris.r)
    iris = rescaled(scene.iris, scale)
    light = cv2.resize(scene.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC) / np.float32(255)
    canvas = Canvas(light.shape[::-1], iris, 0)
    outward = np.hypot(canvas.u, canvas.v)
    own, around = np.median(light[outward < 0.8]).item(), np.median(light[np.abs(outward - 1.5) < 0.3]).item()
    # The lids are not labelled. The lower one is paler than the iris, and the upper one is kept clear of.
    visible = canvas.inside(1 - outward, 0.1) * canvas.inside(canvas.v + rng.uniform(0.35, 0.55), 0.35)
    pale = around * rng.uniform(0.5, 0.9) * np.exp(canvas.noise(rng, 0.15) * rng.uniform(0.02, 0.1))
    darker = np.clip((max(around, own + 0.05) - light) / max(around - own, 0.05) * 2 - 0.5, 0, 1)
    blend(light, pale, visible * darker)
    blend(light, around * rng.uniform(0.03, 0.3), canvas.inside(rng.uniform(0.22, 0.5) - outward) * darker)
    paint_glints(light, canvas, random_person(rng), rng)
    return replace(scene, image=expose(light, rng, blur=0.5, noise=1), iris=iris)


def relit(rng: np.random.Generator, scene: Scene) -> Scene:
    """Another tone curve, and at times drawn glints, lashes or glasses."""
    assert scene.iris
    height, width = scene.image.shape
    canvas = Canvas((width, height), scene.iris, 0, mirrored=rng.random() < 0.5)
    light = (scene.image * np.float32(1 / 255)) ** rng.uniform(0.8, 2)
    light *= rng.uniform(0.4, 0.9) / (np.percentile(light, 80).item() + 1e-3)
    person = replace(random_person(rng), upper_lid=rng.uniform(0.7, 1.1), lashes=rng.uniform(0.1, 1))
    if rng.random() < 0.5:
        paint_glints(light, canvas, person, rng)
    if rng.random() < 0.4:
        paint_lashes(light, canvas, person, shape_lids(person, rng, 1), rng)
    if rng.random() < 0.3:
        paint_glasses(light, canvas, rng)
    return replace(scene, image=expose(light, rng, blur=0.5, noise=0.5))


def with_lids_closed(rng: np.random.Generator, scene: Scene) -> Scene:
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
        return relit(rng, Scene(np.asarray(cv2.GaussianBlur(image, (0, 0), 0.6)), "closed", iris))
    return Scene(image, "closed", iris)
