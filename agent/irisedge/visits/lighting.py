"""What a frame's grey levels say about the light, with no eye needed."""

import cv2
import numpy as np

from irisedge.core.geometry import Frame

SAMPLES_A_SIDE = 24
UNLIT = 0.55  # of the previous frame's brightness
DARK, BURNT_OUT = 20, 240  # grey levels
FLAT = 0.15  # of the scene's usual contrast
MIN_USUAL_CONTRAST = 30  # grey levels; a plainer scene cannot be told from a cover
USUAL_S = 60  # the usual contrast is a mean over about this long


class LightMeter:
    """Finds frames that the illuminator did not light, and times how long the lens has shown nothing."""

    def __init__(self) -> None:
        self.blank_s = 0.0
        self._brightness = 0.0
        self._usual_contrast: float | None = None

    def is_lit(self, frame: Frame, step_s: float) -> bool:
        """False for a frame far darker than the one before it: some illuminators are off for every other."""
        samples = cv2.resize(frame, (SAMPLES_A_SIDE, SAMPLES_A_SIDE), interpolation=cv2.INTER_NEAREST)
        previous, self._brightness = self._brightness, cv2.mean(samples)[0]
        levels = np.sort(samples, axis=None, kind="stable")
        darkest, brightest = int(levels[levels.size // 50]), int(levels[-levels.size // 50])
        contrast = brightest - darkest
        usual = contrast if self._usual_contrast is None else self._usual_contrast
        is_flat = usual > MIN_USUAL_CONTRAST and contrast < FLAT * usual
        if brightest < DARK or darkest > BURNT_OUT or is_flat:
            self.blank_s += step_s
        else:
            self.blank_s = 0.0
            self._usual_contrast = usual + (contrast - usual) * min(1, step_s / USUAL_S)
        return self._brightness >= UNLIT * previous
