"""The judged runs of a fleet: their grid, their list, and the timeline of each bad one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from framecast.models.findings.fleet import build_labels, judged_runs, worst_moments
from framecast.models.runs import median
from framecast.models.tables import RUN, Row, Tables
from framecast.models.verdict import MISSES, SMOOTH, UNEVEN, paced, stretches
from framecast.parsers.fleet_output import read_output
from framecast.reports import run_charts, verdict
from framecast.reports.charts import TONES, Plot, Series
from framecast.reports.columns import Cell, Columns, Table, grid, linked, section, titled
from framecast.reports.formatting import number
from framecast.reports.report import Details, Headline

_SIGNS = {MISSES: "✕", UNEVEN: "◆", SMOOTH: "✓"}
_MOST_COLUMNS, _MOST_IN_CELL = 24, 40
# The worst runs share these points, which keeps the page of any fleet under 10 MB.
_MOST_TIMELINES, _POINTS = 1000, 60_000
_DRAWN = {"seconds": ("fps", "time_ms", "cpu_ms", "gpu_load", "cpu_load"), "frames": ("frame_ms",)}
_FACTS = (
    *("run", "_link", "file", "workload", "device", "verdict"),
    *("timed", "fps_cap", "budget_ms", "thread"),
)
_THINNED = "A long run is drawn in steps of time, each at its worst. Its own page has every sample."


class JudgedRuns:
    """`rows` are sorted worst first.

    The long tables come from a finished output's `folder`, or through `taking` as it is written.
    """

    def __init__(self, tables: Tables, folder: Path | None = None):
        # A run with typed figures has no timeline.
        is_bad = (pl.col("verdict") != SMOOTH) & pl.col("missed_pct").is_not_null()
        link = pl.when(is_bad, is_bad.cum_sum() <= _MOST_TIMELINES).then(pl.format("run-{}", RUN))
        self.rows = judged_runs(tables.runs).with_columns(_link=link)
        self.labels = build_labels(tables)
        self._linked = self.rows.drop_nulls("_link").sort("run")
        self._folder = folder
        self._series: dict[int, dict[str, Series]] = defaultdict(dict)
        self._stretches: dict[int, list[Row]] = defaultdict(list)

    def taking(self, table: str, pieces: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Passes the pieces on, and keeps what the timelines need. No piece splits a run."""
        runs, missing = self._linked, self._linked.filter(verdict=MISSES)
        for piece in pieces:
            yield piece
            if table not in _DRAWN or runs.is_empty() or piece.is_empty():
                continue
            points = _POINTS // len(runs)
            for run, worst in worst_moments(piece, runs["run"], _DRAWN[table], points):
                time_s = worst.pop("time_s")
                self._series[run] |= {n: run_charts.line(n, time_s, y) for n, y in worst.items()}
            missed = piece.filter(RUN.is_in(missing["run"].implode()))
            if table == "seconds" and missed.height:
                for each in stretches(Tables(missing, seconds=paced(missed, missing))).to_dicts():
                    self._stretches[each["run"]].append(each)

    def overview(self) -> Iterator[Table]:
        """Device by workload, with a sign for each run."""
        # A capture that names no app goes by its file's name.
        workload = pl.when(pl.col("workload") != pl.col("file")).then("workload")
        runs = self.rows.with_columns(
            workload.fill_null("any workload"),
            pl.col("device").fill_null("any device"),
            _cell=pl.struct("file", "verdict", "_link", pl.coalesce("fps_mean", "fps")),
        )
        across, down = sorted(("device", "workload"), key=lambda name: runs[name].n_unique())
        names = [down, *self.labels]
        cells = runs.group_by(*names, across).agg("_cell").sort(across)
        wide, columns = grid(cells, names, across, _cell, _MOST_COLUMNS)
        key = ", ".join(f"{sign} {verdict.WORDS[word]}" for word, sign in _SIGNS.items())
        yield Table(wide.sort(names), columns, f"Each run: {key}")

    def missed_most(self) -> Table:
        bad = self.rows.filter(pl.col("verdict") != SMOOTH)
        name, *others = ["file", "device"]
        if bad["file"].n_unique() == 1:
            name, *others = ["workload", "device", *self.labels]
        columns: Columns = {
            name.capitalize(): (linked, name, "_link"),
            **titled(*(each for each in others if bad[each].n_unique() > 1), "verdict"),
            **{"Target": "target_fps", "Mean FPS": "fps_mean"},
            **{"Missed": "missed_pct", "Stale": "stale_pct"},
        }
        return section("The runs that missed most", bad, columns)

    def timelines(self) -> Iterator[Details]:
        for name, table in read_output(self._folder).tables.each.items() if self._folder else ():
            list(self.taking(name, [table]))
        for run in self._linked.select(*_FACTS, *verdict.MAIN_FIGURES, *self.labels).to_dicts():
            missed = self._stretches[run["run"]]
            said = [f"{run['file']} {verdict.WORDS[run['verdict']]}."]
            for worst in missed[:1]:
                said += verdict.stretch_sentence(run, worst), verdict.cause(run, worst)
            about = ", ".join(filter(None, map(run.get, ("workload", "device", *self.labels))))
            headline = Headline(" ".join(said), [about], run["verdict"], verdict.main_figures(run))
            lane = run_charts.missed_lane(missed)
            panels = run_charts.panels(self._series[run["run"]], run, lane)
            plot = Plot("Over time", panels, "seconds", _THINNED, timed=True)
            yield Details([headline, plot], run["_link"])


def _cell(runs: list[Row] | None) -> Cell | None:
    if not runs:
        return None
    signs = [
        Cell(_SIGNS[word], TONES[word], hint=f"{file} {verdict.WORDS[word]}", link=link or "")
        for file, word, link, _ in (run.values() for run in runs[:_MOST_IN_CELL])
    ]
    if len(runs) > len(signs):
        signs.append(Cell(f"+{len(runs) - len(signs):,}"))
    text = f"{number(median(np.array([run['fps_mean'] for run in runs], float)))} FPS"
    if runs[1:] and (missed := sum(run["verdict"] == MISSES for run in runs)):
        text += f", {missed:,} of {len(runs):,} missed"
    return Cell(text, within=signs)
