"""Tells a figure in a neighbouring unit, which is a thousand times off, from a real one."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    """What real runs show, in `unit`. `ladder` lists the units that are confused with it."""

    unit: str
    least: float
    most: float
    # Each is a thousand times the one before.
    ladder: tuple[str, ...]

    def factor(self, unit: str) -> float:
        """From `unit` to this one."""
        return 1000.0 ** (self.ladder.index(unit) - self.ladder.index(self.unit))

    def likely_unit(self, value: float) -> str | None:
        """The nearest unit in which `value` is a real figure."""
        units = sorted(self.ladder, key=lambda unit: abs(math.log(self.factor(unit))))
        return next((u for u in units if self.least <= value * self.factor(u) <= self.most), None)

    def doubt(self, name: str, value: float) -> str:
        """What to say of a value outside the span."""
        unit = self.likely_unit(value) or "another unit"
        return f"{name} is read as {value:g} {self.unit}, which looks like {unit}. Check the unit"


_HERTZ, _SECONDS = ("Hz", "kHz", "MHz", "GHz"), ("ns", "us", "ms", "s")
CLOCK_MHZ = Span("MHz", 10, 10_000, _HERTZ)
CLOCK_HZ = Span("Hz", 1e7, 1e10, _HERTZ)
BANDWIDTH_GBS = Span("GB/s", 0.2, 2_000, ("B/s", "kB/s", "MB/s", "GB/s", "TB/s"))
GFLOPS = Span("GFLOPS", 8, 200_000, ("FLOPS", "kFLOPS", "MFLOPS", "GFLOPS", "TFLOPS"))
# A count of frames is about 60 times the FPS. No result is this many times its device's usual.
FRAMES_GAP, MOST_FPS = 8, 1_500
# GPU time can pass a frame's, where the GPU works on several at once, but not this many times.
MOST_BUSY = 10
# With GPU time in seconds, even a GPU-bound run seems busy for only a thousandth of the time.
BUSY_SHARES = (0.0012, MOST_BUSY)
# The lightest frames that were measured take 0.4 ms, and the heaviest 1.4 s.
FRAME_MS = Span("ms", 0.1, 2_000, _SECONDS)
PERIOD_S = Span("s", 0.001, 30, _SECONDS)
# By the column of a run sheet.
SPANS = {
    "gpu_mhz": CLOCK_MHZ,
    "cpu_mhz": CLOCK_MHZ,
    "mem_gbs": BANDWIDTH_GBS,
    "time_ms": FRAME_MS,
    "period_s": PERIOD_S,
}
# Also a count of frames that was typed in place of a rate.
FPS = Span("FPS", 0.1, 10 * MOST_FPS, ("FPS",))
# Frames or MTexels/s. No GFXBench run scores a handful of them to three decimals.
SCORE_COUNT = Span("frames", 1_000, 1e6, ("frames",))
PIXELS = Span("px", 16, 16_000, ("px",))
SHARE_PCT = Span("%", 0, 100, ("%",))
# Less than a clock cycle, and over three times the slowest launch that clpeak found on an Adreno.
COST_US = Span("us", 1e-4, 1e3, _SECONDS)
# The usual reading of a capture, by metric id. No display shows over 1,000 frames a second.
READING_SPANS = {
    "fps": FPS,
    "frame_ms": Span("ms", 1, 2_000, _SECONDS),
    "gpu_time_ms": FRAME_MS,
    "cpu_ms": FRAME_MS,
    # No GPU spends a second on every other surface of a Trace.
    "surface_us": Span("us", 0.1, 1e6, _SECONDS),
}
