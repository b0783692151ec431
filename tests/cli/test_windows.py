"""What the command line does on Windows alone. `make windows` runs it there."""

import errno
import sys

import pytest

from framecast.api.commands import COMMANDS
from framecast.cli.exits import until_closed
from framecast.cli.wildcards import expanded


@pytest.mark.parametrize(
    ("typed", "passed"),
    [
        ("analyze *.csv --join", "analyze a.csv b.csv b1.csv b[1].csv --join"),
        ("analyze --join ?.csv -", "analyze --join a.csv b.csv -"),
        ("diff ?.csv", "diff a.csv b.csv"),
        ("analyze b[1].csv none*.csv", None),
        ("fleet . --exclude *.png --pattern *.csv -o *.png", None),
        ("predict a.csv --to a* --device ?.csv --to=a*", None),
        ("devices a* --devices ?.csv", "devices a* --devices a.csv --devices b.csv"),
        ("record a* -o run.zip", None),
        ("check ~/a.* --budget ~/b.toml", "check {0}/a.csv --budget {0}/b.toml"),
    ],
)
def test_only_files_are_expanded(tmp_path, monkeypatch, typed, passed):
    for name in ("a.csv", "b.csv", "b1.csv", "b[1].csv", "shot.png"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    name, *args = typed.split()
    assert " ".join([name, *expanded(args, COMMANDS[name])]) == (passed or typed).format(tmp_path)


def test_an_invalid_argument_is_a_closed_pipe_on_windows_alone(tmp_path, monkeypatch):
    with (tmp_path / "out").open("w") as stream:
        with pytest.raises(OSError, match="Invalid"), until_closed(stream):
            raise OSError(errno.EINVAL, "Invalid argument")
        with monkeypatch.context() as patch, until_closed(stream):
            patch.setattr(sys, "platform", "win32")
            raise OSError(errno.EINVAL, "Invalid argument")
        stream.write("discarded")
    assert (tmp_path / "out").read_text() == ""
