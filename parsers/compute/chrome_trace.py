"""Chrome traces of TAU, llama.cpp, unitrace and the OpenCL Intercept Layer.

The format is one, but each tracer lays out its commands differently.
"""

import json
import re
from typing import Any

import polars as pl

from framecast.models.compute.commands import IS_KERNEL, KERNEL, OTHER
from framecast.models.notes import Note, assumption, warning
from framecast.parsers.compute.opencl import (
    ENQUEUE,
    by_name,
    classified,
    command_type,
    counted,
    tidied,
)
from framecast.parsers.io.source import Format, Parsed, Source

_FIELDS = ("ph", "name", "cat", "pid", "tid", "ts", "dur")
_PHASE, _NAME, _CATEGORY, _THREAD = map(pl.col, ("ph", "name", "cat", "tid"))
_ENQUEUE, _IS_CALL = _NAME.str.extract(ENQUEUE), _NAME.str.contains("^cl[A-Z]")
_TAU_CALL = r"\b(cl[A-Z]\w+)\("
# A kernel may be called `copy` or `read_buffer`; TAU spells its other commands like this.
_TAU_COMMAND = r"^((?:Read|Write|Copy|Fill|Map|Unmap)(?:Buffer|Image|Mem)\w*)$"
_INTERCEPT_STAGE = r" \((Queued|Submitted|Execution)\)$"
_CALL_STANDS_IN = assumption(
    "no-queued-time", "The start of the host's enqueue call stands for the queued time."
)


