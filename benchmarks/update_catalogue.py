"""Rebuilds the catalogue's CPU scores and sustained shares, and what it takes from Google Play.

    python benchmarks/update_catalogue.py [PLAY_CATALOGUE.csv]

From data/cpu-scores.csv and data/stability.csv it fills the columns `cpu_score` and `sustained` of
devices.csv, and writes phone_stability.csv. Given an export of Play Console's device catalogue, it
first fills `play_mhz` and writes play_phones.csv. All of these are in models/data.

The CPU scores are Geekbench's single core, by nanoreview and others, through
pippy360/benchmarkScraper 9df8c17, Darren38/tech-comparison-hub 6d2a59e and
Stormbreaker0811/smartphoneprocessorsranking 5057d2c. Those of Geekbench 6 were model-transcribed.
Stability is the worst loop of UL's Wild Life stress test over its best, from 2023, through the
first of those.
"""

import csv
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from framecast.models.devices import builtin
from framecast.models.devices.builtin import chip_key, chip_records, listed
from framecast.models.devices.catalogue import Catalogue, builtin_catalogue
from framecast.models.devices.names import folded

INPUTS, DATA = Path(__file__).with_name("data"), Path(__file__).parents[1] / "models" / "data"
# Geekbench 6 over Geekbench 5, on the three chips that have both (1.31, 1.32 and 1.07).
GEEKBENCH_6 = 1.31
ANDROID_12 = 31
PHONE_COLUMNS = ("maker", "name", "aliases", "soc", "screen", "sources")
# Names that need no maker in front.
SERIES = r"(?i)galaxy|pixel|redmi|poco|iqoo|xperia|moto|rog |zenfone|nubia|aquos|cmf|honor"


def read(path):
    with Path(path).open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def write(name, rows, columns=None):
    with (DATA / name).open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, columns or rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def fill(column, values):
    """A column of devices.csv, from values by chip."""
    for key, record in chip_records().items():
        record[column] = f"{values[key]:.4g}" if key in values else ""
    write("devices.csv", list(chip_records().values()))


def with_phones(name, rows, columns):
    """The catalogue, once a file of phones has been replaced."""
    write(name, rows, columns)
    builtin.phone_records.cache_clear()
    builtin.phone_index.cache_clear()
    return Catalogue(builtin_catalogue().rows, builtin_catalogue().index)


def clocks(play, catalogue):
    """The highest clock of each chip's parts. Play's Adreno clocks are often another chip's."""
    own, shared = defaultdict(list), defaultdict(list)
    for part, gpu in {(row["System on Chip"], row["GPU"]) for row in play}:
        meanings, _ = catalogue.meanings(part)
        if (mhz := re.search(r"\((\d+) MHz\)", gpu)) and meanings and "Adreno" not in gpu:
            own[meanings[0].key].append(int(mhz[1]))
            for name in meanings:
                shared[name.key].append(int(mhz[1]))
    return {key: max(own.get(key, found)) for key, found in shared.items()}


def phones(play, catalogue):
    """The phones on Android 12 or later that phones.csv lacks, of the makers that it has."""
    makers = {}
    for record in read(DATA / "phones.csv"):
        for place, name in enumerate(listed(record["maker"])):
            makers.setdefault(folded(name), name if place == 0 else record["maker"].split(" | ")[0])
    found, every = defaultdict(Counter), set()
    for row in play:
        names = [folded(row[column]) for column in ("Brand", "Manufacturer")]
        maker = next((makers[name] for name in names if name in makers), None)
        if not maker or row["Form Factor"] != "Phone":
            continue
        brand = row["Brand"] if names[0] in makers else maker
        chip = catalogue.find(row["System on Chip"])
        newest = max(int(sdk or 0) for sdk in row["Android SDK Versions"].split(";"))
        for model in row["Model Name"].replace("_", " ").split("/"):
            model = " ".join(model.split())
            is_whole = re.match(SERIES, model) or folded(model).startswith(folded(brand))
            name = model if is_whole else f"{brand} {model}"
            every.add(folded(name))
            is_name = model.isascii() and re.search(r"\d|\s", model)
            if is_name and chip and chip.soc and newest >= ANDROID_12 and not catalogue.find(name):
                screen = row["Screen Sizes"].split(";")[-1]
                found[folded(name)][name, maker, catalogue.rows[chip.key].name, screen] += 1
    for models in (found[name] for name in sorted(found)):
        (name, maker, *_), _ = models.most_common(1)[0]
        short = name.removesuffix(" 5G")
        is_free = folded(short) not in every and not catalogue.find(short)
        # A name means its commonest chip.
        screens = {}
        for (*_, soc, screen), _ in models.most_common():
            screens.setdefault(soc, screen)
        for soc, screen in screens.items():
            row = (maker, name, short * is_free, soc, screen, "")
            yield dict(zip(PHONE_COLUMNS, row, strict=True))


def stability(catalogue):
    """By chip, and by phone where its name is known with the same chip."""
    chips, own = defaultdict(list), defaultdict(list)
    for row in read(INPUTS / "stability.csv"):
        key = chip_key(row["chip"])
        chips[key].append(float(row["stability"]))
        meanings, _ = catalogue.meanings(row["phone"].partition(" (")[0])
        for name in meanings:
            if name.kind == "product" and name.key == key:
                own[name.spelling].append(float(row["stability"]))
    rows = [
        {"name": name, "sustained": f"{median(each):.3g}"} for name, each in sorted(own.items())
    ]
    # The chips of headsets hold their clocks.
    held = {key: 1 for key in chip_records() if "Quest" in key}
    return {key: median(each) for key, each in chips.items()} | held, rows


def main():
    catalogue = builtin_catalogue()
    if len(sys.argv) > 1:
        play = read(sys.argv[1])
        fill("play_mhz", clocks(play, catalogue))
        rows = list(phones(play, with_phones("play_phones.csv", [], PHONE_COLUMNS)))
        catalogue = with_phones("play_phones.csv", rows, PHONE_COLUMNS)
    scores = {
        chip_key(row["chip"]): float(row["gb5_single"] or float(row["gb6_single"]) / GEEKBENCH_6)
        for row in read(INPUTS / "cpu-scores.csv")
    }
    fill("cpu_score", scores)
    by_chip, by_phone = stability(catalogue)
    fill("sustained", by_chip)
    write("phone_stability.csv", by_phone)


if __name__ == "__main__":
    main()
