"""Rebuilds the catalogue's speeds from published benchmark results.

    python benchmarks/fit_speeds.py

It reads data/chip-results.csv, and writes speeds.csv and speed_laws.csv in models/data: one fit
on all families of tests, and one without each. The model is

    ln score(test, chip) = a_test + b_test ln S_chip
    ln S_chip = s_gpu + CLOCK_POWER ln(chip's clock / clock of the GPU's default chip) + d_chip

with d_chip ~ N(0, CHIP_SD), and S = 1 for the Snapdragon 865's Adreno 650. It is solved by
alternating least squares with Huber weights. A family counts once for a chip, however many of its
tests were run. A result for a GPU as a whole is given to the chip that the GPU's name means.
"""

import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from framecast.models.devices.builtin import chip_key, chip_records
from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.devices.speeds import CHIP_SD, FITS, GFLOPS

RESULTS = Path(__file__).with_name("data") / "chip-results.csv"
DATA = Path(__file__).parents[1] / "models" / "data"

# How far one family's verdict on a chip lies from the others', in logs.
RESULT_SD = 0.1
HUBER = 1.345
CLOCK_POWER = 0.7
ROUNDS = 25
# S and b trade against each other, so S needs a unit. These are the families' mean b in a fit on
# all of them whose median family has b = 1. Every fit is scaled to match them on average, so that
# one rule for b serves them all.
POWERS = {"AnTuTu": 1.0, "Manhattan": 0.95, "Sling Shot": 1.07, "T-Rex": 0.85, "Wild Life": 1.17}
# The tests that a device file's `scores` can name.
SCORES = {"Manhattan 3.0 Offscreen": "gl_manhattan_off", "T-Rex Offscreen": "gl_trex_off"}
# Where each measurer's results were read.
READ_AT = {
    "Kishonti": ("lsgmasa33/modoki-engine/tree/145bae5",),
    "Notebookcheck": (
        "dbfranco07/phone-recommender/tree/2699061",
        "micgamesstudio/Bechmark/tree/0448a26",
    ),
    **dict.fromkeys(
        ("UL", "nanoreview"),
        ("pippy360/benchmarkScraper/tree/9df8c17", "Darren38/tech-comparison-hub/tree/7d1d53e"),
    ),
}

CHIPS = list(builtin_catalogue().rows.values())
PLACES = {chip.key: place for place, chip in enumerate(CHIPS)}
DEFAULTS = [PLACES[chip_key(chip.gpu or chip.name)] for chip in CHIPS]


@dataclass
class Fit:
    """`log_speed`, `sd` and `basis` by chip; `tests` from (test, measurer) to (a, b, deviation)."""

    log_speed: np.ndarray
    sd: np.ndarray
    basis: np.ndarray
    tests: dict


def read_results():
    with RESULTS.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def place(result):
    return PLACES[chip_key(result["chip"] or result["gpu"])]


def over_default(column):
    """The log of each chip's figure over that of its GPU's usual chip."""
    logs = np.log([float(chip_records()[chip.key][column] or "nan") for chip in CHIPS])
    return logs - logs[DEFAULTS]


def effects():
    """The matrix from (s_gpu, d_chip) to ln S, and each chip's clock term."""
    # A Mali with an unknown number of cores shares its s_gpu with no other chip.
    names = [
        chip.gpu if chip.gpu and ("Mali" not in chip.gpu or " MC" in chip.gpu) else chip.key
        for chip in CHIPS
    ]
    _, gpu = np.unique(names, return_inverse=True)
    clock = CLOCK_POWER * np.nan_to_num(over_default("max_mhz"))
    return np.hstack([np.eye(gpu.max() + 1)[gpu], np.eye(len(CHIPS))]), gpu, clock


