"""A document as one HTML file that needs no network and no script."""

import base64
import functools
import re
from collections.abc import Callable
from typing import Any

import jinja2
import ziamath
from markupsafe import Markup

from .blocks import Document, Figure, Plot, printable, spans

_QUICK, _PER_PAGE = 200, 15_000  # units of `_effort`; 2,500 take about a second


def render(document: Document, standalone: bool = True) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda value: type(value).__name__,
        "anchor": lambda text: "-".join(re.findall(r"\w+", text.lower())),
        "spans": spans,
        "printable": printable,
        "typeset": _typeset,
        "picture": _picture,
    }
    environment.globals["is_drawn"] = _rationing()
    return environment.get_template("page.html").render(document=document, standalone=standalone)


def _rationing() -> Callable[[str], bool]:
    """Says whether to draw a display. The slow ones of a page share one allowance."""
    left = _PER_PAGE

    def is_drawn(latex: str) -> bool:
        nonlocal left
        effort = _effort(latex)
        fits = _QUICK < effort <= left
        left -= effort if fits else 0
        return fits or effort <= _QUICK

    return is_drawn


def _effort(latex: str) -> int:
    """ziamath lays out each group twice, so a sign costs double for each group around it."""
    depth = effort = 0
    for token in re.findall(r"\\[A-Za-z]+|\\.|\S", latex):
        depth += (token in ("{", r"\left")) - (token in ("}", r"\right"))
        effort += 2 ** max(depth, 0)
    return effort


@functools.lru_cache(maxsize=1024)
def _typeset(latex: str, inline: bool) -> dict[str, Any]:
    """An SVG image of the formula, and its place on the line in units of the font size."""
    size = 24
    latex = latex.replace(r"\mathbf{1}", "𝟏")  # ziamath has bold letters, but sets digits plain.
    formula = ziamath.Latex(latex, size=size, inline=inline)
    svg = formula.svg()
    _, top, width, height = map(float, re.findall(r'viewBox="([^"]+)"', svg)[0].split())
    depth = top + height  # The baseline is at 0.
    return {"source": _data(svg.encode()), "width": width / size, "depth": depth / size}


def _picture(plot: Plot) -> Markup:
    from .plots import SCREEN, picture

    return _data(picture(Figure([plot], ""), "svg", size=SCREEN))


def _data(svg: bytes) -> Markup:
    # As images, the drawings cannot clash over the ids of their glyphs.
    return Markup("data:image/svg+xml;base64,") + base64.b64encode(svg).decode()
