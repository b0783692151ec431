"""The report of `offload`."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from framecast.api.results import Result
from framecast.models.compute.offload import DEFAULT, GIVEN, LEFT_OUT, WAKING, flag
from framecast.models.text import counted
from framecast.reports.charts import Marks
from framecast.reports.columns import Columns, Table
from framecast.reports.formatting import unprefixed
from framecast.reports.report import Details, Headline, Notes, Paragraph, Part, Report, noted

_LINES = {
    "energy_j": "Energy, J",
    "promotion_j": "  promotion",
    "upload_j": "  upload",
    "wait_j": "  wait",
    "download_j": "  download",
    "tail_j": "  tail",
    "latency_ms": "Latency, ms",
}


def build(result: Result) -> Report:
    table = result.table
    chip, cloud, even, inputs = (
        dict(table.filter(scenario=scenario).select("quantity", "value").iter_rows())
        for scenario in ("chip", "cloud", "break_even", "input")
    )
    radio = table["radio"][0]
    energy, latency = _verdict(chip, cloud, radio, bool(_left_out(inputs)))
    lines = [(label, chip.get(name), cloud[name]) for name, label in _LINES.items()]
    rows = pl.DataFrame(lines, ["line", "chip", "cloud"], orient="row")
    columns: Columns = {
        _traffic(inputs): "line",
        "Chip": (lambda value: "" if value is None else unprefixed(value), "chip"),
        f"Cloud, {radio}": (unprefixed, "cloud"),
    }
    parts: list[Part] = [
        Headline(energy),
        Paragraph(latency, strong=True),
        Table(rows, columns),
        Details([_energy(chip, cloud)]),
        Notes(list(_break_even(even)), "The cloud breaks even"),
        Notes(list(_assumed(table.filter(scenario="input"), inputs)), "Assumed"),
    ]
    return Report("offload", [*parts, *noted(result.notes)], subject=radio)


def _energy(chip: Mapping[str, float], cloud: Mapping[str, float]) -> Table:
    parts = {f"cloud:{label[1:]}": cloud[name] for name, label in _LINES.items() if label[0] == " "}
    bars = {"chip": chip["energy_j"], "cloud": cloud["energy_j"], **parts}
    rows = pl.DataFrame({"part": list(bars), "J": list(bars.values())})
    return Table(rows, {"part": "part", "J": "J"}, "Energy", chart=Marks("J", "part", "J"))


def _verdict(
    chip: Mapping[str, float], cloud: Mapping[str, float], radio: str, lower_bound: bool
) -> tuple[str, str]:
    def sentence(quantity: str, unit: str, better: str, same: str) -> str:
        sides = {"The chip": chip[quantity], f"The cloud over {radio}": cloud[quantity]}
        (winner, low), (_, high) = sorted(sides.items(), key=lambda side: side[1])
        if math.isclose(low, high) or unprefixed(low) == unprefixed(high):
            return f"Both {same}: {unprefixed(low)} {unit}."
        return f"{winner} {better}: {unprefixed(low)} {unit} against {unprefixed(high)} {unit}."

    # A lower bound can show that the cloud loses, but not that it wins.
    takes = "may take" if lower_bound and cloud["energy_j"] < chip["energy_j"] else "takes"
    energy = sentence("energy_j", "J", f"{takes} less energy", "take the same energy")
    if lower_bound:
        energy += " The cloud's figure is a lower bound."
    return energy, sentence("latency_ms", "ms", "answers sooner", "answer in the same time")


def _traffic(inputs: Mapping[str, float]) -> str:
    requests, jobs = int(inputs["requests"]), int(inputs["batch"])
    traffic = f"{counted(requests, 'request')} of {counted(jobs, 'job')}"
    return f"{traffic}, {inputs['interval_s']:g} s apart" if "interval_s" in inputs else traffic


def _break_even(even: Mapping[str, Any]) -> Iterator[str]:
    for measure in ("energy", "latency"):
        mbps = even[f"{measure}_up_mbps"]
        speed = mbps and f"from an uplink of {unprefixed(mbps)} Mbit/s"
        yield f"on {measure} {speed or 'never, however fast the link'}"
    size = even["energy_batch"] and f"from a batch of {even['energy_batch']:,.0f} in a lone request"
    yield f"on energy {size or 'never, however large the batch'}"


def _left_out(inputs: Mapping[str, float]) -> list[str]:
    return [part for part in WAKING if not inputs[f"{part}_ms"]]


def _assumed(rows: pl.DataFrame, inputs: Mapping[str, float]) -> Iterator[str]:
    for (basis,), own in rows.group_by("basis", maintain_order=True):
        if basis not in (GIVEN, LEFT_OUT):
            settings = (f"{flag(name)}={inputs[name]:g}" for name in own["quantity"])
            yield f"{'By default' if basis == DEFAULT else f'From {basis}'}: {' '.join(settings)}"
    if left_out := _left_out(inputs):
        flags = ", ".join(flag(f"{state}_{unit}") for state in left_out for unit in ("ms", "mw"))
        yield (
            f"With no {' or '.join(left_out)}, the cloud's figures are lower bounds, and it breaks "
            f"even no sooner than this. For the whole, give {flags}."
        )
    if inputs["requests"] > 1:
        yield "Requests are served one at a time. Energy is their sum; latency is the worst one's."
    yield "Nothing else keeps the radio awake, and the server's energy is not counted."
