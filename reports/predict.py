"""The report of `predict`: a sentence for one target, and a chart and a table for many."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from framecast.api.predict import Prediction
from framecast.models.compare import outcomes
from framecast.models.devices.lists import has_installs
from framecast.models.predict.basis import NO_PREDICTION, SEPARATOR
from framecast.models.predict.estimator import LARGEST_SCALE
from framecast.models.predict.holds import NO, UNDECIDED, YES
from framecast.models.predict.targets import SOLVE_CLOCK, SOLVE_PIXELS, Targets
from framecast.models.predict.training import BAD_SOURCE, TAIL_PCT
from framecast.models.tables import Row
from framecast.models.verdict import CAP, CAP_TOLERANCE, CPU, ELSEWHERE
from framecast.reports.charts import Level, Marks
from framecast.reports.columns import Cell, Columns, Gauge, Table, titled
from framecast.reports.formatting import capitalized, number, shortened, span
from framecast.reports.report import Case, Details, Headline, Part, Report, noted

# Of more targets than a table shows, some are chosen.
_MOST_TABLES, _MOST_SHOWN = 10, 30
_MOST_ASSUMED, _SUBJECT_WIDTH = 5, 120
_VERDICTS = {YES: outcomes.PASS, NO: outcomes.FAIL}
_LIMITS = {CAP: "its cap", CPU: "limited by the CPU", ELSEWHERE: "limited by the CPU or a cap"}
# The columns that `by_target` adds, each from a quantity and an end of its range.
_FIGURES = {
    "gpu_fps": ("fps_uncapped", "predicted"),
    "gpu_low": ("fps_uncapped", "low"),
    "hot": ("fps_sustained", "predicted"),
    "hot_low": ("fps_sustained", "low"),
    "hot_high": ("fps_sustained", "high"),
    "time_ms": ("time_ms", "predicted"),
    "least_ms": ("time_ms", "low"),
    "most_ms": ("time_ms", "high"),
    "over_budget_pct": ("over_budget_pct", "predicted"),
}
RANGE = span, "low", "high"
_ABBREVIATIONS = "SD is Snapdragon, and the brackets name the GPU; a number is an Adreno."


def build(result: Prediction) -> Report:
    table, targets = result.table, result.targets
    rows = by_target(table)
    parts, lines = target_tables(rows, targets)
    if rows.height > 1:
        said, holds = _many_headline(rows, targets), None
    else:
        row = rows.row(0, named=True)
        said, holds, lines = _one_headline(row, targets), row["holds"], [*_units(row), *lines]
        shown = table.filter(pl.any_horizontal(pl.col("predicted", "low", "high").is_not_null()))
        columns = {**titled("quantity", "unit", "predicted"), "90% range": RANGE}
        parts = [Details(parts), Table(shown, columns, heading="Every figure")]
    held_back = rows.filter(pl.col("fps") < pl.col("target_fps"), limited_by=CAP)
    if held_back.height and targets.to_fps_cap is None:
        said += " The source's cap is below that; --to-fps-cap 0 lifts it."
    sources = pl.concat(table[name] for name in ("workload", "file", "source_device")).drop_nulls()
    subject = shortened(", ".join(sources.unique(maintain_order=True)), _SUBJECT_WIDTH)
    flaws = [f"{capitalized(each.text)}. " for each in result.notes if each.code == BAD_SOURCE]
    if flaws and not _goal(rows):
        said += " That is the median second. --target-fps says whether a rate holds."
    said = "".join([*flaws, said])
    parts = [Headline(said, verdict=holds), *parts, *noted(result.notes, *lines)]
    return Report("predict", parts, subject, cases(rows, targets) if _goal(rows) else None)


def by_target(table: pl.DataFrame) -> pl.DataFrame:
    """One row for each target, whose rows in `table` start with `fps`. `gpu_fps` has no cap."""
    is_first = pl.col("quantity") == "fps"
    table = table.with_columns(place=is_first.cum_sum())
    rows = table.filter(is_first).rename({"predicted": "fps"})
    for name, (quantity, end) in _FIGURES.items():
        each = table.filter(quantity=quantity).select("place", pl.col(end).alias(name))
        rows = rows.drop(name, strict=False).join(each, "place", "left", maintain_order="left")
    # A label may bear the name of a list's column.
    if "matched_by" in rows:
        return rows.with_columns(device="name", gpu=None)
    return rows.with_columns(installs=pl.lit(None, pl.Float64))


def _goal(rows: pl.DataFrame) -> str:
    """What `holds` is about, if all rows have it. A sheet's workloads may each have their own."""
    goals = rows["target_fps"].unique().sort()
    return "" if goals.has_nulls() else " or ".join(f"{each:g}" for each in goals) + " FPS"


