"""The catalogue with a user's device files laid over it, and lists of devices matched with it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from framecast.api.options import DeviceFiles
from framecast.api.results import Result, public
from framecast.models.devices.catalogue import ALL, Catalogue, builtin_catalogue
from framecast.models.devices.lists import DeviceList, joined, matched, of_devices
from framecast.models.devices.table import device_table
from framecast.models.text import as_text
from framecast.parsers.io.inputs import Input
from framecast.parsers.io.toml import read_toml


def load_catalogue(paths: Sequence[Path | str] | Path | str | None = None) -> Catalogue:
    """The built-in devices, then those of each file; a later file wins."""
    catalogue = builtin_catalogue()
    if paths:
        from framecast.models.devices.device_file import with_device_file

        for path in [paths] if isinstance(paths, Path | str) else paths:
            catalogue = with_device_file(catalogue, as_text(str(path)), read_toml(path))
    return catalogue


def run(name: str | None = None, **options: Unpack[DeviceFiles]) -> Result:
    """The specifications and sources of the devices that a name or a glob means, else of all.

    `devices` lists TOML files that add or override entries.
    """
    catalogue = load_catalogue(options.get("devices"))
    chosen = catalogue.select([ALL if name is None else name])
    return Result(table=device_table(catalogue, chosen), notes=list(catalogue.notes))


devices = public("devices", run)


def device_list(
    to: Sequence[str], to_file: Input | None, catalogue: Catalogue, encoding: str | None = None
) -> DeviceList:
    """The devices of `to`, where a name stays as it was typed, and then those of the file."""
    from framecast.parsers.device_list import read_device_list

    named = of_devices(
        {
            pattern.strip() if catalogue.find(pattern) else device.name: device
            for pattern in to
            for device in catalogue.select([pattern], slowest=True)
        }
    )
    if to_file is None:
        return named
    listed, notes = read_device_list(to_file, encoding)
    return joined(replace(named, notes=notes), matched(listed, catalogue))
