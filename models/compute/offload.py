"""Energy and latency of jobs on the chip, and of sending them over a radio.

A transfer draws base + slope x Mbit/s. After each one the radio stays at tail power for
`tail_ms`, and once it has gone idle the next transfer waits for a promotion.
A wait for the server is at tail power too. Requests are served one at a time, and the time to
gather a batch, the server's energy and other apps' traffic are not counted.
"""

import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from importlib.resources import files
from typing import Any

from framecast.models.errors import InputError

# The break-even searches look this far; past it the answer is "never".
_SLOWEST_MBPS, _FASTEST_MBPS = 1e-9, 1e9
_LARGEST_BATCH = 10**9
_J_PER_MW_MS = 1e-6
_BITS_PER_BYTE = 8
GIVEN, DEFAULT, LEFT_OUT = "given", "default", "no source, so left out"
# The radio's states that cost energy besides a transfer.
WAKING = ("promotion", "tail")
# By how a name ends.
_UNITS = {"mw_per_mbps": "mW/Mbps", "mbps": "Mbit/s", "kb": "kB", "batch": "jobs"}
_UNITS |= {"requests": "requests", "ms": "ms", "s": "s", "mw": "mW", "w": "W", "j": "J"}
_DEFAULTS = {"down_kb": 0, "server_ms": 0, "batch": 1, "requests": 1}
COUNTS = ("batch", "requests")
_ABOVE_ZERO = ("chip_ms", "chip_w", "up_kb", "up_mbps", "down_mbps", "base_mw", *COUNTS)
# Wide enough for any phone, and narrow enough that no product of these overflows.
_SMALLEST, _LARGEST = 1e-9, 1e9
# A value has no effect, and so is not asked for, while another one has this value.
_UNUSED_WHEN = {
    "down_mbps": ("down_kb", 0),
    "down_mw_per_mbps": ("down_kb", 0),
    "interval_s": ("requests", 1),
    "promotion_mw": ("promotion_ms", 0),
    "tail_mw": ("tail_ms", 0),
}
_OF_THE_RADIO = ("base_mw", "promotion_mw", "promotion_ms", "tail_mw", "tail_ms")


@dataclass(frozen=True)
class Case:
    """All that the comparison rests on. Sizes and times are of one job, but for `wait_ms`."""

    chip_ms: float
    chip_w: float
    up_kb: float
    down_kb: float
    up_mbps: float
    down_mbps: float
    wait_ms: float
    server_ms: float
    batch: int
    requests: int
    interval_s: float
    base_mw: float
    up_mw_per_mbps: float
    down_mw_per_mbps: float
    promotion_mw: float
    promotion_ms: float
    tail_mw: float
    tail_ms: float


INPUTS = tuple(each.name for each in fields(Case))


@dataclass(frozen=True)
class Cost:
    """Energy over all requests, and the latency of the slowest."""

    energy_j: float
    latency_ms: float


@dataclass(frozen=True)
class CloudCost(Cost):
    promotion_j: float
    upload_j: float
    wait_j: float
    download_j: float
    tail_j: float
    promotions: int


def _backlog_ms(request_ms: float, case: Case) -> float:
    """Requests are served one at a time, so the last one waits if they come faster than that."""
    return (case.requests - 1) * max(request_ms - 1000 * case.interval_s, 0)


def on_chip(case: Case) -> Cost:
    request_ms = case.batch * case.chip_ms
    energy_j = case.requests * request_ms / 1000 * case.chip_w
    return Cost(energy_j, request_ms + _backlog_ms(request_ms, case))


def _transfer_ms(size_kb: float, mbps: float) -> float:
    return size_kb * _BITS_PER_BYTE / mbps if size_kb else 0.0  # 1 Mbit/s is 1 kbit/ms


def _wake_ups(request_ms: float, case: Case) -> tuple[int, float]:
    """How many requests find the radio idle, and its time in the tail between and after requests.

    Request k after a promotion starts at max(k x interval, promotion + k x request), so the gap
    before it is min(slack, k x slack - promotion), where slack = interval - request. The first
    gap that outlasts the tail ends the burst, and the pattern repeats.
    """
    slack_ms = 1000 * case.interval_s - request_ms
    per_burst = case.requests
    if slack_ms > case.tail_ms:
        per_burst = min(per_burst, math.floor((case.tail_ms + case.promotion_ms) / slack_ms) + 1)

    def tail_ms(requests: int) -> float:
        return max((requests - 1) * slack_ms - case.promotion_ms, 0) + case.tail_ms

    bursts, rest = divmod(case.requests, per_burst)
    return bursts + bool(rest), bursts * tail_ms(per_burst) + (tail_ms(rest) if rest else 0)


