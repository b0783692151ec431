"""How often the gates find a change in synthetic series: false alarms with none, power with one.

python benchmarks/gates.py [TRIALS] [diff|mean_fps|trend]
python benchmarks/gates.py takes CAPTURE...    real takes of one build, in every order
"""

import math
import sys
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from framecast.api import analyze
from framecast.models.compare.changes import TOLERANCE_PCT, estimate
from framecast.models.compare.figures import CYCLES, MEAN_FPS, TIME, Figure
from framecast.models.compare.history import judge
from framecast.models.compare.pairing import pair
from framecast.models.compare.trend import Series
from framecast.models.compare.trend import judge as judge_series
from framecast.models.runs import median

NOISE = 0.05
LENGTHS = ((30, 30), (60, 60), (60, 240), (240, 240), (1000, 1000))
# The correlation of neighbours in the drift, and the drift's share of the variance.
KINDS = ((0, 1), (0.5, 1), (0.8, 1), (0.9, 1), (0.95, 1), (0.98, 1), (0.95, 0.5))
HEADERS = [f"{persistence:g}{' + noise' * (share < 1)}" for persistence, share in KINDS]


def series(random, size, persistence, share=1.0):
    """A log-normal AR(1) series around 1, with white noise for the rest of its variance."""
    drift = random.standard_normal(size)
    for index in range(1, size):
        drift[index] = persistence * drift[index - 1] + math.sqrt(1 - persistence**2) * drift[index]
    white = random.standard_normal(size)
    return np.exp(NOISE * (math.sqrt(share) * drift + math.sqrt(1 - share) * white))


def intervals(trials, lengths, kind, paired=False):
    """Each trial's bounds on after / before, where nothing changed."""
    random = np.random.default_rng([*lengths, *(round(100 * each) for each in kind)])
    bounds = []
    for _ in range(trials):
        samples = [series(random, size, *kind) for size in lengths]
        old, new = (Figure(median(each), each) for each in samples)
        before_s, after_s = (np.arange(float(size)) for size in lengths)
        pairs = [(old, new, pair(before_s, samples[0], after_s, samples[1]))] if paired else []
        bounds.append(estimate(CYCLES, [old], [new], pairs).interval_pct)
    return 1 + np.array(bounds).T / 100


def false_alarms(low, high):
    """Intervals that leave out zero. Some of them would be called `same`, so this errs high."""
    return np.mean((low > 1) | (high < 1))


def power(low, high):
    """A slowdown scales both bounds, so the same trials show how often 10% is found."""
    return np.mean(1.1 * low > 1)


def mean_fps(trials):
    """One uncapped take a side, of 240 samples, with a 5% gate."""
    print(f"\nmean FPS fails a 5% gate, % of {trials} trials\n| Fall | {' | '.join(HEADERS)} |")
    changes = []
    for kind in KINDS:
        random = np.random.default_rng([round(100 * each) for each in kind])
        takes = (series(random, 240, *kind) for _ in range(2 * trials))
        sides = [[Figure(each.mean(), each)] for each in takes]
        changes.append([estimate(MEAN_FPS, *sides[at : at + 2]) for at in range(0, len(sides), 2)])
    for fall_pct in (0, 10, 50):
        # The interval rests on the take before, so the same trials serve for every fall.
        fall = math.log(1 - fall_pct / 100)
        gates = [[replace(c, log_ratio=c.log_ratio + fall).gate(5) for c in own] for own in changes]
        cells = " | ".join(f"{100 * each.count('fail') / trials:.1f}" for each in gates)
        print(f"| {fall_pct}% | {cells} |")


def newest(values):
    """The newest build's point, and its 5% gate."""
    points = judge(CYCLES, {str(at): Figure(v) for at, v in enumerate(values)}, TOLERANCE_PCT)
    return points[-1], Series({}, {}, {CYCLES: points}).findings(5)[0].verdict


def trend(trials):
    """Builds are independent and log-normal. A step is of 10%, in the last one or three."""
    print(f"\ntrend, % of {trials} trials")
    print("| Scatter | Earlier builds | False `worse` | False `fail` | Named at once |", end="")
    print(" Fails at once | Named by the third | Fails by the third |")
    for scatter_pct, earlier in product((1, 2, 4), (3, 5, 10, 30)):
        random, counts = np.random.default_rng([scatter_pct, earlier]), np.zeros(6)
        for _ in range(trials):
            values = np.exp(scatter_pct / 100 * random.standard_normal(earlier + 3))
            point, gate = newest(values[: earlier + 1])
            found = [point.verdict == "worse", gate == "fail"]
            values[earlier:] *= 1.1
            for point, gate in (newest(values[: earlier + 1]), newest(values)):
                found += [point.verdict == "worse" and point.step == str(earlier), gate == "fail"]
            counts += found
        cells = " | ".join(f"{100 * each / trials:.1f}" for each in counts)
        print(f"| {scatter_pct}% | {earlier} | {cells} |")


def slower(run, factor):
    """Only its GPU time, times `factor`."""
    values, samples = ({CYCLES[0]: each[CYCLES[0]] * factor} for each in (run.values, run.series))
    return replace(run, values=values | {"gpu_mhz": run.clock_mhz}, series=samples)


def takes(files):
    """Each order of the takes is a history. The step is of 10%, in the last two."""
    runs = [analyze.run(file).runs[0] for file in files]
    orders, start = list(permutations(runs)), len(runs) - 2
    print(f"% of {len(orders)} orders\n| Samples | False step | False `fail` | Named | Fails |")
    for name, timed in (("used", True), ("ignored", False)):
        counts = np.zeros(4)
        for order in orders:
            found = []
            for factor in (1, 1.1):
                own = [slower(run, factor if at >= start else 1) for at, run in enumerate(order)]
                builds = {str(at): [replace(run, timed=timed)] for at, run in enumerate(own)}
                judge_series(history := Series({}, builds), TOLERANCE_PCT)
                steps = {each.step for each in history.points[TIME]} - {None}
                found += [bool(steps) if factor == 1 else steps == {str(start)}]
                found += [history.findings(5)[0].verdict == "fail"]
            counts += found
        print(f"| {name} | {' | '.join(f'{100 * each / len(orders):.1f}' for each in counts)} |")


def diff(trials):
    rows = {f"{a} and {b}": ((a, b), False) for a, b in LENGTHS} | {"60, paired": ((60, 60), True)}
    found = {
        name: [intervals(trials, lengths, kind, paired) for kind in KINDS]
        for name, (lengths, paired) in rows.items()
    }
    for measure in (false_alarms, power):
        print(f"\n{measure.__name__}, % of {trials} trials\n| Samples | {' | '.join(HEADERS)} |")
        for name, cells in found.items():
            print(f"| {name} | {' | '.join(f'{100 * measure(*each):.1f}' for each in cells)} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["takes"]:
        takes(sys.argv[2:])
    else:
        for part in (diff, mean_fps, trend):
            if sys.argv[2:] in ([], [part.__name__]):
                part(int(sys.argv[1]) if sys.argv[1:] else 1000)
