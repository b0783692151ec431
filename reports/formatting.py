"""How figures and names are written, in every report."""

import math
from collections.abc import Iterable, Iterator, Mapping

from framecast.models.findings.units import UNIT_NAMES
from framecast.models.metrics import metrics
from framecast.models.quantities import QUANTITIES
from framecast.models.text import printable

MISSING = "-"
_PREFIXES = ("", "k", "M", "G", "T", "P")
# What is no quantity, or is not clear from its quantity's label alone.
_LABELS = {
    **{f"util_{unit}": name for unit, name in UNIT_NAMES.items()},
    **{"gpu": "GPU", "cpu": "CPU", "both": "GPU and CPU", "elsewhere": "CPU or cap"},
    **{"gpu_mhz": "MHz", "logged_mhz": "GPU MHz", "cpu_mhz": "CPU MHz", "gpu_load": "GPU load"},
    **{"target_fps": "target", "frame_ms": "frame ms", "duration_s": "length s"},
    "temperature_c": "temperature °C",
}


def label(name: str) -> str:
    """What an id is called on an axis, above a column or on a page."""
    if name in _LABELS:
        return _LABELS[name]
    if name in QUANTITIES:
        return QUANTITIES[name].label
    return metrics()[name].names[0] if name in metrics() else name


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def plain(value: object) -> str:
    if value is None:
        return MISSING
    return number(value) if isinstance(value, float) else str(value)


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


def percent(value_pct: float | None) -> str:
    return MISSING if value_pct is None else f"{value_pct:z.1f}%"


def signed(value_pct: float | None) -> str:
    return MISSING if value_pct is None else f"{value_pct:+z.1f}%"


def span(low: float | None, high: float | None) -> str:
    if low is None:
        return MISSING if high is None else f"up to {number(high)}"
    if high is None:
        return f"from {number(low)}"
    return number(low) if number(low) == number(high) else f"{number(low)}-{number(high)}"


def shared(said: Mapping[str, Iterable[str]]) -> Iterator[tuple[list[str], list[str]]]:
    """From what is said of each name, the names of which the same is said, and what that is."""
    owners: dict[str, list[str]] = {}
    for name, texts in said.items():
        for text in dict.fromkeys(texts):
            owners.setdefault(text, []).append(name)
    for names in dict.fromkeys(map(tuple, owners.values())):
        yield list(names), [text for text, own in owners.items() if tuple(own) == names]


def shortened(text: str, longest: int) -> str:
    """`text` as it can be shown. The middle gives way, since names tend to differ at the end."""
    text = printable(text)
    if len(text) <= longest:
        return text
    return f"{text[: longest // 2]}…{text[-((longest - 1) // 2) :]}"
