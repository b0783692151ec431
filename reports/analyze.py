"""The report of `analyze`."""

import re
from collections.abc import Iterator, Sequence
from os.path import commonprefix

import polars as pl

from framecast.api.analyze import PHASE, REPEATS_VERDICT, SCENE, STRETCH, Analysis
from framecast.models.findings.table import SLICE_NAMES, analysis_table
from framecast.models.findings.units import bottleneck
from framecast.models.measure.phases import MIXED_PHASES, mixes_phases
from framecast.models.notes import remarks_in, warnings_in
from framecast.models.tables import IS_WHOLE, RUN, WHOLE, Row, Tables, clock_mhz, process_name
from framecast.models.text import counted
from framecast.models.verdict import MISSES, SMOOTH, WORST_FIRST, stretches
from framecast.parsers.io.source import STDIN, STDIN_NAME
from framecast.reports import run_charts, verdict
from framecast.reports.charts import MOST_MARKS, Marks
from framecast.reports.columns import BRIEF_ROWS, Columns, Table, labelled
from framecast.reports.formatting import label, number, shortened
from framecast.reports.report import (
    Case,
    Details,
    Headline,
    Notes,
    Paragraph,
    Part,
    Report,
    Sparklines,
    Warnings,
    noted,
)
from framecast.reports.run_charts import COST, TRAFFIC

_LONGEST_FILES = 300
_FEWEST_FOR_A_LINE = 10
_ON_ONE_LINE = ("fps", "time_ms", "busy", "memory_read", "memory_write", "missed_pct")
_MOST_CHARTED = 6
_LIMITS = {"limit": "limited_by", "unit": "bottleneck"}


def build(analysis: Analysis) -> Report:
    tables = analysis.tables
    every = tables.runs.with_columns(
        bottleneck=bottleneck(tables.runs),
        repeats=REPEATS_VERDICT,
        _source=pl.col("file").replace(STDIN, STDIN_NAME),
    )
    whole = every.filter(IS_WHOLE)
    captures = whole.drop_nulls("metrics")

    def sections(runs: pl.DataFrame) -> Iterator[Part]:
        for place, run in enumerate(runs.iter_rows(named=True)):
            yield from _capture(run, every.filter(parent=run["run"]), analysis, place)

    if captures.is_empty() or (whole["capture"].n_unique() > 1 and not analysis.by):
        worst = captures.sort(WORST_FIRST, maintain_order=True).head(_MOST_CHARTED)
        overview = _overview(whole.filter(~pl.col("repeats")), tables)
        parts = [*overview, Details(sections(worst)), *noted(analysis.notes)]
    else:
        # A capture's own warnings stand under its headline.
        own = {n.about(run["file"]) for run in captures.to_dicts() for n in tables.notes_of(run)}
        others = [each.text for each in warnings_in(analysis.notes) if each not in own]
        parts = [*sections(captures), Warnings(others)]
    judged = (every.drop_nulls("parent") if analysis.by == SCENE else whole).drop_nulls("verdict")
    cases = (_case(tables, run) for run in judged.iter_rows(named=True))
    files = ", ".join(whole["_source"].drop_nulls().unique(maintain_order=True))
    return Report(
        "analyze", parts, shortened(files, _LONGEST_FILES), cases if len(judged) else None
    )


def _whose(run: Row) -> list[str]:
    take = run.get("take") and f"take {run['take']}"
    names = run["workload"], run["scene"], process_name(run), take, run["device"]
    return list(filter(None, names))


def _case(tables: Tables, run: Row) -> Case:
    said = verdict.sentence(tables, run) or verdict.median_sentence(run)
    name = ", ".join(_whose(run)) or "run"
    return Case(run["_source"], name, verdict.GATE_WORDS[run["verdict"]], said)


def live_line(rows: pl.DataFrame) -> str:
    """One sample of one process of a live stream."""
    first = rows.row(0, named=True)
    values = dict(rows["quantity", "value"].iter_rows())
    shown = [f"{name} {number(values[name])}" for name in _ON_ONE_LINE if name in values]
    shown = shown or [f"{name} {number(value)}" for name, value in list(values.items())[:3]]
    cells = f"{first['sample']:>5}", first["process"], *shown, first["bottleneck"], first["verdict"]
    return "  ".join(filter(None, cells))


