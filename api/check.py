"""`check`: whether measurements, or else predictions, keep to a budget."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import zip_longest
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from framecast.api.gates import games, load_for_gate
from framecast.api.load import IS_WHOLE, Loaded, setting_of
from framecast.api.options import Capture
from framecast.api.results import Result, public
from framecast.models.compare.budget import Limit, Rule, limits_of
from framecast.models.compare.check import (
    MIN_FPS,
    PREDICTED,
    Forecast,
    Outcome,
    figure_for,
    measured,
    predicted,
)
from framecast.models.compare.figures import figures_of, joined
from framecast.models.compare.outcomes import EXIT_CODES, MISSING, shown
from framecast.models.devices.catalogue import ALL, Catalogue
from framecast.models.devices.names import folded, folded_glob, is_glob
from framecast.models.errors import InputError
from framecast.models.gfxbench import canonical_test
from framecast.models.measure.windows import matching
from framecast.models.notes import log_warnings
from framecast.models.schemas import RUNS, Schema
from framecast.models.tables import Row, Tables, clock_mhz, for_prediction
from framecast.models.text import listed
from framecast.models.verdict import judge
from framecast.parsers.io.inputs import Input
from framecast.parsers.io.toml import read_toml

CHECK: Schema = {
    **dict.fromkeys(("name", "workload", "device", "quantity", "unit", "bound"), pl.String()),
    **dict.fromkeys(("limit", "value", "low", "high"), pl.Float64()),
    **dict.fromkeys(("verdict", "evidence", "file", "basis", "take"), pl.String()),
    **dict.fromkeys(("width", "height"), pl.Float64()),
    "scene": pl.String(),
    "exit_code": pl.Int64(),
}
# A run this close to a limit's clock was measured at it.
_SAME_CLOCK = 0.01

# A workload on a device.
Case = tuple[str | None, str | None]


def run(
    file: Input,
    *,
    budget: Sequence[Path | str] | Path | str,
    target_fps: float | None = None,
    **options: Unpack[Capture],
) -> Result:
    """Each limit of each TOML file in `budget`, for each workload and device that it covers.

    `file` is a capture, a results file, a run sheet or a fleet output. `verdict` is pass, fail,
    undecided (a range or a bound leaves it open) or missing (it was not seen whole).
    """
    paths = [budget] if isinstance(budget, Path | str) else list(dict.fromkeys(budget))
    limits = [(path, limit) for path in paths for limit in limits_of(read_toml(path), str(path))]
    if not limits:
        raise InputError("give a budget file")
    conditions, catalogue = setting_of(options, target_fps)
    loaded = load_for_gate(file, conditions, catalogue)
    rows: list[dict[str, Any]] = []
    for path, limit in limits:
        try:
            name = f"{Path(path).name}, {limit.name}" if paths[1:] else limit.name
            rows += [row | {"name": name} for row in _rows(limit, loaded, catalogue)]
        except InputError as error:
            raise InputError(f"{path}: {limit.name}: {error}") from None
    return Result(table=pl.DataFrame(rows, schema=CHECK), notes=loaded.own_notes)


check = public("check", run)


def _rows(limit: Limit, loaded: Loaded, catalogue: Catalogue) -> Iterator[dict[str, Any]]:
    every = games(loaded.tables)
    own = [
        *every.runs["device"].unique(maintain_order=True),
        *(each["device"] for each in loaded.unread),
    ]
    named = [name for pattern in limit.devices for name in _devices(pattern, own, catalogue)]
    _refuse_slips(named, own, loaded.name, catalogue)
    had = {
        name: every.runs[name].drop_nulls().unique(maintain_order=True).to_list()
        for name in ("workload", "scene")
    }
    topics = {pattern: _workloads(pattern, had["workload"]) for pattern in limit.workloads}
    scenes = {pattern: matching(pattern, had["scene"]) for pattern in limit.scenes}
    for name, found in (("workload", topics), ("scene", scenes)):
        absent = Outcome(
            MISSING, f"no run of this {name}; there are runs of {listed(had[name]) or 'none'}"
        )
        for pattern in (pattern for pattern, names in found.items() if not names):
            yield from (
                _row(limit, (pattern, ", ".join(limit.devices) or None), rule, absent)
                for rule in limit.thresholds
            )

    wanted = [name for names in topics.values() for name in names]
    hardware = {_hardware(device, catalogue) for device in named}
    for lost in loaded.unread:
        is_covered = (
            not named or not lost["device"] or _hardware(lost["device"], catalogue) in hardware
        )
        if is_covered and (
            not topics
            or not lost["workload"]
            or any(_workloads(p, [lost["workload"]]) for p in topics)
        ):
            unread = Outcome(MISSING, f"fleet could not read {lost['file']}", file=lost["file"])
            yield from (
                _row(limit, (lost["workload"], lost["device"]), rule, unread)
                for rule in limit.thresholds
            )

    for scene in (
        list(dict.fromkeys(name for names in scenes.values() for name in names))
        if scenes
        else [None]
    ):
        tables = every.where(IS_WHOLE if scene is None else pl.col("scene") == scene)
        yield from _of_runs(limit, tables, wanted if topics else None, named, catalogue)


def _of_runs(
    limit: Limit,
    tables: Tables,
    wanted: list[str] | None,
    named: Sequence[str],
    catalogue: Catalogue,
) -> Iterator[dict[str, Any]]:
    figures, min_fps = figures_of(tables), limit.thresholds.get(MIN_FPS)
    tables = judge(tables, min_fps) if min_fps else tables
    workloads: dict[str | None, list[Row]] = {}
    for run in tables.rows:
        workloads.setdefault(run["workload"], []).append(run)
    cases = {
        (workload, device): _measurements(limit, runs, device, catalogue)
        for workload, runs in workloads.items()
        if wanted is None or workload in wanted
        for device in named or dict.fromkeys(run["device"] for run in runs)
    }
    forecasts, reason = _forecasts(
        limit, [case for case, runs in cases.items() if not runs], tables, catalogue
    )
    for case, runs in cases.items():
        for rule, threshold in limit.thresholds.items():
            # A scope that never has the quantity, such as a counter log's beside VrApi's, is left out.
            scopes = {run["scope"] for run in runs if figure_for(rule, figures[run["run"]])}
            able = [run for run in runs if run["scope"] in scopes or not scopes]
            found = [measured(rule, threshold, run, figures[run["run"]]) for run in able]
            found += [
                predicted(limit, rule, forecast, workloads[case[0]])._replace(run=sized)
                for sized, forecast in forecasts.get(case, ())
            ]
            for each in found or [Outcome(MISSING, f"no measurement, and no prediction: {reason}")]:
                yield _row(limit, case, rule, each)


def _row(limit: Limit, case: Case, rule: Rule, found: Outcome) -> dict[str, Any]:
    figures = {"value": found.value, "low": found.low, "high": found.high}
    run, is_measured = found.run or {}, found.run and found.evidence != PREDICTED
    elsewhere = is_measured and run["device"] != case[1]
    return {
        **{"workload": case[0], "device": case[1], "limit": limit.thresholds[rule]},
        **{"quantity": rule.quantity, "unit": rule.unit, "bound": rule.bound},
        **{name: each and each / rule.scale for name, each in figures.items()},
        **{"verdict": shown(found.verdict), "exit_code": EXIT_CODES[found.verdict]},
        **{"evidence": found.evidence, "file": found.file},
        **{
            name: run.get(name)
            for name in ("width", "height", "scene", *["take"] * bool(is_measured))
        },
        "basis": joined(
            [found.basis, f"measured on {run['device']}, the same hardware" if elsewhere else None]
        ),
    }


def _refuse_slips(named: list[str], own: list[str | None], file: str, catalogue: Catalogue) -> None:
    """A misspelt device's runs would go unjudged, and a prediction would take their place."""
    devices = [found for name in named if (found := catalogue.find(name))]
    for name in dict.fromkeys(own):
        if devices and name and name not in named and (meant := catalogue.near_miss(name, devices)):
            raise InputError(
                f'{file} has runs on the unknown device "{name}". Did you mean {meant.name}? If it '
                "is another device, add it with --devices FILE, or name it in this limit"
            )


