"""The report of `analyze`."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from os.path import commonprefix

import polars as pl

from framecast.api.analyze import PHASE, REPEATS_VERDICT, SCENE, STRETCH, Analysis
from framecast.models.findings.table import SLICE_NAMES, analysis_table
from framecast.models.findings.units import bottleneck
from framecast.models.measure.phases import MIXED_PHASES, mixes_phases
from framecast.models.notes import remarks_in, warnings_in
from framecast.models.tables import RUN, Row, Tables, clock_mhz, process_name
from framecast.models.text import counted
from framecast.models.verdict import MISSES, SMOOTH, UNEVEN, WORST_FIRST, stretches
from framecast.parsers.io.source import STDIN, STDIN_NAME
from framecast.reports.charts import MOST_MARKS, Bars, Mark
from framecast.reports.formatting import label, number, shortened
from framecast.reports.report import (
    Case,
    Chart,
    Details,
    Heading,
    Headline,
    Notes,
    Paragraph,
    Part,
    Report,
    Share,
    Sparklines,
    Table,
    Verdict,
    Warnings,
    noted,
)
from framecast.reports.run_charts import (
    COST,
    TRAFFIC,
    over_time,
    single_frames,
    stretch_list,
    unit_charts,
)
from framecast.reports.verdict import (
    GATE_WORDS,
    ends_sentence,
    median_sentence,
    unit_sentence,
    verdict_sentence,
)

_LONGEST_FILES = 300
_FEWEST_FOR_A_LINE = 10
_ON_ONE_LINE = ("fps", "time_ms", "busy", "memory_read", "memory_write", "missed_pct")
_BRIEF_STRETCHES = 10
_MOST_CHARTED = 6
_COUNTED = {MISSES: "missed the target", UNEVEN: "ran unevenly", SMOOTH: "ran smoothly"}


def build(analysis: Analysis) -> Report:
    tables = analysis.tables
    every = tables.runs.with_columns(unit=bottleneck(tables.runs), repeats=REPEATS_VERDICT)
    whole = every.filter(pl.col("parent").is_null())
    captures = whole.filter(pl.col("metrics").is_not_null())
    files = shortened(
        ", ".join(dict.fromkeys(map(_file_name, whole.select("file").to_dicts()))), _LONGEST_FILES
    )

    def sections(runs: pl.DataFrame) -> Iterator[Part]:
        for place, run in enumerate(runs.iter_rows(named=True)):
            pieces = every.filter(parent=run["run"])
            yield from _capture(run, pieces, analysis, charted=place < _MOST_CHARTED)

    if captures.is_empty() or (whole["capture"].n_unique() > 1 and not analysis.by):
        worst = captures.sort(WORST_FIRST, maintain_order=True).head(_MOST_CHARTED)
        parts = [
            *_overview(whole.filter(~pl.col("repeats")), tables),
            Details(partial(sections, worst)),
            *noted(analysis.notes),
        ]
    else:
        # A capture's own warnings stand under its headline.
        own = {n.about(run["file"]) for run in captures.to_dicts() for n in tables.notes_of(run)}
        parts = [
            *sections(captures),
            Warnings([n.text for n in warnings_in(analysis.notes) if n not in own]),
        ]
    judged = (
        every.filter(~pl.col("parent").is_null()) if analysis.by == SCENE else whole
    ).drop_nulls("verdict")
    cases = (_case(tables, run) for run in judged.iter_rows(named=True))
    return Report("analyze", parts, files, cases if judged.height else None)


def _file_name(run: Row) -> str:
    return STDIN_NAME if run["file"] == STDIN else str(run["file"])


def _whose(run: Row) -> list[str]:
    take = run.get("take") and f"take {run['take']}"
    return [
        each
        for each in (run["workload"], run["scene"], process_name(run), take, run["device"])
        if each
    ]


def _case(tables: Tables, run: Row) -> Case:
    said = verdict_sentence(tables, run) or median_sentence(run)
    return Case(_file_name(run), ", ".join(_whose(run)) or "run", GATE_WORDS[run["verdict"]], said)


def live_line(rows: pl.DataFrame) -> str:
    """One sample of one process of a live stream."""
    first = rows.row(0, named=True)
    values = dict(rows["quantity", "value"].iter_rows())
    shown = [f"{name} {number(values[name])}" for name in _ON_ONE_LINE if name in values]
    shown = shown or [f"{name} {number(value)}" for name, value in list(values.items())[:3]]
    cells = [
        f"{first['sample']:>5}",
        first["process"],
        *shown,
        first["bottleneck"],
        first["verdict"],
    ]
    return "  ".join(cell for cell in cells if cell)


def _overview(runs: pl.DataFrame, tables: Tables) -> Iterator[Part]:
    """A line for each run, the worst first. It is all that typed figures and scores get."""
    runs = runs.sort(WORST_FIRST, maintain_order=True) if runs["verdict"].count() else runs
    titles = _titles(runs, tables)
    named = [", ".join(filter(None, row)) for row in titles.iter_rows()]
    rate = "fps_mean" if runs["fps_mean"].count() == runs["fps"].count() else "fps"
    if runs.height == 1:
        yield Headline(
            median_sentence(runs.row(0, named=True))
            + " It misses the target." * (runs["verdict"][0] == MISSES)
        )
    elif counts := [
        f"{n} {words}" for word, words in _COUNTED.items() if (n := (runs["verdict"] == word).sum())
    ]:
        yield Headline(f"Of {runs.height} runs, {', '.join(counts)}.")
        if runs["verdict"][0] != SMOOTH and (
            said := verdict_sentence(tables, runs.row(0, named=True))
        ):
            scenes = tables.runs.filter(parent=runs["run"][0]).drop_nulls(SCENE).sort(WORST_FIRST)
            scene = f" Its worst scene is {scenes[SCENE][0]}." if scenes.height > 1 else ""
            yield Paragraph(f"The worst is {named[0]}. {said}{scene}")
    else:
        rates = sorted(
            (fps, name) for fps, name in zip(runs[rate], named, strict=True) if fps is not None
        )
        ends = " to ".join("{:.1f} FPS ({})".format(*each) for each in (*rates[:1], *rates[-1:]))
        yield Headline(counted(runs.height, "run") + f", from {ends}" * (len(rates) > 1) + ".")
    figures = _had(
        runs,
        ["target_fps"],
        [rate],
        ["missed_pct"],
        COST,
        ["texture"] * (not runs["metrics"].count()),
    )
    # The median second of a run that misses may well be at its cap, so its worst stretch speaks.
    worst = stretches(tables).unique("run", keep="first")
    cause = RUN.replace_strict(worst["run"], worst["cause"], default=None, return_dtype=pl.String)
    limit = pl.when(pl.col("missed_pct") > 0, verdict=MISSES).then(cause).otherwise("limited_by")
    table = _table(runs.with_columns(limited_by=limit), titles, figures)
    if runs.height > 1 and (drawn := [name for name in figures if name != "target_fps"]):
        yield Chart("Runs", Bars(list(map(Mark, named, runs[drawn[0]])), label(drawn[0])), table)
    else:
        yield table


def _titles(runs: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """Each run's name and device, and what more it takes to tell the runs apart."""
    files = runs["file"].replace(STDIN, STDIN_NAME)
    shared = commonprefix(files.drop_nulls().to_list())  # noqa: RUF071
    folder = re.sub(r"[^/\\]*$", "", shared)
    sides = (pl.col(side).cast(pl.Int64, strict=False) for side in ("width", "height"))
    runs = runs.with_columns(file=files.str.strip_prefix(folder), size=pl.format("{}x{}", *sides))
    titles = runs.select(run=pl.coalesce("workload", "file"))
    for name in dict.fromkeys(("device", "scene", *tables.labels, "size", "app", "file")):
        more = titles.with_columns(runs[name])
        is_known = name == "device" and runs[name].n_unique() > 1 and not runs[name].has_nulls()
        titles = more if is_known or more.n_unique() > titles.n_unique() else titles
    return titles


