"""`validate`: which runs predict which, the errors against what was measured, and their summary."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning
from framecast.models.predict import training
from framecast.models.predict.arrays import chunks
from framecast.models.predict.basis import NO_PREDICTION
from framecast.models.predict.estimator import Estimator, unpivot
from framecast.models.predict.hardware import DeviceIndex
from framecast.models.predict.predictions import Rows, labels
from framecast.models.predict.targets import MODELS, UNITS_MODEL, Targets
from framecast.models.predict.training import IS_CHECK, TARGET, describe, identity
from framecast.models.schemas import QUANTITY_UNITS, UNIT_RATES, Schema

ROLE, PAIRS, LEAVE_ONE_OUT = SPLITS = ("role", "pairs", "leave-one-out")
# Each pair is a prediction of every quantity by both models.
MOST_PAIRS = 1_000_000
# Leave-one-out fits this many runs over all its folds, unless that leaves too few folds.
_MOST_FITTED, _LEAST_FOLDS = 10_000, 10
# A checked run that agrees with its source in all of these is a copy.
_FIGURES_OF_RUN = ("dev", "gpu_mhz", "mem_gbs", "pixels", "frame_ms")
_SHOWN = ("run", *TARGET)
# A fit's arrays have about this many elements for each run.
_PER_RUN = 10

# The known runs and the targets of folds that are fitted at once.
Folds = tuple[pl.DataFrame, pl.DataFrame]


def _fold(known: pl.DataFrame, checked: pl.DataFrame) -> Folds:
    """A typed-in run fits several groups, and is predicted from the one that knows most."""
    asked = (
        checked.join(known.group_by("fold", "group").len(), on=["fold", "group"])
        .sort("run", "len", "group", descending=[False, True, False])
        .unique("run", keep="first", maintain_order=True)
    )
    return known, asked.select(_SHOWN)


def _folds(runs: pl.DataFrame, split: str) -> Iterable[Folds]:
    if split != ROLE:
        return [_pairs(runs)] if split == PAIRS else _each_hidden(runs)
    return [_fold(runs.filter(~IS_CHECK), runs.filter(IS_CHECK))]


def _pairs(runs: pl.DataFrame) -> Folds:
    pairs = runs.select((pl.len().over("group").cast(pl.Int64) - 1).sum()).item()
    if pairs > MOST_PAIRS:
        raise InputError(
            f"--split pairs would make {pairs:,} predictions, and the limit is {MOST_PAIRS:,}. "
            "Use --split leave-one-out, or fewer runs"
        )
    asked = (
        runs.select(_SHOWN)
        .join(runs.select("group", source="run"), on="group")
        .filter(pl.col("run") != pl.col("source"))
        .unique(["run", "source"])
        .sort("run", "source")
        .with_columns(group="source")
    )
    known = runs.unique("run", keep="first", maintain_order=True).with_columns(group="run")
    return known, asked.select(_SHOWN)


def _each_hidden(runs: pl.DataFrame) -> Iterator[Folds]:
    """Each fold is a fit without its runs, so nothing of their outcome reaches their prediction.

    A long sheet has fewer folds than runs. A workload's runs are then dealt out among the folds.
    """
    count, runs = max(_MOST_FITTED // runs.height, _LEAST_FOLDS), runs.drop("fold")
    hidden = runs.filter(pl.col("run").n_unique().over("topic") > 1)
    order = np.random.default_rng(0).permutation(runs["run"].to_numpy().max() + 1)
    place = pl.struct("topic", pl.lit(order).gather("run")).rank("dense") % count
    # The scenes of one capture share its luck, so they are hidden together.
    capture = pl.when(pl.col("file").is_null()).then("run"), "line"
    hidden = hidden.with_columns(place=place).with_columns(pl.first("place").over(*capture))
    width = _PER_RUN * runs.height + runs["dev"].n_unique() ** 2
    # Each family has speeds of its own, so its folds go together.
    for part in hidden.partition_by("family"):
        for places in chunks(np.unique(part["place"]), width):
            each = pl.DataFrame({"place": places, "fold": np.arange(len(places))})
            checked = part.join(each, on="place")
            known = runs.join(each.select("fold"), how="cross", maintain_order="left_right")
            known = known.join(checked, on=["run", "fold"], how="anti", maintain_order="left")
            yield _fold(known, checked)


SCORED = (*(name for name in QUANTITY_UNITS if name != "fps_uncapped"), "time_ms_p95")
VALIDATION: Schema = {
    **dict.fromkeys(("workload", "device"), pl.String()),
    **dict.fromkeys(("line", "source_line"), pl.Int64()),
    **dict.fromkeys(("model", "quantity", "unit"), pl.String()),
    **dict.fromkeys(("predicted", "low", "high", "measured", "error_pct"), pl.Float64()),
    **dict.fromkeys(("basis", "source_device"), pl.String()),
    **dict.fromkeys(("gpu_mhz", "mem_gbs"), pl.Float64()),
    "scene": pl.String(),
}


def scored(runs: pl.DataFrame, catalogue: Catalogue, split: str) -> Rows:
    """`runs` is RUNS. Each row of the result has the labels of its checked run."""
    if split not in SPLITS:
        raise InputError(f'--split: expected {", ".join(SPLITS)}, got "{split}"')
    index = DeviceIndex(catalogue)
    prepared = training.prepare(runs, index)
    known, checked = (prepared.filter(each | (split != ROLE)) for each in (~IS_CHECK, IS_CHECK))
    for dev, name in checked.join(known, on="dev", how="anti")["dev", "device"].iter_rows():
        if name and not index.is_catalogued(dev):
            raise InputError(f"{describe(checked.filter(dev=dev))}: {catalogue.unknown(name)}")
    stored = training.device_file_runs(index).filter(pl.col("origin") >= 0)
    seen = checked.with_columns(identity(index)).join(stored, on="identity", how="semi")
    checked = checked.with_columns(seen=pl.col("run").is_in(seen["run"].implode()))

    found, warnings = _predicted(prepared, index, split)
    measured = _measured(checked.remove("seen"))
    rows = found.join(measured, on=["run", "quantity"], maintain_order="left")
    rows = rows.drop_nulls("predicted").sort("run", "source", maintain_order=True)
    is_scored = pl.col("run").is_in(rows.filter(model=UNITS_MODEL)["run"].implode())
    missed = _with_reasons(checked.remove(is_scored), known, found)
    skipped = [
        warning("not-scored", f"not scored, as {reason}: {describe(each)}")
        for (reason,), each in missed.group_by("reason", maintain_order=True)
    ]
    if rows.is_empty() and (across := missed.filter(reason=_ACROSS_SCOPES)).height:
        advice = "Capture both with the same tool"
        raise InputError(f"{describe(across)} cannot be checked, as {_ACROSS_SCOPES}. {advice}")
    kind = prepared.select(pl.struct(_FIGURES_OF_RUN).rank("dense")).to_series()
    copies = prepared[rows["run"].filter(kind[rows["run"]] == kind[rows["source"]])]
    what = "checked runs are copies of the run that predicts them, which flatters the error"
    warnings += training.warned("checked-copies", what, copies)
    names = index.names()
    own, source = prepared[rows["run"]], prepared[rows["source"]]
    carried = labels(runs, (*VALIDATION, "measure", "count"))
    table = rows.with_columns(
        *own["workload", "line", "scene"],
        device=names.gather(own["dev"]),
        source_line=source["line"],
        source_device=names.gather(source["dev"]),
        error_pct=100 * (pl.col("predicted") / pl.col("measured") - 1),
    ).select(*VALIDATION)
    table = table.hstack(carried[rows["run"]]) if carried.width else table
    return Rows(table, [*training.input_warnings(prepared, index), *warnings, *skipped])


def _predicted(
    runs: pl.DataFrame, index: DeviceIndex, split: str
) -> tuple[pl.DataFrame, list[Note]]:
    """Both models' predictions for each checked `run`, and what their fits warned of."""
    about = {"run": pl.Int64(), "source": pl.Int64()} | VALIDATION
    tables = [pl.DataFrame(schema=about)]
    notes: list[Note] = []
    for known, asked in _folds(training.grouped(runs), split):
        if asked.is_empty():
            continue
        estimator = Estimator(known, asked, index, Targets(), alone=split == PAIRS)
        for model in MODELS:
            found = estimator.forecast(asked, Targets(model=model))
            place, values = unpivot(found, ranges=model == UNITS_MODEL)
            each = found.select("source", "basis", "gpu_mhz", "mem_gbs", asked["run"])
            tables.append(each[place].hstack(values).with_columns(model=pl.lit(model)))
        # Each fold sees nearly the same runs, so the first to warn of a kind speaks for all.
        said = {note.code for note in notes}
        notes += [note for note in estimator.notes() if note.code not in said]
    return pl.concat(tables, how="diagonal").drop("measured"), notes


