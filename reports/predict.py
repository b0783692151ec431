"""The report of `predict`."""

from collections.abc import Iterator

import polars as pl

from framecast.api.predict import Prediction
from framecast.models.compare import verdicts
from framecast.models.findings.limit import UNIT_NAMES
from framecast.models.measure.frame_rate import CAPPED, ELSEWHERE
from framecast.models.predict.basis import NO_PREDICTION, SEPARATOR
from framecast.models.predict.estimator import LARGEST_SCALE
from framecast.models.predict.holds import NO, TAIL_PCT, UNDECIDED, YES
from framecast.models.predict.targets import SOLVE_CLOCK, SOLVE_PIXELS, Targets
from framecast.models.predict.training import BAD_SOURCE, TAKEN_AS_GPU_BOUND
from framecast.reports.formatting import number, span
from framecast.reports.predict_targets import assumptions, by_target, target_charts
from framecast.reports.report import Case, Details, Headline, Part, Report, Row, Table, noted

_MOST_NAMED = 6
_VERDICTS = {YES: verdicts.PASS, NO: verdicts.FAIL}


def build(result: Prediction) -> Report:
    table, targets = result.table, result.targets
    rows = by_target(table)
    # A prediction is of the median frame, so a source that ran badly is said to have, first.
    flaws = [_sentence(note.text) for note in result.notes if note.code in BAD_SOURCE]
    caveats = [note.text for note in result.notes if note.code == TAKEN_AS_GPU_BOUND]
    notes = [note for note in result.notes if note.code != TAKEN_AS_GPU_BOUND]
    parts: list[Part]
    if rows.height > 1:
        charts, lines = target_charts(rows, targets)
        answer = [_many_headline(rows, targets), *caveats]
        parts = [Headline(" ".join(flaws + answer if targets.solve else answer + flaws)), *charts]
    else:
        row, lines = rows.row(0, named=True), []
        said = _one_headline(row, targets) + _held_back(rows, targets, "it")
        parts = [Headline(" ".join([*flaws, said, *caveats]))]
        if table["low"].is_not_null().any() or table["predicted"].is_not_null().any():
            parts += [Details(lambda: target_charts(rows, targets)[0]), _quantities(table)]
            lines = [*_findings(row, targets), *assumptions(rows["basis"])]
    judged = cases(rows, targets) if targets.target_fps else None
    return Report("predict", [*parts, *noted(notes, *lines)], _sources(table), judged)


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def cases(rows: pl.DataFrame, targets: Targets) -> Iterator[Case]:
    """Whether each target holds the frame rate. `rows` are those of `by_target`."""
    for row in rows.iter_rows(named=True):
        name = row.get("name") or row["device"] or "the same device"
        name += f" at {row['gpu_mhz']:g} MHz" if targets.sweep and row["gpu_mhz"] else ""
        unknown = row["basis"].startswith(NO_PREDICTION)
        verdict = verdicts.MISSING if unknown else _VERDICTS.get(row["holds"], verdicts.UNDECIDED)
        yield Case(
            row["workload"] or "",
            f"{name}: FPS >= {targets.target_fps:g}",
            verdict,
            _one_headline(row, targets),
            [row["basis"]],
        )


def _quantities(table: pl.DataFrame) -> Table:
    named = {name.capitalize(): name for name in ("quantity", "unit", "predicted")}
    table = table.filter(pl.any_horizontal(pl.col("predicted", "low", "high").is_not_null()))
    return Table.of(
        table, {**named, "90% range": lambda row: span(row["low"], row["high"])}, left=2
    )


