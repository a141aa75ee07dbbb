from typing import Annotated

import typer

from irisedge.cli.console import print_json


def inspect(
    model: Annotated[str, typer.Argument(help="A model file, or starter.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole card as one JSON object.")] = False,
) -> None:
    """Print a model's card: what it takes, what it was trained on, and how well it did."""
    from irisedge.model.predictor import Predictor
    from irisedge.model.summary import card_lines, print_lines

    predictor = Predictor.load(model)
    if as_json:
        print_json({"id": predictor.id, **predictor.card.model_dump(mode="json")})
    else:
        print_lines({"id": predictor.id, **card_lines(predictor.card)})
