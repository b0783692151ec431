"""The table that a game ships: from model, chip and renderer to preset. See docs/tiers.md."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from framecast.models.devices.builtin import reported_names
from framecast.models.devices.catalogue import Device
from framecast.models.predict.presets import NO_PRESET

VERSION = 1


def lookup_table(
    rows: pl.DataFrame,
    others: pl.DataFrame,
    devices: Sequence[Device],
    targets: Mapping[str, float],
    target_fps: float | None,
) -> dict[str, Any]:
    """`rows` are the list's and `others` those of `fallbacks`, both with their presets.

    `targets` has each preset's frame rate. A phone that holds none gets the first and lightest.
    """
    presets = list(targets)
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
        "presets": presets,
        "targets": dict(targets),
        "default": presets[0],
        "models": table(models()),
        "chips": table(others.filter(matched_by="chip")["name", "preset"].rows()),
        "renderers": table(others.filter(matched_by="gpu")["name", "preset"].rows()),
    }
