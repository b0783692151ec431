"""What a recording holds. Users keep these files: a change that old readers would misread needs a
new version, and version 1 must stay readable."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from framecast.models.notes import Note, note, warning

# Version 2 added the target, the cap and the logs `threads` and `scenes`.
VERSION = 2
LONGEST_S = 24 * 3600
TRACE = "perfetto.pftrace"
KGSL = "/sys/class/kgsl/kgsl-3d0"
# What a game writes to logcat before a scene's name.
SCENE_MARK = "framecast-scene:"
_NO_COUNTERS = "GPU counters", "nothing shows which unit of the GPU is the limit"
# What a message calls a source that is missing, and what its lack costs.
_LACKS = {
    "vrapi": ("VrApi", "there is no frame rate or GPU time"),
    "ovrgpuprofiler": _NO_COUNTERS,
    "gpu_counters": _NO_COUNTERS,
    "surfaceflinger": ("polled frames", "the verdict rests on the trace's frames, if it has any"),
    "gpu": ("GPU load", "GPU time comes from the trace or not at all"),
    "gpu_clock": ("GPU clock", "unless the trace has it, give --gpu-mhz or the highest is assumed"),
    "cpu": ("CPU load", "a full core goes unseen"),
    "threads": ("CPU time of threads", "a slow thread goes unseen, and predictions lack the CPU"),
    "thermal": ("thermal state", "throttling shows only in the GPU's clock"),
    "battery": ("battery", "there is no power or battery life"),
    "power": ("power or battery life", "record over Wi-Fi (`adb pair`) if you need them"),
    "perfetto": ("Perfetto trace", "the frames that a poll misses stay unobserved"),
    "scenes": ("logcat", "the game cannot mark its scenes"),
}

# `unfinished` stays where the recorder itself was killed.
Ending = Literal["time", "stopped", "app-ended", "device-lost", "full", "unfinished"]
_EARLY = {
    "app-ended": "the app ended or was killed",
    "device-lost": "the connection to the device was lost",
    "full": "the recording reached the largest size that can be read",
    "unfinished": "the recorder was killed or failed",
}


class Device(msgspec.Struct, kw_only=True):
    serial: str
    manufacturer: str | None = None
    model: str | None = None
    # `ro.soc.model`, from Android 12 on, and `ro.board.platform`.
    chip: str | None = None
    platform: str | None = None
    # An Adreno's `gpu_model`, for a chip that is newer than the catalogue.
    gpu: str | None = None
    android: str | None = None


class Screen(msgspec.Struct):
    width: int
    height: int


class Manifest(msgspec.Struct, kw_only=True):
    version: int = VERSION
    recorder: str
    package: str
    app_version: str | None = None
    # Empty where the device cannot list them.
    pids: list[int]
    device: Device
    screen: Screen | None = None
    labels: dict[str, str] = {}
    target_fps: Annotated[float, msgspec.Meta(gt=0)] | None = None
    fps_cap: Annotated[float, msgspec.Meta(ge=0)] | None = None
    started: datetime
    seconds: float | None = None
    ending: Ending = "unfinished"
    # The sources that were started, and for others, or for a part of one, why not.
    sources: list[str] = []
    missing: dict[str, str] = {}
    # Those that are not empty, so that a lost one is noticed.
    files: list[str] = []


class Output(msgspec.Struct, omit_defaults=True):
    """One line of a log: what the phone printed, and when it had arrived."""

    time_s: Annotated[float, msgspec.Meta(ge=0, le=2 * LONGEST_S)]
    text: str
    # The layer or file that was asked about.
    about: str = ""


def log_name(source: str) -> str:
    return f"{source}.jsonl"


def early_end(manifest: Manifest) -> list[Note]:
    """A warning, unless the recording ended when it was asked to."""
    if manifest.ending not in _EARLY:
        return []
    when = "" if manifest.seconds is None else f" after {manifest.seconds:.0f} s"
    return [warning("ended-early", f"{_EARLY[manifest.ending]}{when}; all up to then was kept")]


def not_collected(missing: dict[str, str]) -> list[Note]:
    known = ((*_LACKS[source], why) for source, why in missing.items() if source in _LACKS)
    return [note("not-collected", f"No {title}: {why}. So {cost}.") for title, cost, why in known]
