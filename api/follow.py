"""`analyze --follow`: the rows of each sample of a live stream, as it arrives."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from framecast.api.captures import as_streams
from framecast.models.devices.catalogue import Catalogue, Device
from framecast.models.errors import InputError, log
from framecast.models.findings.table import analysis_table
from framecast.models.measure.doubts import DOUBTFUL_OPTION
from framecast.models.measure.pipeline import measure
from framecast.models.measure.processes import beside_game
from framecast.models.measure.selection import Selection, select
from framecast.models.measure.streams import Keyed, takes_in
from framecast.models.measure.windows import chosen_time
from framecast.models.notes import basis, log_warnings
from framecast.models.runs import Conditions, Stream
from framecast.models.schemas import APP, MEASURED
from framecast.models.tables import Tables, concat
from framecast.models.text import as_text, counted
from framecast.models.verdict import TOTALS, concluded, judge
from framecast.parsers.io.source import STDIN, STDIN_NAME
from framecast.parsers.live import follow

# A start-up sample can read anything, so a doubt must hold for this many samples on end.
_DOUBTED_SAMPLES = 3
# A time that goes back by more than this opens a take. logcat's buffers interleave by less.
_AFRESH_S = 3.0
# These say nothing of one sample, so they are over all so far.
_RUNNING = ("fps_mean", "missed_pct", "stale_pct", "duration_s", "unobserved_s")
_OF_A_CAPTURE = ("time_ms_p95", "throttling", "throttle_start_s", "clock_changes", "gaps")


def follow_analysis(
    path: Path | str, conditions: Conditions, catalogue: Catalogue
) -> Iterator[pl.DataFrame]:
    """A table for the usable samples that have come, each numbered in `sample`."""
    name = STDIN_NAME if str(path) == STDIN else str(path)
    device = catalogue.resolve(conditions.device) if conditions.device else None
    kept = chosen_time(conditions, {})
    anytime = replace(conditions, start_s=None, end_s=None, windows=(), skips=())
    number = wanted = shown = doubted = take = 0
    problem, time_s = "no samples" if kept is None else "no samples in the window", -np.inf
    # By take, each stream's times and values in turn, of the samples that have a frame rate.
    past = defaultdict[int, dict[Any, "array[float]"]](dict)
    for arrived in follow(path, encoding=conditions.encoding):
        chosen: list[Selection] = []
        log_warnings(each.about(name) for parsed in arrived for each in parsed.notes)
        for streams in filter(None, (as_streams(parsed).streams for parsed in arrived)):
            before_s, time_s = time_s, float(next(iter(streams.values())).time_s[0])
            take += time_s < before_s - _AFRESH_S
            is_timed = not np.isnan(time_s) or conditions.period_s is not None
            if not is_timed and kept is not None:
                raise InputError(f"{name}: it has no time axis for a window. Give --period")
            if np.isnan(time_s):
                time_s = number * (conditions.period_s or 1.0)
            if any(metric == "fps" for *_, metric in streams):
                for key, stream in streams.items():
                    past[take].setdefault(key, array("d")).extend((time_s, stream.value[0]))
            number += 1
            if kept is not None and not kept.contain(np.array([time_s]))[0]:
                continue
            wanted += 1
            facts = {"file": as_text(str(path)), "capture": number, "timed": is_timed}
            facts |= {"start_s": time_s, "end_s": time_s, "take": str(take)}
            try:
                found = _selections(streams, anytime, device)
                chosen += [replace(each, facts=each.facts | facts) for each in found]
            except InputError as error:
                problem = str(error)
        tables, empty = measure(dict(enumerate(chosen)))
        problem = next(iter(empty.values()), problem)
        doubts = dict(tables.notes.filter(code=DOUBTFUL_OPTION)["run", "text"].iter_rows())
        for run in tables.runs["run"]:
            doubted = doubted + 1 if run in doubts or doubted >= _DOUBTED_SAMPLES else 0
            if doubted == _DOUBTED_SAMPLES:
                log.warning("%s: %s", name, doubts[run])
        tables = _judged(tables, past, conditions, device)
        shown += tables.runs["capture"].n_unique()
        if tables.runs.height:
            yield analysis_table(tables, catalogue, "capture").rename({"capture": "sample"})
        if kept is not None and time_s > kept.ends.max(initial=-1):
            break
    if not shown:
        raise InputError(f"{name}: {problem}")
    if dropped := wanted - shown:
        log.warning("%s: left out %s (the last: %s)", name, counted(dropped, "sample"), problem)


def _selections(streams: Keyed, conditions: Conditions, device: Device | None) -> list[Selection]:
    """In a lone sample, `select` would take a zero for a counter that was not ticked."""
    value = {metric: each.value[0] for (*_, metric), each in streams.items()}
    if value.get("fps") == 0:
        process = next(process for process, *_, metric in streams if metric == "fps")
        return [Selection({}, conditions, device, {"process": process, "scope": APP, "fps": 0.0})]
    if value.get("read_bytes") == 0 and value.get("texture_read_bytes", 0) > 0:
        raise InputError("junk readings, as at start-up")
    return select(streams, conditions, device)


def _judged(
    samples: Tables, past: Mapping[int, Any], conditions: Conditions, device: Device | None
) -> Tables:
    """Each sample with the verdict that `analyze` would give its process and take until then."""
    if samples.runs.is_empty():
        return samples
    unknown = {name: pl.lit(None, MEASURED[name]) for name in (*_OF_A_CAPTURE, *_RUNNING)}
    unknown |= dict.fromkeys(TOTALS, pl.lit(None, pl.Float64))
    parts = []
    for (take, process), runs in samples.runs.with_columns(**unknown).group_by("take", "process"):
        logged = past[int(str(take))].items()
        so_far = {key: Stream(*np.array(each).reshape(-1, 2).T) for key, each in logged}
        is_other = process in beside_game(takes_in(so_far, None)[-1])
        asked = replace(conditions, process=process) if is_other else conditions
        with suppress(InputError):  # it has not drawn yet
            whole = judge(measure({0: select(so_far, asked, device)[0]})[0])
            if whole.seconds.height:
                runs = runs.update(_running(whole, runs["end_s"]), "end_s")
        # Zeros before the first frame are start-up.
        runs = runs.remove(pl.col("seen_s").is_null(), fps=0)
        parts.append(Tables(concluded(runs)[list(MEASURED)]))
    judged = replace(samples, runs=concat(parts).runs.sort("run"))
    said = [basis(name, "all samples so far") for name in _RUNNING]
    return judged.noting((run, each) for run in judged.runs["run"] for each in said)


def _running(whole: Tables, ends_s: pl.Series) -> pl.DataFrame:
    """For each second of one judged run, the TOTALS up to it.

    Any of `ends_s` after the last is a relaunch that has not drawn, so its time is unobserved.
    """
    run, span_s = whole.rows[0], pl.col("span_s")
    gap_s = (pl.col("time_s").diff() - span_s).fill_null(0)
    lost_s = gap_s.cum_sum().clip(0, run["unobserved_s"])
    running = whole.seconds.select(
        *("target_fps", "refresh_hz", pl.col("dip_s").cum_max()),
        **{name: pl.lit(run[name], pl.String) for name in ("cap_source", "target_source")},
        **{name: each.cum_sum().forward_fill() for name, each in TOTALS.items()},
        end_s="time_s",
        fps_cap="cap",
        unobserved_s=lost_s,
        duration_s=span_s.cum_sum() + lost_s,
    ).unique("end_s", keep="last", maintain_order=True)
    later_s = ends_s.filter(ends_s > running["end_s"][-1])
    hung = running.tail(1).join(later_s.to_frame("later_s"), how="cross")
    waited = pl.col("unobserved_s", "duration_s") + pl.col("later_s") - pl.col("end_s")
    return pl.concat([running, hung.with_columns(waited, end_s="later_s").drop("later_s")])
