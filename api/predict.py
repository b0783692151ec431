"""`predict`: a capture or a run sheet on other devices, clocks and resolutions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from framecast.api.devices import device_list
from framecast.api.load import Loaded, load, setting_of
from framecast.api.options import several
from framecast.api.results import Result, public
from framecast.api.targets import CaptureAndTarget, targets_of
from framecast.models.devices.catalogue import Catalogue
from framecast.models.devices.names import folded
from framecast.models.errors import InputError
from framecast.models.gfxbench import canonical_test
from framecast.models.predict.design import SCORE_TEST
from framecast.models.predict.predictions import for_each_listed, predictions
from framecast.models.predict.targets import Targets, Work
from framecast.models.predict.training import KNOWN
from framecast.models.runs import Conditions
from framecast.parsers.io.inputs import Input


@dataclass(frozen=True, kw_only=True)
class Prediction(Result):
    targets: Targets


def run(
    file: Input,
    *,
    scale: Mapping[str, float] | Sequence[str] | None = None,
    fp16: float = 0.0,
    sweep: bool = False,
    solve: str | None = None,
    to_file: Input | None = None,
    **options: Unpack[CaptureAndTarget],
) -> Prediction:
    """Frame time, frame rate and unit rates of a capture or a run sheet, on other targets.

    `scale` is like `{"texture": 0.5}`, or like `["texture=0.5"]` as on the command line.
    `to_file` is a list of devices, such as a Play Console export.
    """
    factors = scale.items() if isinstance(scale, Mapping) else map(_factor, several(scale))
    targets = targets_of(options, work=Work(tuple(factors), fp16), sweep=sweep, solve=solve)
    conditions, catalogue = setting_of(options, targets.target_fps)
    loaded = load([file], conditions, catalogue)
    runs, listed = known_runs(loaded), None
    own = runs["device"].drop_nulls().unique().sort().to_list()
    if to_file is not None or {*map(folded, targets.to)} - {*map(folded, own)}:
        if not own and not loaded.is_sheet:
            raise InputError(
                f"{loaded.name} does not say what it ran on, which --to needs. Give --device"
            )
        # Only a result of the score's own test can place a device that nothing else knows.
        if own == [conditions.device] and SCORE_TEST not in map(canonical_test, runs["workload"]):
            catalogue.resolve(own[0])
    if to_file is not None:
        listed = device_list(targets.to, to_file, catalogue.including(own), conditions.encoding)
    found = predictions(
        runs, targets, catalogue, loaded.draws, devices=listed.devices if listed else None
    )
    table = for_each_listed(found.table, listed) if listed else found.table
    notes = [*loaded.notes, *(listed.notes if listed else ()), *found.notes]
    return Prediction(table=table, notes=notes, targets=targets)


predict = public("predict", run)


def load_sheet(sheet: Input, conditions: Conditions, catalogue: Catalogue) -> Loaded:
    loaded = load([sheet], conditions, catalogue)
    if not loaded.is_sheet:
        raise InputError(
            f"{loaded.name} is one capture, and this needs a run sheet: "
            "a CSV with the columns workload, device and file, and a row for each run"
        )
    return loaded


def known_runs(loaded: Loaded) -> pl.DataFrame:
    """The RUNS to learn from. Where a sheet gives no roles, all of them are known."""
    return loaded.table if loaded.has_roles else loaded.table.with_columns(role=pl.lit(KNOWN))


def _factor(setting: str) -> tuple[str, float]:
    unit, _, factor = setting.partition("=")
    try:
        return unit.strip().casefold(), float(factor)
    except ValueError:
        raise InputError(
            f"--scale: expected a unit and a factor, as in texture=0.5, got {setting!r}"
        ) from None
