"""`check`: whether measurements, or else predictions, keep to a budget."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from framecast.api.gates import WHY, games, load_for_gate, unreached
from framecast.api.load import Loaded, setting_of
from framecast.api.options import Capture
from framecast.api.results import Result, public
from framecast.models.compare import budget as judged
from framecast.models.compare.budget import MIN_FPS, Forecast, Limit, Outcome, Rule, limits_of
from framecast.models.compare.figures import figures_of, joined, lacks_mean
from framecast.models.compare.matching import SAME_CLOCK
from framecast.models.compare.outcomes import EXIT_CODES, MISSING, shown
from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.gfxbench import canonical_test
from framecast.models.measure.windows import matching
from framecast.models.notes import Note, warnings_in
from framecast.models.schemas import RUNS, Schema
from framecast.models.tables import IS_WHOLE, WHOLE, Row, Tables, clock_mhz, for_prediction
from framecast.models.text import as_text, listed
from framecast.models.verdict import INFERRED, judge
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

# A workload on a device.
Case = tuple[str | None, str | None]
_case = itemgetter("workload", "device")
_Judged = Iterable[tuple[Case, Rule, Outcome]]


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
    is_short = (pl.col("end_s") < pl.col("due_s")).first().over(WHOLE)
    loaded = replace(loaded, tables=loaded.tables.with_columns(pl.col("ended_early") | is_short))
    rows: list[dict[str, Any]] = []
    said = list(loaded.own_notes)
    for path, limit in limits:
        name = f"{Path(path).name}, {limit.name}" if paths[1:] else limit.name
        try:
            for case, rule, found in _outcomes(limit, loaded, catalogue, said):
                threshold = limit.thresholds.get(rule, limit.thresholds.get(MIN_FPS))
                row = _row(case, rule, found, loaded.name)
                rows.append(row | {"name": name, "limit": threshold})
        except InputError as error:
            raise InputError(f"{path}: {limit.name}: {error}") from None
    return Result(table=pl.DataFrame(rows, schema=CHECK), notes=list(dict.fromkeys(said)))


check = public("check", run)


def _outcomes(limit: Limit, loaded: Loaded, catalogue: Catalogue, said: list[Note]) -> _Judged:
    """What the limit names and no run has, then each run or prediction, then the unread files."""
    tables = games(loaded.tables)
    limit = limit._replace(devices=_devices(limit, loaded, catalogue))
    lost = [file for file in loaded.unread if _may_cover(limit, file, catalogue)]
    short = [run for run in unreached(tables.rows) if _may_cover(limit, run, catalogue)]
    found: list[tuple[Case, Rule, Outcome]] = []

    def absent(case: Case, why: str, file: str | None = None) -> None:
        found.extend((case, rule, Outcome(MISSING, why, file=file)) for rule in limit.thresholds)

    def named(column: str, patterns: list[str], among: Tables) -> list[str]:
        had = among.runs[column].drop_nulls().unique(maintain_order=True).to_list()
        why = f"no run of this {column}; there are runs of {listed(had) or 'none'}"
        for pattern in (each for each in patterns if not _matching(each, had)):
            absent((pattern, listed(limit.devices) or None), why)
        return list(dict.fromkeys(name for each in patterns for name in _matching(each, had)))

    for scene in named("scene", limit.scenes, tables) if limit.scenes else [None]:
        own = tables.where(IS_WHOLE if scene is None else pl.col("scene") == scene)
        names = named("workload", limit.workloads, own) if limit.workloads else own.runs["workload"]
        gone = [run for run in short if run["scene"] == scene]
        asked = limit._replace(workloads=list(names))
        found += _of_runs(asked, own, [*lost, *gone], catalogue, said)
        for run in gone:
            absent(_case(run), run[WHY], run["file"])
    for file in lost:
        absent(_case(file), f"fleet could not read {file['file']}", file["file"])
    return found


def _may_cover(limit: Limit, file: Row, catalogue: Catalogue) -> bool:
    """Whether the limit is for an unread file, as far as its path tells."""
    hardware = {_hardware(device, catalogue) for device in limit.devices}
    if hardware and file["device"] and _hardware(file["device"], catalogue) not in hardware:
        return False
    patterns = limit.workloads if file["workload"] else []
    return not patterns or any(_matching(each, [file["workload"]]) for each in patterns)


def _of_runs(
    limit: Limit, tables: Tables, lost: list[Row], catalogue: Catalogue, said: list[Note]
) -> _Judged:
    figures, min_fps = figures_of(tables), limit.thresholds.get(MIN_FPS)
    tables = judge(tables, min_fps) if min_fps else tables
    workloads: dict[str | None, list[Row]] = {}
    for run in tables.rows:
        workloads.setdefault(run["workload"], []).append(run)
    asked = set(limit.workloads)
    cases: dict[Case, list[Row]] = {
        (workload, device): _runs_on(device, runs, limit, catalogue)
        for workload, runs in workloads.items()
        if workload in asked
        for device in limit.devices or dict.fromkeys(run["device"] for run in runs)
    }
    # No prediction takes the place of a capture that failed.
    failed = set(map(_case, lost))
    cases = {c: runs for c, runs in cases.items() if runs or failed.isdisjoint([c, (None, c[1])])}
    unmeasured = [case for case, runs in cases.items() if not runs]
    forecasts, reason = _forecasts(limit, unmeasured, tables, catalogue, said)
    for case, runs in cases.items():
        thresholds = dict(limit.thresholds)
        if min_fps and any(map(lacks_mean, runs)):  # a median alone cannot show a pass
            thresholds.setdefault(judged.RULES["min_fps_mean"], min_fps)
        for rule, threshold in thresholds.items():
            # A scope that never has the quantity, such as a counter log's, is left out.
            scopes = {run["scope"] for run in runs if judged.figure_for(rule, figures[run["run"]])}
            able = [run for run in runs if run["scope"] in scopes or not scopes]
            found = [judged.measured(rule, threshold, run, figures[run["run"]]) for run in able]
            found += [
                judged.predicted(limit, rule, forecast, workloads[case[0]])._replace(run=sized)
                for sized, forecast in forecasts.get(case, ())
            ]
            for each in found or [Outcome(MISSING, f"no measurement, and no prediction: {reason}")]:
                yield case, rule, each


def _row(case: Case, rule: Rule, found: Outcome, source: str) -> dict[str, Any]:
    row: dict[str, Any] = rule._asdict() | found._asdict()
    row["workload"], row["device"] = case
    row |= {"verdict": shown(found.verdict), "exit_code": EXIT_CODES[found.verdict]}
    row |= {name: row[name] / rule.scale for name in ("value", "low", "high") if row[name]}
    if run := found.run:
        row |= {name: run[name] for name in ("width", "height", "scene")}
    if run and found.evidence != judged.PREDICTED:
        row |= {"take": run.get("take"), "file": found.file or as_text(source)}
        if run["device"] != case[1] and found.evidence:
            row["basis"] = joined([found.basis, f"measured on {run['device']}, the same hardware"])
    return row


def _topic(workload: str | None) -> str:
    return canonical_test(workload or "") or (workload or "").casefold()


def _matching(pattern: str, names: list[str]) -> list[str]:
    return [name for name in names if _topic(name) == _topic(pattern)] or matching(pattern, names)


def _devices(limit: Limit, loaded: Loaded, catalogue: Catalogue) -> list[str]:
    """Those that the limit names: the catalogue's, and those that only the runs define."""
    typed = [*loaded.tables.runs["device"], *(file["device"] for file in loaded.unread)]
    own, file = list(dict.fromkeys(filter(None, typed))), loaded.name
    named = [device.name for device in catalogue.including(own).select(limit.devices)]
    # A misspelt device's runs would go unjudged, and a prediction would take their place.
    known = [device for name in named if (device := catalogue.find(name))]
    for name in own:
        if known and name not in named and (meant := catalogue.near_miss(name, known)):
            raise InputError(
                f'{file} has runs on the unknown device "{name}". Did you mean {meant.name}? If it '
                "is another device, add it with --devices FILE, or name it in this limit"
            )
    return named


