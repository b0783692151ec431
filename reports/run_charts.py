"""One run's charts: over time, its stretches and frames, and its units."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Device
from framecast.models.findings.units import UNIT_NAMES, pressures, roofline
from framecast.models.measure.frames import janks
from framecast.models.runs import Floats, median
from framecast.models.schemas import LOADS, SUSTAINED_BANDWIDTH_SHARE
from framecast.models.tables import Row, Tables, clock_mhz
from framecast.reports import charts
from framecast.reports.charts import Level, Marks, Panel, Plot, Series, thinned
from framecast.reports.columns import Cell, Columns, Table, labelled
from framecast.reports.formatting import label, percent

COST = ("time_ms", "cycles_per_frame", "busy")
TRAFFIC = ("memory_read", "memory_write")
_LOADS = ("gpu_load", "cpu_load")
# The series of each panel, from the top down.
PANELS = (
    *(["frame_ms", "jank"], ["fps"], ["time_ms", "cpu_ms"], COST[1:], _LOADS),
    *(["logged_mhz", "cpu_mhz"], ["power_w"], ["temperature_c"], LOADS, TRAFFIC),
)
_SLOWEST_FRAMES, _CURVE_POINTS = 10, 200
# The roofline's axis reaches this factor beyond the run and the ridge.
_MARGIN = 6
_SUSTAINED = f"Memory is taken to sustain {SUSTAINED_BANDWIDTH_SHARE:.0%} of its peak."


def line(name: str, time_s: Floats, values: Floats) -> Series:
    if name in (*_LOADS, *LOADS):
        return Series(f"{label(name)} %", time_s, 100 * values)
    return Series(label(name), time_s, values)


def series_of(tables: Tables, run: Row, shift_s: float = 0) -> dict[str, Series]:
    """All that a run logs over time, by id."""
    shifted = pl.col("time_s") + shift_s
    samples, seconds, shown = (
        tables.of(name, run).with_columns(shifted) for name in ("samples", "seconds", "frames")
    )
    unwanted = [name for name in COST if name in samples.columns][1:]
    names = (n for panel in PANELS for n in panel if n in samples.columns and n not in unwanted)
    found = {n: line(n, samples["time_s"].to_numpy(), samples[n].to_numpy()) for n in names}
    if seconds.height:
        end_s, span_s, fps = (seconds[name].to_numpy() for name in ("time_s", "span_s", "fps"))
        found["fps"] = Series(label("fps"), end_s, fps, "steps", low=end_s - span_s)
    if shown.height:
        end_s, frame_ms = shown["time_s"].to_numpy(), shown["frame_ms"].to_numpy()
        found["frame_ms"] = charts.frames(label("frame_ms"), end_s, frame_ms)
        if late := janks(frame_ms):
            found["jank"] = Series("jank", end_s[late], frame_ms[late], "dots", charts.BAD)
    return found


def levels_of(run: Row) -> dict[str, Level]:
    """What each series is to stay above or below."""
    if not (fps := run["target_fps"]):
        return {}
    levels = {"fps": Level(fps, "target"), "frame_ms": Level(1000 / fps, "target")}
    levels["time_ms"] = levels["cpu_ms"] = Level(1000 / fps, "budget")
    if (run["budget_ms"] or 0) > 0:
        levels["time_ms"] = Level(run["budget_ms"], "GPU budget")
    return levels


def panels(series: Mapping[str, Series], run: Row, lanes: Sequence[Panel]) -> list[Panel]:
    levels = levels_of(run)
    had = filter(None, ([name for name in panel if name in series] for panel in PANELS))
    below = (Panel("", [thinned(series[n]) for n in names], levels.get(names[0])) for names in had)
    return [*lanes, *below]


def _lane(name: str, spans: Iterable[tuple[float, float, str]], tone: str) -> list[Panel]:
    """A row of spans, each with its start, end and name, to stand above the series."""
    if not (ordered := sorted(spans)):
        return []
    starts_s, ends_s, names = zip(*ordered, strict=True)
    x, low = np.array(ends_s), np.array(starts_s)
    return [Panel("", [Series("", x, 0 * x, "spans", tone, low, names=names)], rows=[name])]


def missed_lane(missed: Iterable[Row]) -> list[Panel]:
    spans = ((each["start_s"], each["end_s"], f"cause: {label(each['cause'])}") for each in missed)
    return _lane("missed", spans, charts.BAD)


def over_time(tables: Tables, run: Row, pieces: pl.DataFrame, missed: pl.DataFrame) -> Plot:
    """`pieces` are its scenes or phases, and `missed` its stretches."""
    lanes = missed_lane(missed.to_dicts())
    if (began_s := run["throttle_start_s"]) is not None:
        word = "throttled" if run["throttling"] == "yes" else "possibly throttled"
        is_low = pl.col("logged_mhz") < run["cool_mhz"] if run["cool_mhz"] else pl.lit(True)
        ended_s = tables.of("samples", run).filter(is_low)["time_s"][-1]
        lanes += _lane("heat", [(began_s, ended_s, word)], charts.DOUBT)
    if pieces.height > 1:
        kind = "phase" if pieces["phase"].count() else "scene"
        times = _times_of(pieces.with_columns(name=pl.col(kind).cast(str)), tables)
        lanes += _lane(kind, times["start_s", "end_s", "name"].iter_rows(), "scene")
    shown = panels(series_of(tables, run), run, lanes)
    return Plot("Over time", shown, axis(run), timed=True, anchor=_anchor(run))


def axis(run: Row) -> str:
    return "seconds" if run["timed"] else "samples since the first"


def _times_of(pieces: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """Each visit to a scene, since a run may come back to one."""
    seconds = tables.seconds.join(pieces["run", "name"], "run").sort("time_s")
    visits = seconds.group_by(pl.col("run").rle_id(), maintain_order=True).agg(
        pl.first("name"),
        start_s=(pl.col("time_s") - pl.col("span_s")).min(),
        end_s=pl.max("time_s"),
    )
    return visits if visits.height else pieces


def _anchor(run: Row) -> str:
    return f"run-{run['run']}"


def _zooming(text: str, run: Row, start_s: float, end_s: float) -> Cell:
    return Cell(text, link=f"{_anchor(run)}/{start_s:.3f}/{end_s:.3f}", hint=f"Zoom to {text}")


def stretch_list(run: Row, missed: pl.DataFrame, brief: int | None) -> Table:
    def when(start_s: float, end_s: float) -> Cell:
        return _zooming(f"{start_s:.0f}-{end_s:.0f}", run, start_s, end_s)

    columns: Columns = {
        "seconds" if run["timed"] else "samples": (when, "start_s", "end_s"),
        "cause": "cause",
        "mean FPS": ("{:.1f}".format, "fps_mean"),
        "frames lost": ("{:,.0f}".format, "frames_lost"),
        **labelled("time_ms", "cpu_ms"),
        **{label(n): (lambda load: percent(load and 100 * load), n) for n in _LOADS},
    }
    return Table(missed, columns, heading="Stretches that missed the target", brief=brief)


def extremes(series: Iterable[Series]) -> Table:
    rows = []
    for each in series:
        if each.style in ("line", "steps") and np.isfinite(y := np.asarray(each.y, float)).any():
            low, high = int(np.nanargmin(y)), int(np.nanargmax(y))
            rows.append((each.label, median(y), y[low], each.x[low], y[high], each.x[high]))
    names = ["series", "median", "lowest", "lowest at", "highest", "highest at"]
    columns: Columns = {n: ("{:.1f}".format, n) if n.endswith(" at") else n for n in names}
    return Table(pl.DataFrame(rows, names, orient="row"), columns, "Lowest and highest")


def slowest_frames(tables: Tables, run: Row) -> Table:
    def when(end_s: float, frame_ms: float) -> Cell:
        return _zooming(f"{end_s:.2f}", run, end_s - frame_ms / 1000 - 0.25, end_s + 0.25)

    slowest = tables.of("frames", run).sort("frame_ms", descending=True, maintain_order=True)
    columns: Columns = {"at s": (when, "time_s", "frame_ms"), "ms": "frame_ms"}
    return Table(slowest.head(_SLOWEST_FRAMES), columns, "The longest frames")


def distribution(sides: Mapping[str, Mapping[str, Series]], run: Row) -> Iterator[Plot]:
    """Of single frames where every side has them, else of each sample's mean frame."""
    has_frames = all("frame_ms" in each for each in sides.values())
    name, series = "frame_ms" if has_frames else "fps", []
    for side, own in sides.items():
        values = np.asarray(own[name].y if name in own else [])
        if not (values := values[values > 0]).size:
            return
        # On log scales, one slow frame shows beside thousands of others.
        ends = 1 / values.size, 1, _CURVE_POINTS
        shares = np.union1d(np.geomspace(*ends), np.linspace(*ends))
        frame_ms = np.quantile(values if has_frames else 1000 / values, 1 - shares, method="higher")
        series.append(Series(side, frame_ms, 100 * shares))
    counted, axis = ("frames", "frame ms") if has_frames else ("samples", "mean frame ms")
    panel = Panel(f"% of {counted} this slow or slower", series, log=True)
    target = [Level(1000 / run["target_fps"], "target")] if run["target_fps"] else []
    yield Plot("How the frame times are spread", [panel], axis, log=True, uprights=target)