def in_cloud(case: Case) -> CloudCost:
    up_ms = _transfer_ms(case.batch * case.up_kb, case.up_mbps)
    down_ms = _transfer_ms(case.batch * case.down_kb, case.down_mbps)
    wait_ms = case.wait_ms + case.batch * case.server_ms
    reply_finds_it_idle = wait_ms > case.tail_ms
    request_ms = up_ms + wait_ms + reply_finds_it_idle * case.promotion_ms + down_ms
    wake_ups, tail_ms = _wake_ups(request_ms, case)
    promotions = wake_ups + reply_finds_it_idle * case.requests
    parts_mw_ms = {
        "promotion_j": promotions * case.promotion_mw * case.promotion_ms,
        "upload_j": case.requests * up_ms * (case.base_mw + case.up_mw_per_mbps * case.up_mbps),
        "wait_j": case.requests * min(wait_ms, case.tail_ms) * case.tail_mw,
        "download_j": (
            case.requests * down_ms * (case.base_mw + case.down_mw_per_mbps * case.down_mbps)
        ),
        "tail_j": tail_ms * case.tail_mw,
    }
    parts_j = {part: mw_ms * _J_PER_MW_MS for part, mw_ms in parts_mw_ms.items()}
    latency_ms = case.promotion_ms + request_ms + _backlog_ms(request_ms, case)
    return CloudCost(sum(parts_j.values()), latency_ms, promotions=promotions, **parts_j)


def break_even_up_mbps(case: Case, measure: Callable[[Cost], float]) -> float | None:
    """The uplink speed from which the cloud is no worse, with the downlink changing in step."""
    chip = measure(on_chip(case))

    def cloud_wins(up_mbps: float) -> bool:
        down_mbps = case.down_mbps * up_mbps / case.up_mbps
        return measure(in_cloud(replace(case, up_mbps=up_mbps, down_mbps=down_mbps))) <= chip

    loses, wins = _SLOWEST_MBPS, _FASTEST_MBPS
    if not cloud_wins(wins):
        return None
    while not math.isclose(loses, wins, rel_tol=1e-12):
        middle = math.sqrt(loses * wins)
        loses, wins = (loses, middle) if cloud_wins(middle) else (middle, wins)
    return wins


def break_even_batch(case: Case) -> int | None:
    """The fewest jobs in one isolated request for which the cloud takes no more energy."""

    def cloud_wins(batch: int) -> bool:
        alone = replace(case, batch=batch, requests=1)
        return in_cloud(alone).energy_j <= on_chip(alone).energy_j

    # The cloud's cost jumps where the wait outlasts the tail, so each side is searched apart.
    last_awake = (case.tail_ms - case.wait_ms) // case.server_ms if case.server_ms else 0
    loses = 0
    for wins in (int(min(max(last_awake, 1), _LARGEST_BATCH)), _LARGEST_BATCH):
        if cloud_wins(wins):
            while wins - loses > 1:
                middle = (loses + wins) // 2
                loses, wins = (loses, middle) if cloud_wins(middle) else (middle, wins)
            return wins
        loses = wins
    return None


@dataclass(frozen=True)
class Input:
    value: float
    basis: str


def unit_of(name: str) -> str:
    return next((unit for end, unit in _UNITS.items() if f"_{name}".endswith(f"_{end}")), "count")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def _radios() -> dict[str, dict[str, Any]]:
    text = (files("framecast.models") / "data" / "radios.toml").read_text(encoding="utf-8")
    return tomllib.loads(text)


def find_radio(name: str) -> Mapping[str, Any]:
    for known, radio in _radios().items():
        if _spelling(name) in (_spelling(known), _spelling(radio["label"])):
            return radio
    raise InputError(f'unknown radio "{name}". Give --radio one of {", ".join(_radios())}')


def _spelling(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _check(name: str, value: float) -> None:
    if name in COUNTS and not (1 <= value <= _LARGEST and value == int(value)):
        raise InputError(f"{flag(name)}: expected a whole number from 1 to 1e9, got {value}")
    may_be_zero = name not in _ABOVE_ZERO
    if not (_SMALLEST <= value <= _LARGEST or (may_be_zero and value == 0)):
        expected = "a number from 0" if may_be_zero else "a number above 0 and up"
        raise InputError(f"{flag(name)}: expected {expected} to 1e9, got {value:g}")


def gather(given: Mapping[str, Input], radio: Mapping[str, Any]) -> dict[str, Input]:
    """The values that have an effect: what was given, else the radio's, else the default.

    A promotion or tail of which nothing is known is left out, which gives a lower bound.
    """
    for name, entry in given.items():
        _check(name, entry.value)
    known = {name: Input(value, DEFAULT) for name, value in _DEFAULTS.items()}
    known |= {name: Input(radio[name], radio["source"]) for name in INPUTS if name in radio}
    known |= given
    for state in WAKING:
        if not {f"{state}_ms", f"{state}_mw"} & known.keys():
            known[f"{state}_ms"] = Input(0, LEFT_OUT)
    unused = {
        name
        for name, (other, value) in _UNUSED_WHEN.items()
        if other in known and known[other].value == value
    }
    needed = [name for name in INPUTS if name not in unused]
    if missing := [name for name in needed if name not in known]:
        raise InputError(_ask_for(missing, radio["label"]))
    return {name: known[name] for name in needed}


def _ask_for(missing: list[str], label: str) -> str:
    unsourced = [name for name in missing if name in _OF_THE_RADIO]
    flags = [flag(name) + (" (or a trace)" if name == "chip_ms" else "") for name in missing]
    message = f"give {', '.join(flags)}"
    if unsourced:
        message += f". Not all constants of the {label} radio have a source"
    return message
