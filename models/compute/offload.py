"""Energy and latency of jobs on the chip, and of sending them over a radio.

A transfer draws base + slope x Mbit/s. After each one the radio stays at tail power for
`tail_ms`, and once it has gone idle the next transfer waits for a promotion.
A wait for the server is at tail power too. Requests are served one at a time, and the time to
gather a batch, the server's energy and other apps' traffic are not counted.
"""

import math
import tomllib
from bisect import bisect_left
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from framecast.models.devices.names import folded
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
# Wide enough for any phone, and narrow enough that no product of these overflows.
_SMALLEST, _LARGEST = 1e-9, 1e9
_DATA = files("framecast.models") / "data"
INPUTS = tomllib.loads((_DATA / "offload.toml").read_text("utf-8"))
# A value for each of the INPUTS.
Case = dict[str, float]
# `energy_j` over all requests and `latency_ms` of the slowest, then the parts of that energy.
Cost = dict[str, float]
# A value, and where it comes from.
Input = tuple[float, str]


def _backlog_ms(request_ms: float, case: Case) -> float:
    """Requests are served one at a time, so the last one waits if they come faster than that."""
    return (case["requests"] - 1) * max(request_ms - 1000 * case["interval_s"], 0)


def on_chip(case: Case) -> Cost:
    request_ms = case["batch"] * case["chip_ms"]
    energy_j = case["requests"] * request_ms / 1000 * case["chip_w"]
    return {"energy_j": energy_j, "latency_ms": request_ms + _backlog_ms(request_ms, case)}


def _transfer_ms(size_kb: float, mbps: float) -> float:
    return size_kb * _BITS_PER_BYTE / mbps if size_kb else 0.0  # 1 Mbit/s is 1 kbit/ms


