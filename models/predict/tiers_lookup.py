"""The table that a game ships: from model, chip and renderer to preset. See docs/tiers.md."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from framecast.models.devices.builtin import chip_index, reported_names
from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.devices.lists import DeviceList, of_devices
from framecast.models.predict.presets import NO_PRESET

VERSION = 1
# From the catalogue's name for a GPU to the words that its driver reports.
_RENDERERS = (
    (r"^Adreno ", "Adreno (TM) "),
    (r"^PowerVR (?=G)", "PowerVR Rogue "),
    (r"^PowerVR (?=[BD]X)", ""),
    (r"^(Mali-G(?:715|720|925))(?= MC1\d)", r"\1-Immortalis"),
)


def fallbacks(listed: DeviceList, catalogue: Catalogue) -> DeviceList:
    """Every chip and GPU, for the phones that are not listed, under the names that they report.

    Each has the largest screen of the listed phones with its GPU, else the list's median.
    """
    names = dict.fromkeys(meant.spelling for meant, *_ in chip_index().values())
    devices = [catalogue.resolve(name, slowest=True) for name in names]
    spelt = [(spelling, each) for each in devices for spelling in _reported(each)]
    found = of_devices([device for _, device in spelt], [name for name, _ in spelt])
    gpus = pl.Series([device.gpu for device in listed.devices], dtype=pl.String)
    screens = listed.table.select(gpu=pl.lit(gpus).gather("target"), pixels="screen_pixels")
    largest = dict(screens.drop_nulls().group_by("gpu").max().iter_rows())
    usual = screens["pixels"].quantile(0.5)
    pixels = [largest.get(device.gpu, usual) for device in found.devices]
    sizes = pl.Series(pixels, dtype=pl.Float64).cast(pl.Int64)
    return replace(found, table=found.table.with_columns(screen_pixels=sizes))


def _reported(device: Device) -> Iterator[str]:
    name = device.name
    if device.matched_by == "gpu":
        for pattern, words in _RENDERERS:
            name = re.sub(pattern, words, name)
        yield name
    # Android reports a part number, but for these makers' chips a name.
    elif " " not in name or name.startswith(("Tensor", "Exynos", "Kirin")):
        yield name


def lookup_table(
    rows: pl.DataFrame,
    others: pl.DataFrame,
    devices: Sequence[Device],
    presets: Sequence[str],
    target_fps: float | None,
) -> dict[str, Any]:
    """`rows` are the list's and `others` those of `fallbacks`, both with their presets.

    A game must run with some preset, so a phone that holds none gets the lightest.
    """
    preset = pl.col("preset").replace(NO_PRESET, presets[0])
    rows, others = (each.with_columns(preset).drop_nulls("preset") for each in (rows, others))

    def table(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
        """Games match without case, and a name that two rows share takes the lighter preset."""
        kept: dict[str, tuple[str, str]] = {}
        for name, given in sorted(pairs, key=lambda pair: presets.index(pair[1])):
            kept.setdefault(name.casefold(), (name, given))
        return dict(sorted(kept.values()))

    # What a phone gets without an entry of its own. Before Android 12 it reports no chip.
    by_kind = {
        (matched_by, devices[at].key if matched_by == "chip" else devices[at].gpu): given
        for at, matched_by, given in others.select("target", "matched_by", "preset").iter_rows()
    }

    def models() -> Iterator[tuple[str, str]]:
        named = rows.filter(pl.col("name").ne_missing(pl.coalesce("chip", "gpu"))).select(
            "name", "target", "is_itself", "installs", "preset"
        )
        for model, at, is_itself, installs, given in named.iter_rows():
            device = devices[at]
            if device.matched_by == "phone":
                yield from (
                    (name, given) for name in (model, *reported_names(device.name, device.key))
                )
            elif not is_itself:
                kinds = (("chip", device.key), ("gpu", device.gpu))
                gaps = [
                    presets.index(by_kind.get(kind, presets[0])) - presets.index(given)
                    for kind in kinds
                ]
                # A phone that nobody has installed on gets an entry only to keep it from harm.
                if max(gaps) > 0 or (any(gaps) and installs != 0):
                    yield model, given

    return {
        "version": VERSION,
        "target_fps": target_fps,
        "presets": list(presets),
        "default": presets[0],
        "models": table(models()),
        "chips": table(others.filter(matched_by="chip")["name", "preset"].rows()),
        "renderers": table(others.filter(matched_by="gpu")["name", "preset"].rows()),
    }
