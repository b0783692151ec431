"""Exit codes, and the messages on standard error that go with them."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn, TextIO

GATE_FAILED = 1
BAD_INPUT = 2
PARTLY_FAILED = 3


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
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(kind: str, message: str) -> None:
    from framecast.models.text import printable

    with until_closed(sys.stderr):
        print(f"{kind}: {printable(message)}", file=sys.stderr)


def fail(code: int, message: str) -> NoReturn:
    say("error" if code == BAD_INPUT else "failed", message)
    raise SystemExit(code)
