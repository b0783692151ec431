"""How fast each chip is, by five families of benchmarks. `benchmarks/fit_speeds.py` fits that."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import fmean

from framecast.models.devices.builtin import number, records

# Each is looked for in a name's letters and digits alone, so `gl_trex_off`, `T-Rex HD` and
# `3DMark WildLife Extreme` are all found. A game that shares a name only loses one family's
# results, while a test that is missed would be predicted from itself.
_SPELLINGS = {
    "AnTuTu": r"antutu|安兔兔",
    "Manhattan": r"manhatt?[ae]n|曼哈顿",
    "Sling Shot": r"slingshot|^(3dmark)?ss(e|extreme)(unlimited|vulkan|opengl|es3|$)",
    "T-Rex": r"trex|霸王龙",
    "Wild Life": r"wildlife|^(3dmark)?wl(e|extreme)?(unlimited|stress|$)",
}


@lru_cache(maxsize=1024)
def family_of(workload: str) -> str | None:
    """The family to hide when `workload` is predicted; None for a game or another test."""
    letters = re.sub(r"[\W_]+", "", workload.casefold())
    return next((name for name, known in _SPELLINGS.items() if re.search(known, letters)), None)


# The deviation of ln S between chips that share a GPU.
CHIP_SD = 0.08
GFLOPS = "gflops"
# The tests whose score gives a speed by itself.
TESTS_WITH_LAWS = ("gl_manhattan_off", "gl_trex_off")
# Each fit by the family that it leaves out, and the suffix of its columns.
FITS = {None: ""} | {family: f" without {family}" for family in _SPELLINGS}


@dataclass(frozen=True)
class Speed:
    """S, with an Adreno 650 at 1, and the deviation of ln S.

    It holds at `mhz`; None stands for a top clock that is not known. `basis` is what it rests on:
    the results of the `chip` or of its `gpu`, its `specifications`, or a user's `scores`.
    """

    value: float
    sd: float
    mhz: float | None
    basis: str


# By the family that was left out of the fit. A fit that knows nothing of the device has no entry.
Speeds = Mapping[str | None, Speed]


def fitted_speeds(record: Mapping[str, str], mhz: float | None) -> Speeds:
    return {
        hidden: Speed(value, float(record[f"sd{fit}"]), mhz, record[f"basis{fit}"])
        for hidden, fit in FITS.items()
        if (value := number(record.get(f"speed{fit}", "")))
    }


def implied_speeds(figures: Mapping[str, float], mhz: float | None) -> Speeds:
    """What GFXBench scores, by test, or `GFLOPS` say: S = (figure / reference) ** power."""
    speeds: dict[str | None, Speed] = {}
    given = [law for law in records("speed_laws.csv") if law["figure"] in figures]
    for hidden in FITS:
        laws = [law for law in given if law["hidden"] == (hidden or "")]
        if laws:
            logs = (
                float(law["power"]) * math.log(figures[law["figure"]] / float(law["reference"]))
                for law in laws
            )
            sd = min(float(law["sd"]) for law in laws)
            basis = "specifications" if GFLOPS in figures else "scores"
            speeds[hidden] = Speed(math.exp(fmean(logs)), sd, mhz, basis)
    return speeds


def widened(speeds: Speeds, rivals: Sequence[Speeds], least: float = 0.0) -> Speeds:
    """`speeds` for a name that may also mean one of `rivals`: the doubt grows by their scatter."""

    def wider(hidden: str | None, speed: Speed) -> Speed:
        gaps = [math.log(rival[hidden].value / speed.value) for rival in rivals if hidden in rival]
        mean = sum(gaps) / (len(gaps) + 1)
        scatter = math.hypot(mean, *(gap - mean for gap in gaps)) / math.sqrt(len(gaps) + 1)
        return replace(speed, sd=math.hypot(speed.sd, max(scatter, least)))

    return {hidden: wider(hidden, speed) for hidden, speed in speeds.items()}
