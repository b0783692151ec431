"""Predictions on many targets: a chart and a table for each workload."""

from collections import Counter
from functools import partial

import polars as pl
from msgspec.structs import replace

from framecast.models.measure.frame_rate import CAPPED, ELSEWHERE
from framecast.models.predict.basis import NO_PREDICTION, SEPARATOR
from framecast.models.predict.estimator import LARGEST_SCALE
from framecast.models.predict.predictions import LIST_COLUMNS
from framecast.models.predict.targets import SOLVE_CLOCK, SOLVE_PIXELS, Targets
from framecast.reports.charts import Level, Mark, Ranges, colour_of
from framecast.reports.formatting import span
from framecast.reports.report import (
    Abbreviated,
    Chart,
    Columns,
    Details,
    Gauge,
    Part,
    Row,
    Table,
    Verdict,
)

_MOST_TABLES, _MOST_CHARTS = 10, 4
# A table's rows: before some are chosen, and on a page that can be searched.
_MOST_SHOWN, _MOST_ROWS = 30, 25_000
_MOST_ASSUMED = 3
_OF_TARGET = (
    *("workload", "scope", "device", "gpu", "gpu_mhz", "cpu_mhz", "pixel_scale", "width", "height"),
    *("source_device", "source_line", "low", "high", "bottleneck", "limited_by", "shader_gain"),
    *("holds", "basis", "next_run", "likely"),
)
_LIMITS = (CAPPED, ELSEWHERE)
_ABBREVIATIONS = "SD is Snapdragon, and the brackets name the GPU; a number is an Adreno."


def by_target(table: pl.DataFrame) -> pl.DataFrame:
    """One row for each target. Its rows in `table` start with fps, fps_uncapped and time_ms."""
    quantity, predicted = pl.col("quantity"), pl.col("predicted")
    over = predicted.filter(quantity == "over_budget_pct").first()
    # A label may bear the name of a list's column.
    own = (*_OF_TARGET, *LIST_COLUMNS * ("matched_by" in table))
    table = table.with_columns(pl.lit(None).alias(name) for name in own if name not in table)
    return (
        table.lazy()
        .select(
            *own,
            "quantity",
            fps=predicted,
            alone=predicted.shift(-1),
            alone_low=pl.col("low").shift(-1),
            alone_high=pl.col("high").shift(-1),
            time_ms=predicted.shift(-2),
            over_budget_pct=over.over((quantity == "fps").cum_sum()),
        )
        .filter(quantity="fps")
        .collect()
    )


def assumptions(bases: pl.Series) -> list[str]:
    """The three that matter most, and why some rows have no prediction."""
    clauses = bases.str.split(SEPARATOR)
    failed = bases.str.starts_with(NO_PREDICTION)
    each = clauses.filter(~failed)
    # A clause counts for each row that has it, and the more the earlier it stands there.
    weights: Counter[str] = Counter()
    for row, count in each.value_counts().sort(bases.name).iter_rows():
        weights.update({clause: count / place**2 for place, clause in enumerate(row, 1)})
    top = [
        clause + " (for some)" * (2 * each.list.contains(clause).sum() < len(each))
        for clause, _ in weights.most_common(_MOST_ASSUMED)
    ]
    rest = " The `basis` column of -o FILE.csv has the rest." * (len(weights) > _MOST_ASSUMED)
    reasons = Counter(clauses.filter(failed).list.first().str.strip_prefix(NO_PREDICTION))
    return [f"Basis: {SEPARATOR.join(top)}.{rest}"] * bool(top) + [
        f"No prediction for {count:,}: {reason.rstrip('.?')}."
        for reason, count in reasons.most_common(_MOST_ASSUMED)
    ]


def target_charts(rows: pl.DataFrame, targets: Targets) -> tuple[list[Part], list[str]]:
    """The parts, and the lines that say how to read them and what they rest on."""
    if "matched_by" in rows:
        rows = rows.with_columns(device="name", gpu=None)
    sections = rows.partition_by("workload", "scope")
    if len(sections) == rows.height:  # each workload has just one target
        sections = [rows]
    parts: list[Part] = []
    for index, section in enumerate(sections[:_MOST_TABLES]):
        workload, scope = section.select("workload", "scope").row(0)
        title = f"{workload}{f' ({scope} scope)' if scope else ''}" if sections[1:] else ""
        section = _ordered(section, targets)
        heading = title
        if section.height > _MOST_SHOWN:
            count = f"{_MOST_SHOWN} of {section.height:,}"
            section, which = _chosen(section, targets)
            heading = f"{title}{', ' * bool(title)}{count}: {which}"
        chart = _chart(section, targets, heading)
        parts.append(chart if index < _MOST_CHARTS else chart.table)
    said = []
    if sum(min(each.height, _MOST_SHOWN) for each in sections[:_MOST_TABLES]) < rows.height:
        every = partial(_table, _ordered(rows, targets), targets, "Every target")
        parts.append(Details(lambda: [replace(every(), searchable=True)]))
        said.append(
            f"-o FILE.csv gives all {rows.height:,} targets, and FILE.html a list to search."
        )
    if rows["limited_by"].is_in(_LIMITS).any():
        said.append("GPU is the rate that the GPU alone would allow. The range belongs to it.")
    if targets.solve:
        said.append("Likely is the setting at which the central prediction holds, with no margin.")
    if targets.solve == SOLVE_PIXELS:
        said.append(
            f"Pixels is by area, tried up to {LARGEST_SCALE:g}; "
            "the render scale of each side is its square root."
        )
    return parts, [*said, *assumptions(rows["basis"])]


