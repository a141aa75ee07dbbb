"""Draws the README's picture by running each stage on a simulated eye."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from irisedge import Predictor, locate
from irisedge.simulator import draw_eye, random_person
from irisedge.vision.crop import Crop, cut
from irisedge.vision.overlay import draw_overlay
from irisedge_training.bsif.codes import encode
from irisedge_training.bsif.filters import natural_bank, quantize

rng = np.random.default_rng(4)
frame, _ = draw_eye(random_person(rng), rng)
eyes = locate(frame).eyes
[crop] = cut(frame, eyes[0], [Crop(scale=0.25)])
codes = encode(crop, quantize(natural_bank(7, 8)), ("replicate", "replicate"))
answer = Predictor.load("starter").predict(frame)

figure = Figure((13, 2.5), dpi=90, layout="constrained")
*stages, message = figure.subplots(1, 5, width_ratios=[4, 4, 3.5, 3.5, 4])
pictures = {
    "1  Frame (simulated)": (frame, "gray"),
    "2  Circles and mask": (draw_overlay(frame, eyes)[..., ::-1], None),
    "3  Aligned crop": (crop, "gray"),
    "4  BSIF codes": (codes, "viridis"),
}
for axes, (title, (picture, colours)) in zip(stages, pictures.items(), strict=True):
    axes.imshow(picture, colours, vmin=0, vmax=255, interpolation="antialiased")
    axes.set_title(title, loc="left")
    axes.set_axis_off()
message.set_title("5  One message a visit", loc="left")
message.set_box_aspect(3 / 4)
message.set_axis_off()
fields = f'{{"sex": "{answer.sex}",\n "probability_female": {answer.probability_female:.2f},\n ...}}'
message.text(0, 0.85, f"kiosks/demo/prediction\n\n{fields}", family="monospace", va="top", size=11)
message.text(0, 0.08, "Meaningless on a drawn eye.", style="italic", color="dimgray")
figure.savefig(Path(__file__).with_name("pipeline.jpg"), pil_kwargs={"quality": 88})