def _overview(runs: pl.DataFrame, tables: Tables) -> Iterator[Part]:
    """A line for each run, the worst first. It is all that typed figures and scores get."""
    runs, told_by = _named(runs.sort(WORST_FIRST, maintain_order=True), tables)
    rate = "fps_mean" if runs["fps_mean"].count() == runs["fps"].count() else "fps"
    worst = runs.row(0, named=True)
    if runs.height == 1:
        missed = " It misses the target." if worst["verdict"] == MISSES else ""
        yield Headline(verdict.median_sentence(worst) + missed, verdict=worst["verdict"])
    elif worst["verdict"]:
        counts = verdict.tally(runs["verdict"])
        yield Headline(f"Of {runs.height} runs, {counts}.", verdict=worst["verdict"])
        if worst["verdict"] != SMOOTH and (said := verdict.sentence(tables, worst)):
            scenes = tables.runs.filter(parent=worst["run"]).drop_nulls(SCENE).sort(WORST_FIRST)
            scene = f" Its worst scene is {scenes[SCENE][0]}." if scenes.height > 1 else ""
            yield Paragraph(f"The worst is {worst['_name']}. {said}{scene}")
    else:
        rates = sorted(runs.drop_nulls(rate)[rate, "_name"].iter_rows())
        ends = " to ".join(f"{fps:.1f} FPS ({name})" for fps, name in rates[:1] + rates[-1:])
        yield Headline(f"{runs.height} runs, from {ends}." if rates[1:] else f"{runs.height} runs.")
    fill_rate = [] if runs["metrics"].count() else ["texture"]
    figures = _had(runs, [rate], ["missed_pct"], COST, fill_rate)
    # The median second of a run that misses may well be at its cap, so its worst stretch speaks.
    firsts = stretches(tables).unique("run", keep="first")
    cause = RUN.replace_strict(*firsts["run", "cause"], default=None, return_dtype=pl.String)
    limit = pl.when(pl.col("missed_pct") > 0, verdict=MISSES).then(cause).otherwise("limited_by")
    columns = {"run": "workload", **{name: name for name in (*told_by, "verdict")}}
    chart = None
    if figures and runs.height > 1:
        chart = Marks(label(figures[0]), "_name", figures[0], verdict="verdict")
    every = {**columns, **labelled("target_fps", *figures), **_LIMITS}
    yield Table(runs.with_columns(limited_by=limit), every, "", "Runs", chart, brief=None)


def _named(runs: pl.DataFrame, tables: Tables) -> tuple[pl.DataFrame, list[str]]:
    """The runs with a `_name`, and the columns beside the workload that tell them apart."""
    shared = commonprefix(runs["_source"].drop_nulls().to_list())  # noqa: RUF071
    file = pl.col("_source").str.strip_prefix(re.sub(r"[^/\\]*$", "", shared))
    size = pl.format("{}x{}", *(pl.col(n).cast(int, strict=False) for n in ("width", "height")))
    runs = runs.with_columns(file=file, workload=pl.coalesce("workload", file), size=size)
    names = ["workload"]
    for name in dict.fromkeys(("device", "scene", *tables.labels, "size", "app", "file")):
        is_known = name == "device" and runs[name].n_unique() > 1 and not runs[name].has_nulls()
        if is_known or runs.n_unique([*names, name]) > runs.n_unique(names):
            names.append(name)
    varied = [name for name in names if runs[name].n_unique() > 1] or names
    shown = pl.concat_str(varied, separator=", ", ignore_nulls=True)
    return runs.with_columns(_name=shown), names[1:]


def _had(runs: pl.DataFrame, *choices: Sequence[str]) -> list[str]:
    """Of each choice, the first quantity that any of the runs has."""
    return [name for each in choices for name in [n for n in each if runs[n].count()][:1]]