def _runs_on(device: str | None, runs: list[Row], limit: Limit, catalogue: Catalogue) -> list[Row]:
    """The runs under the limit's conditions on `device`, else on another name of its hardware.

    A limit on a chip holds for every phone that has it.
    """
    fitting = [run for run in runs if _has_conditions(limit, run, catalogue)]
    found = catalogue.find(device) if device and limit.devices else None
    is_chip = found and found.name in (found.soc, found.gpu)
    own = [run for run in fitting if run["device"] == device and not is_chip]
    hardware = _hardware(device, catalogue)
    return own or [run for run in fitting if _hardware(run["device"], catalogue) == hardware]


def _has_conditions(limit: Limit, run: Row, catalogue: Catalogue) -> bool:
    """An inferred cap is an outcome. To choose runs by it would leave out the bad ones."""
    cap = 0 if run["cap_source"] in (None, INFERRED) else run["fps_cap"]
    device = catalogue.find(run["device"]) if run["device"] and limit.gpu_mhz else None
    mhz = clock_mhz(run) or (device.max_mhz if device else None) or 0.0
    has_clock = limit.gpu_mhz is None or abs(mhz / limit.gpu_mhz - 1) <= SAME_CLOCK
    return has_clock and limit.pixel_scale in (None, 1) and limit.fps_cap in (None, cap)


