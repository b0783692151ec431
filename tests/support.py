"""Running the command line inside the test process."""

import contextlib
import io
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from framecast.cli import main

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
COMMAND = [sys.executable, "-m", "framecast.cli"]


@dataclass
class Result:
    code: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()

    @property
    def prose(self):
        """Standard output with its line wrapping undone."""
        return " ".join(self.out.split())


def run(*args, stdin=b"", encoding="utf-8"):
    """`framecast ARGS` at 80 columns."""
    out, err = io.TextIOWrapper(io.BytesIO(), encoding=encoding), io.StringIO()
    code = 0
    with (
        mock.patch.object(sys, "argv", ["framecast", *map(str, args)]),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin)))),
        mock.patch.dict("os.environ", COLUMNS="80"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
            if code == 4:  # an internal error: show its traceback
                raise stop.__cause__ from None
    out.flush()
    return Result(code, out.buffer.getvalue(), err.getvalue())


def rows(*args, **kwargs):
    """The rows of a command that must succeed."""
    result = run(*args, "--format", "json", **kwargs)
    assert result.code == 0, result.err
    return json.loads(result.out)


def refusal(*args, **kwargs):
    """The message of a command that must refuse its input."""
    result = run(*args, **kwargs)
    assert (result.code, result.data) == (2, b""), result.err
    return result.err


def warnings_of(found):
    """The texts of the warnings of a parsed file, a run or a result."""
    from framecast.models.notes import warnings_in  # promises/ runs this module on release 0.1

    return tuple(each.text for each in warnings_in(found.notes))


def remarks_of(found):
    from framecast.models.notes import remarks_in

    return tuple(each.text for each in remarks_in(found.notes))