def unit_loads(run: Row) -> Table:
    loads = [(UNIT_NAMES[n], load, run[f"util_{n}"]) for n, load in pressures(run).items()]
    rows = pl.DataFrame(loads, ["unit", "load", "utilization"], orient="row")
    unknown = ", ".join(label(name) for name in LOADS if run[name] is None)
    caption = f"{_SUSTAINED} Not measured: {unknown}." if unknown else _SUSTAINED
    axis, load_pct = "load while the GPU works, %", 100 * pl.col("load")
    chart = Marks(axis, "unit", load_pct, ends=(0, 100), caption=caption)
    columns = {"unit": "unit", "of sustained": "load", "of peak": "utilization"}
    return Table(rows, columns, "Load for each unit", chart=chart)


def roofs(run: Row, device: Device | None) -> Iterator[Plot]:
    if not (found := roofline(run, device)):
        return
    inner, outer = sorted([found.slots_per_byte, found.ridge_slots_per_byte])
    left, right, peak = inner / _MARGIN, outer * _MARGIN, found.peak_slots_per_s

    def roof(name: str, bytes_per_s: float) -> Series:
        x, y = [left, peak / bytes_per_s, right], [left * bytes_per_s, peak, peak]
        return Series(name, np.array(x), np.array(y), tone=charts.MUTED, dashed=name == "peak")

    series = [
        Series("this run", np.array([found.slots_per_byte]), np.array([found.slots_per_s]), "dots"),
        roof("peak", found.peak_bytes_per_s),
        roof("sustained", found.sustained_bytes_per_s),
    ]
    under = "memory" if found.slots_per_byte < found.ridge_slots_per_byte else "ALU"
    reach = f"{found.slots_per_s / found.roof_slots_per_s:.0%} of the {under} roof"
    caption = f"At {clock_mhz(run):.0f} MHz, the run reaches {reach}. {_SUSTAINED}"
    caption += " Texture and geometry limits do not show in a roofline."
    panel = Panel("ALU slots/s", series, log=True)
    yield Plot("Roofline", [panel], "ALU slots per byte", caption, log=True)
