"""`train`, `evaluate` and `sweep` on all cores, on as many 640x480 images as Bobeldyk & Ross had."""

from real_parts import scratch
from training_runs import HEADER, generate, timed

IMAGES, SWEPT = 3300, 300


def main(folder):
    large, small = generate(folder / "large", IMAGES), generate(folder / "small", SWEPT)
    model, simulated = folder / "model.onnx", ("--spectrum", "simulated")
    print(HEADER)
    for recipe in ("bobeldyk-ocular", "default"):
        timed(
            f"train {recipe}, {IMAGES:,} images",
            "train",
            large,
            "--recipe",
            recipe,
            "--out",
            model,
            *simulated,
        )
    timed(f"evaluate default, {IMAGES:,} images", "evaluate", model, large)
    sweep = ("sweep", small, "--sizes", "5,9", "--bits", "6,8,10", "--cache", folder / "cache")
    timed(f"sweep of 6 full-size experiments, {SWEPT} images", *sweep)
    timed("the same sweep, resumed", *sweep)


if __name__ == "__main__":
    with scratch() as folder:
        main(folder)
