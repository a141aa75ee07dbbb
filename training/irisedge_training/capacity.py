"""Size limits, checked before any image is read."""

import math
import shutil
import tempfile

from irisedge.core.errors import IrisEdgeError
from irisedge_training.dataset.observe import CropPlan
from irisedge_training.recipe import Recipe
from irisedge_training.storage import MAX_BYTES_IN_MEMORY

MAX_KERNEL_ROWS = 10_000  # its matrix grows with their square
MAX_TREE_VALUES = 100_000_000
GIGABYTE = 1024**3


def check_capacity(recipe: Recipe, plan: CropPlan, images: int) -> None:
    rows, name = images * plan.augmentation.copies, recipe.classifier
    width = sum(view.pooling.width for view in recipe.views)
    if name in ("quadratic-svm", "rbf-svm") and rows > MAX_KERNEL_ROWS:
        raise IrisEdgeError(
            f"{name} takes at most {MAX_KERNEL_ROWS:,} images and copies, not {rows:,}; use linear-svm"
        )
    if not name.endswith("-svm") and rows * width > MAX_TREE_VALUES:
        raise IrisEdgeError(
            f"{name} takes at most {MAX_TREE_VALUES:,} values, not {rows:,} rows of {width:,} features; "
            "use fewer bits, larger blocks or linear-svm"
        )
    crop_bytes = sum(math.prod(crop.shape) for crop in plan.crops)
    code_bytes = sum(2 * math.prod(view.crop.shape) for view in recipe.views)
    needed, folder = rows * (crop_bytes + code_bytes), tempfile.gettempdir()
    if needed > MAX_BYTES_IN_MEMORY and needed > (free := shutil.disk_usage(folder).free):
        raise IrisEdgeError(
            f"recipe {recipe.name} needs {needed / GIGABYTE:,.1f} GB for {images:,} images, and {folder} has "
            f"{free / GIGABYTE:,.1f} GB free; set TMPDIR to a larger disk, or use a smaller scale"
        )
