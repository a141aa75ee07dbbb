from pathlib import Path
from typing import Annotated

import typer

from irisedge.cli.commands.predict import Model
from irisedge.cli.console import AsJson, print_json

PREDICTION_BYTES = 400


def bench(
    model: Model = "starter",
    image: Annotated[
        Path | None,
        typer.Option(help="A frame from your camera, or a folder of them. Else drawn ones, 640x480."),
    ] = None,
    disk: Annotated[Path | None, typer.Option(help="A folder on the disk that will hold the outbox.")] = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long to time each stage.")] = 0.5,
    as_json: AsJson = False,
) -> None:
    """Time each stage of the agent on this host, on one core."""
    import math
    import tempfile

    from irisedge.cli.bench import frames_to_time, median_and_worst_ms, stages_over
    from irisedge.delivery.outbox import Outbox
    from irisedge.model.predictor import Predictor

    work = stages_over(frames_to_time(image), Predictor.load(model))
    with (
        tempfile.TemporaryDirectory(dir=disk) as folder,
        Outbox(Path(folder, "outbox"), 10**9, math.inf) as outbox,
    ):
        work["store a prediction"] = [lambda: outbox.record(("prediction", bytes(PREDICTION_BYTES)))]
        if not as_json:
            print(f"{'stage':26}{'median ms':>10}{'99% ms':>10}{'a second':>10}")
        for stage, timed in work.items():
            median_ms, worst_ms = median_and_worst_ms(timed, seconds)
            if as_json:
                print_json({"stage": stage, "median_ms": round(median_ms, 3), "p99_ms": round(worst_ms, 3)})
            else:
                print(f"{stage:26}{median_ms:10.2f}{worst_ms:10.2f}{1000 / median_ms:10,.0f}", flush=True)
