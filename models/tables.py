"""Any number of runs, as the few tables that every stage and command works on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import polars as pl

from framecast.models.notes import Note
from framecast.models.schemas import (
    COUNTERS,
    FRAMES,
    MEASURED,
    NOTES,
    RUNS,
    SECONDS,
    UNIT_RATES,
    Schema,
    conform,
)

# One row of `runs`.
Row = Mapping[str, Any]
BASIS = "basis"
RUN = pl.col("run")
# A scene and a phase are runs too. These tell the whole runs from them, and give each one's.
IS_WHOLE, WHOLE = pl.col("parent").is_null(), pl.coalesce("parent", "run")


def _empty(schema: Schema) -> Callable[[], pl.DataFrame]:
    return pl.DataFrame(schema=schema).clone


@dataclass(frozen=True)
class Tables:
    """`run` joins them, and each table's rows are in its order. `schemas` has their columns.

    `samples` has `time_s` and a column for each quantity and counter that some run has. `slices`
    has a Snapshot's draws and passes and a Trace's surfaces: `kind`, names, and their quantities.
    """

    runs: pl.DataFrame = field(default_factory=_empty(MEASURED))
    samples: pl.DataFrame = field(
        default_factory=_empty({"run": pl.Int64(), "time_s": pl.Float64()})
    )
    seconds: pl.DataFrame = field(default_factory=_empty(SECONDS))
    frames: pl.DataFrame = field(default_factory=_empty(FRAMES))
    slices: pl.DataFrame = field(default_factory=_empty({"run": pl.Int64(), "kind": pl.String()}))
    counters: pl.DataFrame = field(default_factory=_empty(COUNTERS))
    notes: pl.DataFrame = field(default_factory=_empty(NOTES))

    @property
    def each(self) -> dict[str, pl.DataFrame]:
        return {table.name: getattr(self, table.name) for table in fields(self)}

    @property
    def labels(self) -> list[str]:
        return [name for name in self.runs.columns if name not in MEASURED]

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return self.runs.drop("time_ms_quantiles").to_dicts()

    def with_columns(self, *columns: pl.Expr | pl.Series, **named: Any) -> "Tables":
        """With these columns of `runs` set."""
        return replace(self, runs=self.runs.with_columns(*columns, **named))

    def where(self, condition: pl.Expr | pl.Series) -> "Tables":
        """Some of the runs, with all that belongs to them."""
        kept = self.runs.filter(condition)["run"]
        if len(kept) == self.runs.height:
            return self
        own = RUN.is_in(kept.implode())
        return Tables(**{n: t.filter(own) if t.height else t for n, t in self.each.items()})

    def renumbered(self, numbers: Mapping[int, int]) -> "Tables":
        """The runs in `numbers`, each under its new number."""
        new = pl.col("^(run|parent)$").replace_strict(numbers, default=None, return_dtype=pl.Int64)
        return Tables(
            **{
                name: in_order(table.with_columns(new).drop_nulls("run")) if table.height else table
                for name, table in self.each.items()
            }
        )

    def of(self, table: str, run: Row) -> pl.DataFrame:
        """One run's rows of a table, in the columns that it has values for."""
        rows: pl.DataFrame = getattr(self, table)
        own = rows[rows_of(rows, run["run"])]
        return pl.DataFrame([c for c in own if c.null_count() < len(own) or own.is_empty()])

    def notes_of(self, run: Row) -> list[Note]:
        return [each for each in self._notes.get(run["run"], ()) if each.level != BASIS]

    def basis_of(self, run: Row) -> dict[str, str]:
        """How a quantity was found, where there is more than one way."""
        return {n.code: n.text for n in self._notes.get(run["run"], ()) if n.level == BASIS}

    def noting(self, notes: Iterable[tuple[int, Note]]) -> "Tables":
        rows = [(run, each.code, each.level, each.text) for run, each in notes]
        if not rows:
            return self
        added = pl.DataFrame(rows, NOTES, orient="row")
        return replace(self, notes=in_order(pl.concat([self.notes, added])))

    @cached_property
    def _notes(self) -> dict[int, list[Note]]:
        found: dict[int, list[Note]] = {}
        for run, *said in self.notes.iter_rows():
            found.setdefault(run, []).append(Note(*said))
        return found


def concat(parts: Sequence[Tables]) -> Tables:
    """The parts' runs have numbers of their own."""
    if len(parts) < 2:
        return parts[0] if parts else Tables()
    names = parts[0].each
    return Tables(**{name: stacked([getattr(part, name) for part in parts]) for name in names})


def chained(parts: Sequence[Tables]) -> Tables:
    """The parts' runs one after the other, under new numbers."""
    numbered, first = [], 0
    for part in parts:
        new = {run: first + at for at, run in enumerate(part.runs["run"])}
        numbered.append(part if list(new) == list(new.values()) else part.renumbered(new))
        first += len(new)
    return concat(numbered)


def stacked(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    filled = [table for table in tables if table.height] or tables[:1]
    return in_order(pl.concat(filled, how="diagonal_relaxed", rechunk=False))


def in_order(table: pl.DataFrame) -> pl.DataFrame:
    return table if table["run"].is_sorted() else table.sort("run", maintain_order=True)


def rows_of(table: pl.DataFrame, run: int) -> slice:
    return slice(*table["run"].search_sorted(pl.Series([run, run + 1])))


def per_run(runs: pl.DataFrame, name: str) -> pl.Expr:
    """A column of `runs`, for each row of another table that holds no other runs."""
    column = runs[name]
    if column.n_unique() < 2:
        return pl.lit(column.first(), column.dtype)
    spread = column.clear(runs["run"][-1] + 1).scatter(runs["run"], column)
    return pl.lit(spread).gather(RUN)


def clock_mhz(run: Row) -> float | None:
    mhz: float | None = run["gpu_mhz"] or run["assumed_mhz"]
    return mhz


def for_prediction(runs: pl.DataFrame, *more: str) -> pl.DataFrame:
    """RUNS and its labels. Its rates go with its FPS or, where it has none, with a busy GPU."""
    labels = [name for name in runs.columns if name not in MEASURED]
    fps = pl.coalesce("working_fps", "fps").replace(0, None)
    rates = (
        pl.when(fps.is_null(), pl.col("time_ms") > 0)
        .then(
            pl.coalesce(
                pl.col(f"{name}_per_frame") * 1000 / pl.col("time_ms"),
                pl.col(name) / pl.col("gpu_share"),
                name,
            )
        )
        .otherwise(name)
        .alias(name)
        for name in (*UNIT_RATES, "alu_full")
    )
    return conform(runs, MEASURED).with_columns(*rates, fps=fps)[[*RUNS, *more, *labels]]


def process_name(run: Row) -> str:
    """As `--process` takes it."""
    return (run["process"] or "") + (f"[{run['context']}]" if run["context"] else "")


def run_name(run: Row) -> str:
    """Its file or its line, and its take where the file's name does not say so."""
    name, take = run["file"] or f"line {run.get('line')}", run.get("take")
    return name if take is None or take in name.rsplit("/", 1)[-1] else f"{name}, take {take}"
