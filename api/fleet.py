"""The result of `fleet`. The batch run that makes it is in `framecast.fleet`."""

from dataclasses import dataclass
from pathlib import Path

from framecast.api.results import Result
from framecast.models.devices.catalogue import Catalogue
from framecast.parsers.fleet_output import FleetOutput


@dataclass(frozen=True, kw_only=True)
class FleetRun(Result):
    """`output` leaves out the series. A file is `read` now, or `reused` from an earlier run."""

    output: FleetOutput
    folder: Path
    catalogue: Catalogue
    target_fps: float | None = None
    read: int = 0
    reused: int = 0