def _measured(runs: pl.DataFrame) -> pl.DataFrame:
    """A figure that is only a bound is no measurement."""
    saturated = pl.col("saturated_pct").fill_null(0)
    return (
        runs.with_columns(
            pl.when(~training.AT_CAP).then("fps"),
            pl.when(saturated < training.MEDIAN_PCT).then(pl.col("time_ms", "cycles_per_frame")),
            pl.when(saturated < training.TAIL_PCT).then("time_ms_p95"),
        )
        .unpivot(SCORED, index="run", variable_name="quantity", value_name="measured")
        .filter(pl.col("measured") > 0)
    )


_ACROSS_SCOPES = "the known runs have another scope (one app against the whole GPU)"


def _with_reasons(missed: pl.DataFrame, known: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Why `units` has no row for these checked runs."""
    basis = found.filter(model=UNITS_MODEL).unique("run", keep="first").select("run", "basis")
    missed = missed.join(basis, on="run", how="left", maintain_order="left")
    missed = missed.join(known.group_by("topic").len(), "topic", "left", maintain_order="left")
    has_others = pl.col("len") > pl.col("run").is_in(known["run"].implode()).cast(pl.UInt32)
    reason = (
        pl.when("seen")
        .then(pl.lit("they went into a calibration file"))
        .when(timing=training.UNTIMED)
        .then(pl.lit("they have no FPS and no GPU time"))
        .when(pl.col("basis").is_null() & has_others)
        .then(pl.lit(_ACROSS_SCOPES))
        .when(pl.col("basis").is_null())
        .then(pl.lit("their workload has no other run to predict from"))
        .otherwise(pl.col("basis").str.extract(f"^{NO_PREDICTION}([^;]*)"))
        .fill_null("their FPS or their known run's is at its cap, and so only a bound")
    )
    return missed.with_columns(reason=reason)


TIME, RATES = "time", "unit_rates"
# The columns that tell one checked run, predicted from one source, from the others.
COMPARISON = ("workload", "device", "scene", "line", "source_line")
_FIGURES = ("predicted", "low", "high", "measured", "error_pct")


def measure() -> pl.Expr:
    """`time` is a run's GPU time, else its FPS. Cycles would count that error twice."""
    quantity = pl.col("quantity")
    has_time = (quantity == "time_ms").any().over(*COMPARISON, "model")
    return (
        pl.when((quantity == "time_ms") | ((quantity == "fps") & ~has_time))
        .then(pl.lit(TIME))
        .when(quantity.is_in(UNIT_RATES))
        .then(pl.lit(RATES))
    )


def summarise(rows: pl.DataFrame, columns: Sequence[str] = ()) -> pl.DataFrame:
    """One row for each value of `columns`, each measure and each model.

    With `quantity` among the columns, every scored quantity gets its own rows.
    """
    names = {name.casefold(): name for name in rows.columns if name not in _FIGURES}
    for column in columns:
        if column.casefold() not in names:
            raise InputError(
                f'--summary: no column "{column}". Choose from {", ".join(names.values())}'
            )
    keys = [names[column.casefold()] for column in columns]
    rows = rows.with_columns(measure=measure())
    if "quantity" not in keys:
        rows = rows.drop_nulls("measure")
    error, predicted = pl.col("error_pct").abs(), pl.col("predicted")
    return rows.group_by(*dict.fromkeys([*keys, "measure", "model"]), maintain_order=True).agg(
        count=pl.len().cast(pl.Int64),
        mean_error_pct=error.mean(),
        median_error_pct=error.median(),
        worst_error_pct=error.max(),
        coverage_pct=100 * pl.col("measured").is_between("low", "high").mean(),
        half_width_pct=(50 * (pl.col("high") - pl.col("low")) / predicted).median(),
    )


def gated_rows(rows: pl.DataFrame, gate: str | None) -> pl.DataFrame:
    """The default model's rows of time, or of the quantity `gate`."""
    gate = gate or TIME
    if gate not in (TIME, RATES, *SCORED):
        raise InputError(f'--gate: no quantity "{gate}". Choose from {", ".join(SCORED)}, {RATES}')
    return rows.filter((measure() == gate) | (pl.col("quantity") == gate), model=UNITS_MODEL)
