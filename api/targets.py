"""The options that say what to predict for. `fleet` reads them without loading the estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from framecast.api.options import Capture, several
from framecast.models.predict.targets import Targets


class CaptureAndTarget(Capture, total=False):
    """Each option of the target becomes a field of `Targets`."""

    to: Sequence[str] | str
    to_mhz: float | None
    to_mem_gbs: float | None
    to_cpu_mhz: float | None
    to_fps_cap: float | None
    pixel_scale: float | None
    target_fps: float | None
    model: str


def targets_of(options: Mapping[str, Any], **what_ifs: Any) -> Targets:
    given = {each.name: options[each.name] for each in fields(Targets) if each.name in options}
    given["to"] = several(given.get("to"))
    if "model" in given:
        given["model"] = given["model"].lower()
    return Targets(**given, **what_ifs)
