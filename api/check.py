"""`check`: whether measurements, or else predictions, keep to a budget."""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import zip_longest
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from framecast.api.evidence import Evidence, load_evidence
from framecast.api.load import setting_of
from framecast.api.options import Capture
from framecast.api.results import Result, public
from framecast.models.compare import figures
from framecast.models.compare.budget import RULES, Limit, Rule, limits_of
from framecast.models.compare.changes import joined
from framecast.models.compare.figures import Figure, Forecast
from framecast.models.devices.catalogue import ALL, Catalogue
from framecast.models.devices.names import folded, folded_glob, is_glob
from framecast.models.errors import InputError
from framecast.models.findings.table import run_record
from framecast.models.gfxbench import canonical_test
from framecast.models.notes import log_warnings
from framecast.models.predict.targets import Targets
from framecast.models.runs import Run
from framecast.models.schemas import RUNS, Schema
from framecast.parsers.io.inputs import Input
from framecast.parsers.io.toml import read_toml

CHECK: Schema = {
    **dict.fromkeys(("name", "workload", "device", "quantity", "unit", "bound"), pl.String()),
    **dict.fromkeys(("limit", "value", "low", "high"), pl.Float64()),
    **dict.fromkeys(("verdict", "evidence", "file", "basis", "take"), pl.String()),
    **dict.fromkeys(("width", "height"), pl.Float64()),
}
# A run this close to a limit's clock was measured at it.
_SAME_CLOCK = 0.01

# A workload on a device.
Case = tuple[str | None, str | None]


def run(
    file: Input, *, budget: Path | str, target_fps: float | None = None, **options: Unpack[Capture]
) -> Result:
    """Each limit of the TOML file `budget`, for each workload and device that it covers.

    `file` is a capture, a results file, a run sheet or a fleet output. `verdict` is pass, fail,
    undecided (a range or a bound leaves it open) or missing (there is no figure).
    """
    limits = limits_of(read_toml(budget), str(budget))
    conditions, catalogue = setting_of(options, target_fps)
    evidence = load_evidence(file, conditions, catalogue, series=False)
    rows: list[dict[str, Any]] = []
    for limit in limits:
        try:
            rows += _rows(limit, evidence, catalogue)
        except InputError as error:
            raise InputError(f"{budget}: {limit.name}: {error}") from None
    return Result(table=pl.DataFrame(rows, schema=CHECK), notes=evidence.notes, runs=evidence.runs)


check = public("check", run)


def _rows(limit: Limit, evidence: Evidence, catalogue: Catalogue) -> Iterator[dict[str, Any]]:
    runs, lost = evidence.runs, _lost(evidence)
    named: list[str | None] = [
        name for pattern in limit.devices for name in _devices(pattern, runs, catalogue)
    ]
    _refuse_slips(named, evidence, catalogue)
    had = list(dict.fromkeys(each or "" for each in (*(r.workload for r in runs), *lost)))
    matches = {pattern: _workloads(pattern, had) for pattern in limit.workloads}
    absent = Figure(f"no run of this workload; there are runs of {', '.join(had[:8])}")
    for pattern in (pattern for pattern, found in matches.items() if not found):
        for rule in limit.thresholds:
            yield _row(limit, (pattern, ", ".join(limit.devices) or None), rule, absent)
    workloads: dict[str | None, list[Run]] = {}
    for run in runs:
        workloads.setdefault(run.workload, []).append(run)
    workloads |= {workload: [] for workload in lost if workload not in workloads}

    cases = {
        (workload, device): _measurements(limit, own, device, catalogue)
        for workload, own in workloads.items()
        if not matches or any(workload in found for found in matches.values())
        for device in named or [*(run.device for run in own), *lost.get(workload, ())]
    }
    unread = {
        case: Figure(f"fleet could not read its capture, {file}", file=file)
        for case, measured in cases.items()
        for device, file in lost.get(case[0], {}).items()
        if not measured and _hardware(device, catalogue) == _hardware(case[1], catalogue)
    }
    unmeasured = [case for case, measured in cases.items() if not measured and case not in unread]
    forecasts, reason = _forecasts(limit, unmeasured, runs, catalogue)
    unknown = Figure(f"no measurement, and no prediction: {reason}")
    for case, measured in cases.items():
        for rule, threshold in limit.thresholds.items():
            able = _able(measured, rule)
            found = [_on(case[1], figures.measured(rule, threshold, run)) for run in able]
            sources = workloads[case[0]]
            found += [
                replace(figures.predicted(limit, rule, forecast, sources), run=sized)
                for sized, forecast in forecasts.get(case, ())
            ]
            for figure in found or [unread.get(case, unknown)]:
                yield _row(limit, case, rule, figure)
            for own, figure in figures.not_kept(rule, able or sources[:1]):
                yield _row(replace(limit, thresholds={own: threshold}), case, own, figure)


