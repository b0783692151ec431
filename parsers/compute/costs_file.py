"""A costs file: what rewrites cost on one device, as `record/opencl_costs.py` writes it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from framecast.models.compute.costs import Cost, overridden
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning
from framecast.models.records import Text, check_version, convert
from framecast.models.text import as_text
from framecast.models.units import COST_US
from framecast.parsers.io.toml import read_toml

VERSION = 1
_Given = Annotated[
    float | tuple[float, float, float],
    Meta(description="a number, or [low, likeliest, high], without quotes or a unit"),
]


class _File(Struct):
    version: int
    costs: dict[str, _Given]
    device: Text | None = None


def read_costs(path: Path | str, costs: Mapping[str, Cost], notes: list[Note]) -> dict[str, Cost]:
    """`costs`, with those of the file in place of their namesakes. Warnings go to `notes`."""
    document = read_toml(path)
    check_version(document, VERSION, str(path), "costs")
    if misplaced := [key for key in document if key.casefold() in costs]:
        raise InputError(f"{path}: {misplaced[0]} belongs below a [costs] line")
    file = convert(document, _File, str(path))
    try:
        read = overridden(costs, file.costs, file.device or as_text(Path(path).name))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for name, cost in read.items():
        unusual = cost.value and not COST_US.least <= cost.value <= COST_US.most
        if cost is not costs[name] and cost.unit == "us" and unusual:
            text = f"{name} = {cost.value:g} is unlike any device's. Is it in microseconds?"
            notes.append(warning("unusual-cost", text).about(path))
    return read
