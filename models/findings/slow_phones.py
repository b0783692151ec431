"""Finds the phones that run slower than others of their model, on the same work."""

from collections.abc import Iterable

import polars as pl

from framecast.models.devices.catalogue import Catalogue
from framecast.models.runs import MAD_TO_SIGMA
from framecast.models.schemas import RUNS, Schema
from framecast.models.verdict import INFERRED

# Labels that tell one phone from another, where the user names none.
PHONE_LABELS = ("phone", "serial", "device_id", "unit_label")
# With two phones, nothing says which one is unusual.
FEWEST_PHONES = 3
# Two sources for one test on one GPU differ by 2.9%, so less than this is no finding.
LEAST_SLOWDOWN_PCT = 5.0
# The usual limit for a score from the median and its absolute deviation (MAD).
_LEAST_SIGMAS = 3.5
_SAME_WORK = (
    *("device", "workload", "process", "scope", "scene"),
    *("width", "height", "fps_cap", "mem_gbs", "set_mhz"),
)

SLOW: Schema = {
    **dict.fromkeys(("device", "phone", "quantity"), pl.String()),
    # The column that `phone` comes from: a label, or `file`.
    "named_by": pl.String(),
    "slower_pct": pl.Float64(),
    **dict.fromkeys(("comparisons", "phones"), pl.Int64()),
}


def phone_label(labels: Iterable[str]) -> str | None:
    spelled = {name.casefold(): name for name in labels}
    return next((spelled[name] for name in PHONE_LABELS if name in spelled), None)


def slow_phones(runs: pl.DataFrame, catalogue: Catalogue, phone: str | None) -> pl.DataFrame | None:
    """The slowest first; None where no model has enough phones on the same work.

    `runs` is RUNS with its labels and `set_mhz`, the clock where one was given. A clock that was
    only logged is no condition: a low one is how a hot phone is slow. With no label for the phone,
    each file, or typed row, stands for one.
    """
    labels = [name for name in runs.columns if name not in (*RUNS, "run", "set_mhz")]
    phone = phone or phone_label(labels) or "file"
    found = {name: catalogue.find(name) for name in runs["device"].drop_nulls().unique()}
    models = {name: device.name for name, device in found.items() if device}
    identity = pl.col(phone)
    if phone == "file":
        identity = identity.fill_null(pl.format("line {}", "line"))
    others = {f"label {name}": pl.col(name) for name in labels if name != phone}
    runs = runs.select(
        *_SAME_WORK, "fps", "time_ms", "cap_source", phone=identity, **others
    ).drop_nulls(["device", "phone"])
    runs = runs.with_columns(
        pl.col("device").replace(models) if models else "device",
        # A slow phone may be held to a lower rate, and must still meet its peers.
        fps_cap=pl.when(pl.col("cap_source") != INFERRED).then("fps_cap"),
        # A log knows a process only by its number, which is another at each launch.
        process=pl.when(~pl.col("process").str.contains(r"^\d+$")).then("process"),
    )
    work = [*_SAME_WORK, *(name for name in others if _is_shared(runs, name))]

    # Without a logged clock, a throttled phone shows only in its FPS; at a cap, only in its time.
    log_times = pl.concat(
        runs.select(*work, "phone", quantity=pl.lit(name), log_time=sign * pl.col(name).log())
        for name, sign in (("time_ms", 1), ("fps", -1))
    ).filter(pl.col("log_time").is_finite())
    log_time, excess = pl.col("log_time"), pl.col("excess")
    peers, model = [*work, "quantity"], ["device", "quantity"]
    phones = (
        log_times.group_by(*peers, "phone")
        .agg(log_time.median())
        .filter(pl.len().over(peers) >= FEWEST_PHONES)
        .with_columns(excess=log_time - log_time.median().over(peers))
        .group_by(*model, "phone")
        .agg(excess.median(), comparisons=pl.len())
        .with_columns(
            sigma=MAD_TO_SIGMA * excess.abs().median().over(model),
            phones=pl.len().over(model),
            named_by=pl.lit(phone),
            slower_pct=100 * (excess.exp() - 1),
        )
    )
    if phones.is_empty():
        return None
    return (
        phones.filter(
            pl.col("slower_pct") >= LEAST_SLOWDOWN_PCT, excess > _LEAST_SIGMAS * pl.col("sigma")
        )
        .sort(-pl.col("slower_pct").round(6), "device", "phone", "quantity")
        .unique(["device", "phone"], keep="first", maintain_order=True)
        .select(pl.col(name).cast(dtype) for name, dtype in SLOW.items())
    )


def _is_shared(runs: pl.DataFrame, label: str) -> bool:
    """A build is run by many phones and must match. A timestamp is one run's own."""
    sharing = pl.col("phone").n_unique().over(*_SAME_WORK, label)
    return bool(runs.select(((sharing > 1).mean() > 0.5).fill_null(False)).item())