def target_line(target_fps: float | None) -> Level | None:
    return Level(target_fps, f"target of {target_fps:g} FPS") if target_fps else None


def _ordered(rows: pl.DataFrame, targets: Targets) -> pl.DataFrame:
    if targets.sweep or rows["workload"].n_unique() > 1:
        return rows
    order = [*["pixel_scale"] * bool(targets.solve), pl.coalesce("alone", "alone_low")]
    if "matched_by" in rows:
        order = ["installs"]
    return rows.sort(order, descending=True, nulls_last=True, maintain_order=True)


def _chosen(rows: pl.DataFrame, targets: Targets) -> tuple[pl.DataFrame, str]:
    """The targets that say most, in their order, and which they are."""
    if "matched_by" in rows and rows["installs"].count():
        return rows.head(_MOST_SHOWN), "the most installed"
    if targets.sweep or rows["alone"].count() < _MOST_SHOWN:
        return rows.head(_MOST_SHOWN), "the first"
    rows = rows.drop_nulls("alone")
    if targets.target_fps and not targets.solve:
        away = (pl.col("alone") / targets.target_fps).log().abs().rank("ordinal")
        return rows.filter(away <= _MOST_SHOWN), f"those nearest to {targets.target_fps:g} FPS"
    places = [round(each * (rows.height - 1) / (_MOST_SHOWN - 1)) for each in range(_MOST_SHOWN)]
    return rows[places], "an even sample"


def _chart(rows: pl.DataFrame, targets: Targets, heading: str) -> Chart:
    names = [name for name in ("workload", "device") if rows[name].n_unique() > 1] or ["device"]

    def mark(row: Row) -> Mark:
        clock = [f"{row['gpu_mhz']:g} MHz"] if targets.sweep and row["gpu_mhz"] else []
        name = ", ".join([*filter(None, map(row.get, names)), *clock]) or "the same device"
        ring = row["alone"] if row["limited_by"] in _LIMITS else None
        return Mark(name, row["fps"], row["low"], row["high"], colour_of(row["holds"]), ring)

    marks = list(map(mark, rows.iter_rows(named=True)))
    captions = {
        "A dot is the prediction.": True,
        "Its band is the 90% range.": any(each.high for each in marks),
        "Under a cap or the CPU's limit, a ring is what the GPU alone would allow.": any(
            each.ring for each in marks
        ),
        "An arrowhead is a lower bound.": any(each.low and not each.value for each in marks),
        "Green holds the target, red does not, and grey is undecided.": targets.target_fps,
    }
    return Chart(
        f"Predicted FPS of {heading}" if heading else "Predicted FPS",
        Ranges(marks, "FPS", target_line(targets.target_fps), most=_MOST_SHOWN),
        _table(rows, targets, heading),
        " ".join(caption for caption, wanted in captions.items() if wanted),
    )


def _table(rows: pl.DataFrame, targets: Targets, title: str) -> Table:
    by_workload = rows["workload"].n_unique() > 1
    limited = rows["limited_by"].is_in(_LIMITS).any()
    if not limited:
        rows = rows.with_columns(alone=pl.col("fps"), alone_low="low", alone_high="high")
    goal = targets.target_fps or 0
    gauged = goal and not targets.solve
    versus = f"vs {goal:g} FPS"
    columns: Columns = {
        "Workload": "workload",
        "Device": _device,
        "MHz": "gpu_mhz",
        "Pixels": lambda row: f"{row['pixel_scale']:.2f}",
        "Likely": "likely",
        "FPS": "fps",
        "GPU": "alone",
        "90% range": lambda row: span(row["alone_low"], row["alone_high"]),
        "ms": "time_ms",
        "Busiest": "bottleneck",
        versus: lambda r: Gauge(goal, r["alone"], r["alone_low"], r["alone_high"], r["holds"]),
        "Holds": lambda row: Verdict(row["holds"]),
    }
    wanted = {
        "Workload": by_workload,
        "MHz": targets.sweep or targets.solve == SOLVE_CLOCK or not goal,
        "Pixels": targets.solve == SOLVE_PIXELS,
        "Likely": targets.solve,
        "GPU": limited,
        "90% range": rows["alone_low"].is_not_null().any(),
        "ms": not goal,
        "Busiest": not goal and rows["bottleneck"].is_not_null().any(),
        versus: gauged,
        "Holds": goal,
    }
    kept = {header: each for header, each in columns.items() if wanted.get(header, True)}
    return Table.of(rows, kept, _MOST_ROWS, left=1 + by_workload, title=title)


def _device(row: Row) -> object:
    """In the terminal, a chip with its GPU's number: `SD 865 (650)`."""
    name, gpu = row["device"], row["gpu"]
    if not name:
        return None
    short = name.replace("Snapdragon", "SD")
    if gpu and gpu != name and "(" not in name:
        short += f" ({gpu.removeprefix('Adreno ')})"
    return Abbreviated(name, short, _ABBREVIATIONS if "Snapdragon" in name else "")
