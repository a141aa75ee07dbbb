from pathlib import Path
from typing import Annotated

import typer

from irisedge.core.errors import IrisEdgeError
from irisedge_training.commands import options

FOLDER_HELP = "Photographs, or eye images, to take patches from. By default, scikit-learn's two photographs."


def filters(
    out: Annotated[Path, typer.Option(help="The .mat file to write, in the layout of Kannala & Rahtu.")],
    folder: Annotated[Path | None, typer.Argument(help=FOLDER_HELP)] = None,
    size: Annotated[int, typer.Option(help="Each filter's width: odd, from 3 to 17.")] = 9,
    bits: Annotated[int, typer.Option(help="How many filters: 5 to 12.")] = 10,
    seed: options.Seed = 0,
) -> None:
    """Learn a bank of BSIF filters, for a recipe's `filters` setting."""
    from irisedge.core.text import printable
    from irisedge_training.bsif import filters as banks
    from irisedge_training.parallel import thread_pool

    options.check_outputs([out], [])
    try:
        banks.check_shape(size, bits)
    except ValueError as error:
        raise IrisEdgeError(f"--size and --bits: {error}") from error
    images, errors = banks.photographs_in(folder) if folder else (banks.bundled_photographs(), [])
    options.print_errors(errors)
    with thread_pool():
        banks.write_bank(out, banks.learn_bank(images, size, bits, seed))
    print(printable(f"{out}: {bits} filters of {size}x{size}, learned from {len(images)} images"))
    options.exit_if_errors(errors)
