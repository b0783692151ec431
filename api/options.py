"""Groups of keywords that functions share, as in `**options: Unpack[Capture]`.

`commands.py` says what each one means.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict


class TextFiles(TypedDict, total=False):
    encoding: str | None


class DeviceFiles(TypedDict, total=False):
    devices: Sequence[Path | str] | Path | str | None


class TableFiles(TextFiles, total=False):
    column: Mapping[str, str] | Sequence[str] | str | None


class SheetFiles(DeviceFiles, TableFiles, total=False):
    """What a command needs to read a sheet that says all else itself."""

    # A window is `START:END` or a pair of seconds. `skip` takes those, and globs for scenes.
    window: Sequence[Any] | str | None
    scene: Sequence[str] | str | None
    skip: Sequence[Any] | str | None


class OnDevice(SheetFiles, total=False):
    device: str | None


class Capture(OnDevice, total=False):
    """What a user says about a capture. Each becomes a field of `Conditions`."""

    gpu_mhz: float | None
    cpu_mhz: float | None
    fps: float | None
    fps_cap: float | None
    process: str | None
    start: float | None
    end: float | None
    period: float | None
    idle_pct: float | None


# Of the keywords in these groups and in `targets.py`. The others default to None.
DEFAULTS = {"to": (), "model": "units"}


def several(names: Sequence[str] | str | None) -> tuple[str, ...]:
    """A repeatable option, for which Python users may give one value alone."""
    return (names,) if isinstance(names, str) else tuple(names or ())
