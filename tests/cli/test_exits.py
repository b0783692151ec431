"""Only a failed gate exits 1."""

import os
import subprocess
import sys

import polars as pl
import pytest

from framecast.cli import main
from support import COMMAND, SAMPLES

CHECK = ["check", str(SAMPLES / "synthetic-headset.log"), "--budget", str(SAMPLES / "budget.toml")]


@pytest.mark.parametrize(
    ("error", "named"),
    [
        (KeyError("a\x1b[2J"), "KeyError"),
        (EOFError("two\nlines"), "EOFError"),
        (pl.exceptions.PanicException("x" * 1000), "PanicException"),
        (MemoryError(), "memory"),
    ],
)
def test_an_internal_error_has_a_line_and_a_code_of_its_own(monkeypatch, capsys, error, named):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr("framecast.api.check.run", fail)
    monkeypatch.setattr(sys, "argv", ["framecast", *CHECK])
    with pytest.raises(SystemExit) as stop:
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code == 4
    assert named in line and len(line) < 400 and line.isprintable()


@pytest.mark.parametrize("library", ["typer", "polars"])
def test_a_broken_installation_is_an_internal_error(library):
    program = f"import sys; sys.modules['{library}'] = None; from framecast.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, *CHECK], capture_output=True, text=True)
    assert done.returncode == 4 and library in done.stderr and "Traceback" not in done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
@pytest.mark.parametrize("redirect", ["2>/dev/full", "2>&-"])
def test_bad_input_exits_2_though_it_cannot_be_said(redirect):
    command = ["sh", "-c", f'exec "$@" {redirect}', "sh", *COMMAND, "analyze", "a", "--fps", "0"]
    done = subprocess.run(command, capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
