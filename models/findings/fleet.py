"""What a fleet's tables add up to: how its runs went, and where its predictions miss."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.findings.slow_phones import PHONE_LABELS
from framecast.models.predict.targets import GFLOPS_MODEL, UNITS_MODEL
from framecast.models.runs import Floats
from framecast.models.tables import IS_WHOLE, Tables
from framecast.models.verdict import GPU, WORST_FIRST

_REPEATS = ("take", "repeat", "run_label", *PHONE_LABELS)
_STEPS = {"not-predicted": "predicted", "not-validated": "validated"}


def build_labels(tables: Tables) -> list[str]:
    """The labels that differ between runs, such as a build, and name no mere repeat."""
    labels = (name for name in tables.labels if name.casefold() not in _REPEATS)
    return [name for name in labels if tables.runs[name].n_unique() > 1]


def worst_moments(
    rows: pl.DataFrame, runs: pl.Series, names: Sequence[str], most: int
) -> Iterator[tuple[int, dict[str, Floats]]]:
    """Some runs' seconds or frames in at most `most` blocks, each with its end and its worst."""
    counts, owners = (each.to_numpy().astype(int) for each in rows["run"].rle().struct.unnest())
    ends, lengths = counts.cumsum(), -(-counts // most)
    starts = np.concatenate(list(map(np.arange, ends - counts, ends, lengths)))
    worst = {
        name: (np.fmin if name == "fps" else np.fmax).reduceat(rows[name].to_numpy(), starts)
        for name in ("time_s", *names)
        if rows[name].count()
    }
    edges, wanted = np.searchsorted(starts, [0, *ends]), set(runs)
    known = {name: np.logical_or.reduceat(~np.isnan(y), edges[:-1]) for name, y in worst.items()}
    for at, run in enumerate(owners.tolist()):
        if run in wanted:
            yield run, {n: y[edges[at] : edges[at + 1]] for n, y in worst.items() if known[n][at]}


def overview(runs: pl.DataFrame, labels: Sequence[str]) -> pl.DataFrame:
    """The median run of each workload and build on each device, the lowest frame rate first."""
    return (
        runs.filter("main", IS_WHOLE)
        .group_by("device", "workload", *labels, "scope", maintain_order=True)
        .agg(
            pl.col("fps", "time_ms").median(),
            run_count=pl.len(),
            gpu_bound_runs=(pl.col("limited_by") == GPU).sum(),
            throttled_runs=(pl.col("throttling") == "yes").sum(),
        )
        .sort("fps", nulls_last=True, maintain_order=True)
    )


def judged_runs(runs: pl.DataFrame) -> pl.DataFrame:
    """Each capture's game that has a verdict, the worst first."""
    judged = runs.filter("main", IS_WHOLE).drop_nulls("verdict")
    return judged.with_columns(pl.col("file").fill_null(pl.format("line {}", "line"))).sort(
        WORST_FIRST, maintain_order=True
    )


def mean_errors_pct(errors: pl.DataFrame) -> dict[str, float]:
    """The default model's mean error of time and of the unit rates, where any was scored."""
    from framecast.models.predict.scoring import summarise

    rows = summarise(errors).filter(model=UNITS_MODEL).sort("measure")
    return {of.replace("_", " "): pct for of, pct in rows["measure", "mean_error_pct"].iter_rows()}


def errors_by(errors: pl.DataFrame, catalogue: Catalogue, key: str) -> pl.DataFrame:
    """The default model's errors for each value of `key`, the worst first, beside the baseline's.

    By `quantity` there is a row for each unit's rate. By any other key, the error is of time.
    """
    from framecast.models.predict.scoring import TIME, summarise

    found = {name: catalogue.find(name) for name in errors["device"].drop_nulls().unique()}
    generations = {name: device.generation for name, device in found.items() if device}
    generation = pl.col("device").replace_strict(generations, default=None, return_dtype=pl.String)
    rows = summarise(errors.with_columns(generation=generation), [key])
    if key != "quantity":
        rows = rows.filter(measure=TIME)
    rows = rows.drop_nulls("measure")
    baseline = rows.filter(model=GFLOPS_MODEL).select(key, gflops_error_pct="mean_error_pct")
    return (
        rows.filter(model=UNITS_MODEL)
        .join(baseline, on=key, how="left", nulls_equal=True, maintain_order="left")
        .sort("mean_error_pct", descending=True, maintain_order=True)
    )


def worst_cases(errors: pl.DataFrame) -> pl.DataFrame:
    """Each checked run's largest error of time or of a unit's rate, the worst first."""
    from framecast.models.predict.scoring import measure

    return (
        errors.filter(measure().is_not_null(), model=UNITS_MODEL)
        .sort(pl.col("error_pct").abs(), descending=True, maintain_order=True)
        .unique("run", keep="first", maintain_order=True)
    )


def predicted_rates(predictions: pl.DataFrame) -> pl.DataFrame:
    """Each target's predicted frame rates, and how many hold the rate that was asked for."""
    rate = pl.col("predicted")
    verdicts = {word: (pl.col("holds") == word).sum() for word in ("yes", "no", "undecided")}
    return (
        predictions.filter(quantity="fps")
        .group_by("device", maintain_order=True)
        .agg(count=rate.count(), lowest=rate.min(), median=rate.median(), **verdicts)
        .sort("median", nulls_last=True, maintain_order=True)
    )


def commonest(messages: pl.DataFrame) -> list[str]:
    """A line for each kind of message. Those of a kind differ only in their figures."""
    message = pl.col("message")
    kind = message.str.replace_all(r"[0-9]+(\.[0-9]+)?", "0")
    kinds = (
        messages.group_by(kind.alias("kind"), maintain_order=True)
        .agg(
            pl.first("file", "message"),
            more=pl.col("file").n_unique() - 1,
            same=message.n_unique() == 1,
        )
        .sort("more", descending=True, maintain_order=True)
    )
    lines = []
    for file, said, more, same in kinds.drop("kind").iter_rows():
        if not more:
            lines.append(f"{file}: {said}")
        elif same:
            lines.append(f"{file} and {more:,} more: {said}")
        else:  # one phone's clock must not read as that of all
            lines.append(f"{file} (and {more:,} more, whose figures vary): {said}")
    return lines


def failed_files(messages: pl.DataFrame) -> dict[str | None, int]:
    """How many files are not "predicted" or not "validated". None counts those not even read."""
    step = pl.col("code").replace_strict(_STEPS, default=None, return_dtype=pl.String)
    steps = messages.filter(level="failure").select("file", step=step)
    steps = steps.sort("step").unique("file", keep="first")
    return dict(steps.group_by("step").len().sort("step").iter_rows())