def _capture(run: Row, pieces: pl.DataFrame, analysis: Analysis, place: int) -> Iterator[Part]:
    """The verdict, its cause and the evidence. `pieces` are the run's scenes or phases."""
    tables, by = analysis.tables, analysis.by
    own = tables.where(run["run"] == RUN)
    rows = analysis_table(own, analysis.catalogue)
    scenes = pieces.filter(pl.col(PHASE).is_null()).sort(WORST_FIRST, maintain_order=True)
    headline, *more = filter(None, _findings(run, scenes, tables, rows.height))
    about = [run["_source"], _described(run, tables)]
    yield Headline(headline, about, run["verdict"], verdict.main_figures(run))
    if more:
        yield Paragraph(" ".join(more))
    yield Warnings([each.text for each in warnings_in(tables.notes_of(run))])
    if place < _MOST_CHARTED:
        yield Details(_over_time(run, pieces, analysis))
    best = []
    if run["verdict"] == MISSES and place < _MOST_CHARTED and not (by or run["repeats"]):
        from framecast.reports import advise  # it loads the estimator

        whole = tables.where(run["run"] == WHOLE)
        advice = advise.advice_on(whole, analysis.catalogue)
        best.append(Paragraph(advise.best_lever(advice), strong=True))
        yield Details(advise.advice_parts(advice))
    if by == PHASE:
        yield _phases(run, pieces)
    elif scenes.height >= (1 if by == SCENE else 2) and not run["repeats"]:
        figures = labelled("duration_s", "fps_mean", "missed_pct", *_had(scenes, COST), "cpu_ms")
        columns = {SCENE: SCENE, "verdict": "verdict", **figures, **_LIMITS}
        yield Table(scenes, columns, heading="Scenes")
    if analysis.parts is not None and (parts := analysis.parts.filter(run=run["run"])).height:
        yield _slices(parts, SLICE_NAMES[by or ""])
    elif by == STRETCH and not run["repeats"] and run["missed_pct"] is not None:
        listed = run_charts.stretch_list(run, stretches(own), BRIEF_ROWS)
        yield listed if listed.rows.height else Paragraph("No stretch missed the target.")
    if place < _MOST_CHARTED:
        yield Details(_evidence(run, analysis))
    yield Details([_quantities(rows)]) if by else _quantities(rows)
    samples = tables.of("samples", run)
    yield from _sparklines(run, samples)
    remarks = remarks_in(tables.notes_of(run))
    if not by and not pieces.height and mixes_phases(samples):
        remarks.append(MIXED_PHASES)
    yield Notes([*_bases(run, tables), *(each.text for each in remarks)])
    yield Details([], instead=best)


def _findings(run: Row, scenes: pl.DataFrame, tables: Tables, counters: int) -> Iterator[str]:
    said = "" if run["repeats"] else verdict.sentence(tables, run)
    if said and scenes.height > 1 and scenes["verdict"][0] not in (SMOOTH, None):
        worst = scenes.row(0, named=True)
        yield f"The worst scene is {worst['scene']}. {verdict.sentence(tables, worst)}"
        yield f"The run as a whole {verdict.WORDS[run['verdict']]}."
    else:
        yield said
    if _has_work(run):
        yield verdict.median_sentence(run)
        yield verdict.unit_sentence(run, run["bottleneck"])
    elif run["power_w"]:
        yield f"The device draws {run['power_w']:.2f} W. There is no frame rate to judge."
    else:
        yield f"{counted(counters, 'counter')}, with no frame rate to judge."
    yield verdict.ends_sentence(tables, run)


def _has_work(run: Row) -> bool:
    return any(run[name] is not None for name in ("fps", *COST, "memory_read", "fragment"))


def _over_time(run: Row, pieces: pl.DataFrame, analysis: Analysis) -> Iterator[Part]:
    missed = stretches(analysis.tables.where(run["run"] == RUN))
    yield run_charts.over_time(analysis.tables, run, pieces, missed)
    if analysis.by != STRETCH:
        yield run_charts.stretch_list(run, missed, None)


def _evidence(run: Row, analysis: Analysis) -> Iterator[Part]:
    series = run_charts.series_of(analysis.tables, run)
    yield from run_charts.distribution({"": series}, run)
    yield run_charts.slowest_frames(analysis.tables, run)
    yield run_charts.unit_loads(run)
    yield from run_charts.roofs(run, run["device"] and analysis.catalogue.find(run["device"]))
    yield run_charts.extremes(series.values())