def _wake_ups(request_ms: float, case: Case) -> tuple[float, float]:
    """How many requests find the radio idle, and its time in the tail between and after requests.

    Request k after a promotion starts at max(k x interval, promotion + k x request), so the gap
    before it is min(slack, k x slack - promotion), where slack = interval - request. The first
    gap that outlasts the tail ends the burst, and the pattern repeats.
    """
    slack_ms = 1000 * case["interval_s"] - request_ms
    per_burst = case["requests"]
    if slack_ms > case["tail_ms"]:
        per_burst = min(per_burst, (case["tail_ms"] + case["promotion_ms"]) // slack_ms + 1)

    def tail_ms(requests: float) -> float:
        return max((requests - 1) * slack_ms - case["promotion_ms"], 0) + case["tail_ms"]

    bursts, rest = divmod(case["requests"], per_burst)
    return bursts + bool(rest), bursts * tail_ms(per_burst) + (tail_ms(rest) if rest else 0)


def in_cloud(case: Case) -> Cost:
    up_ms = _transfer_ms(case["batch"] * case["up_kb"], case["up_mbps"])
    down_ms = _transfer_ms(case["batch"] * case["down_kb"], case["down_mbps"])
    wait_ms = case["wait_ms"] + case["batch"] * case["server_ms"]
    reply_finds_it_idle = wait_ms > case["tail_ms"]
    request_ms = up_ms + wait_ms + reply_finds_it_idle * case["promotion_ms"] + down_ms
    wake_ups, tail_ms = _wake_ups(request_ms, case)
    promotions = wake_ups + reply_finds_it_idle * case["requests"]
    up_mw = case["base_mw"] + case["up_mw_per_mbps"] * case["up_mbps"]
    down_mw = case["base_mw"] + case["down_mw_per_mbps"] * case["down_mbps"]
    parts_mw_ms = {
        "promotion_j": promotions * case["promotion_mw"] * case["promotion_ms"],
        "upload_j": case["requests"] * up_ms * up_mw,
        "wait_j": case["requests"] * min(wait_ms, case["tail_ms"]) * case["tail_mw"],
        "download_j": case["requests"] * down_ms * down_mw,
        "tail_j": tail_ms * case["tail_mw"],
    }
    parts_j = {part: mw_ms * _J_PER_MW_MS for part, mw_ms in parts_mw_ms.items()}
    latency_ms = case["promotion_ms"] + request_ms + _backlog_ms(request_ms, case)
    whole = {"energy_j": sum(parts_j.values()), "latency_ms": latency_ms}
    return whole | parts_j | {"promotions": promotions}


def _cloud_wins(case: Case, measure: str = "energy_j") -> bool:
    return in_cloud(case)[measure] <= on_chip(case)[measure]


def break_even_up_mbps(case: Case, measure: str) -> float | None:
    """The uplink speed from which the cloud is no worse, with the downlink changing in step."""
    loses, wins = _SLOWEST_MBPS, _FASTEST_MBPS
    while not math.isclose(loses, wins, rel_tol=1e-12):
        mbps = math.sqrt(loses * wins)
        there = case | {"up_mbps": mbps, "down_mbps": case["down_mbps"] * mbps / case["up_mbps"]}
        loses, wins = (loses, mbps) if _cloud_wins(there, measure) else (mbps, wins)
    return wins if wins < _FASTEST_MBPS else None


def break_even_batch(case: Case) -> int | None:
    """The fewest jobs in one isolated request for which the cloud takes no more energy."""
    # The cloud's cost jumps where the wait outlasts the tail, so each side is searched apart.
    last_awake = (case["tail_ms"] - case["wait_ms"]) // (case["server_ms"] or math.inf)
    jump = int(min(max(last_awake, 1), _LARGEST_BATCH)) + 1
    for side in (range(1, jump), range(jump, _LARGEST_BATCH + 1)):
        at = bisect_left(side, True, key=lambda n: _cloud_wins(case | {"batch": n, "requests": 1}))
        if at < len(side):
            return side[at]
    return None


def unit_of(name: str) -> str:
    return next((unit for end, unit in _UNITS.items() if f"_{name}".endswith(f"_{end}")), "count")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def find_radio(name: str) -> Mapping[str, Any]:
    radios = tomllib.loads((_DATA / "radios.toml").read_text("utf-8"))
    for known, radio in radios.items():
        if folded(name) in (folded(known), folded(radio["label"])):
            return dict(radio)
    raise InputError(f'unknown radio "{name}". Give --radio one of {", ".join(radios)}')


def _check(name: str, value: float) -> None:
    if "is_count" in INPUTS[name] and not (1 <= value <= _LARGEST and value == int(value)):
        raise InputError(f"{flag(name)}: expected a whole number from 1 to 1e9, got {value}")
    may_be_zero = "above_zero" not in INPUTS[name]
    if not (_SMALLEST <= value <= _LARGEST or (may_be_zero and value == 0)):
        expected = "a number from 0" if may_be_zero else "a number above 0 and up"
        raise InputError(f"{flag(name)}: expected {expected} to 1e9, got {value:g}")


def gather(given: Mapping[str, Input], radio: Mapping[str, Any]) -> dict[str, Input]:
    """The values that have an effect: what was given, else the radio's, else the default.

    A promotion or tail of which nothing is known is left out, which gives a lower bound.
    """
    for name, (value, _) in given.items():
        _check(name, value)
    known = {name: (it["default"], DEFAULT) for name, it in INPUTS.items() if "default" in it}
    known |= {name: (radio[name], radio["source"]) for name in INPUTS if name in radio} | {**given}
    for state in WAKING:
        if not {f"{state}_ms", f"{state}_mw"} & known.keys():
            known[f"{state}_ms"] = 0, LEFT_OUT
    settings = [[name, value] for name, (value, _) in known.items()]
    needed = [name for name, it in INPUTS.items() if it.get("unused_when") not in settings]
    if missing := [name for name in needed if name not in known]:
        flags = (flag(name) + " (or a trace)" * (name == "chip_ms") for name in missing)
        unsourced = f". Not all constants of the {radio['label']} radio have a source"
        is_radio = any("of_radio" in INPUTS[name] for name in missing)
        raise InputError(f"give {', '.join(flags)}" + unsourced * is_radio)
    return {name: known[name] for name in needed}
