"""framecast's public names: a function for each command, `read`, `report` and `InputError`.

Each is imported on first use, so that importing the package loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from framecast.api import commands as _commands

if TYPE_CHECKING:
    from framecast.api.advise import advise as advise
    from framecast.api.analyze import analyze as analyze
    from framecast.api.calibrate import calibrate as calibrate
    from framecast.api.check import check as check
    from framecast.api.convert import convert as convert
    from framecast.api.devices import devices as devices
    from framecast.api.diff import diff as diff
    from framecast.api.offload import offload as offload
    from framecast.api.predict import predict as predict
    from framecast.api.tiers import tiers as tiers
    from framecast.api.timeline import timeline as timeline
    from framecast.api.trend import trend as trend
    from framecast.api.validate import validate as validate
    from framecast.fleet.running import run_fleet as run_fleet
    from framecast.models.errors import InputError as InputError
    from framecast.parsers.registry import read as read
    from framecast.record.running import run_record as run_record
    from framecast.reports.document import report as report

_HOMES = {
    **{each.public_name: each.home for each in _commands.COMMANDS.values()},
    "InputError": "framecast.models.errors",
    "report": "framecast.reports.document",
    "read": "framecast.parsers.registry",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