def _had(runs: pl.DataFrame, *choices: Sequence[str]) -> list[str]:
    """Of each choice, the first quantity that any of the runs has."""
    return [name for each in choices for name in [n for n in each if runs[n].count()][:1]]


def _table(runs: pl.DataFrame, titles: pl.DataFrame, figures: list[str], title: str = "") -> Table:
    columns: dict[str, Sequence[object]] = {each.name: each.to_list() for each in titles}
    if runs["verdict"].count():
        columns["verdict"] = list(map(Verdict, runs["verdict"]))
    left = len(columns)
    columns |= {label(name): runs[name].to_list() for name in figures}
    columns |= {
        header: runs[name].to_list()
        for header, name in (("limit", "limited_by"), ("unit", "unit"))
        if runs[name].count()
    }
    return Table(list(columns), list(zip(*columns.values(), strict=True)), left, title)


def _capture(
    run: Row, pieces: pl.DataFrame, analysis: Analysis, *, charted: bool
) -> Iterator[Part]:
    tables, by = analysis.tables, analysis.by
    rows = analysis_table(tables.where(run["run"] == RUN), analysis.catalogue)
    median = [median_sentence(run), unit_sentence(run, run["unit"])]
    if run["power_w"] and not _has_work(run):
        median = [f"The device draws {run['power_w']:.2f} W. There is no frame rate to judge."]
    elif not _has_work(run):
        median = [f"{counted(rows.height, 'counter')}, with no frame rate to judge."]
    said = [
        None if run["repeats"] else verdict_sentence(tables, run),
        *median,
        ends_sentence(tables, run),
    ]
    scenes = pieces.filter(pl.col(PHASE).is_null()).sort(WORST_FIRST, maintain_order=True)
    if said[0] and scenes.height > 1 and scenes["verdict"][0] not in (SMOOTH, None):
        worst = scenes.row(0, named=True)
        said[:1] = (
            f"The worst scene is {worst['scene']}. {verdict_sentence(tables, worst)}",
            f"The run as a whole is judged `{run['verdict']}`.",
        )
    headline, *more = filter(None, said)
    yield Headline(headline, [_file_name(run), _described(run, tables)])
    yield from [Paragraph(" ".join(more))] * bool(more)
    yield Warnings([each.text for each in warnings_in(tables.notes_of(run))])

    if by == PHASE and pieces.height:
        digits, first = int(run["timed"]), int(not run["timed"])
        spans = [
            f"{a + first:.{digits}f}-{b + first:.{digits}f}"
            for a, b in pieces["start_s", "end_s"].iter_rows()
        ]
        titles = pieces.select(PHASE, pl.Series("seconds" if run["timed"] else "samples", spans))
        figures = _had(pieces, ["fps"], COST, ["gpu_mhz"], *([name] for name in TRAFFIC))
        yield _table(
            pieces.with_columns(verdict=None),
            titles,
            figures,
            counted(pieces.height, "steady phase"),
        )
    elif scenes.height > (by != SCENE) and not run["repeats"]:
        yield _table(
            scenes,
            scenes[[SCENE]],
            _had(scenes, ["duration_s"], ["fps_mean"], ["missed_pct"], COST, ["cpu_ms"]),
        )
    if analysis.parts is not None and (parts := analysis.parts.filter(run=run["run"])).height:
        yield _slices(parts, SLICE_NAMES[by or ""])
    elif by == STRETCH and not run["repeats"]:
        yield from stretch_list(tables, run, _BRIEF_STRETCHES)
    if charted:
        yield Details(partial(_charts, run, pieces, analysis))
    yield Details(lambda: [_quantities(rows)]) if by else _quantities(rows)
    samples = tables.of("samples", run)
    names = [
        *(["fps"] if run["fps_mean"] else []),
        *[n for n in (*COST, "memory_read") if n in samples.columns][:1],
    ]
    series = {
        label(name): samples[name].to_numpy()
        for name in (*names, *["gpu_mhz"] * bool(run["clock_changes"]))
        if name in samples.columns
    }
    if series and samples.height >= _FEWEST_FOR_A_LINE:
        yield Sparklines(samples["time_s"].to_numpy(), series)
    remarks = remarks_in(tables.notes_of(run))
    if not by and not pieces.height and mixes_phases(samples):
        remarks = [*remarks, MIXED_PHASES]
    yield Notes([*_bases(run, tables), *(each.text for each in remarks)])
    if run["verdict"] == MISSES and charted and not (by or run["repeats"]):
        from framecast.reports import advise  # it loads the estimator

        advice = advise.advice_on(
            tables.where(pl.coalesce("parent", "run") == run["run"]), analysis.catalogue
        )
        yield Paragraph(advise.best_lever(advice), strong=True)
        yield Details(lambda: advise.advice_parts(advice))


