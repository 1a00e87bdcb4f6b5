"""`numeric roundoff`."""

from typing import Any

import click

from derive.cli import loss_options
from derive.console import once, prints
from derive.document.blocks import Document
from derive.document.output import TABLE_FORMATS
from derive.errors import InputError

from .options import arithmetic_option, table_options


# fmt: off
@click.command()
@loss_options
@click.option("--value", "values", multiple=True, metavar="NAME=FILE_OR_NUMBER",
              help="The value of a symbol: a number, a table or a .npy file.")
@click.option("--form", "forms", multiple=True, metavar="[NAME=]FORMULA",
              help="An equal formula of your own, run with its brackets as written.")
@arithmetic_option
@once("--condition", type=float, help="κ of the generated values; 1e6 by default in float64.")
@once("--seed", type=int, help="Of the generated values; by default 0.")
@table_options
@prints(*TABLE_FORMATS)
def roundoff(loss: str, values: tuple[str], **given: Any) -> Document:
    """Measure the digits that the formula for LOSS keeps, where it loses them, and a stable form.

    LOSS is as in `derive show`. Without --value, ill-conditioned values are generated.
    """
    from ..data.matrices import read_value
    from ..data.tables import Reading
    from ..tasks.roundoff import roundoff

    how = Reading(**{name: given.pop(name) for name in ("header", "decimal", "encoding")})
    read: dict[str, Any] = {}
    for text in values:
        name, _, source = (piece.strip() for piece in text.partition("="))
        if not name or not source:
            raise InputError(f"write a value as NAME=FILE or NAME=NUMBER, not {text!r}")
        if name in read:
            raise InputError(f"{name} is given two values")
        read[name] = read_value(source, how)
    return roundoff(loss, read, **given)._document()
# fmt: on
