"""Frames out of OpenCV's FFmpeg back end, for films and for streams."""

import cv2
import numpy as np

from irisedge.core.errors import IrisEdgeError
from irisedge.core.geometry import Frame
from irisedge.core.grey import GreyConverter
from irisedge.sources.decode import decode_image

ONE_THREAD = [cv2.CAP_PROP_N_THREADS, 1]  # each further decoding thread holds a frame back
GREY_16_BIT = b"Y1\x00\x10"
# The pictures of these codecs are image files, which are decoded as such, and only when they are wanted.
IMAGE_CODECS = (b"MJPG", b"MPNG")
MAX_ASPECT = 4


class FrameReader:
    """Converts the frame that `capture.grab` last took. Create it before the first grab."""

    def __init__(self, capture: cv2.VideoCapture, bit_depth: int | None, codecs: tuple[bytes, ...]) -> None:
        """Pictures in `codecs`, which is some of `IMAGE_CODECS`, are left encoded by `grab`."""
        self._capture, self.to_grey = capture, GreyConverter(bit_depth)
        self.is_encoded = _tag(capture, cv2.CAP_PROP_FOURCC) in codecs and capture.set(
            cv2.CAP_PROP_FORMAT, -1
        )
        if not self.is_encoded and _tag(capture, cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == GREY_16_BIT:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # or else a 10-bit picture keeps only its top two bits
        across, down = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
        self._aspect = across / down if down > 0 and 1 / MAX_ASPECT <= across / down <= MAX_ASPECT else 1
        if capture.get(cv2.CAP_PROP_ORIENTATION_AUTO) and capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180:
            self._aspect = 1 / self._aspect

    def __call__(self) -> Frame:
        is_read, image = self._capture.retrieve()
        if not is_read:
            raise IrisEdgeError("it does not decode")
        frame = self.to_grey(decode_image(image.tobytes()) if self.is_encoded else image)
        if self._aspect == 1:
            return frame
        # Stretch the coarser axis, so that no detail is lost.
        scale = {"fx": max(self._aspect, 1), "fy": max(1 / self._aspect, 1)}
        return np.asarray(cv2.resize(frame, None, interpolation=cv2.INTER_CUBIC, **scale), np.uint8)  # type: ignore[call-overload]


def _tag(capture: cv2.VideoCapture, key: int) -> bytes:
    return (int(capture.get(key)) & 0xFFFF_FFFF).to_bytes(4, "little")
