"""What a prediction is asked for."""

import math
from dataclasses import dataclass

from framecast.models.errors import InputError
from framecast.models.schemas import UNITS

UNITS_MODEL, GFLOPS_MODEL = MODELS = ("units", "gflops")
SOLVE_PIXELS, SOLVE_CLOCK = SOLVES = ("pixel-scale", "gpu-mhz")
# A factor on the work beyond this, up or down, is a slip of the keyboard.
LARGEST_FACTOR = 1e6


@dataclass(frozen=True)
class Work:
    """A change to what each frame does, on every target."""

    # Pairs of a unit and the factor on its work.
    scale: tuple[tuple[str, float], ...] = ()
    # The share of the full-precision ALU work that moves to half precision.
    fp16: float = 0.0

    def __post_init__(self) -> None:
        for unit, factor in self.scale:
            if unit not in UNITS:
                raise InputError(f'--scale: no unit "{unit}". The units are {", ".join(UNITS)}')
            _check_factor(f"--scale {unit}", factor)
        if not 0 <= self.fp16 <= 1:
            raise InputError(f"--fp16: expected a share from 0 to 1, got {self.fp16:g}")

    def factor(self, unit: str) -> float:
        return math.prod(factor for scaled, factor in self.scale if scaled == unit)


@dataclass(frozen=True)
class Targets:
    """The options of `predict` that describe the target. None keeps the default."""

    to: tuple[str, ...] = ()
    to_mhz: float | None = None
    to_mem_gbs: float | None = None
    to_fps_cap: float | None = None
    # None keeps the source's size, or between headsets takes each one's default eye buffer.
    pixel_scale: float | None = None
    target_fps: float | None = None
    model: str = UNITS_MODEL
    work: Work = Work()
    sweep: bool = False
    solve: str | None = None
    to_cpu_mhz: float | None = None

    def __post_init__(self) -> None:
        for name in ("to_mhz", "to_mem_gbs", "to_cpu_mhz", "pixel_scale", "target_fps"):
            if (value := getattr(self, name)) is not None:
                _check_factor(f"--{name.replace('_', '-')}", value)
        if self.to_fps_cap:
            _check_factor("--to-fps-cap", self.to_fps_cap)
        if self.model not in MODELS:
            raise InputError(f'--model: expected {" or ".join(MODELS)}, got "{self.model}"')
        if self.solve not in (None, *SOLVES):
            raise InputError(f'--solve: expected {" or ".join(SOLVES)}, got "{self.solve}"')
        if self.solve and self.target_fps is None:
            raise InputError("--solve needs the frame rate to hold. Give --target-fps")
        if self.to_mhz is not None and (self.sweep or self.solve == SOLVE_CLOCK):
            raise InputError("--sweep and --solve gpu-mhz choose the clock. Drop --to-mhz")
        if self.sweep and self.solve == SOLVE_CLOCK:
            raise InputError("--solve gpu-mhz picks one step of the sweep. Drop one of the two")
        if self.solve == SOLVE_PIXELS and self.pixel_scale not in (None, 1):
            raise InputError("--solve pixel-scale chooses the scale. Drop --pixel-scale")

    @property
    def sets_clock(self) -> bool:
        return self.to_mhz is not None or self.sweep or self.solve == SOLVE_CLOCK

    @property
    def sets_size(self) -> bool:
        return self.pixel_scale is not None or self.solve == SOLVE_PIXELS

    @property
    def has_what_if(self) -> bool:
        """Whether anything but the device is to differ from the runs."""
        changes = (self.to_mem_gbs, self.to_cpu_mhz, self.to_fps_cap, self.pixel_scale, self.solve)
        return self.sets_clock or self.work != Work() or any(each is not None for each in changes)


def _check_factor(option: str, value: float) -> None:
    if not 1 / LARGEST_FACTOR <= value <= LARGEST_FACTOR:
        span = f"{1 / LARGEST_FACTOR:f} to {LARGEST_FACTOR:.0f}"
        raise InputError(f"{option}: expected a number from {span}, got {value:g}")
