"""One run's charts: over time, its stretches and frames, and its units."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Device
from framecast.models.findings.units import UNIT_NAMES, Roofline, pressures, roofline
from framecast.models.measure.frames import janks
from framecast.models.runs import Floats, median
from framecast.models.schemas import LOADS, SUSTAINED_BANDWIDTH_SHARE
from framecast.models.tables import RUN, Row, Tables, clock_mhz
from framecast.models.verdict import BOTH, CPU, GPU, HEAT, UNKNOWN, stretches
from framecast.reports.charts import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    SPIKES,
    XY,
    Bars,
    Histogram,
    Level,
    Mark,
    Panel,
    Series,
    Span,
    TimeChart,
)
from framecast.reports.formatting import label, percent
from framecast.reports.report import MOST_ROWS, Chart, Columns, Paragraph, Part, Share, Table

COST = ("time_ms", "cycles_per_frame", "busy")
TRAFFIC = ("memory_read", "memory_write")
_CAUSE_COLOURS = {GPU: BLUE, CPU: ORANGE, BOTH: PINK, HEAT: RED, UNKNOWN: GREY}
_LABELS = {"gpu_load": "GPU load", "cpu_load": "busiest core", "logged_mhz": "GPU MHz"}
_PERCENTS = ("gpu_load", "cpu_load", *LOADS)
# More numbered phases than this would hide the stretches.
_MOST_PHASES = 12
# The roofline's axes reach this factor beyond the run and the ridge.
_MARGIN = 6


def over_time(tables: Tables, run: Row, pieces: pl.DataFrame) -> Iterator[Chart]:
    samples, seconds, timed = tables.of("samples", run), tables.of("seconds", run), run["timed"]
    sources = dict.fromkeys(samples.columns, samples) | ({"fps": seconds} if seconds.height else {})
    levels = {"fps": (run["target_fps"], "target"), "time_ms": (run["budget_ms"], "budget")}
    wanted = [
        ("", ["fps"]),
        ("", [name for name in COST if name in sources][:1]),
        ("", ["cpu_ms"]),
        ("Load %", ["gpu_load", "cpu_load"]),
        *(("", [name]) for name in ("logged_mhz", "power_w", "temperature_c")),
        ("Unit load %", LOADS),
        ("Memory B/s", TRAFFIC),
    ]
    panels, rows = [], []
    for title, choices in wanted if samples.height else ():
        lines = []
        for name in (names := [name for name in choices if name in sources]):
            # Without a time axis, samples are numbered from 1.
            time_s, value = (sources[name][column].to_numpy() for column in ("time_s", name))
            value, words = (
                value * (100 if name in _PERCENTS else 1),
                _LABELS.get(name) or label(name),
            )
            lines.append(
                Series(words if name in _LABELS else words.split()[0], time_s + (not timed), value)
            )
            words += " %" * (name in ("gpu_load", "cpu_load"))
            rows.append([words, median(value), *lines[-1].extremes(timed)])
        if lines:
            aim, meaning = levels.get(names[0], (None, ""))
            panels.append(
                Panel(
                    title if lines[1:] else str(rows[-1][0]),
                    lines,
                    Level(aim, meaning) if aim and aim > 0 else None,
                )
            )
    if not panels:
        return
    missed = stretches(tables.where(run["run"] == RUN))[:MOST_ROWS]["start_s", "end_s", "cause"]
    spans = [
        Span(a + (not timed), b + (not timed), cause, _CAUSE_COLOURS[cause])
        for a, b, cause in missed.iter_rows()
    ]
    caption = ["Shaded: the stretches that missed the target, by cause."] * bool(spans)
    if not spans and (began_s := run["throttle_start_s"]) is not None:
        word = "throttled" if run["throttling"] == "yes" else "possibly throttled"
        is_low = pl.col("logged_mhz") < run["cool_mhz"] if run["cool_mhz"] else pl.lit(True)
        spans = [Span(began_s, samples.filter(is_low)["time_s"][-1], word)]
        caption.append(f"Shaded: {word}, from {began_s:.0f} to {spans[0].end:.0f} s.")
    edges_s = []
    if 1 < pieces["phase"].count() <= _MOST_PHASES:
        edges_s = [at + (not timed) for at in (*pieces["start_s"], run["end_s"])]
        caption.append("Upright lines part the numbered phases.")
    at = "at s" if timed else "sample"
    yield Chart(
        "Over time",
        TimeChart(panels, "seconds" if timed else "sample", spans, edges_s),
        Table(["", "median", "lowest", at, "highest", at], rows),
        " ".join([*caption, SPIKES]),
    )


def stretch_list(
    tables: Tables, run: Row, brief: int | None = None, title: str = ""
) -> Iterator[Part]:
    """Without a title, it answers `--by stretch`."""
    found = stretches(tables.where(run["run"] == RUN))
    columns: Columns = {
        "seconds" if run["timed"] else "samples": "{0[start_s]:.0f}-{0[end_s]:.0f}".format,
        "cause": "cause",
        "mean FPS": "{0[fps_mean]:.1f}".format,
        "frames lost": "{0[frames_lost]:,.0f}".format,
        **{label(name): name for name in ["cpu_ms"] if found[name].count()},
        **{
            _LABELS[name]: lambda row, name=name: percent(row[name] and 100 * row[name])
            for name in ("gpu_load", "cpu_load")
            if found[name].count()
        },
    }
    if found.height:
        yield Table.of(found, columns, left=2, title=title, brief=brief)
    elif not title and run["missed_pct"] is not None:
        yield Paragraph("No stretch missed the target.")


def single_frames(tables: Tables, run: Row) -> Iterator[Chart]:
    if not run["frames"]:
        return
    time_s, frame_ms = (
        tables.of("frames", run)[name].to_numpy() for name in ("time_s", "frame_ms")
    )
    level = Level(1000 / run["target_fps"], "target")
    series = [Series("frames", time_s, frame_ms, "stems")]
    if late := janks(frame_ms):
        series.append(Series("janks", time_s[late], frame_ms[late], "stems", RED))
    slowest = np.argsort(-frame_ms)[:5]
    yield Chart(
        "Every frame",
        TimeChart([Panel("frame ms", series, level)]),
        Table(["slowest, at s", "ms"], [[f"{time_s[at]:.2f}", frame_ms[at]] for at in slowest]),
        SPIKES,
    )
    names = ("frame_ms_p50", "frame_ms_p90", "frame_ms_p99", "fps_low1", "jank", "big_jank")
    yield Chart(
        "How the frame times are spread",
        Histogram(frame_ms, "frame ms", level=level),
        Table([f"{frame_ms.size:,} frames", "value"], [[label(n), run[n]] for n in names]),
    )


def unit_charts(run: Row, device: Device | None) -> Iterator[Chart]:
    sustained = f"Memory is taken to sustain {SUSTAINED_BANDWIDTH_SHARE:.0%} of its peak. "
    if loads := pressures(run):
        marks = [
            Mark(UNIT_NAMES[u], 100 * load, colour=RED if u == run["unit"] else BLUE)
            for u, load in loads.items()
        ]
        rows = [
            [UNIT_NAMES[unit], Share(load), Share(run[f"util_{unit}"])]
            for unit, load in loads.items()
        ]
        unknown = [name for unit, name in UNIT_NAMES.items() if unit not in loads]
        yield Chart(
            "Load for each unit",
            Bars(marks, "load while the GPU works", percent=True, end=100),
            Table(["unit", "of sustained", "of peak"], rows),
            sustained * ("memory" in loads)
            + f"Not measured: {', '.join(unknown)}." * bool(unknown),
        )
    if found := roofline(run, device):
        figures = [
            ("ALU slots/s", found.slots_per_s),
            ("Memory bytes/s", found.bytes_per_s),
            ("Slots per byte", found.slots_per_byte),
            ("Slots per byte at the ridge", found.ridge_slots_per_byte),
            ("Peak slots/s", found.peak_slots_per_s),
            ("Peak bytes/s", found.peak_bytes_per_s),
            ("Share of the roof", Share(found.slots_per_s / found.roof_slots_per_s)),
        ]
        under = "memory" if found.slots_per_byte < found.ridge_slots_per_byte else "ALU"
        caption = f"The run lies under the {under} roof, at {clock_mhz(run):.0f} MHz. {sustained}"
        caption += "Texture and geometry limits do not show in a roofline."
        yield Chart(
            "Roofline", _roofs(found), Table(["while the GPU works", "value"], figures), caption
        )


def _roofs(found: Roofline) -> XY:
    inner, outer = sorted([found.slots_per_byte, found.ridge_slots_per_byte])
    left, right, peak = inner / _MARGIN, outer * _MARGIN, found.peak_slots_per_s

    def corners(bytes_per_s: float) -> tuple[Floats, Floats]:
        return np.array([left, peak / bytes_per_s, right]), np.array(
            [left * bytes_per_s, peak, peak]
        )

    series = [
        Series("peak", *corners(found.peak_bytes_per_s), "dashed", GREY),
        Series("sustained", *corners(found.sustained_bytes_per_s), "line", INK),
        Series("this run", np.array([found.slots_per_byte]), np.array([found.slots_per_s]), "dots"),
    ]
    lowest = min(found.slots_per_s / 2, left * found.sustained_bytes_per_s)
    ranges = (left, right), (lowest, 1.6 * max(peak, found.slots_per_s))
    return XY(series, "ALU slots per byte", "ALU slots/s", log=ranges)
