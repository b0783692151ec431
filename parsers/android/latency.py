"""The output of `dumpsys SurfaceFlinger --latency LAYER`: one dump, or many polls in a row.

A dump is the refresh period in ns, then the layer's latest frames as rows of three times on
CLOCK_MONOTONIC. The middle one is when the frame reached the screen. Android 16 may give
only those among the display's last 64, or fewer, so only overlap shows that none was lost.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from framecast.models.notes import Note, warning
from framecast.models.schemas import SYSTEM
from framecast.parsers import samples
from framecast.parsers.android.surfaces import Layer
from framecast.parsers.io.columns import overlapped
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.io.text import Block

NAME = "SurfaceFlinger latency"
# A frame whose fence has not signalled yet.
_PENDING = 2**63 - 1
# Stands for a frame that the layer has yet to have.
_PADDING = "0\t0\t0"
# Displays refresh at 1 to 1000 Hz. Any other lone number is a script's own stamp or count.
_PERIODS_NS = range(10**6, 10**9 + 1)
_LINE = r"^[ \t]*([0-9]{1,19})(?:[ \t,;]+([0-9]{1,19})[ \t,;]+[0-9]{1,19})?[ \t\r,;]*$"
_LINES = pl.col("text").str.split("\n")
_HEAD_LINES, _TEXTS_AT_ONCE = 50, 1000
# A dump lacks no more of the frames within its time than the odd one that is still pending.
_LATE_SHARE = 0.05


class Dump(NamedTuple):
    """`is_whole`: no older frame has been pushed out of it. Without frames, its ends are 0."""

    period_ns: int
    presents_ns: NDArray[np.int64]
    first_ns: int
    last_ns: int
    is_whole: bool
    # Which of the texts it is in.
    text: int


def dumps_in(texts: Sequence[str]) -> list[Dump]:
    """The dumps in each text. Lines that belong to none are skipped."""
    lines = pl.DataFrame({"text": texts or [""]}).select(pl.row_index("nth"), _LINES)
    return _dumps(pl.concat(overlapped(_fields, lines.iter_slices(_TEXTS_AT_ONCE))))


def _fields(texts: pl.DataFrame) -> pl.DataFrame:
    """Each line that is a `period` or has a `present`. Splitting is quicker than the pattern."""
    lines = texts.explode("text").filter(pl.col("text").str.contains(_LINE))
    text = lines["text"]
    if text.str.contains(r"[ ,;\r]|^\t|\t\t|\t$").any():
        text = text.str.replace_all(r"[\s,;]+", "\t").str.strip_chars()
    first, second = text.str.split_exact("\t", 1).struct.unnest()
    period = first.set(second.is_not_null(), None).cast(pl.Int64, strict=False)
    present = second.cast(pl.UInt64).clip(0, _PENDING).cast(pl.Int64)
    fields = pl.DataFrame({"nth": lines["nth"], "period": period, "present": present})
    is_period = period.is_between(_PERIODS_NS[0], _PERIODS_NS[-1])
    return fields.filter(is_period | (present > 0) | (text == _PADDING))


def _dumps(fields: pl.DataFrame) -> list[Dump]:
    nth, period, present = (column.fill_null(0).to_numpy() for column in fields)
    starts = np.flatnonzero((period > 0) | (np.diff(nth, prepend=-1) != 0)).tolist()
    dumps = []
    for start, end in pairwise([*starts, len(fields)]):
        rows = present[start + bool(period[start]) : end]
        shown = rows[(rows > 0) & (rows != _PENDING)]
        shown = shown if (shown[1:] > shown[:-1]).all() else np.unique(shown)
        first, last = shown[[0, -1]].tolist() if shown.size else (0, 0)
        dumps.append(Dump(int(period[start]), shown, first, last, 0 in rows[:1], int(nth[start])))
    return dumps


def merged(dumps: Iterable[Dump]) -> NDArray[np.int64]:
    """Each present once, in order. Sorting what is nearly in order is quicker than hashing it."""
    parts = [np.empty(0, np.int64), *(dump.presents_ns for dump in dumps)]
    presents = np.sort(np.concatenate(parts), kind="stable")
    return np.compress(np.diff(presents, prepend=-1) != 0, presents)


def layer_of(name: str, dumps: Iterable[Dump], origin_ns: int) -> Layer:
    """From dumps that have frames. Between neighbouring refreshes there is no room to lose one."""
    shown = sorted(dumps, key=lambda dump: dump.first_ns)
    reached = accumulate((dump.last_ns for dump in shown), max)
    after_hole = [
        dump.first_ns
        for dump, reached_ns in zip(shown[1:], reached, strict=False)
        if not dump.is_whole and dump.first_ns > reached_ns + 1.5 * dump.period_ns
    ]
    presents = merged(shown)
    frame_ns = np.where(np.isin(presents, after_hole), 0.0, np.diff(presents, prepend=presents[:1]))
    is_whole = any(dump.is_whole for dump in shown[:1])
    return Layer(name, (presents - origin_ns).astype(float), frame_ns, is_whole)


def refresh_rates(dumps: Iterable[Dump], origin_ns: int) -> samples.Stream:
    kept = (dump for dump in dumps if dump.period_ns and dump.last_ns >= max(origin_ns, 1))
    rates = {(dump.last_ns - origin_ns) / 1e9: round(1e9 / dump.period_ns, 2) for dump in kept}
    time_s, hz = np.array(sorted(rates.items())).reshape(-1, 2).T
    return samples.Stream(None, SYSTEM, "fps_cap", time_s, hz)


def _recognises(source: Source) -> bool:
    """A period, and then a row or, as a wrong name gives, nothing but periods."""
    lines = [re.match(_LINE, line) for line in islice(filter(str.strip, source.top()), _HEAD_LINES)]
    kinds = "".join(
        "?" if not found else "r" if found[2] else "p" if int(found[1]) in _PERIODS_NS else "?"
        for found in lines
    )
    return "pr" in kinds or set(kinds) == {"p"}


def _are_mixed(dumps: list[Dump]) -> bool:
    """Merged, two layers at 30 FPS would pass for one at 60."""
    ends = merged(dumps).searchsorted([(dump.first_ns, dump.last_ns) for dump in dumps])
    spanned = (np.diff(ends) + 1).sum()
    return bool(spanned > (1 + _LATE_SHARE) * sum(dump.presents_ns.size for dump in dumps))


def _takes(dumps: list[Dump]) -> Iterator[list[Dump]]:
    """The clock starts afresh when the device does."""
    cuts = [n for n, (old, new) in enumerate(pairwise(dumps), 1) if new.last_ns < old.first_ns]
    return (dumps[first:end] for first, end in pairwise([0, *cuts, len(dumps)]) if dumps)


def _read(source: Source) -> Parsed:
    def fields(block: Block) -> pl.DataFrame:
        return _fields(pl.select(nth=0, text=pl.lit(block.text("replace"))).with_columns(_LINES))

    dumps = _dumps(pl.concat(overlapped(fields, source.blocks("replace"))))
    streams, notes = list[samples.Stream](), list[Note]()
    for take in _takes([dump for dump in dumps if dump.presents_ns.size]):
        if _are_mixed(take):
            raise source.error(
                "its dumps disagree on the frames of one time, as those of several layers do. "
                "Keep each layer's dumps in a file of their own"
            )
        origin_ns = min(dump.first_ns for dump in take)
        # `--latency-clear` empties a dump too, and with it go the frames since the poll before.
        layer = layer_of("", (dump._replace(is_whole=False) for dump in take), origin_ns)
        if not (frames := layer.frames(None)).value.size:
            continue
        streams += [frames, refresh_rates(take, origin_ns)]
        if lost_s := (layer.presents_ns[-1] - layer.frame_ns.sum()) / 1e9:
            said = f"its polls do not all overlap, so {lost_s:.1f} s are unobserved"
            notes.append(warning("frames-lost", f"{said}. Poll more often, and never clear them"))
        latest = [dump.last_ns for dump in take]
        if (stale := latest.count(max(latest)) - 1) > 1:
            streams.append(samples.mark("ended_early", frames.time_s[-1]))
            said = f"its last {stale} polls show no new frame: the app froze or was closed"
            notes.append(warning("frozen-at-end", f"{said}, for a time that polls do not tell"))
    if not streams:
        raise source.error(
            "SurfaceFlinger gave fewer than two frames. Take the layer's exact name from "
            "`dumpsys SurfaceFlinger --list`; for a game, that of the SurfaceView with (BLAST)"
        )
    return Parsed("samples", NAME, samples.from_streams(streams), tuple(notes))


FORMATS = (Format(NAME, _recognises, _read),)
