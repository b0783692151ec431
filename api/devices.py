"""The catalogue with a user's device files laid over it, and lists of devices matched with it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import polars as pl

from framecast.api.options import DeviceFiles
from framecast.api.results import Result, public
from framecast.models.devices.catalogue import ALL, Catalogue, Device, builtin_catalogue
from framecast.models.devices.lists import DeviceList, joined, matched, of_devices
from framecast.models.devices.names import Headset
from framecast.models.text import as_text
from framecast.parsers.io.inputs import Input
from framecast.parsers.io.toml import read_toml

_COLUMNS = (
    *("name", "gpu", "soc", "part_number", "generation", "max_mhz", "fp32_lanes", "fp16_ratio"),
    *("gflops", "texels_per_clk", "pixels_per_clk", "memory_type", "mem_gbs", "dvfs_mhz"),
    *("manhattan_fps", "score_mhz", "products", "note", "remarks", "sources", "calibrated_fps"),
    *("matched_by", "speed", "speed_sd", "speed_basis", "measured_by", "screen", "app_mhz"),
    *("eye_buffer", "compositor_ms", "cpu_score", "sustained"),
)
_FIGURES = (
    *("max_mhz", "fp32_lanes", "fp16_ratio", "gflops", "texels_per_clk", "pixels_per_clk"),
    *("mem_gbs", "manhattan_fps", "score_mhz", "calibrated_fps", "speed", "speed_sd", "app_mhz"),
    *("compositor_ms", "cpu_score", "sustained"),
)
DEVICES = pl.Schema({name: pl.Float64 if name in _FIGURES else pl.String for name in _COLUMNS})


def _learned(catalogue: Catalogue) -> Iterator[tuple[str, float]]:
    """The scores that calibration files state. No model reads them, so a damaged one is skipped."""
    for calibration in catalogue.calibrations:
        learned = calibration.get("learned")
        for entry in learned if isinstance(learned, list) else ():
            match entry:
                case {"device": str(name), "score_fps": float(fps)}:
                    if device := catalogue.find(name):
                        yield device.name, fps


def device_table(catalogue: Catalogue, devices: Iterable[Device]) -> pl.DataFrame:
    """Lists are joined into text, so that every output format can hold them."""
    products: dict[str, dict[str, None]] = {}
    for meant, *_ in catalogue.whole_index().values():
        if meant.kind == "product" and meant.spelling != catalogue.rows[meant.key].name:
            products.setdefault(meant.key, {})[meant.spelling] = None
    calibrated, rows = dict(_learned(catalogue)), []
    for device in devices:
        speed, headset = device.speed(), device.headset or Headset()
        worded = {
            "dvfs_mhz": " ".join(f"{step:g}" for step in device.dvfs_mhz) or None,
            "manhattan_fps": device.scores.get("gl_manhattan_off"),
            "products": ", ".join(products.get(device.key, ())) or None,
            "sources": " | ".join(dict.fromkeys(device.sources)) or None,
            "calibrated_fps": calibrated.get(device.name),
            "screen": device.screen and "{}x{}".format(*device.screen),
            "speed": speed and speed.value,
            "speed_sd": speed and round(speed.sd, 3),
            "speed_basis": speed and speed.basis,
            "eye_buffer": headset.eye_width and f"{headset.eye_width}x{headset.eye_height}",
        }
        rows.append(vars(device) | vars(headset) | worded)
    return pl.DataFrame({name: [row[name] for row in rows] for name in DEVICES}, schema=DEVICES)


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
