"""What the two commands share: output options, exit status, and errors without a traceback."""

import atexit
import contextlib
import functools
import gc
import io
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from .document import output
from .document.blocks import Document, printable
from .errors import CheckFailed, InputError
from .invocation import RUNNING, Invocation
from .progress import progress

Command = Callable[..., Any]
_OUTPUT_LOST = 141  # what a shell reports for any program whose reader has gone
SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def once(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that names an input. Given twice, the first would be dropped in silence."""

    def only(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
        if len(set(values)) > 1:
            raise InputError(f"{parameter.opts[0]} is given {len(values)} times; give it once")
        return values[0] if values else None

    return click.option(*names, multiple=True, callback=only, **settings)


def prints(*formats: str) -> Callable[[Callable[..., Document]], Command]:
    """Turn a function that returns a document into a command that prints or saves it."""

    def decorate(make: Callable[..., Document]) -> Command:
        @options(
            click.option("--format", "name", type=click.Choice(formats, case_sensitive=False),
                         help="The format; by default that of -o, or text."),
            click.option("-o", "--output", "path", type=click.Path(dir_okay=False, path_type=Path),
                         help="Write to this file, in the format of its extension."),
            click.option("--standalone/--fragment", default=None,
                         help="Make LaTeX a whole document, as it is in a file, or a fragment."),
        )  # fmt: skip
        @functools.wraps(make)
        def command(
            name: str | None, path: Path | None, standalone: bool | None, **given: Any
        ) -> None:
            name = name or (output.format_of(path, formats) if path else "text")
            _check_destination(path, name)
            with _invoked(path), progress("Working"):
                document = make(**given)
            whole = (bool(path) or name == "html") if standalone is None else standalone
            if path:
                with progress(f"Writing {name}"):
                    output.save(document, path, name, whole)
            elif sys.stdout is None:
                sys.exit(_OUTPUT_LOST)
            else:
                color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
                click.echo(output.render(document, name, whole, color), nl=False)
            if not (correct := document.data.get("correct", True)):
                raise click.exceptions.Exit(2 if correct is None else 1)  # not judged, or wrong

        return command

    return decorate


def _check_destination(path: Path | None, name: str) -> None:
    if path is None:
        if name in output.PICTURE_FORMATS:
            raise InputError(f"a {name} needs a file; give -o FILE")
    elif not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")


@contextlib.contextmanager
def _invoked(output: Path | None) -> Iterator[None]:
    parameters = click.get_current_context().command.params
    flags = {str(p.name): p.opts[-1] for p in parameters if isinstance(p, click.Option)}
    token = RUNNING.set(Invocation(flags, output))
    try:
        yield
    finally:
        RUNNING.reset(token)


def run(group: click.Group, name: str) -> None:
    gc.set_threshold(500_000)  # Else the collector walks a large table again and again.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        if status := _status(group, name):
            sys.exit(status)
    finally:
        for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
            _flush_or_discard(stream)
        atexit.register(gc.freeze)  # Its last walk over all of SymPy would take half a second.


def _status(group: click.Group, name: str) -> int | str | None:
    try:
        return group.main(prog_name=name, standalone_mode=False)
    except SystemExit as stop:
        # On a closed pipe Click exits with 1, which is our status for a wrong answer.
        return _OUTPUT_LOST if stop.code == 1 else stop.code
    except click.ClickException as error:
        with contextlib.suppress(OSError):
            if sys.stderr:
                error.show()
        return 2
    except click.Abort:
        return _stop(name, "stopped", 130)
    except InputError as error:
        return _stop(name, str(error), 2)
    except MemoryError:
        return _stop(name, "there is not enough memory for this input", 2)
    except OSError as error:
        return _stop(
            name, f"{error.filename}: {error.strerror}" if error.filename else str(error), 2
        )
    except CheckFailed as error:
        return _stop(name, f"{error}\nThis is a bug in lsqlab.", 3)


def _stop(name: str, message: str, status: int) -> int:
    with contextlib.suppress(OSError):
        click.echo("\n".join(map(printable, f"{name}: {message}".split("\n"))), err=True)
    return status


def _flush_or_discard(stream: io.TextIOWrapper) -> None:
    """Else Python tries again as it exits, complains, and changes the status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
