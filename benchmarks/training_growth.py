"""How `train` grows from 3,300 images to ten times as many.

To be quick, this shrinks the frames and Bobeldyk & Ross's crop alike. `--scale 1` is the full size, and needs
17 GB of temporary disk.
"""

import typer

from real_parts import scratch
from training_runs import HEADER, generate, timed


def main(scale: float = 0.2, images: int = 3300, times: int = 10):
    with scratch() as folder:
        (recipe := folder / "recipe.toml").write_text(f"[[views]]\nscale = {scale}\n")
        print(HEADER)
        costs = []
        for count in (images, times * images):
            manifest = generate(folder / str(count), count, (round(640 * scale), round(480 * scale)))
            options = ("--recipe", recipe, "--out", folder / "model.onnx", "--spectrum", "simulated")
            costs.append(timed(f"train at scale {scale:g}, {count:,} images", "train", manifest, *options))
    time, memory = (large / small for small, large in zip(*costs, strict=True))
    print(f"{times} times the images take {time:.1f} times as long, and {memory:.1f} times the memory")


if __name__ == "__main__":
    typer.run(main)
