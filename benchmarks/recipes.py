"""Each recipe as a user gets it: `train` on 300 generated images, then that model from a real frame."""

from yardsticks import DATA, in_yardsticks  # isort: skip

from irisedge import Predictor, read_image
from irisedge.cli.bench import COLD, stages
from irisedge_training.catalogue import RECIPES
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
        flags = ("--recipe", recipe, "--classifier", classifier, "--spectrum", "simulated")
        timed(f"train {label}", "train", manifest, *flags, "--out", models[label])
    return models


def time_all(models):
    frame = read_image(DATA / "iris-cameras/images/nist_2eyes_0.png")
    print(f"{'Yardsticks':48}{'graph':>8}{'cold':>8}{'file MB':>9}")
    for label, path in models.items():
        work = stages(frame, Predictor.load(path))
        graph, cold = in_yardsticks(work["graph"]), in_yardsticks(work[COLD])
        print(f"{label:48}{graph:8.3f}{cold:8.3f}{path.stat().st_size / 1e6:9.2f}")


if __name__ == "__main__":
    with scratch() as folder:
        time_all(train_all(folder))
