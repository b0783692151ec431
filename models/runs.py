"""What a user says about a run, and the arrays that its readings come in."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Series = dict[str, Floats]
# Start and end in seconds. Either may be infinite.
Window = tuple[float, float]
# From a median absolute deviation to the standard deviation of normal scatter.
MAD_TO_SIGMA = 1.4826


class Stream(NamedTuple):
    """One metric's readings, in time order."""

    time_s: Floats
    value: Floats


Streams = dict[str, Stream]


@dataclass(frozen=True)
class Conditions:
    """What the user says about a capture. None leaves it to the file, then to the device."""

    device: str | None = None
    gpu_mhz: float | None = None
    fps: float | None = None
    fps_cap: float | None = None
    process: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    period_s: float | None = None
    idle_pct: float | None = None
    mem_gbs: float | None = None
    width: float | None = None
    height: float | None = None
    cpu_mhz: float | None = None
    encoding: str | None = None
    target_fps: float | None = None
    # The time to use and to leave out. A text is a glob for scenes.
    windows: tuple[Window, ...] = ()
    scenes: tuple[str, ...] = ()
    skips: tuple[Window | str, ...] = ()
    # A metric's id, and the header of its column.
    columns: tuple[tuple[str, str], ...] = ()

    @property
    def due_s(self) -> float | None:
        """The middle of the last window with both ends. A run that stops sooner was cut short."""
        windows = [*self.windows, (self.start_s, self.end_s)]
        middles = [(max(a, 0) + b) / 2 for a, b in windows if a is not None and b and b < np.inf]
        return None if self.scenes or self.skips else max(middles, default=None)

    @property
    def is_windowed(self) -> bool:
        is_cut = self.start_s is not None or self.end_s is not None
        return bool(is_cut or self.windows or self.scenes or self.skips)


def median(values: Floats) -> float:
    """The median of the numbers in `values`, or NaN. Five times faster than `nanmedian`."""
    known = values[np.isfinite(values)]
    if not known.size:
        return np.nan
    middle = (known.size - 1) // 2, known.size // 2
    known.partition(middle)
    return float(known.item(middle[0]) / 2 + known.item(middle[1]) / 2)
