"""The output of `dumpsys SurfaceFlinger --latency LAYER`: one dump, or many polls in a row.

A dump is the refresh period in ns, then the layer's latest frames as rows of three times on
CLOCK_MONOTONIC. The middle one is when the frame reached the screen.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from framecast.models.notes import Note, assumption, warning
from framecast.models.schemas import APP, SYSTEM
from framecast.parsers import samples
from framecast.parsers.io.columns import overlapped
from framecast.parsers.io.source import Format, Parsed, Source
from framecast.parsers.io.text import Block

NAME = "SurfaceFlinger latency"
# The kind of layer that most games draw to.
SURFACE_VIEW = "SurfaceView"
# A frame whose fence has not signalled yet.
_PENDING = 2**63 - 1
# A dump has 127 rows, of which the last one or two may be pending.
_FULL_ROWS = 126
# Displays refresh at 1 to 1000 Hz. Any other lone number is a script's own stamp or count.
_PERIODS_NS = range(10**6, 10**9 + 1)
# Scripts stop polling a little after the last frame. A longer silence is a freeze.
_FREEZE_NS = 10**9
_LINE = r"^[ \t]*([0-9]{1,19})(?:[ \t,;]+([0-9]{1,19})[ \t,;]+[0-9]{1,19})?[ \t\r,;]*$"
_HEAD_LINES, _TEXTS_AT_ONCE = 50, 1000
# A dump lacks no more of the frames within its time than the odd one that is still pending.
_LATE_SHARE = 0.05


@dataclass(frozen=True)
class Poll:
    """`is_full`: older frames than these have been pushed out of the dump."""

    period_ns: int | None
    presents_ns: NDArray[np.int64]
    is_full: bool
    # Which of the texts it is in.
    text: int = 0


def polls_in(texts: Sequence[str]) -> list[Poll]:
    """The dumps in each text. Lines that belong to none are skipped."""
    lines = pl.DataFrame({"text": texts}, {"text": pl.String}).with_row_index("nth")
    lines = lines.with_columns(pl.col("text").str.split("\n"))
    return _polls(
        pl.concat(overlapped(_fields, lines.iter_slices(_TEXTS_AT_ONCE) if texts else [lines]))
    )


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
    return fields.filter(period.is_between(_PERIODS_NS[0], _PERIODS_NS[-1]) | (present > 0))


def _polls(fields: pl.DataFrame) -> list[Poll]:
    nth, period, present = (column.fill_null(0).to_numpy() for column in fields)
    starts = np.flatnonzero((period > 0) | (np.diff(nth, prepend=-1) != 0)).tolist()
    polls = []
    for start, end in pairwise([*starts, len(fields)]):
        rows = present[start + bool(period[start]) : end]
        shown = rows[rows != _PENDING]
        shown = shown if (shown[1:] > shown[:-1]).all() else np.unique(shown)
        polls.append(
            Poll(int(period[start]) or None, shown, rows.size >= _FULL_ROWS, int(nth[start]))
        )
    return polls


def merged(polls: Iterable[Poll]) -> NDArray[np.int64]:
    """Each present once, in order. Sorting what is nearly in order is quicker than hashing it."""
    presents = np.sort(np.concatenate([poll.presents_ns for poll in polls]), kind="stable")
    return np.compress(np.diff(presents, prepend=-1) != 0, presents)


def streams_of(
    polls: Iterable[Poll],
    layer: str | None = None,
    origin_ns: int | None = None,
    end_ns: int | None = None,
) -> tuple[list[samples.Stream], list[Note]]:
    """The frames and the refresh rate in the polls of one app; none if it has under two frames.

    Time 0 is `origin_ns`, or else the first frame. `end_ns` is when the polling stopped.
    """
    shown = sorted((poll for poll in polls if poll.presents_ns.size), key=_first_ns)
    if not shown:
        return [], []
    presents = merged(shown)
    lasts = np.array([poll.presents_ns[-1] for poll in shown])
    after_hole = [
        _first_ns(poll)
        for poll, reached in zip(shown[1:], np.maximum.accumulate(lasts), strict=False)
        if poll.is_full and _first_ns(poll) > reached
    ]
    notes = []
    if end_ns is not None and end_ns - presents[-1] > _FREEZE_NS:
        notes.append(frozen_at_end((end_ns - int(presents[-1])) / 1e9))
        presents = np.append(presents, end_ns)
    origin_ns = int(presents[0]) if origin_ns is None else origin_ns
    time_s, frame_ms = (presents[1:] - origin_ns) / 1e9, np.diff(presents) / 1e6
    is_hole = np.isin(presents[1:], after_hole)
    if is_hole.any():
        notes.append(
            warning(
                "frames-lost",
                f"{is_hole.sum()} of its polls do not reach back to the one before, so the frames "
                f"of {frame_ms[is_hole].sum() / 1000:.1f} s are unknown and left out. "
                "Poll at least twice a second",
            )
        )
    kept = ~is_hole & (presents[:-1] >= origin_ns)
    if not kept.any():
        return [], notes
    streams = [samples.Stream(layer, APP, "frame_ms", time_s[kept], frame_ms[kept])]
    if rates := {
        (last - origin_ns) / 1e9: round(1e9 / poll.period_ns, 2)
        for poll, last in zip(shown, lasts.tolist(), strict=True)
        if poll.period_ns and last >= origin_ns
    }:
        at_s, hz = np.array(sorted(rates.items())).T
        streams.append(samples.Stream(None, SYSTEM, "fps_cap", at_s, hz))
    return streams, notes


def frozen_at_end(seconds: float) -> Note:
    return assumption(
        "frozen-at-end",
        f"No frame came in the last {seconds:.1f} s, which count as one long frame. "
        "If the app was closed, cut them off with --end.",
    )


def passed_over(surface_view: str) -> Note:
    return warning(
        "passed-over",
        f"the frames are those of the app's window, since {surface_view} drew little or nothing. "
        "If that is the game and not a video, it froze",
    )


def _first_ns(poll: Poll) -> int:
    return int(poll.presents_ns[0])


def _recognises(source: Source) -> bool:
    """A period, and then a row or, as a wrong name gives, nothing but periods."""
    lines = [re.match(_LINE, line) for line in islice(filter(str.strip, source.top()), _HEAD_LINES)]
    kinds = "".join(
        "?" if not found else "r" if found[2] else "p" if int(found[1]) in _PERIODS_NS else "?"
        for found in lines
    )
    return "pr" in kinds or set(kinds) == {"p"}


def _are_mixed(polls: list[Poll]) -> bool:
    """Merged, two layers at 30 FPS would pass for one at 60."""
    ends = merged(polls).searchsorted([(x.presents_ns[0], x.presents_ns[-1]) for x in polls])
    spanned = (np.diff(ends) + 1).sum()
    return bool(spanned > (1 + _LATE_SHARE) * sum(poll.presents_ns.size for poll in polls))


def _takes(polls: list[Poll]) -> list[list[Poll]]:
    """The clock starts afresh when the device does."""
    takes = [polls[:1]]
    for before, poll in pairwise(polls):
        if poll.presents_ns[-1] < before.presents_ns[0]:
            takes.append([])
        takes[-1].append(poll)
    return takes


def _read(source: Source) -> Parsed:
    def fields(block: Block) -> pl.DataFrame:
        return _fields(pl.select(nth=0, text=pl.lit(block.text("replace")).str.split("\n")))

    polls = _polls(pl.concat(overlapped(fields, source.blocks("replace"))))
    streams, notes = list[samples.Stream](), list[Note]()
    for take in filter(None, _takes([poll for poll in polls if poll.presents_ns.size])):
        if _are_mixed(take):
            raise source.error(
                "its dumps disagree on the frames of one time, as those of several layers do. "
                "Keep each layer's dumps in a file of their own"
            )
        found, said = streams_of(take)
        streams += found
        notes += said
        latest = [int(poll.presents_ns[-1]) for poll in take]
        if found and (stale := latest.count(max(latest)) - 1) > 1:
            streams.append(samples.mark("ended_early", found[0].time_s[-1]))
            notes.append(
                warning(
                    "frozen-at-end",
                    f"its last {stale} polls show no new frame: the app froze, stood still or was "
                    "closed. Polls have no times, so the figures leave that out",
                )
            )
    if not streams:
        raise source.error(
            "SurfaceFlinger gave fewer than two frames. Take the layer's exact name from "
            "`dumpsys SurfaceFlinger --list`; for a game, that of the SurfaceView with (BLAST)"
        )
    return Parsed("samples", NAME, samples.from_streams(streams), tuple(notes))


FORMATS = (Format(NAME, _recognises, _read),)
