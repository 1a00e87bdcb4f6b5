"""How many digits of a least-squares answer are right, and why. Only `__all__` is public."""

import importlib
from typing import TYPE_CHECKING, Any

from derive import __version__ as __version__
from derive.errors import InputError

if TYPE_CHECKING:
    from .analysis.scores import Score
    from .solvers.lambdified import lambdify
    from .tasks.audit import Audit, assert_digits, audit
    from .tasks.compare import Comparison, compare
    from .tasks.reference import Reference, reference
    from .tasks.roundoff import Form, Roundoff, roundoff
    from .tasks.stability import Stability, stability
    from .tasks.sweep import Sweep, sweep

__all__ = [
    "Audit",
    "Comparison",
    "Form",
    "InputError",
    "Reference",
    "Roundoff",
    "Score",
    "Stability",
    "Sweep",
    "assert_digits",
    "audit",
    "compare",
    "lambdify",
    "reference",
    "roundoff",
    "stability",
    "sweep",
]

_HOMES = {
    "lambdify": ".solvers.lambdified",
    "assert_digits": ".tasks.audit",
    "Comparison": ".tasks.compare",
    "Form": ".tasks.roundoff",
    "Score": ".analysis.scores",
}


def __getattr__(name: str) -> Any:
    # NumPy, SciPy and SymPy load on first use, so that --help is quick.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = importlib.import_module(_HOMES.get(name, f".tasks.{name.lower()}"), __name__)
    return globals().setdefault(name, getattr(home, name))


def __dir__() -> list[str]:
    return __all__
