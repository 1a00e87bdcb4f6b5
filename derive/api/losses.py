"""A loss as users give it: a name from the catalog or a formula, with its options."""

import os
import re
from collections.abc import Iterable

from .. import files
from ..catalog import CATALOG, Entry
from ..errors import unknown_name
from ..invocation import listed
from ..language.from_sympy import Formula
from ..language.macros import Macros, read_macros
from ..language.objective import Objective, Texts, read_objective

Preamble = str | os.PathLike[str] | None


def read_loss(
    loss: Formula,
    let: Texts = (),
    wrt: Texts = (),
    subject_to: Formula | Iterable[Formula] = (),
    assume: Texts = (),
    macros: Preamble = None,
    maximize: bool = False,
) -> tuple[Objective, Entry | None]:
    """The objective, and its entry if it is in the catalog. The options add to the entry's own."""
    name = loss.strip().lower().replace("_", "-") if isinstance(loss, str) else ""
    entry = CATALOG.get(name)
    if entry is None and re.fullmatch(r"[a-z]{3,30}(-[a-z]{1,30})?", name) and not listed(let):
        raise unknown_name("loss", loss, [*CATALOG, "or a formula"])
    usual = entry or Entry("", "")
    objective = read_objective(
        usual.loss or loss,
        [*usual.let, *listed(let)],
        listed(wrt) or usual.wrt,
        [*usual.subject_to, *listed(subject_to)],
        [*usual.assume, *listed(assume)],
        _macros(macros),
        maximize,
    )
    return objective, entry


def _macros(preamble: Preamble) -> Macros:
    if not preamble:
        return Macros()
    if isinstance(preamble, str) and re.search(r"[{\n]", preamble):
        return read_macros(preamble)
    return read_macros(files.decode(files.read_bytes(os.fspath(preamble), megabytes=1))[0])