def _on(device: str | None, figure: Figure) -> Figure:
    if figure.run is None or figure.run.device == device:
        return figure
    text = f"measured on {figure.run.device}, the same hardware"
    return replace(figure, basis=joined([figure.basis, text]))


def _refuse_slips(named: list[str | None], evidence: Evidence, catalogue: Catalogue) -> None:
    """A misspelt device's runs would go unjudged, and a prediction would take their place."""
    devices = [found for name in named if name and (found := catalogue.find(name))]
    for name in dict.fromkeys(run.device for run in (*evidence.runs, *evidence.unread)):
        if devices and name and name not in named and (meant := catalogue.near_miss(name, devices)):
            raise InputError(
                f'{evidence.name} has runs on the unknown device "{name}". Did you mean '
                f"{meant.name}? If it is another device, add it with --devices FILE, or name it "
                "in this limit"
            )


def _lost(evidence: Evidence) -> dict[str | None, dict[str | None, str]]:
    """For each workload, the devices whose only capture of it may be a file that was not read."""
    had = dict.fromkeys((run.workload, run.device) for run in evidence.runs)
    workloads = dict.fromkeys(workload for workload, _ in had)
    lost: dict[str | None, dict[str | None, str]] = {}
    for run in (each for each in evidence.unread if each.device):
        for workload in [run.workload] if run.workload else workloads:
            if (workload, run.device) not in had:
                lost.setdefault(workload, {}).setdefault(run.device, run.file)
    return lost


def _able(runs: list[Run], rule: Rule) -> list[Run]:
    """Leaves out a scope that never has the quantity, such as a counter log's beside VrApi's."""
    scopes = {run.scope for run in runs}
    if len(scopes) > 1:
        scopes = {run.scope for run in runs if figures.reading_of(run, rule)} or scopes
    return [run for run in runs if run.scope in scopes]


def _row(limit: Limit, case: Case, rule: Rule, figure: Figure) -> dict[str, Any]:
    value, low, high = (
        None if each is None else each / rule.scale
        for each in (figure.value, figure.low, figure.high)
    )
    take = figure.run and figure.run.labels.get("take")
    return {
        "name": limit.name,
        "workload": case[0],
        "device": case[1],
        "quantity": rule.quantity,
        "unit": rule.unit,
        "bound": rule.bound,
        "limit": limit.thresholds[rule],
        "value": value,
        **(
            {"low": low, "high": high}
            if figure.evidence == figures.PREDICTED or low != high
            else {}
        ),
        "verdict": figure.verdict(rule, limit.thresholds[rule]),
        "evidence": figure.evidence,
        "file": figure.file,
        "basis": figure.basis,
        "take": None if take is None or figure.evidence == figures.PREDICTED else str(take),
        **{name: figure.run and figure.run.values.get(name) for name in ("width", "height")},
    }


def _topic(workload: str) -> str:
    return canonical_test(workload) or workload.casefold()


def _workloads(pattern: str, names: list[str]) -> set[str]:
    """A name may hold a glob's characters, so it is a glob only where it names nothing."""
    named = {name for name in names if _topic(name) == _topic(pattern)}
    if named or not {"*", "?"} & set(pattern):
        return named
    return {name for name in names if fnmatchcase(name.casefold(), pattern.casefold())}


def _devices(pattern: str, runs: list[Run], catalogue: Catalogue) -> list[str]:
    """The catalogue's devices that match, and those that only the runs define."""
    glob = "*" if folded(pattern) == ALL else folded_glob(pattern) if is_glob(pattern) else None
    own = [
        name
        for name in dict.fromkeys(run.device for run in runs)
        if name and catalogue.find(name) is None
        if folded(name) == folded(pattern) or (glob and fnmatchcase(folded(name), glob))
    ]
    try:
        return [*(device.name for device in catalogue.select([pattern])), *own]
    except InputError:
        if not own:
            raise
        return own


