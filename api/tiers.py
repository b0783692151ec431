"""`tiers`: a quality preset for each of the players' phones."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import polars as pl

from framecast.api.devices import device_list
from framecast.api.files import replacing
from framecast.api.load import setting_of
from framecast.api.options import SheetFiles, several
from framecast.api.predict import known_runs, load_sheet
from framecast.api.results import Result, public
from framecast.models.devices.catalogue import ALL, Device
from framecast.models.devices.lists import fallbacks, joined
from framecast.models.errors import InputError
from framecast.models.predict.presets import at_full_size, preset_targets, with_presets
from framecast.models.predict.targets import Targets
from framecast.models.predict.tiers import COLUMNS, assign
from framecast.models.predict.tiers_lookup import lookup_table
from framecast.models.predict.training import IS_CHECK
from framecast.parsers.io.inputs import Input


@dataclass(frozen=True, kw_only=True)
class Tiers(Result):
    sheet: str
    # `table` with the columns that `assign` adds; `target` indexes `devices`.
    rows: pl.DataFrame
    devices: Sequence[Device]
    # The frame rate of each preset, the lightest first.
    targets: Mapping[str, float]
    native: bool


def run(
    sheet: Input,
    target_fps: float,
    *,
    to: Sequence[str] | str = (),
    to_file: Input | None = None,
    native: bool = False,
    margin: float = 10.0,
    to_fps_cap: float | None = None,
    model: str = "units",
    lookup: Path | str | None = None,
    **options: Unpack[SheetFiles],
) -> Tiers:
    """The heaviest preset of a run sheet that each device is likely to hold `target_fps` with.

    A preset's rows may give their own `target_fps`.
    The devices are those of `to` and of the list `to_file`, else every chip. `margin` is in
    percent. `lookup` is a JSON file to write, for the game to ship.
    """
    targets = Targets(target_fps=target_fps, to_fps_cap=to_fps_cap, model=model.lower())
    if not 0 <= margin <= 1000:
        raise InputError(f"--margin: expected a percentage from 0 to 1000, got {margin:g}")
    conditions, catalogue = setting_of(options, target_fps)
    loaded = load_sheet(sheet, conditions, catalogue)
    shipped = None if lookup is None else Path(lookup)
    if shipped and shipped.suffix.lower() != ".json":
        raise InputError(f"{lookup}: a lookup table is a JSON file. End its name in .json")
    runs = with_presets(known_runs(loaded).filter(~IS_CHECK), loaded.name)
    goals = preset_targets(runs, loaded.name)
    if native:
        runs = at_full_size(runs, catalogue, loaded.name)
    measured = catalogue.including(runs["device"].unique(maintain_order=True))
    names = several(to) or [ALL] * (to_file is None)
    listed = device_list(names, to_file, measured, conditions.encoding)
    asked = joined(listed, fallbacks(listed, catalogue)) if shipped else listed
    found, order = assign(runs, asked, catalogue, targets, margin / 100, native)
    presets = {name: goals[name] for name in order}
    rows, others = found.table[: len(listed.table)], found.table[len(listed.table) :]
    if shipped:
        table = lookup_table(rows, others, asked.devices, presets, target_fps)
        with replacing(shipped) as stream:
            stream.write(json.dumps(table, indent=1).encode() + b"\n")
    return Tiers(
        table=rows.select(COLUMNS),
        notes=[*loaded.notes, *listed.notes, *found.notes],
        sheet=loaded.name,
        rows=rows,
        devices=listed.devices,
        targets=presets,
        native=native,
    )


tiers = public("tiers", run)