def _described(run: Row, tables: Tables) -> str:
    """Whose samples these are, on one line."""
    facts = _whose(run)
    if run["scope"] == "system":
        facts.append("the whole GPU")
    if (run["gpu_mhz"] or run["cycles_per_frame"] or run["busy"]) and clock_mhz(run):
        facts.append(f"{clock_mhz(run):.0f} MHz")
    draws = tables.of("slices", run).filter(kind="draw").height
    count = counted(draws, "draw") if draws else counted(run["samples"], "sample")
    first_s, last_s = run["start_s"], run["end_s"]
    if run["frames"]:
        time_s = tables.of("frames", run)["time_s"]
        count, first_s, last_s = counted(run["frames"], "frame"), time_s[0], time_s[-1]
    if run["timed"]:
        digits = sum(last_s - first_s < brief_s for brief_s in (5, 0.5))
        lead = f"from {first_s:.{digits}f} to" if last_s > first_s else "at"
        count += f" {lead} {last_s:.{digits}f} s"
    if run["dropped"]:
        count += f" ({run['dropped']} more are idle or junk)"
    return ", ".join([*facts, count])


def _phases(run: Row, phases: pl.DataFrame) -> Table:
    def when(start_s: float, end_s: float) -> str:
        return (
            f"{start_s:.1f}-{end_s:.1f}" if run["timed"] else f"{start_s + 1:.0f}-{end_s + 1:.0f}"
        )

    columns: Columns = {
        PHASE: PHASE,
        "seconds" if run["timed"] else "samples": (when, "start_s", "end_s"),
        **labelled("fps", *_had(phases, COST), "gpu_mhz", *TRAFFIC),
        **_LIMITS,
    }
    return Table(phases, columns, counted(phases.height, "steady phase"))


def _quantities(rows: pl.DataFrame) -> Table:
    columns: Columns = {
        **{name: name for name in ("quantity", "unit", "value")},
        "peak": (lambda peak: peak or "", "peak"),
        **{"of peak": "utilization", "load": "load"},
    }
    return Table(rows, columns, heading="Every figure")


def _slices(parts: pl.DataFrame, names: Sequence[str]) -> Table:
    figures = labelled(*_had(parts, COST), "binning_ms", "render_ms")
    columns = {
        **{name: name for name in names},
        **figures,
        "of frame": "share",
        "unit": "bottleneck",
    }
    name = pl.concat_str(names[: 2 if names[0] == "draw" else 1], separator=" ", ignore_nulls=True)
    drawn = parts["share"][:MOST_MARKS]
    caption = f"The costliest {len(drawn)} take {drawn.sum():.0%} of the GPU's time."
    chart = Marks("% of the frame", name, 100 * pl.col("share"), caption=caption)
    rows = parts.with_columns(bottleneck=bottleneck(parts))
    return Table(rows, columns, "", f"Where the time goes, by {names[0]}", chart, brief=None)


def _sparklines(run: Row, samples: pl.DataFrame) -> Iterator[Sparklines]:
    cost = next((name for name in (*COST, "memory_read") if name in samples.columns), None)
    names = run["fps_mean"] and "fps", cost, run["clock_changes"] and "gpu_mhz"
    series = {label(name): samples[name].to_numpy() for name in names if name in samples.columns}
    if series and samples.height >= _FEWEST_FOR_A_LINE:
        yield Sparklines(samples["time_s"].to_numpy(), series)


def _bases(run: Row, tables: Tables) -> Iterator[str]:
    """What the figures rest on, and the one or two things that would add most."""
    named: dict[str, list[str]] = {}
    for name, basis in tables.basis_of(run).items():
        if basis not in ("Clocks / Second", "the median") and "assumed clock" not in basis:
            named.setdefault(basis, []).append(label(name))
    yield from (f"{', '.join(names)}: {basis}." for basis, names in named.items())
    if run["overhead_ms"] is not None and run["budget_ms"] is not None:
        yield (
            f"Work that is not the app's takes {run['overhead_ms']:.1f} ms a refresh, which leaves "
            f"a frame {max(run['budget_ms'], 0):.1f} ms at {run['target_fps']:g} FPS."
        )
    if run["device"] is None and "clocks" in run["metrics"]:
        yield "Give --device for GPU time, peaks and shares of peak."
    if run["fps"] is None and run["samples"] and _has_work(run):
        yield "Tick FPS, or give --fps, for a verdict and the work per frame."
    elif run["memory_read"] and run["time_ms"] is None and run["busy"] is None:
        yield "Tick Clocks / Second for GPU time per frame."
