"""The judged runs of a fleet: their grid, their list, and the timeline of each bad one."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from framecast.models.findings.fleet import worst_moments
from framecast.models.tables import RUN, Row, Tables
from framecast.models.verdict import MISSES, SMOOTH, UNEVEN, paced, stretches
from framecast.reports import run_charts, verdict
from framecast.reports.charts import TONES, Plot, Series
from framecast.reports.columns import Cell, Columns, Table, grid, section, titled
from framecast.reports.report import Details, Headline

# Gives a long table of the output by its name, a piece at a time. No piece splits a run.
Pieces = Callable[[str], Iterable[pl.DataFrame]]
_SIGNS = {MISSES: "✕", UNEVEN: "◆", SMOOTH: "✓"}
_MOST_COLUMNS, _MOST_IN_CELL = 24, 40
# The worst runs share these points, which keeps the page of any fleet under 10 MB.
_MOST_TIMELINES, _POINTS = 1000, 60_000
_DRAWN = {"seconds": ("fps", "time_ms", "cpu_ms", "gpu_load", "cpu_load"), "frames": ("frame_ms",)}
_FACTS = (
    *("run", "link", "file", "workload", "device", "verdict"),
    *("timed", "fps_cap", "budget_ms", "thread"),
)
_THINNED = "A long run is drawn in steps of time, each at its worst. Its own page has every sample."


def _linked(judged: pl.DataFrame) -> pl.DataFrame:
    """`judged` is sorted worst first. A run with typed figures has no timeline."""
    is_bad = (pl.col("verdict") != SMOOTH) & pl.col("missed_pct").is_not_null()
    has_timeline = is_bad & (is_bad.cum_sum() <= _MOST_TIMELINES)
    return judged.with_columns(link=pl.when(has_timeline).then(pl.format("run-{}", "run")))


def overview(judged: pl.DataFrame, labels: list[str]) -> Iterator[Table]:
    """Device by workload, with a sign for each run."""

    def cell(runs: list[Row] | None) -> Cell | None:
        if not runs:
            return None
        signs = [
            Cell(_SIGNS[word], TONES[word], hint=f"{file} {verdict.WORDS[word]}", link=link or "")
            for file, word, link in (run.values() for run in runs[:_MOST_IN_CELL])
        ]
        more = [Cell(f"+{len(runs) - len(signs):,}")] if len(runs) > len(signs) else []
        missed = sum(run["verdict"] == MISSES for run in runs)
        return Cell(f"{missed:,} of {len(runs):,} missed", within=[*signs, *more])

    # A capture that names no app goes by its file's name.
    named = pl.when(pl.col("workload") != pl.col("file")).then("workload").fill_null("any workload")
    runs = _linked(judged).with_columns(pl.col("device").fill_null("any device"), workload=named)
    across, down = sorted(("device", "workload"), key=lambda name: runs[name].n_unique())
    cells = runs.group_by(down, *labels, across).agg(cell=pl.struct("file", "verdict", "link"))
    wide, columns = grid(cells.sort(across), [down, *labels], across, cell, _MOST_COLUMNS)
    key = ", ".join(f"{sign} {verdict.WORDS[word]}" for word, sign in _SIGNS.items())
    yield Table(wide.sort(down, *labels), columns, f"Each run: {key}")


def missed_most(judged: pl.DataFrame, labels: list[str]) -> Table:
    def linked(name: str, link: str | None) -> Cell:
        return Cell(name, link=link or "")

    bad = _linked(judged).filter(pl.col("verdict") != SMOOTH)
    name = "file" if bad["file"].n_unique() > 1 else "workload"
    columns: Columns = {
        name.capitalize(): (linked, name, "link"),
        **titled(*(each for each in ("device", *labels) if bad[each].n_unique() > 1), "verdict"),
        **{"Target": "target_fps", "Mean FPS": "fps_mean"},
        **{"Missed": "missed_pct", "Stale": "stale_pct"},
    }
    return section("The runs that missed most", bad, columns)


def timelines(judged: pl.DataFrame, labels: list[str], pieces: Pieces) -> Iterator[Details]:
    runs = _linked(judged).drop_nulls("link").sort("run")
    series: dict[int, dict[str, Series]] = {run: {} for run in runs["run"]}
    missed: dict[int, list[Row]] = {run: [] for run in runs["run"]}
    for table, names in _DRAWN.items() if runs.height else ():
        for piece in pieces(table):
            own = piece.filter(RUN.is_in(runs["run"].implode()))
            for run, columns in worst_moments(own, names, _POINTS // runs.height):
                time_s = columns.pop("time_s")
                series[run] |= {n: run_charts.line(n, time_s, y) for n, y in columns.items()}
            if table == "seconds" and own.height:
                for each in stretches(Tables(runs, seconds=paced(own, runs))).to_dicts():
                    missed[each["run"]].append(each)
    shown = runs.select(*_FACTS, *verdict.MAIN_FIGURES, *labels)
    for run in shown.iter_rows(named=True):
        own_missed = missed[run["run"]]
        said = [f"{run['file']} {verdict.WORDS[run['verdict']]}."]
        for worst in own_missed[:1]:
            said += verdict.stretch_sentence(run, worst), verdict.cause(run, worst)
        about = ", ".join(filter(None, (run[name] for name in ("workload", "device", *labels))))
        panels = run_charts.panels(series[run["run"]], run, run_charts.missed_lane(own_missed))
        plot = Plot("Over time", panels, "seconds", _THINNED, timed=True)
        headline = Headline(" ".join(said), [about], run["verdict"], verdict.main_figures(run))
        yield Details([headline, plot], run["link"])
