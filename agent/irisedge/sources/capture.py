"""One visit's images, as a vendor's SDK hands them to `run_agent`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irisedge.core.errors import IrisEdgeError
from irisedge.core.grey import check_image
from irisedge.core.limits import REQUEST_ID_LENGTH


class Capture:
    """Still images that are exactly one visit, such as one person's two eyes. Yield it to `run_agent`.

    `images` is one NumPy image or several. They are copied, so the SDK may reuse its buffers.
    `request` is the id of the `capture` request that they answer, and is echoed in the prediction.
    """

    def __init__(self, images: NDArray[Any] | Iterable[NDArray[Any]], request: str | None = None) -> None:
        is_one = isinstance(images, np.ndarray) and (
            images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
        )
        several: Iterable[Any] = [images] if is_one or not isinstance(images, Iterable) else images
        self.images = tuple(check_image(image).copy() for image in several)
        self.request = request
        if not self.images:
            raise IrisEdgeError("a Capture needs at least one image")
        if request is not None and not (isinstance(request, str) and 0 < len(request) <= REQUEST_ID_LENGTH):
            raise IrisEdgeError(f"a Capture's request must be text of 1 to {REQUEST_ID_LENGTH} characters")

    def __repr__(self) -> str:
        return f"Capture(<{len(self.images)} images>, request={self.request!r})"