def cases(rows: pl.DataFrame, targets: Targets) -> Iterator[Case]:
    """Whether each target holds the frame rate. `rows` are those of `by_target`."""
    for row in rows.iter_rows(named=True):
        unknown = row["basis"].startswith(NO_PREDICTION)
        verdict = outcomes.MISSING if unknown else _VERDICTS.get(row["holds"], outcomes.UNDECIDED)
        name = f"{_name(row, targets.sweep)}: FPS >= {row['target_fps']:g}"
        said = _one_headline(row, targets)
        yield Case(row["workload"] or "", name, verdict, said, [row["basis"]])


def _name(row: Row, with_clock: bool) -> str:
    clock = f" at {row['gpu_mhz']:g} MHz" if with_clock and row["gpu_mhz"] else ""
    return f"{row['device'] or 'the same device'}{clock}"


def _one_headline(row: Row, targets: Targets) -> str:
    where, goal = f"on {_name(row, True)}", f"{row['target_fps'] or 0:g} FPS"
    if row["basis"].startswith(NO_PREDICTION):
        return f"No prediction {where}: {row['basis'].removeprefix(NO_PREDICTION)}."
    if row["pixel_scale"] != 1:
        size = f" ({row['width']:.0f}x{row['height']:.0f})" if row["width"] else ""
        where += f" with {row['pixel_scale']:.3g} x the pixels{size}"
    # A lone capture's workload is only its process or file name.
    said = f"{row['workload']} {where}" if row["source_line"] else f"O{where[1:]}"
    said += f": {_figure(row)}."
    if row["hot"] and row["fps"] and row["hot"] < (1 - CAP_TOLERANCE) * row["fps"]:
        said += f" Once hot, {number(row['hot'])} FPS ({span(row['hot_low'], row['hot_high'])})."
    if row["gpu_mhz"] is None and targets.sets_clock:
        said += " Its clocks are unknown, so no other was tried."
    elif targets.solve:
        said = f"{_solution(row, targets, goal)} {said}"
    if row["target_fps"] is None:
        return said
    # It may be the slowest seconds, and not the median, that stand in the way.
    over, tail = row["over_budget_pct"] or 0, ""
    if over >= TAIL_PCT and (row["fps"] or 0) >= row["target_fps"]:
        tail = f", and its GPU time is over budget for about {over:.0f}% of the run"
    if row["holds"] == UNDECIDED:
        settle = f"To settle it, {row['next_run']}."
        return f"{said} Whether it holds {goal} is undecided{tail}. {settle}"
    return f"{said} It {'holds' if row['holds'] == YES else 'does not hold'} {goal}{tail}."


def _figure(row: Row) -> str:
    if row["fps"] is None:
        return f"at least {number(row['low'])} FPS" if row["low"] else "an unknown frame rate"
    why = [_LIMITS[row["limited_by"]]] if row["limited_by"] in _LIMITS else []
    if row["high"] and (ends := span(row["low"], row["high"])) != number(row["fps"]):
        why.append(f"90% range {ends}")
    said = f"{number(row['fps'])} FPS" + f" ({'; '.join(why)})" * bool(why)
    if not row["time_ms"] or (row["most_ms"] and not row["least_ms"]):
        return said
    least = "at least " * bool(row["least_ms"] and not row["most_ms"])
    return f"{said}, with {least}{number(row['time_ms'])} ms of GPU time a frame"


def _solution(row: Row, targets: Targets, goal: str) -> str:
    """The safe setting, and the likely one beside it."""
    by_clock, likely = targets.solve == SOLVE_CLOCK, row["likely"]
    name, end, unit = ("clock", "lowest", " MHz") if by_clock else ("pixel scale", "highest", "")
    safe = row["gpu_mhz" if by_clock else "pixel_scale"]
    if row["holds"] != YES and likely is None and row["limited_by"] == CPU:
        return f"The CPU is the limit, so no {name} helps it to {goal}."
    if row["holds"] != YES and likely is None:
        return f"No {name} is likely to hold {goal}."
    if row["holds"] != YES:
        return f"No {name} is sure to hold {goal}, but {likely:g}{unit} is likely to."
    if not by_clock and safe == LARGEST_SCALE:
        return "No higher pixel scale was tried."
    also = "" if likely in (None, safe) else f" safely; {likely:g}{unit} is likely to"
    return f"{safe:g}{unit} is the {end} {name} that holds {goal}{also}."


