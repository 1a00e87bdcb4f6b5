"""A document as one HTML file that needs no network and no script."""

import base64
import functools
import re
from typing import Any

import jinja2
import ziamath
from markupsafe import Markup

from .blocks import Document, Figure, Plot, printable, spans

MAX_DRAWN = 4000  # characters of LaTeX in one display. Drawing takes a second for each 3,000.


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
    environment.globals["MAX_DRAWN"] = MAX_DRAWN
    return environment.get_template("page.html").render(document=document, standalone=standalone)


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
