"""Devices as the rows of `framecast devices`."""

from collections.abc import Iterable, Iterator

import polars as pl

from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.devices.names import Headset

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