def _has_work(run: Row) -> bool:
    return any(run[name] is not None for name in ("fps", *COST, "memory_read", "fragment"))


def _charts(run: Row, pieces: pl.DataFrame, analysis: Analysis) -> Iterator[Part]:
    yield from over_time(analysis.tables, run, pieces)
    yield from single_frames(analysis.tables, run)
    if analysis.by != STRETCH:
        yield from stretch_list(analysis.tables, run, title="Stretches that missed the target")
    yield from unit_charts(run, analysis.catalogue.find(run["device"]) if run["device"] else None)
    yield Heading("Rates and peaks")


def _described(run: Row, tables: Tables) -> str:
    """Whose samples these are, on one line."""
    draws = tables.of("slices", run).filter(kind="draw").height
    count = counted(draws, "draw") if draws else counted(run["samples"], "sample")
    first_s, last_s = run["start_s"], run["end_s"]
    if run["frames"]:
        time_s = tables.of("frames", run)["time_s"]
        count, first_s, last_s = counted(run["frames"], "frame"), time_s[0], time_s[-1]
    if run["timed"]:
        digits = int(last_s - first_s < 5) + int(last_s - first_s < 0.5)
        count += f" {f'from {first_s:.{digits}f} to' if last_s > first_s else 'at'} {last_s:.{digits}f} s"
    count += f" ({run['dropped']} more are idle or junk)" * bool(run["dropped"])
    mhz = clock_mhz(run) if run["gpu_mhz"] or run["cycles_per_frame"] or run["busy"] else None
    return ", ".join(
        [
            *_whose(run),
            *["the whole GPU"] * (run["scope"] == "system"),
            *([f"{mhz:.0f} MHz"] if mhz else []),
            count,
        ]
    )


