"""Figures in a run sheet that can be used, but probably do not mean what their column says."""

from collections.abc import Iterator

import polars as pl

from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.devices.speeds import implied_speeds
from framecast.models.gfxbench import REFRESH_HZ, TESTS, canonical_test
from framecast.models.notes import Note, warning
from framecast.models.text import counted
from framecast.models.units import BUSY_SHARES, FRAMES_GAP, MOST_FPS, SPANS
from framecast.models.verdict import CAP_TOLERANCE

# Vsync holds back the light scenes of an onscreen test that averages this share of its rate.
_NEAR_REFRESH = 0.95


def sheet_slips(sheet: pl.DataFrame, catalogue: Catalogue, is_typed: bool) -> Iterator[Note]:
    """A warning for each kind of slip, which names the first row that has it."""
    yield from _wrong_units(sheet)
    names = sheet["workload"].unique().drop_nulls()
    tests = {name: found for name in names if (found := canonical_test(name))}
    test = pl.col("workload").replace_strict(tests, default=None, return_dtype=pl.String)
    scored = sheet.select("line", "device", "fps", "fps_cap", test=test).drop_nulls("fps")
    if is_typed:
        yield from _counts_of_frames(scored, catalogue)
    yield from _held_by_vsync(scored.filter(pl.col("fps_cap").is_null()))


def _warning(code: str, rows: pl.DataFrame, text: str) -> Note:
    more = f" (and {counted(rows.height - 1, 'other row')})" if rows.height > 1 else ""
    return warning(code, f"line {rows['line'][0]}{more}: {text}")


def _wrong_units(sheet: pl.DataFrame) -> Iterator[Note]:
    for name, span in SPANS.items():
        if (odd := sheet.filter(~pl.col(name).is_between(span.least, span.most))).height:
            yield _warning("wrong-unit", odd, span.doubt(name, odd[name][0]))
    time_ms = pl.col("time_ms")
    odd = sheet.filter(
        time_ms.is_between(SPANS["time_ms"].least, SPANS["time_ms"].most),
        ~(pl.col("fps") * time_ms / 1000).is_between(*BUSY_SHARES),
    )
    if odd.height:
        text = f"{odd['time_ms'][0]:g} ms a frame does not go with {odd['fps'][0]:g} FPS"
        yield _warning("wrong-unit", odd, f"{text}. Check the units of time_ms and fps")


def count_of_frames(name: str, test: str | None, fps: float, device: Device | None) -> str | None:
    """What to say of the figure `name`, if it is too high to be a frame rate."""
    # An onscreen test has about as many pixels as its offscreen twin.
    implied = implied_speeds({(test or "").removesuffix("_off") + "_off": fps}, None).get(None)
    usual, known = device.speed() if device else None, TESTS.get(test or "")
    is_beyond = implied and implied.value > FRAMES_GAP * (usual.value if usual else 1)
    if fps <= MOST_FPS and not is_beyond:
        return None
    if known and known.is_fill:
        return f"{name} is read as {fps:g} FPS. For a fill rate, write {fps:g} MTexels/s"
    text = f"{name} is read as {fps:g} FPS, which looks like a count of frames. Check the unit"
    return f"{text}: {fps:g} frames are {fps / known.seconds:.3g} FPS" if known else text


def _counts_of_frames(scored: pl.DataFrame, catalogue: Catalogue) -> Iterator[Note]:
    is_best = pl.col("test").is_not_null() & (pl.col("fps") == pl.max("fps").over("test", "device"))
    doubted = scored.filter(is_best | (pl.col("fps") > MOST_FPS))
    doubts = [
        count_of_frames("fps", test, fps, catalogue.find(device) if test and device else None)
        for test, fps, device in doubted["test", "fps", "device"].iter_rows()
    ]
    if text := next(filter(None, doubts), None):
        yield _warning("wrong-unit", doubted.filter(pl.Series(doubts).is_not_null()), text)


def _held_by_vsync(uncapped: pl.DataFrame) -> Iterator[Note]:
    """No cap is filled in: one taken from a checked run's FPS would reach its prediction."""
    near = pl.coalesce(
        pl.when((pl.col("fps") / hz).is_between(_NEAR_REFRESH, 1 + CAP_TOLERANCE)).then(hz)
        for hz in REFRESH_HZ
    )
    held = uncapped.filter(~pl.col("test").str.ends_with("_off")).with_columns(hz=near)
    if (held := held.drop_nulls("hz")).height:
        fps, hz = held["fps"][0], held["hz"][0]
        yield _warning(
            "maybe-vsync",
            held,
            f"vsync may cap this onscreen GFXBench result at the display's {hz} Hz, and then its "
            f"{fps:g} FPS is only a lower bound. Use the offscreen test, or give fps_cap (0 for "
            "none)",
        )