def _measurements(
    limit: Limit, runs: list[Run], device: str | None, catalogue: Catalogue
) -> list[Run]:
    """The runs under the limit's conditions on `device`, else on another name of its hardware.

    A limit on a chip holds for every phone that has it.
    """

    def clock_mhz(run: Run) -> float:
        found = catalogue.find(run.device) if run.device else None
        return run.clock_mhz or (found.max_mhz if found else None) or 0.0

    fitting = [
        run
        for run in runs
        if limit.pixel_scale in (None, 1)
        and limit.fps_cap in (None, run.values.get("fps_cap", 0))
        and (limit.gpu_mhz is None or abs(clock_mhz(run) / limit.gpu_mhz - 1) <= _SAME_CLOCK)
    ]
    found = catalogue.find(device) if device and limit.devices else None
    is_chip = found and found.name in (found.soc, found.gpu)
    own = [run for run in fitting if run.device == device and not is_chip]
    hardware = _hardware(device, catalogue)
    return own or [run for run in fitting if _hardware(run.device, catalogue) == hardware]


def _hardware(device: str | None, catalogue: Catalogue) -> str | None:
    found = catalogue.find(device) if device else None
    return found.key if found else device


def _forecasts(
    limit: Limit, cases: list[Case], runs: list[Run], catalogue: Catalogue
) -> tuple[dict[Case, list[tuple[Run, Forecast]]], str]:
    """A prediction for each size, cap and scope of each case, and why a case may have none."""
    reason = "the runs do not say what they ran on. Give --device"
    to = tuple(dict.fromkeys(device for _, device in cases if device)) if limit.devices else ()
    known = [run for run in runs if run.device or not to]
    if not (cases and known):
        return {}, reason
    from framecast.models.predict.predictions import predictions

    targets = Targets(
        to,
        limit.gpu_mhz,
        to_fps_cap=limit.fps_cap,
        pixel_scale=limit.pixel_scale,
        target_fps=limit.thresholds.get(RULES["min_fps"]),
    )
    wanted = {(_topic(case[0] or ""), case[1]): case for case in cases}
    found: dict[Case, list[tuple[Run, Forecast]]] = {}
    for firsts, table in _each_setting(known, by_device=not to):
        try:
            predicted = predictions(table, targets, catalogue)
        except InputError as error:
            return {}, str(error)
        log_warnings(predicted.notes)
        scopes: dict[tuple[Case, str | None], dict[str, Any]] = {}
        for row in predicted.table.iter_rows(named=True):
            topic = _topic(row["workload"] or "")
            first = firsts.get((topic, None if to else row["device"]))
            if first and (case := wanted.get((topic, row["device"]))):
                if (case, row["scope"]) not in scopes:
                    scopes[case, row["scope"]] = {}
                    found.setdefault(case, []).append((first, scopes[case, row["scope"]]))
                scopes[case, row["scope"]][row["quantity"]] = row
    return found, reason


def _each_setting(
    runs: list[Run], by_device: bool
) -> Iterator[tuple[dict[Case, Run], pl.DataFrame]]:
    """A prediction has the size and cap of its workload's first run. Each gets a turn at that."""

    def setting(run: Run) -> tuple[float, ...]:
        return tuple(run.values.get(name, 0) for name in ("width", "height", "fps_cap"))

    runs = sorted(runs, key=lambda r: (setting(r), r.device or "", r.file, r.values.get("fps", 0)))
    table = pl.DataFrame([run_record(run) | {"role": "known"} for run in runs], schema=RUNS)
    settings: dict[Case, dict[tuple[float, ...], int]] = {}
    for at, run in enumerate(runs):
        case = _topic(run.workload or ""), run.device if by_device else None
        settings.setdefault(case, {}).setdefault(setting(run), at)
    for turn in zip_longest(*(each.values() for each in settings.values())):
        firsts = {case: at for case, at in zip(settings, turn, strict=True) if at is not None}
        order = dict.fromkeys([*firsts.values(), *range(len(runs))])
        yield {case: runs[at] for case, at in firsts.items()}, table[list(order)]