def _one_headline(row: Row, targets: Targets) -> str:
    where = f"on {row['device']}" if row["device"] else "on the same device"
    where += f" at {row['gpu_mhz']:g} MHz" if row["gpu_mhz"] else ""
    if row["basis"].startswith(NO_PREDICTION):
        return f"No prediction {where}: {row['basis'].removeprefix(NO_PREDICTION)}."
    where += f" (CPU {row['cpu_mhz']:g} MHz)" if targets.to_cpu_mhz and row["cpu_mhz"] else ""
    if row["pixel_scale"] != 1:
        where += f" with {_setting(row, row['pixel_scale'], SOLVE_PIXELS)}"
    # A lone capture's workload is only its process or file name.
    where = f"{row['workload']} {where}" if row["source_line"] else f"O{where[1:]}"
    said = f"{where}: {_figure(row)}."
    clockless = row["gpu_mhz"] is None and (targets.sweep or targets.solve == SOLVE_CLOCK)
    if clockless:
        said += " Its clocks are unknown, so no other was tried."
    if targets.target_fps is None:
        return said
    if targets.solve and not clockless:
        if row["holds"] != YES and row["likely"] is None and _median_holds(row, targets):
            said = f"{where}, the median frame would reach it, but {_obstacle(row, targets)}."
        return f"{_solution(row, targets)} {said}"
    goal = f"{targets.target_fps:g} FPS"
    tail = _tail(row, targets.target_fps)
    if row["holds"] == UNDECIDED:
        settle = f"To settle it, {row['next_run']}."
        return f"{said} Whether it holds {goal} is undecided{tail}. {settle}"
    return f"{said} It {'holds' if row['holds'] == YES else 'does not hold'} {goal}{tail}."


def _median_holds(row: Row, targets: Targets) -> bool:
    return bool((row["fps"] or 0) >= (targets.target_fps or 0))


def _obstacle(row: Row, targets: Targets) -> str:
    """What no setting cures, though the median frame is fast enough."""
    tail = _tail(row, targets.target_fps or 0).removeprefix(": ")
    return tail or str(row["basis"].partition(SEPARATOR)[0])


def _figure(row: Row) -> str:
    if row["fps"] is None:
        least = f"at least {number(row['low'])} FPS" if row["low"] else "an unknown frame rate"
        return f"{least}. The source ran at its cap with no GPU time, which is only a bound"
    why = {CAPPED: ["its cap"], ELSEWHERE: ["not limited by the GPU"]}.get(row["limited_by"], [])
    if row["high"] and (ends := span(row["low"], row["high"])) != number(row["fps"]):
        why.append(f"90% range {ends}")
    said = f"{number(row['fps'])} FPS" + f" ({'; '.join(why)})" * bool(why)
    if row["time_ms"]:
        least = "at least " * (row["alone_high"] is not None and row["alone_low"] is None)
        said += f", with {least}{number(row['time_ms'])} ms of GPU time a frame"
    return said


def _tail(row: Row, goal: float) -> str:
    """Where it is the slowest seconds, and not the median, that stand in the way."""
    over = row["over_budget_pct"]
    if over is None or over < TAIL_PCT or (row["fps"] or 0) < goal:
        return ""
    return f": its GPU time is over budget for about {over:.0f}% of the run"


def _setting(row: Row, value: float, solve: str) -> str:
    if solve == SOLVE_CLOCK:
        return f"{value:g} MHz"
    said = f"{value:.3g} x the pixels"
    if row["width"]:
        side = (value / row["pixel_scale"]) ** 0.5
        said += f" ({row['width'] * side:.0f}x{row['height'] * side:.0f})"
    return said


def _solution(row: Row, targets: Targets) -> str:
    """The safe setting, and the likely one beside it."""
    by_clock, goal = targets.solve == SOLVE_CLOCK, f"{targets.target_fps:g} FPS"
    name, end = ("clock", "lowest") if by_clock else ("pixel scale", "highest")
    safe, likely = row["gpu_mhz" if by_clock else "pixel_scale"], row["likely"]
    probable = _setting(row, likely or 0, targets.solve or "")
    if row["holds"] != YES:
        if likely is None:
            return f"No {name} is likely to hold {goal}. The most favourable is shown."
        settle = f"To settle it, run that on {row['device'] or 'the device'}."
        return f"No {name} is sure to hold {goal}, but {probable} is likely to. {settle}"
    if not by_clock and safe == LARGEST_SCALE:
        return f"It holds {goal}, and no higher pixel scale was tried."
    said = f"{safe:g}{' MHz' * by_clock} is the {end} {name} that holds {goal}"
    return said + (f" safely; {probable} is likely to." if likely not in (None, safe) else ".")