def fit(results):
    design, gpu, clock = effects()
    # s_gpu is all but free.
    prior = np.diag(np.r_[np.full(gpu.max() + 1, 1e-4), np.full(len(CHIPS), CHIP_SD**-2)])
    chip = np.array([place(result) for result in results])
    names = sorted({(r["family"], r["test"], r["measured_by"]) for r in results})
    test = np.array([names.index((r["family"], r["test"], r["measured_by"])) for r in results])
    family = np.array([name[0] for name in names])
    score = np.log([float(result["median"]) for result in results])
    counts = Counter(zip(family[test], chip, strict=True))
    once = np.array([1 / counts[pair] for pair in zip(family[test], chip, strict=True)])

    a, b = np.bincount(test, score) / np.bincount(test), np.ones(len(names))
    weight = once
    for _ in range(ROUNDS):
        b /= np.mean([b[family == each].mean() / POWERS[each] for each in set(family)])
        rows = design[chip] * b[test, None]
        weighted = rows.T * weight / RESULT_SD**2
        precision = weighted @ rows + prior
        theta = np.linalg.solve(precision, weighted @ (score - a[test] - b[test] * clock[chip]))
        log_speed = design @ theta + clock
        log_speed -= log_speed[PLACES[chip_key("Adreno 650")]]
        for each in range(len(names)):
            mine = test == each
            b[each], a[each] = np.polyfit(
                log_speed[chip[mine]], score[mine], 1, w=np.sqrt(weight[mine])
            )
        residual = score - a[test] - b[test] * log_speed[chip]
        weight = once * np.minimum(1, HUBER * RESULT_SD / np.maximum(abs(residual), 1e-9))

    sd = np.sqrt(np.einsum("ij,ji->i", design, np.linalg.solve(precision, design.T)))
    own = [place(result) for result in results if result["chip"]]
    basis = np.where(np.isin(gpu, gpu[chip]), "gpu", "").astype(object)
    basis[own] = "chip"
    tests = {
        name[1:]: (a[each], b[each], residual[test == each].std())
        for each, name in enumerate(names)
    }
    return Fit(log_speed, sd, basis, tests)


def add_specifications(found):
    """Gives a speed to the chips that have GFLOPS and no results, and returns the law used."""
    log_gflops = np.log(np.array([chip.gflops for chip in CHIPS], dtype=float))
    rated, measured = np.isfinite(log_gflops), found.basis != ""
    x, y = log_gflops[rated & measured], found.log_speed[rated & measured]
    power, intercept = np.polyfit(x, y, 1)
    sd = np.std(y - intercept - power * x)
    rest = rated & ~measured
    found.log_speed[rest] = intercept + power * log_gflops[rest]
    found.sd[rest], found.basis[rest] = sd, "specifications"
    return np.exp(-intercept / power), power, sd


def limit_borrowed(found):
    """A chip that borrows its GPU's results gains no more than its clock or its bandwidth does.

    That matters where both are cut, as in the Quest 3.
    """
    most = found.log_speed[DEFAULTS] + np.maximum(over_default("max_mhz"), over_default("mem_gbs"))
    found.log_speed = np.where(
        found.basis == "gpu", np.fmin(found.log_speed, most), found.log_speed
    )


def tables(results):
    """The rows of speeds.csv and of speed_laws.csv."""
    speeds = []
    for chip in CHIPS:
        kin = (r for r in results if CHIPS[place(r)].key == chip.key or r["gpu"] == chip.gpu)
        measurers = sorted({result["measured_by"] for result in kin}, key=str.casefold)
        read_at = dict.fromkeys(f"https://github.com/{at}" for m in measurers for at in READ_AT[m])
        about = {"measured_by": ", ".join(measurers), "sources": " ".join(read_at)}
        speeds.append({"chip": chip.key} | about)
    laws = []
    for hidden, suffix in FITS.items():
        found = fit([result for result in results if result["family"] != hidden])
        figures = {GFLOPS: add_specifications(found)}
        limit_borrowed(found)
        for (test, measurer), (a, b, sd) in found.tests.items():
            if test in SCORES:
                figures[SCORES[test]] = np.exp(a), 1 / b, sd / b
            if hidden is None:
                print(f"b = {b:.2f}, residual {sd:.2f}: {test} ({measurer})")
        for figure, law in figures.items():
            reference, power, sd = (f"{value:.4g}" for value in law)
            laws.append(
                {"figure": figure, "hidden": hidden}
                | {"reference": reference, "power": power, "sd": sd}
            )
        for row, log_speed, sd, basis in zip(
            speeds, found.log_speed, found.sd, found.basis, strict=True
        ):
            row[f"speed{suffix}"] = f"{np.exp(log_speed):.4g}" if basis else ""
            row[f"sd{suffix}"] = f"{sd:.3f}" if basis else ""
            row[f"basis{suffix}"] = basis
    return speeds, laws


def main():
    for name, rows in zip(("speeds.csv", "speed_laws.csv"), tables(read_results()), strict=True):
        with (DATA / name).open("w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
