"""`offload`: a job on the chip against the same job in the cloud."""

from collections.abc import Iterator, Mapping
from typing import Unpack

import polars as pl

from framecast.api.options import TextFiles
from framecast.api.results import Result, public
from framecast.models.compute import offload as model
from framecast.models.compute.offload import INPUTS, unit_of
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning
from framecast.models.schemas import Schema
from framecast.models.text import as_text
from framecast.parsers.io.inputs import Input, name_of

OFFLOAD: Schema = dict.fromkeys(("radio", "scenario", "quantity", "unit"), pl.String())
OFFLOAD |= {"value": pl.Float64(), "basis": pl.String()}


def run(
    trace: Input | None = None,
    *,
    chip_ms: float | None = None,
    chip_w: float | None = None,
    up_kb: float | None = None,
    down_kb: float | None = None,
    up_mbps: float | None = None,
    down_mbps: float | None = None,
    wait_ms: float | None = None,
    server_ms: float | None = None,
    batch: int | None = None,
    requests: int | None = None,
    interval_s: float | None = None,
    radio: str = "lte",
    base_mw: float | None = None,
    up_mw_per_mbps: float | None = None,
    down_mw_per_mbps: float | None = None,
    promotion_mw: float | None = None,
    promotion_ms: float | None = None,
    tail_mw: float | None = None,
    tail_ms: float | None = None,
    **options: Unpack[TextFiles],
) -> Result:
    """Energy and latency on the chip and in the cloud, their break-even points, and the inputs.

    The chip's time for one job is `chip_ms`, or the span of the compute trace `trace`.
    A value that is needed and has neither a source nor a default raises `InputError`.
    """
    arguments = locals()
    given = {name: (arguments[name], model.GIVEN) for name in INPUTS if arguments[name] is not None}
    constants, notes = model.find_radio(radio), list[Note]()
    if trace is not None and chip_ms is not None:
        raise InputError("give a trace or --chip-ms, not both")
    if trace is not None:
        given["chip_ms"], notes = _time_of(trace, options.get("encoding"))
    inputs = model.gather(given, constants)
    if unused := [model.flag(name) for name in given if name not in inputs]:
        text = f"{', '.join(unused)}: no effect with the other values given"
        notes.append(warning("unused-option", text))
    rows = [(constants["label"], *row) for row in _rows(inputs)]
    return Result(table=pl.DataFrame(rows, schema=OFFLOAD, orient="row"), notes=notes)


offload = public("offload", run)


def _time_of(trace: Input, encoding: str | None) -> tuple[model.Input, list[Note]]:
    from framecast.api.timeline import load_trace
    from framecast.models.compute.summary import totals

    name, notes = as_text(name_of(trace)), list[Note]()
    values = {row.quantity: row.value for row in totals(load_trace(trace, notes, encoding)[0])}
    if span_ms := values.get("span_ms"):
        return (span_ms, f"the span of {name}"), notes
    if kernel_ms := values.get("kernel_ms"):
        text = f"{name} has no timestamps, so the chip's time leaves out gaps and copies"
        notes.append(warning("no-timestamps", text))
        return (kernel_ms, f"the kernel time of {name}"), notes
    raise InputError(f"{name} times no commands. Give the chip's time with --chip-ms instead")


def _rows(inputs: Mapping[str, model.Input]) -> Iterator[tuple[object, ...]]:
    case = dict.fromkeys(INPUTS, 0.0) | {name: value for name, (value, _) in inputs.items()}
    left_out = " or ".join(state for state in model.WAKING if not case[f"{state}_ms"])
    bound = {("cloud", "energy_j"): f"a lower bound, with no {left_out}"} if left_out else {}
    if not case["promotion_ms"]:
        bound["cloud", "latency_ms"] = "a lower bound, with no promotion"
    for scenario, cost in (("chip", model.on_chip(case)), ("cloud", model.in_cloud(case))):
        for quantity, value in cost.items():
            yield scenario, quantity, unit_of(quantity), value, bound.get((scenario, quantity))
    for quantity, point in (
        ("energy_up_mbps", model.break_even_up_mbps(case, "energy_j")),
        ("latency_up_mbps", model.break_even_up_mbps(case, "latency_ms")),
        ("energy_batch", model.break_even_batch(case)),
    ):
        yield "break_even", quantity, unit_of(quantity), point, "never" if point is None else None
    yield from (("input", name, unit_of(name), *each) for name, each in inputs.items())