def _units(row: Row) -> Iterator[str]:
    if row["bottleneck"] not in (None, "core"):
        yield f"The busiest unit there is {row['bottleneck']}."
    if row["shader_gain"] and (gain := f"{row['shader_gain']:.2f}") != "1.00":
        yield f"At full load, shader throughput would be {gain} x that of the source."


def _many_headline(rows: pl.DataFrame, targets: Targets) -> str:
    noun = "clock steps" if targets.sweep else "targets"
    if rows["workload"].n_unique() > 1:
        noun = "cases"
    known = rows.filter(~pl.col("basis").str.starts_with(NO_PREDICTION)).sort("fps", "gpu_fps")
    rest = f" {rows.height - known.height:,} cannot be predicted." * (known.height < rows.height)
    if not (goal := _goal(rows)):
        if (fps := known["fps"].drop_nulls()).is_empty():
            return f"No frame rate can be predicted on these {rows.height} {noun}."
        ends = span(fps[0], fps[-1])
        return f"The predicted frame rate is {ends} FPS over {len(fps)} {noun}.{rest}"
    yes, no, undecided = (known.filter(holds=each) for each in (YES, NO, UNDECIDED))
    if has_installs(rows):
        share = float(yes["installs"].sum()) / float(rows["installs"].sum())
        rest = f" Those that hold it have {share:.0%} of the installs.{rest}"
    said = f"{yes.height:,} of {rows.height:,} {noun}"
    if targets.solve:
        setting = "lowest clock" if targets.solve == SOLVE_CLOCK else "highest pixel scale"
        return f"{said} can hold {goal}; each has its {setting}.{rest}"
    if undecided.height:
        # The most installed, else the middle one, says most about the others.
        most = undecided["installs"].arg_max()
        row = undecided.row(undecided.height // 2 if most is None else most, named=True)
        which = f" for {row['workload']}" * (noun == "cases")
        rest += f" To narrow that{which}, {row['next_run']}."
    counts = f"no for {no.height:,}, undecided for {undecided.height:,}"
    return f"{said} hold{'s' * (yes.height == 1)} {goal} ({counts}).{rest}"


def assumptions(bases: pl.Series) -> list[str]:
    """The commonest, and why some rows have no prediction."""
    counts: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    for basis, count in bases.value_counts().sort(bases.name).iter_rows():
        if basis.startswith(NO_PREDICTION):
            reasons[basis.removeprefix(NO_PREDICTION).partition(SEPARATOR)[0].rstrip(".?")] += count
        elif basis:
            counts.update(dict.fromkeys(basis.split(SEPARATOR), count))
    top = [
        text + " (for some)" * (2 * n < len(bases) - reasons.total())
        for text, n in counts.most_common(_MOST_ASSUMED)
    ]
    rest = " The `basis` column of -o FILE.csv has the rest." * (len(counts) > _MOST_ASSUMED)
    return [f"Basis: {SEPARATOR.join(top)}.{rest}"] * bool(top) + [
        f"No prediction for {count:,}: {why}." for why, count in reasons.most_common(_MOST_ASSUMED)
    ]


def target_tables(rows: pl.DataFrame, targets: Targets) -> tuple[list[Part], list[str]]:
    """A table for each workload, and the lines that say what they rest on."""
    if not targets.sweep:
        order = ["installs", *["pixel_scale"] * bool(targets.solve), "fps", "gpu_fps", "gpu_low"]
        first = pl.row_index().min().over("workload", "scope")
        keys = [-first.cast(int), *map(pl.col, order)]
        rows = rows.sort(keys, descending=True, nulls_last=True, maintain_order=True)
    sections = rows.partition_by("workload", "scope")
    if len(sections) == rows.height:  # each workload has just one target
        sections = [rows]
    parts: list[Part] = []
    for section in sections[:_MOST_TABLES]:
        workload, scope = section.select("workload", "scope").row(0)
        title = [f"{workload}{f' ({scope} scope)' if scope else ''}"] * (len(sections) > 1)
        if section.height > _MOST_SHOWN:
            count = f"{_MOST_SHOWN} of {section.height:,}"
            section, which = _chosen(section, targets)
            title.append(f"{count}: {which}")
        parts.append(_table(section, targets, ", ".join(title), _marks(section, targets)))
    lines = assumptions(rows["basis"])
    if sum(min(each.height, _MOST_SHOWN) for each in sections[:_MOST_TABLES]) < rows.height:
        parts.append(Details([_table(rows, targets, "Every target")]))
        lines.insert(0, f"-o FILE.csv gives all {rows.height:,} targets, as does FILE.html.")
    return parts, lines


def target_line(target_fps: float | None) -> Level | None:
    return Level(target_fps, f"target of {target_fps:g} FPS") if target_fps else None


def _chosen(rows: pl.DataFrame, targets: Targets) -> tuple[pl.DataFrame, str]:
    """The targets that say most, in their order, and which they are."""
    if has_installs(rows):
        return rows.head(_MOST_SHOWN), "the most installed"
    known = rows.drop_nulls("fps") if rows["fps"].count() >= _MOST_SHOWN else rows
    if _goal(rows) and not targets.solve and rows["gpu_fps"].count() >= _MOST_SHOWN:
        away = (pl.col("gpu_fps") / pl.col("target_fps")).log().abs().rank("ordinal")
        return rows.filter(away <= _MOST_SHOWN), f"those nearest to {_goal(rows)}"
    places = [round(each * (known.height - 1) / (_MOST_SHOWN - 1)) for each in range(_MOST_SHOWN)]
    return known[places], "an even sample"


def _marks(rows: pl.DataFrame, targets: Targets) -> Marks:
    workloads = rows["workload"].n_unique() > 1
    names = [
        (f"{row['workload']}, " if workloads else "") + _name(row, targets.sweep)
        for row in rows.iter_rows(named=True)
    ]
    ring = pl.when(pl.col("limited_by").is_in(list(_LIMITS))).then("gpu_fps")
    caption = (
        "A dot is the prediction, its band the 90% range, and a ring what the GPU alone allows."
    )
    holds = pl.col("holds").replace({YES: "holds", NO: "does not hold"})
    level = target_line(rows["target_fps"][0] if rows["target_fps"].n_unique() == 1 else None)
    return Marks("FPS", pl.Series(names), "fps", "low", "high", ring, holds, level, caption=caption)


def _table(rows: pl.DataFrame, targets: Targets, title: str, chart: Marks | None = None) -> Table:
    goal = _goal(rows)
    # `holds` goes by the hot rate, so the range is that one's.
    by_heat = goal and rows["hot_low"].count()
    ends = ("hot_low", "hot_high") if by_heat else ("low", "high")
    columns: Columns = {
        "Workload": "workload" if rows["workload"].n_unique() > 1 else None,
        "Device": (_device, "device", "gpu"),
        "MHz": "gpu_mhz" if targets.sets_clock or not goal else None,
        "Pixels": "pixel_scale" if targets.solve == SOLVE_PIXELS else None,
        **({"Likely": "likely"} if targets.solve else {}),
        "FPS": "fps",
        "Hot": "hot" if by_heat else None,
        "90% range": (span, *ends),
    }
    if not goal:
        columns = {**columns, "GPU ms": "time_ms", "Busiest": "bottleneck"}
    elif not targets.solve:
        drawn = Gauge, "target_fps", "hot" if by_heat else "fps", *ends, "holds"
        shown = drawn if rows["target_fps"].n_unique() == 1 else "target_fps"
        columns = {**columns, "Limit": "limited_by", f"vs {goal}": shown}
    heading = f"Predicted FPS of {title}" if title and chart else title or "Predicted FPS"
    return Table(rows, {**columns, "Holds": "holds"}, title, heading, chart)


def _device(name: str | None, gpu: str | None) -> Cell | None:
    """In the terminal, a chip with its GPU's number: `SD 865 (650)`."""
    if not name:
        return None
    short = name.replace("Snapdragon", "SD")
    if gpu and gpu != name and "(" not in name:
        short += f" ({gpu.removeprefix('Adreno ')})"
    return Cell(name, short=short, key=_ABBREVIATIONS if "Snapdragon" in name else "")
