"""How figures and names are written, in every report."""

import math

from framecast.models.findings.units import UNIT_NAMES
from framecast.models.quantities import QUANTITIES
from framecast.models.text import printable

MISSING = "-"
_PREFIXES = ("", "k", "M", "G", "T", "P")
# Series that are no quantities.
_LABELS = {
    "gpu_mhz": "MHz",
    "target_fps": "target",
    "logged_mhz": "clock MHz",
    **{f"util_{unit}": f"{name} load %" for unit, name in UNIT_NAMES.items()},
}


def label(name: str) -> str:
    """What a quantity or a series is called on an axis or above a column."""
    return QUANTITIES[name].label if name in QUANTITIES else _LABELS.get(name, name)


def number(value: float | None) -> str:
    """Three or four significant digits, with an SI prefix from 10,000 up: 99.3M, 6.66, 1920."""
    if value is None or not math.isfinite(value):
        return MISSING
    if abs(value) < 1e4:
        return f"{value:.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    rounded = float(f"{value:.3g}")
    step = min(int(math.log10(abs(rounded)) // 3), len(_PREFIXES) - 1)
    return f"{rounded / 1000**step:.3g}{_PREFIXES[step]}"


def unprefixed(value: float | None) -> str:
    """For a figure before a unit such as ms, which an SI prefix would run into."""
    return f"{value:,.0f}" if value and value >= 1000 else number(value)


def percent(value_pct: float | None, *, signed: bool = False) -> str:
    return MISSING if value_pct is None else f"{value_pct:{'+' if signed else ''}z.1f}%"


def span(low: float | None, high: float | None) -> str:
    if low is None:
        return MISSING if high is None else f"up to {number(high)}"
    if high is None:
        return f"from {number(low)}"
    return number(low) if number(low) == number(high) else f"{number(low)}-{number(high)}"


def shortened(text: str, longest: int) -> str:
    """`text` as it can be shown. The middle gives way, since names tend to differ at the end."""
    # A file's name may hold bytes that are no character.
    text = printable(text).encode(errors="backslashreplace").decode()
    if len(text) <= longest:
        return text
    return f"{text[: longest // 2]}…{text[-((longest - 1) // 2) :]}"
