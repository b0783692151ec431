"""Each device's CPU score: its chip's, else that of its nearest kin, with a wider deviation."""

import math
from functools import cache

from framecast.models.devices.catalogue import Device, builtin_catalogue

# Deviations of ln score, from leaving out each of the scored chips in turn: where the kin has the
# same GPU, and where it has only a like GPU speed.
_SAME_GPU_SD, _LIKE_SPEED_SD = 0.11, 0.33
# For a device of which nothing is known: the median of the scored chips, and their deviation.
_USUAL = 644.0, 0.66


def cpu_score(device: Device) -> tuple[float, float]:
    """Geekbench 5 on one core, and the deviation of its log."""
    if device.cpu_score:
        return device.cpu_score, _SAME_GPU_SD * (device.matched_by == "gpu")
    speed = device.speed()
    return _of_kin(device.gpu, speed.value) if speed else _USUAL


@cache
def _scored() -> list[tuple[str | None, float, float]]:
    chips = ((each, each.speed()) for each in builtin_catalogue().rows.values())
    return [
        (each.gpu, speed.value, each.cpu_score) for each, speed in chips if speed and each.cpu_score
    ]


@cache
def _of_kin(gpu: str | None, speed: float) -> tuple[float, float]:
    kin = [each for each in _scored() if gpu and each[0] == gpu]
    *_, score = min(kin or _scored(), key=lambda each: abs(math.log(each[1] / speed)))
    return score, _SAME_GPU_SD if kin else _LIKE_SPEED_SD