def _findings(row: Row, targets: Targets) -> list[str]:
    found = []
    if row["bottleneck"] in UNIT_NAMES:
        found.append(f"The busiest unit there is {UNIT_NAMES[row['bottleneck']]}.")
    elif row["bottleneck"]:
        found.append(
            "No measured unit limits it there; its time is taken to follow the shader core."
        )
    if row["shader_gain"] and (targets.to or targets.to_mhz or targets.solve == SOLVE_CLOCK):
        source = row["source_device"] or "the source"
        gain = f"{row['shader_gain']:.2f}"
        found.append(f"At full load, shader throughput would be {gain} x that of {source}.")
    return found


def _many_headline(rows: pl.DataFrame, targets: Targets) -> str:
    noun = "clock steps" if targets.sweep else "targets"
    if rows["workload"].n_unique() > 1:
        noun = "cases"  # each workload on each of them
    predicted = rows.filter(~pl.col("basis").str.starts_with(NO_PREDICTION))
    unknown = rows.height - predicted.height
    rest = f" {unknown:,} cannot be predicted." if unknown else ""
    if targets.target_fps is not None:
        yes, no, undecided = ((predicted["holds"] == each).sum() for each in (YES, NO, UNDECIDED))
        goal, rest = f"{targets.target_fps:g} FPS", rest + _held_back(rows, targets, "some")
        if "installs" in rows and (total := rows["installs"].sum()):
            share = float(rows.filter(holds=YES)["installs"].sum()) / float(total)
            rest = f" Those that hold it have {share:.0%} of the installs.{rest}"
        if targets.solve:
            setting = "lowest clock" if targets.solve == SOLVE_CLOCK else "highest pixel scale"
            return f"{yes} of {rows.height} {noun} can hold {goal}; each has its {setting}.{rest}"
        return (
            f"{yes:,} of {rows.height:,} {noun} hold{'s' * (yes == 1)} {goal}, {no:,} "
            f"{'does' if no == 1 else 'do'} not, and for {undecided:,} it is undecided.{rest}"
            + _next_run(predicted)
        )
    known = predicted.drop_nulls("fps").sort("fps")
    if known.is_empty():
        return f"No frame rate can be predicted on these {rows.height} {noun}."
    rates = span(known["fps"][0], known["fps"][-1])
    count = f"{known.height} of the" if known.height < rows.height else "the"
    return f"The predicted frame rate is {rates} FPS over {count} {rows.height} {noun}.{rest}"


def _next_run(rows: pl.DataFrame) -> str:
    """The most installed undecided target, else the middle one: it says most about the others."""
    undecided = rows.filter(holds=UNDECIDED).sort("alone", "device", nulls_last=True)
    if undecided.is_empty():
        return ""
    most = undecided["installs"].arg_max() if "installs" in rows else None
    row = undecided.row(undecided.height // 2 if most is None else most, named=True)
    which = f" for {row['workload']}" if rows["workload"].n_unique() > 1 else ""
    lead = "To settle it" if undecided.height == 1 else "To narrow that"
    return f" {lead}{which}, {row['next_run']}."


def _held_back(rows: pl.DataFrame, targets: Targets, whom: str) -> str:
    """What keeps targets below the frame rate that their GPUs would reach, if anything does."""
    goal = targets.target_fps or 0
    held = rows.filter(pl.col("fps") < goal, pl.col("alone").fill_null(goal) >= goal)
    if CAPPED in held["limited_by"] and targets.to_fps_cap is None:
        return f" The source's cap holds {whom} back; --to-fps-cap 0 lifts it."
    if ELSEWHERE in held["limited_by"]:
        return (
            f" The source was not limited by its GPU, which holds {whom} back. "
            "If a cap did that, give --fps-cap and --to-fps-cap 0."
        )
    return ""


def _sources(table: pl.DataFrame) -> str:
    workloads, files, devices = (
        _some(table[name].drop_nulls().unique(maintain_order=True).to_list())
        for name in ("workload", "file", "source_device")
    )
    on = f" on {devices}" if devices else ""
    of = f" of {workloads}" if workloads != files else ""
    return f"The {table['model'][0]} model{of}, from {files or 'typed runs'}{on}"


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
