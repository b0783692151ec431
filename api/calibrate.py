"""Writing what a run sheet teaches about its devices to a device file."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import tomli_w

from framecast.api.files import replacing
from framecast.api.load import setting_of
from framecast.api.options import OnDevice
from framecast.api.predict import known_runs, load_sheet
from framecast.api.results import Result, public
from framecast.models.errors import InputError
from framecast.models.predict.calibration import calibration
from framecast.parsers.io.inputs import Input
from framecast.parsers.io.toml import toml_text

_HEADER = "# Written by `framecast calibrate`. Pass it to other commands with --devices.\n"


@dataclass(frozen=True, kw_only=True)
class Calibration(Result):
    # The device files that it was made with, then its own. Empty if it was not stored.
    files: Sequence[Path]


def run(sheet: Input, output: Path | str | None = None, **options: Unpack[OnDevice]) -> Calibration:
    """What the known runs of a sheet say about each device, and the most useful further run.

    `output` is the TOML file to write for `devices=`. `device` names the phone that a file of
    GFXBench results came from.
    """
    given = options.get("devices") or ()
    devices = [*map(Path, [given] if isinstance(given, Path | str) else given)]
    if output is not None:
        _check_output(Path(output), devices)
    conditions, catalogue = setting_of(options)
    loaded = load_sheet(sheet, conditions, catalogue)
    found, content = calibration(known_runs(loaded), catalogue)
    if output is not None:
        with replacing(Path(output), may_be_read=True) as stream:
            stream.write(_document(content).encode())
    files = [] if output is None else [*devices, Path(output)]
    return Calibration(table=found.table, notes=[*loaded.notes, *found.notes], files=files)


calibrate = public("calibrate", run)


def _check_output(output: Path, devices: Sequence[Path]) -> None:
    if output.suffix.lower() != ".toml":
        raise InputError(f"{output}: a calibration is a TOML file. End its name in .toml")
    if output.resolve() in {path.resolve() for path in devices}:
        raise InputError(
            f"{output} is also a --devices file, whose content would be lost. "
            "Write to another name, and pass both files from then on"
        )
    if output.is_file() and not _is_replaceable(output):
        raise InputError(
            f"{output} holds more than `framecast calibrate` wrote there, which would be lost. "
            "Write to another name, and pass both files with --devices"
        )


def _document(content: Mapping[str, Any]) -> str:
    return _HEADER + tomli_w.dumps(content)


def _is_replaceable(path: Path) -> bool:
    """Whether the file is empty, or a calibration to which nobody has added a key or a comment."""
    try:
        text = toml_text(path)
        content = tomllib.loads(text)
        names = [{"name": device["name"]} for device in content.get("device", [])]
    except (InputError, ValueError, RecursionError, LookupError, TypeError):
        return False
    bare = content | {"device": names} if names else content
    # An editor or a version control system may have changed the white space.
    return not text.strip() or text.split() == _document(bare).split()
