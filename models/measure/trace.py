"""A Trace's blocks of GPU time, added up by frame and by surface.

Surfaces enclose their stages and may overlap each other, so every total is a union.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from framecast.models.measure.streams import BLOCKS, STAGES, WORK, Group, valid
from framecast.models.measure.windows import Spans
from framecast.models.notes import Note, assumption, warning
from framecast.models.runs import Floats, Stream, median

_NO_SWAPS = "it has fewer than two swaps"


class Frames(NamedTuple):
    """From each edge to the next there are `each` frames. With no edges, frames are unknown."""

    edges_s: Floats
    each: float = 1
    # The rate that the edges were laid out at, where they are not swaps.
    fps: float | None = None
    # The blocks are one frame, whose GPU time the file states.
    stated: bool = False


# By process and context.
Cuts = dict[tuple[str | None, ...], Frames]


def add_frames(groups: list[Group], fps: float | None) -> Cuts:
    """Gives each group with blocks a GPU time for each frame."""
    traced = [(group, _frames(group, groups, fps)) for group in groups if group.has_blocks]
    for group, frames in traced:
        blocks = _spans(group, BLOCKS)
        if (edges_s := frames.edges_s).size:
            worked_ms = blocks.covered_s(edges_s[:-1], edges_s[1:]) * 1000 / frames.each
            group.streams["gpu_time_ms"] = Stream(edges_s[1:], worked_ms)
            if frames.fps is None:
                group.streams["fps"] = Stream(edges_s[1:], 1 / np.diff(edges_s))
                group.streams.setdefault("frame_ms", Stream(edges_s[1:], np.diff(edges_s) * 1000))
        # Beside counters, which are per second, the trace's total would pass for a frame's time.
        elif blocks.starts.size and not any(g.holds(WORK[1:]) for g in _family(group, groups)):
            worked_ms = 1000 * (blocks.ends - blocks.starts).sum(keepdims=True)
            group.streams["gpu_time_ms"] = Stream(blocks.ends[-1:], worked_ms)
    return {(group.process, group.context): frames for group, frames in traced}


def _family(group: Group, groups: list[Group]) -> list[Group]:
    """The group, then the other contexts of its process."""
    return [group, *(each for each in groups if each.process == group.process)]


def _frames(group: Group, groups: list[Group], fps: float | None) -> Frames:
    """Only the context that draws to the screen swaps; the others work within its frames."""
    if "gpu_time_ms" in group.streams and not _swaps_s(group).size:
        return Frames(np.empty(0), stated=True)
    family = _family(group, groups)
    for swaps_s in (_swaps_s(group), max(map(_swaps_s, family), key=len)):
        if swaps_s.size > 1:
            return Frames(swaps_s)
    logged = next(
        (valid(g.streams["fps"].value) for g in family if "fps" in g.streams), np.empty(0)
    )
    fps = fps or median(logged[logged > 0])
    starts, ends = _spans(group, BLOCKS)
    if not starts.size or not 1 <= (count := float(ends[-1] - starts[0]) * fps) < np.inf:
        return Frames(np.empty(0))
    # No more edges than blocks, however long a pause the trace holds.
    each = float(np.ceil(count // 1 / starts.size))
    return Frames(starts[0] + np.arange(count // each + 1) * each / fps, each, fps)


def surfaces(
    group: Group, samples: pl.DataFrame | None, known: Frames, kept: Spans | None, notes: list[Note]
) -> tuple[dict[str, float], pl.DataFrame | None]:
    """A frame's mean time in each stage, and a slice for each surface in the long table."""
    frames, window = 1.0, Spans.of([(-np.inf, np.inf)])
    if known.edges_s.size:
        shown = (kept or window).contain(known.edges_s[1:])
        frames, window = (
            shown.sum() * known.each,
            Spans(known.edges_s[:-1][shown], known.edges_s[1:][shown]),
        )
        if known.fps is not None:
            text = f"As {_NO_SWAPS}, it is cut into frames at {known.fps:.4g} FPS."
            notes.append(assumption("no-swaps", text))
    elif not known.stated:
        advice = "" if "fps" in group.streams else ". Give --fps to cut it into frames"
        notes.append(warning("no-swaps", f"{_NO_SWAPS}, so all its blocks are one frame{advice}"))

    def ms_per_frame(stage: Spans, within: Spans) -> float:
        return float(stage.covered_s(*within.without(window.rest())).sum() * 1000 / (frames or 1))

    stages = {name: _spans(group, (name,)) for name in STAGES if name in group.streams}
    stages["time_ms"] = everything = _spans(group, BLOCKS)
    whole = {name: ms_per_frame(stage, everything) for name, stage in stages.items()}
    rows = [
        {"kind": "surface", "surface": label, "share": values["time_ms"] / whole["time_ms"]}
        | values
        for label, spans in _labelled(samples, group).items()
        if (values := {name: ms_per_frame(each, spans) for name, each in stages.items()})["time_ms"]
        > 0
    ]
    del whole["time_ms"]
    return whole if "gpu_time_ms" in group.streams else {}, pl.DataFrame(rows) if rows else None


def _labelled(samples: pl.DataFrame | None, group: Group) -> dict[str, Spans]:
    if samples is None:
        return {}
    label = pl.col("label") if "label" in samples.columns else pl.lit(None, pl.String)
    rows = samples.filter(
        pl.col("metric") == "surface_ms",
        pl.col("process").cast(pl.String).eq_missing(group.process),
        pl.col("context").cast(pl.String).eq_missing(group.context) | pl.col("context").is_null(),
        pl.col("value") >= 0,
        pl.col("time_s").is_not_null(),
    ).select(
        "time_s", end_s=pl.col("time_s") + pl.col("value") / 1000, label=label.fill_null("unnamed")
    )
    return {
        key[0]: Spans.union(each["time_s"].to_numpy(), each["end_s"].to_numpy())
        for key, each in rows.partition_by("label", as_dict=True).items()
    }


def _spans(group: Group, names: tuple[str, ...]) -> Spans:
    streams = [group.streams[name] for name in names if name in group.streams]
    starts = np.concatenate([stream.time_s for stream in streams])
    lengths_ms = valid(np.concatenate([stream.value for stream in streams]))
    known = lengths_ms >= 0
    return Spans.union(starts[known], starts[known] + lengths_ms[known] / 1000)


def _swaps_s(group: Group) -> Floats:
    if "frame_ms" in group.streams and "swap_ms" not in group.streams:
        time_s, frame_ms = group.streams["frame_ms"]
        return np.unique([time_s[0] - frame_ms[0] / 1000, *time_s])
    if "swap_ms" not in group.streams:
        return np.empty(0)
    swap = group.streams["swap_ms"]
    return np.unique(swap.time_s + np.nan_to_num(swap.value) / 1000)
