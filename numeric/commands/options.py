"""The options that several subcommands share."""

from typing import TYPE_CHECKING, Any

import click

from derive.console import once, options
from derive.document.blocks import printable
from derive.errors import InputError

from .. import limits

if TYPE_CHECKING:
    from ..data.dataset import Dataset

table_options = options(
    once("--decimal", type=click.Choice(["point", "comma"], case_sensitive=False),
         help="The decimal mark, where the table does not settle it."),
    once("--header", type=int, metavar="LINE", help="The header's line, or 0 for none."),
    once("--encoding", metavar="NAME", help="Other than UTF-8, UTF-16, cp1252, cp1251."),
)  # fmt: skip
design_options = options(
    once("--target", metavar="NAME", help="The column to fit; by default the last."),
    once("--columns", metavar="A,B", help="The features; by default all the others."),
    click.option("--drop-missing", is_flag=True, help="Leave out rows with a missing cell."),
    table_options,
    once("--degree", type=int, metavar="D", help="Use each feature's powers up to D."),
    click.option("--no-intercept", is_flag=True, help="Add no column of ones."),
)
data_options = options(
    design_options,
    once("--formula", metavar="TEXT", help='The model, as in "y ~ a * b + np.log(c) + town". It '
         "is run as your own Python code."),
    once("--weights", metavar="NAME", help="The column with the weight of each row."),
    once("--ridge", "lam", metavar="LAM", help="Minimize ‖Xw − y‖²/n + LAM·‖w‖²."),
    once("--lasso", metavar="LAM", help="Minimize ‖Xw − y‖²/n + LAM·‖w‖₁."),
    once("--digits", type=int, help="Digits of the reference; by default 50."),
    once("--exact", metavar="A,B", help="The columns that have no measurement error."),
)  # fmt: skip
arithmetic_option = click.option(
    "--arithmetic", "arithmetics", multiple=True, metavar="NAME",
    help="float64, float32, float16, bfloat16, tf32 or bits:P. Repeat for several.",
)  # fmt: skip
method_options = options(
    arithmetic_option,
    click.option("--solver", "solvers", multiple=True, metavar="NAME",
                 help="A name from `numeric list`, or FILE.py:FUNCTION, which runs your code on X "
                 "and y. Repeat it for several."),
)  # fmt: skip


def dataset(
    data: str | None,
    degree: int | None = None,
    no_intercept: bool = False,
    lam: str | None = None,
    lasso: str | None = None,
    digits: int | None = None,
    exact: str | None = None,
    **reading: Any,
) -> "Dataset":
    """DATA, as the `data_options` or the `design_options` describe it."""
    model: dict[str, Any] = {"intercept": False} if no_intercept else {}
    if digits is not None:
        model["digits"] = limits.digits(digits)
    if degree is not None and reading.get("formula") is not None:
        raise InputError("with --formula, write powers as I(x**2), and leave out --degree")
    if degree is not None:
        model["degree"] = limits.whole_number("--degree", degree, 1, limits.DEGREE)
    from ..analysis.codes import missing_codes
    from ..data.arrays import penalty_of
    from ..data.sources import load
    from ..data.tables import Reading, index_of

    model["penalty"] = penalty_of(lam, lasso)
    found = load(data, Reading(**reading)).with_model(**model)
    if found.measured.intercept and "intercept" in found.measured.names:
        raise InputError(
            "a column is named intercept already; give --no-intercept, or leave it out with "
            "--columns"
        )
    if exact is not None:
        known = [*found.measured.columns, found.target]
        names = [exact] if exact in known else exact.split(",")  # A name can hold a comma.
        found = found.with_exact(known[index_of(name, known)] for name in names)
    for warning in [*found.warnings, *missing_codes(found.measured, found.target)]:
        click.echo(f"numeric: warning: {printable(warning)}", err=True)
    return found