def _tau(slices: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """OpenCL calls lie on the host's threads, and each device queue has a thread."""
    slices, call = slices.filter(~_NAME.str.starts_with(".TAU")), pl.col("call")
    slices = slices.with_columns(call=_NAME.str.extract(_TAU_CALL))
    on_host = (_THREAD == "0") | call.is_not_null().any().over("pid", "tid")
    device = slices.filter(~on_host).with_columns(call=_NAME.str.extract(_TAU_COMMAND))
    calls = classified(slices.filter(call.str.starts_with("clEnqueue")), call, None)
    table = _paired(classified(device, call, KERNEL), calls, ["pid"], notes)
    several = slices["pid"].n_unique() > 1
    return table.with_columns(queue=pl.format("{}/{}", "pid", "tid") if several else "tid")


def _llama(slices: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """`cl_trace.json`: for each kernel, queued to submitted on `Host`, then its run on `Device`."""
    paired = pl.when((_THREAD.shift() == "Host") & (_NAME.shift() == _NAME))
    table = slices.with_columns(
        queued_us=paired.then(pl.col("start_us").shift()),
        submitted_us=paired.then(pl.col("end_us").shift()),
        kind=pl.lit(KERNEL),
        copies_traced=False,
    ).filter(_THREAD == "Device")
    notes.append(assumption("no-copies", "llama.cpp records no copies, so they count as idle."))
    notes += counted(table["queued_us"].null_count(), "kernels with no Host event to queue them")
    return table


def _unitrace(slices: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Device commands are `gpu_op` events, and host calls `cpu_op`."""
    slices = slices.with_columns(call=_ENQUEUE, queue=pl.format("{}/{}", "pid", "tid"))
    device = by_name(slices.filter(_CATEGORY == "gpu_op"))
    # A flow's arrow starts in the call that queued the command of the same number.
    flows = slices.filter(_PHASE == "s").select(
        id=_CATEGORY.str.extract("Flow_H2D_([0-9]+)"), queued_us="start_us"
    )
    if len(flows := flows.drop_nulls().unique("id", keep="first")):
        notes.append(_CALL_STANDS_IN)
        return device.join(flows, on="id", how="left", maintain_order="left")
    calls = classified(slices.filter(_CATEGORY == "cpu_op").drop_nulls("call"), _ENQUEUE, OTHER)
    return _paired(device, calls, [], notes) if len(calls) else device


def _intercept(slices: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Host calls lie on whole-numbered threads, and `args.id` links each to its command.

    That lies on thread `QUEUE.1`, on one named after it, or, in stages, on thread `COUNT.QUEUE`.
    """
    stage = pl.col("stage")
    slices = slices.with_columns(
        stage=_NAME.str.extract(_INTERCEPT_STAGE), name=_NAME.str.replace(_INTERCEPT_STAGE, "")
    )
    on_host = _THREAD.str.contains("^[0-9]+$") & _IS_CALL & stage.is_null()
    device = slices.filter(~on_host, stage.fill_null("Execution") == "Execution")
    for column, which in (
        ("called_us", on_host & _NAME.str.starts_with("clEnqueue")),
        ("queued_us", stage == "Queued"),
        ("submitted_us", stage == "Submitted"),
    ):
        events = slices.filter(which).unique(["pid", "id"], keep="first")
        times = events.select("pid", "id", pl.col("start_us").alias(column))
        device = device.join(times, on=["pid", "id"], how="left", maintain_order="left")
    numbered = _THREAD.str.extract_groups(r"^(-?[0-9]+)(?:\.([0-9]+))?$").struct
    return by_name(device).with_columns(
        queue=pl.when(stage.is_null()).then(numbered[0]).otherwise(numbered[1]),
        queued_us=pl.coalesce("queued_us", "called_us"),
    )


# Each tracer's reader, the events that only it writes, and how to have it record the device.
_TRACERS = {
    "TAU": (_tau, _CATEGORY == "TAU", "OpenCL tracing on"),
    "llama.cpp": (
        _llama,
        _THREAD.is_in(["Host", "Device"]) & (_PHASE == "B"),
        "GGML_OPENCL_PROFILING",
    ),
    # PyTorch's profiler has `cpu_op` events too, but they are no enqueue calls.
    "unitrace": (
        _unitrace,
        (_CATEGORY == "gpu_op") | ((_CATEGORY == "cpu_op") & _ENQUEUE.is_not_null()),
        "unitrace --chrome-kernel-logging --chrome-call-logging",
    ),
    "Intercept Layer": (
        _intercept,
        (_PHASE == "X") & (_IS_CALL | pl.col("id").is_not_null())
        | _NAME.str.starts_with("clintercept"),
        "cliloader --chrome-device-timeline --chrome-call-logging",
    ),
}


def _paired(
    device: pl.DataFrame, calls: pl.DataFrame, by: list[str], notes: list[Note]
) -> pl.DataFrame:
    """`device` with the start of each command's call as `queued_us`. Both have `kind` and `call`.

    Nothing links a call to its command, so they pair in order, and only if none is missing.
    """
    # One call unmaps buffers and images alike.
    spelled = command_type(pl.col("call")).str.replace("^unmap.*", "unmap")
    device, calls = (
        each.sort("start_us", maintain_order=True)
        .with_columns(type=pl.when(IS_KERNEL).then(pl.lit(KERNEL)).otherwise(spelled))
        .with_columns(nth=pl.int_range(pl.len()).over(*by, "type"), of=pl.len().over(*by, "type"))
        for each in (device, calls)
    )
    keys = [*by, "type", "of", "nth"]
    table = device.join(
        calls.select(*keys, queued_us="start_us"), keys, "left", maintain_order="left"
    )
    unpaired = table.filter(pl.col("queued_us").is_null())["type"].unique().sort()
    why = "commands have no queued time: they and their enqueue calls differ in number"
    notes += [_CALL_STANDS_IN, *(warning("unpaired", f"{type_} {why}") for type_ in unpaired)]
    return table


def _events(source: Source, notes: list[Note]) -> pl.DataFrame:
    """In file order. `ts` and `dur` are numbers; the rest is text."""
    document = _document(source, notes)
    listed = document.get("traceEvents") if isinstance(document, dict) else document
    if not isinstance(listed, list):
        raise source.error("traceEvents is not a list. Record the trace again")
    events = [event for event in listed if isinstance(event, dict)]
    arguments = (event.get("args") for event in events)
    columns = {field: [event.get(field) for event in events] for field in _FIELDS}
    columns["id"] = [args.get("id") if isinstance(args, dict) else None for args in arguments]
    texts = {name: [v if type(v) is str else None for v in each] for name, each in columns.items()}
    try:
        table = pl.DataFrame(texts, dict.fromkeys(columns, pl.String))
    except UnicodeEncodeError:
        raise source.error("a name holds half of a Unicode pair. Record the trace again") from None
    table = table.with_columns(
        pl.col("ts", "dur").cast(pl.Float64, strict=False).fill_nan(None),
        pl.col("name", "pid", "tid").fill_null("").str.strip_chars(),
    )
    kept = table.filter(~(_PHASE.is_in(["B", "E", "X"]) & pl.col("ts").is_null()))
    notes += counted(len(listed) - len(kept), "events dropped for lack of a time")
    return kept


def _document(source: Source, notes: list[Note]) -> Any:
    """Numbers stay text, because threads 3.1 and 3.10 differ."""
    text = source.text.strip()
    if text.startswith("["):
        events = text.removesuffix("]").rstrip(", \t\r\n")
        if not events.endswith(("}", "[")):
            events = text[: max(text.rfind("},"), 0) + 1]
            notes.append(warning("cut-off", "the last event is cut off, so it was dropped"))
        elif not text.endswith("]"):
            said = "the event array is never closed. That is usual, but may hide a cut-off end"
            notes.append(warning("unclosed", said))
        text = events + "]"
    try:
        return json.loads(text, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return source.load_json(text)  # for its account of what is wrong


def _slices(events: pl.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Complete events and begin-end pairs, in file order, each with `start_us` and `end_us`.

    An end closes the latest open begin on its thread, unless their names differ. The start of one
    of unitrace's flows is kept too, with no end.
    """
    marks = events.with_row_index("row").filter(_PHASE.is_in(["B", "E"]))
    opened: dict[tuple[str, str], list[tuple[int, str]]] = {}
    ends: list[float | None] = events.select(pl.col("ts") + pl.col("dur")).to_series().to_list()
    strays = 0
    for row, phase, name, pid, tid, ts in marks["row", "ph", "name", "pid", "tid", "ts"].rows():
        stack = opened.setdefault((pid, tid), [])
        if phase == "B":
            stack.append((row, name))
        elif stack and name in ("", stack[-1][1]):
            ends[stack.pop()[0]] = ts
        elif len(stack) > 1 and name == stack[-2][1]:  # the inner begin lost its end
            ends[stack.pop(-2)[0]] = ts
        else:
            strays += 1
    table = events.with_columns(start_us="ts", end_us=pl.Series(ends, dtype=pl.Float64))
    flow = (_PHASE == "s") & _CATEGORY.str.contains("Flow_H2D_")
    table = table.filter(_PHASE.is_in(["B", "X"]) | flow)
    unbalanced = strays + table.filter(_PHASE != "s")["end_us"].null_count()
    notes += counted(unbalanced, "unbalanced events (a begin with no end, or the reverse)")
    return table


def _recognises(source: Source) -> bool:
    text = source.head_text.strip()
    # With a lone bracket, a tracer opened its file and had nothing to write.
    has_events = text == "[" or re.search(r'"(ph|traceEvents)"\s*:', text)
    return text.startswith(("[", "{")) and bool(has_events)


def _read(source: Source) -> Parsed:
    notes: list[Note] = []
    if (events := _events(source, notes)).is_empty():
        raise source.error("it holds no events. Check that profiling is on, and record again")
    for name, (commands, is_its_own, how) in _TRACERS.items():
        if events.select(is_its_own.any()).item():
            if (table := commands(_slices(events, notes), notes)).is_empty():
                raise source.error(f"it holds no device commands. Record it with {how}")
            return tidied(source, f"{name} trace", table, notes=notes)
    raise source.error(
        f"a Chrome trace, but not from {', '.join(_TRACERS)}, so its device commands cannot be "
        "told from other events. Write them as a CSV with kind, queued_ns, start_ns and end_ns"
    )


FORMAT = Format("Chrome trace", _recognises, _read)
