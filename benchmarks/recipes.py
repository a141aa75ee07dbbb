"""Each recipe as a user gets it: `train` on 300 generated images, then that model from a camera frame."""

from baseline import describe_baseline, heading, time_repeated  # isort: skip

from irisedge import Predictor
from irisedge.cli.bench import COLD, stages
from irisedge_training.named_recipes import RECIPES
from real_images import iris_camera_frames
from real_parts import scratch
from training_runs import HEADER, generate, timed

IMAGES = 300
OTHER_CLASSIFIERS = (
    ("bobeldyk-ocular", "quadratic-svm"),
    ("tapia-mbsif-h", "random-forest"),
    ("tapia-mbsif-h", "adaboost"),
)


def train_all(folder):
    manifest, models = generate(folder / "images", IMAGES), {}
    print(HEADER)
    for recipe, classifier in [
        *((name, its.classifier) for name, its in RECIPES.items()),
        *OTHER_CLASSIFIERS,
    ]:
        label = f"{recipe}, {classifier}"
        models[label] = folder / f"{recipe}-{classifier}.onnx"
        flags = ("--recipe", recipe, "--classifier", classifier, "--spectrum", "simulated", "--force")
        timed(f"train {label}", "train", manifest, *flags, "--out", models[label])
    return models


def time_all(models):
    frame = iris_camera_frames()[0]
    print(f"{describe_baseline()}\n{'':48}{heading('graph')}{heading('cold')}{'file MB':>9}")
    for label, path in models.items():
        work = stages(frame, Predictor.load(path))
        graph, cold = time_repeated(work["graph"]), time_repeated(work[COLD])
        print(f"{label:48}{graph}{cold}{path.stat().st_size / 1e6:9.2f}")


if __name__ == "__main__":
    with scratch() as folder:
        time_all(train_all(folder))
