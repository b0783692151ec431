"""Exit codes, and the messages on standard error that go with them."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from traceback import extract_tb
from typing import NoReturn, TextIO

from framecast.models.errors import InputError

BAD_INPUT = 2
PARTLY_FAILED = 3
INTERNAL_ERROR = 4


@contextmanager
def reported() -> Iterator[None]:
    """Gives any error a line and its code. Python's own code for one, 1, means a failed gate."""
    try:
        try:
            yield
        finally:
            _flush(sys.stdout)
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic of Polars is no `Exception`
        is_foreseen = isinstance(error, InputError | OSError)
        with suppress(OSError):
            if is_foreseen:
                say("error", str(error))
            else:  # not through `say`, whose imports may be what failed
                print(f"error: {_unforeseen(error)}", file=sys.stderr)
        with suppress(OSError):
            _flush(sys.stderr)
        raise SystemExit(BAD_INPUT if is_foreseen else INTERNAL_ERROR) from error


def _unforeseen(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory. Free some, or give a smaller input"
    *_, last = (each for each in extract_tb(error.__traceback__) if "framecast" in each.filename)
    where = f"{last.filename.rpartition('framecast')[2][1:]}, line {last.lineno}"
    return f"a fault in framecast itself. Please report it: {error!r:.200} in {where}"


@contextmanager
def until_closed(stream: TextIO) -> Iterator[None]:
    """Ends the block if the reader has left. The command goes on, so a gate sets its code."""
    try:
        yield
        stream.flush()
    except OSError as error:
        # Windows calls a write to a closed pipe an invalid argument.
        on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
        if not (isinstance(error, BrokenPipeError) or on_windows):
            raise
        _discard(stream)


def _flush(stream: TextIO) -> None:
    try:
        with until_closed(stream):
            pass
    except OSError:
        _discard(stream)  # or Python tries again at exit, and changes the code
        raise


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(kind: str, message: str) -> None:
    from framecast.models.text import printable

    with until_closed(sys.stderr):
        print(f"{kind}: {printable(message)}", file=sys.stderr)


def fail(code: int, message: str) -> NoReturn:
    say("failed", message)
    raise SystemExit(code)
