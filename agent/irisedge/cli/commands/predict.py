from pathlib import Path
from typing import Annotated

import typer

from irisedge.cli.batch import Fields, Paths, run_batch
from irisedge.cli.console import AsJson, print_stderr

STARTER_NOTE = (
    "Using the starter model. It was trained in visible light, may be reading make-up, "
    "is unvalidated on near-infrared, and is only for trying the system."
)
Model = Annotated[str, typer.Option(help="A model file, or `starter`.")]


def predict(paths: Paths, model: Model = "starter", as_json: AsJson = False) -> None:
    """Print the answer for each image, with no broker."""
    from irisedge.model.predictor import Predictor
    from irisedge.sources.images import read_images

    predictor = Predictor.load(model)
    if model == "starter":
        print_stderr(STARTER_NOTE)

    def answer(path: Path) -> list[Fields]:
        return [predictor.predict_together(image.frame for image in read_images(path)).to_json()]

    run_batch(paths, answer, None if as_json else summarize_answer)


def summarize_answer(fields: Fields) -> str:
    notes = [fields["reason"]] if fields["reason"] else []
    if fields["probability_female"] is not None:
        notes.append(f"probability female {fields['probability_female']:.2f}")
    return f"{fields['sex']} ({', '.join(notes)})"