def _topic(workload: str | None) -> str:
    return canonical_test(workload or "") or (workload or "").casefold()


def _workloads(pattern: str, names: list[str]) -> list[str]:
    return [name for name in names if _topic(name) == _topic(pattern)] or matching(pattern, names)


def _devices(pattern: str, own: list[str | None], catalogue: Catalogue) -> list[str]:
    """The catalogue's devices that match, and those that only the runs define."""
    glob = "*" if folded(pattern) == ALL else folded_glob(pattern) if is_glob(pattern) else None
    found = [
        name
        for name in dict.fromkeys(own)
        if name and catalogue.find(name) is None
        if folded(name) == folded(pattern) or (glob and fnmatchcase(folded(name), glob))
    ]
    try:
        return [*(device.name for device in catalogue.select([pattern])), *found]
    except InputError:
        if not found:
            raise
        return found


def _measurements(
    limit: Limit, runs: list[Row], device: str | None, catalogue: Catalogue
) -> list[Row]:
    """The runs under the limit's conditions on `device`, else on another name of its hardware.

    A limit on a chip holds for every phone that has it.
    """

    def mhz(run: Row) -> float:
        found = catalogue.find(run["device"]) if run["device"] else None
        return clock_mhz(run) or (found.max_mhz if found else None) or 0.0

    fitting = [
        run
        for run in runs
        if limit.pixel_scale in (None, 1)
        and (
            limit.fps_cap in (None, run["fps_cap"] or 0)
            or (limit.fps_cap == 0 and run["cap_source"] is None)
        )
        and (limit.gpu_mhz is None or abs(mhz(run) / limit.gpu_mhz - 1) <= _SAME_CLOCK)
    ]
    found = catalogue.find(device) if device and limit.devices else None
    is_chip = found and found.name in (found.soc, found.gpu)
    own = [run for run in fitting if run["device"] == device and not is_chip]
    hardware = _hardware(device, catalogue)
    return own or [run for run in fitting if _hardware(run["device"], catalogue) == hardware]


