from pathlib import Path
from typing import Annotated

import typer

from irisedge.cli.console import AsJson
from irisedge_training.commands import options

NO_SIGNAL = "Calibration cannot help with that: train on this camera's images."


def calibrate(
    model: options.Model,
    manifest: options.Manifest,
    out: Annotated[
        Path | None, typer.Option(help="The model file to write. By default, MODEL-calibrated.onnx.")
    ] = None,
    name: options.Name = None,
    target_accuracy: options.TargetAccuracy = None,
    force: options.Force = False,
    sex_labels: options.SexLabels = None,
    jobs: options.Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Refit a model's threshold, probabilities and quality limits to a few dozen people on a new camera."""
    from irisedge.model.predictor import Predictor, model_bytes
    from irisedge_training import calibrate as calibration
    from irisedge_training.commands.output import show
    from irisedge_training.dataset.load import load
    from irisedge_training.dataset.observe import CropPlan
    from irisedge_training.export.model_file import write_model
    from irisedge_training.parallel import thread_pool

    inputs = Predictor.load(model).card.inputs
    out = out or Path(model).with_name(f"{Path(model).stem}-calibrated.onnx")
    options.check_outputs([out], [manifest, Path(model)])
    options.check_target(target_accuracy)
    name = options.model_name(name, out)
    labels = options.read_labels([manifest], sex_labels)

    with thread_pool(jobs, show_progress=True):
        dataset = load(labels, CropPlan(inputs))
        options.print_errors(dataset.errors)
        data, before = calibration.calibrate(model_bytes(model), dataset, target_accuracy, name)
    figures = Predictor.from_bytes(data).card.validation
    written = write_model(out, data) if force or figures.is_better_than_chance else None
    facts = {"model": written and str(out), "id": written and written.id, "unscored": dataset.reasons}
    show(figures, facts, {before.method: before}, as_json)
    if not force:
        options.refuse_chance(figures, out, NO_SIGNAL)
    options.exit_if_errors(dataset.errors)