def _quantities(rows: pl.DataFrame) -> Table:
    columns: dict[str, list[object]] = {
        name: rows[name].to_list() for name in ("quantity", "unit", "value")
    }
    if rows["utilization"].count():
        columns |= {
            "peak": [peak or "" for peak in rows["peak"]],
            "of peak": list(map(Share, rows["utilization"])),
        }
    if rows["load"].count():
        columns["load"] = list(map(Share, rows["load"]))
    return Table(list(columns), list(zip(*columns.values(), strict=True)), left=2)


def _slices(parts: pl.DataFrame, names: Sequence[str]) -> Chart:
    figures, units = _had(parts, COST, ["binning_ms"], ["render_ms"]), bottleneck(parts)
    rows = [
        [*row, Share(share), *[unit] * bool(units.count())]
        for row, share, unit in zip(
            parts[[*names, *figures]].iter_rows(), parts["share"], units, strict=True
        )
    ]
    titles = parts[list(names[: 1 + (names[0] == "draw")])].head(MOST_MARKS).iter_rows()
    marks = [
        Mark(" ".join(each or "-" for each in title), 100 * share)
        for title, share in zip(titles, parts["share"], strict=False)
    ]
    return Chart(
        f"Where the time goes, by {names[0]}",
        Bars(marks, "share of the frame", percent=True),
        Table(
            [*names, *map(label, figures), "of frame", *["unit"] * bool(units.count())],
            rows,
            len(names),
        ),
        f"The costliest {len(marks)} take {parts['share'][:MOST_MARKS].sum():.0%} of the GPU's time.",
    )


def _bases(run: Row, tables: Tables) -> Iterator[str]:
    """What the figures rest on, and the one or two things that would add most."""
    named: dict[str, list[str]] = {}
    for name, basis in tables.basis_of(run).items():
        if basis not in ("Clocks / Second", "the median") and "assumed clock" not in basis:
            named.setdefault(basis, []).append(name)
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