def _hardware(device: str | None, catalogue: Catalogue) -> str | None:
    found = catalogue.find(device) if device else None
    return found.key if found else device


def _forecasts(
    limit: Limit, cases: list[Case], tables: Tables, catalogue: Catalogue
) -> tuple[dict[Case, list[tuple[Row, Forecast]]], str]:
    """A prediction for each size, cap and scope of each case, and why a case may have none."""
    reason = "the runs do not say what they ran on. Give --device"
    to = tuple(dict.fromkeys(device for _, device in cases if device)) if limit.devices else ()
    known = tables.runs.drop_nulls("device") if to else tables.runs
    if not (cases and known.height):
        return {}, reason
    from framecast.models.predict.predictions import predictions
    from framecast.models.predict.targets import Targets

    min_fps, cap = limit.thresholds.get(MIN_FPS), limit.fps_cap
    targets = Targets(
        to, limit.gpu_mhz, to_fps_cap=cap, pixel_scale=limit.pixel_scale, target_fps=min_fps
    )
    wanted = {(_topic(case[0]), case[1]): case for case in cases}
    found: dict[Case, list[tuple[Row, Forecast]]] = {}
    for firsts, runs in _each_setting(known, by_device=not to):
        try:
            rows = predictions(runs, targets, catalogue)
        except InputError as error:
            return {}, str(error)
        log_warnings(rows.notes)
        for (workload, device, _), own in rows.table.group_by(
            "workload", "device", "scope", maintain_order=True
        ):
            first = firsts.get((_topic(workload), None if to else device))
            if first and (case := wanted.get((_topic(workload), device))):
                found.setdefault(case, []).append(
                    (first, {row["quantity"]: row for row in own.to_dicts()})
                )
    return found, reason


def _each_setting(
    runs: pl.DataFrame, by_device: bool
) -> Iterator[tuple[dict[Case, Row], pl.DataFrame]]:
    """A prediction has the size and cap of its workload's first run. Each gets a turn at that."""
    setting = ("width", "height", "fps_cap")
    runs = runs.sort(*setting, "device", "file", "fps").with_columns(role=pl.lit("known"))
    table, settings = for_prediction(runs)[list(RUNS)], dict[Case, dict[tuple[float, ...], int]]()
    for at, (workload, device, *own) in enumerate(runs["workload", "device", *setting].iter_rows()):
        settings.setdefault((_topic(workload), device if by_device else None), {}).setdefault(
            tuple(own), at
        )
    for turn in zip_longest(*(each.values() for each in settings.values())):
        firsts = {case: at for case, at in zip(settings, turn, strict=True) if at is not None}
        order = dict.fromkeys([*firsts.values(), *range(runs.height)])
        yield {case: table.row(at, named=True) for case, at in firsts.items()}, table[list(order)]
