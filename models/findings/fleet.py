"""What a fleet's tables add up to: how its runs went, and where its predictions miss."""

import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.measure.frame_rate import GPU_BOUND
from framecast.models.predict.targets import GFLOPS_MODEL, UNITS_MODEL

_OF_SMOOTHNESS = ("fps_mean", "missed_pct", "stale_pct")
_STEPS = {"not-predicted": "predicted", "not-validated": "validated"}


def overview(summary: pl.DataFrame) -> pl.DataFrame:
    """The median run of each workload on each device, the lowest frame rate first."""

    def value_of(quantity: str) -> pl.Expr:
        return pl.when(pl.col("quantity") == quantity).then("value").median()

    def runs_where(condition: pl.Expr) -> pl.Expr:
        return (condition & pl.col("first")).sum()

    return (
        _main(summary)
        .with_columns(first=pl.col("run").is_first_distinct())
        .group_by("device", "workload", "scope", maintain_order=True)
        .agg(
            runs=pl.col("first").sum(),
            fps=value_of("fps"),
            time_ms=value_of("time_ms"),
            gpu_bound=runs_where(pl.col("limited_by") == GPU_BOUND),
            throttled=runs_where(pl.col("throttling") == "yes"),
        )
        .sort("fps", nulls_last=True, maintain_order=True)
    )


def judged_runs(summary: pl.DataFrame) -> pl.DataFrame:
    """A row for each run that has a verdict, the one that missed most first."""
    quantity = pl.col("quantity")
    figures = {n: pl.col("value").filter(quantity == n).first() for n in _OF_SMOOTHNESS}
    return (
        _main(summary)
        .drop_nulls("verdict")
        .group_by("run", maintain_order=True)
        .agg(pl.first("file", "device", "workload", "verdict", "target_fps"), **figures)
        .sort(pl.col("missed_pct").fill_null(100), descending=True, maintain_order=True)
    )


def _main(summary: pl.DataFrame) -> pl.DataFrame:
    """A capture's other processes, and the whole GPU beside its app, are not the workload."""
    owner = pl.struct("process", "context", "scope")
    return summary.filter(
        pl.col("scope").is_null() | (owner == owner.first().over("file", "workload"))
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