def _hardware(device: str | None, catalogue: Catalogue) -> str | None:
    found = catalogue.find(device) if device else None
    return found.key if found else device


def _forecasts(
    limit: Limit, cases: list[Case], tables: Tables, catalogue: Catalogue, said: list[Note]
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
    scale, mhz = limit.pixel_scale, limit.gpu_mhz
    targets = Targets(to, mhz, to_fps_cap=cap, pixel_scale=scale, target_fps=min_fps)
    wanted = {(_topic(case[0]), case[1]): case for case in cases}
    found: dict[Case, list[tuple[Row, Forecast]]] = {}
    for firsts, runs in _each_setting(known, by_device=not to):
        try:
            rows = predictions(runs, targets, catalogue)
        except InputError as error:
            return {}, str(error)
        said += [] if found else warnings_in(rows.notes)  # every turn has the same runs
        scopes = rows.table.group_by("workload", "device", "scope", maintain_order=True)
        for (workload, device, _), own in scopes:
            first = firsts.get((_topic(workload), None if to else device))
            if first and (case := wanted.get((_topic(workload), device))):
                forecast = {row["quantity"]: row for row in own.to_dicts()}
                found.setdefault(case, []).append((first, forecast))
    return found, reason


def _each_setting(
    runs: pl.DataFrame, by_device: bool
) -> Iterator[tuple[dict[Case, Row], pl.DataFrame]]:
    """A prediction has the size and cap of its workload's first run. Each gets a turn at that."""
    setting = ("width", "height", "fps_cap")
    runs = runs.sort(*setting, "device", "file", "fps").with_columns(role=pl.lit("known"))
    table = for_prediction(runs)[list(RUNS)]
    runs = runs.with_columns(pl.when(pl.col("cap_source") != INFERRED).then("fps_cap"))
    settings: dict[Case, dict[tuple[float, ...], int]] = {}
    for at, (workload, device, *own) in enumerate(runs["workload", "device", *setting].iter_rows()):
        case = _topic(workload), device if by_device else None
        settings.setdefault(case, {}).setdefault(tuple(own), at)
    for turn in zip_longest(*(each.values() for each in settings.values())):
        firsts = {case: at for case, at in zip(settings, turn, strict=True) if at is not None}
        order = dict.fromkeys([*firsts.values(), *range(runs.height)])
        yield {case: table.row(at, named=True) for case, at in firsts.items()}, table[list(order)]
