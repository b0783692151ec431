"""How often `tiers` is wrong, and how much of a Play Console catalogue it covers.

    python benchmarks/tiers.py [PLAY_CATALOGUE.csv]

The truth is data/chip-results.csv. A family's tests stand for a game's presets, as Wild Life and
Wild Life Extreme do, and one chip's results are the run sheet. The tests keep their names, so their
family is hidden from the speeds. Every other chip with results and a stability figure gets a
preset. A verdict is wrong if the chip's own result, times that figure, lies on the other side of
the target. The model has the same figure, so this tests the speeds and the decision, not the heat.
"""

import sys
from pathlib import Path

import polars as pl

from framecast.api.tiers import run
from framecast.models.devices.builtin import chip_key
from framecast.models.devices.catalogue import builtin_catalogue

RESULTS = Path(__file__).with_name("data") / "chip-results.csv"
SHEET = Path(__file__).parents[1] / "samples" / "presets.csv"
TARGETS_FPS = (15, 30, 60)
# So many known chips for each family, Adrenos and others in turn, from slow to fast.
KNOWN_CHIPS = 10
# One ladder for each family that has frame times, the lightest test first.
LADDERS = {
    "T-Rex": ["T-Rex Offscreen"],
    "Manhattan": ["Manhattan 3.0 Offscreen"],
    "Sling Shot": ["Sling Shot Unlimited graphics", "Sling Shot Extreme Unlimited graphics"],
    "Wild Life": ["Wild Life Unlimited", "Wild Life Extreme"],
}
ANDROID_11 = 30
CATALOGUE = builtin_catalogue()


def truth(family):
    """`device`, `preset` and `true_fps`, for the chips that have the whole ladder."""
    return (
        pl.read_csv(RESULTS, infer_schema_length=None)
        .filter(pl.col("test").is_in(LADDERS[family]))
        .filter(pl.col("chip").is_not_null() | (len(LADDERS[family]) == 1))
        .select(
            device=pl.coalesce("chip", "gpu"),
            preset="test",
            true_fps=pl.col("median") / pl.col("points_per_fps"),
        )
        .unique(["device", "preset"], keep="first", maintain_order=True)
        .filter(pl.len().over("device") == len(LADDERS[family]))
    )


def decisions(family, model):
    results = truth(family)
    shares = {chip: CATALOGUE.resolve(chip).sustained for chip in results["device"]}
    hot_fps = pl.col("true_fps") * pl.col("device").replace_strict(shares, return_dtype=pl.Float64)
    ladder = LADDERS[family]
    chips = results.filter(preset=ladder[0]).sort("true_fps", "device")["device"].to_list()
    # A chip whose only results are of this family has no speed once it is hidden.
    rated = [chip for chip in chips if CATALOGUE.resolve(chip).speed(family)]
    adrenos = [chip for chip in rated if CATALOGUE.resolve(chip).gflops]
    for step in range(KNOWN_CHIPS):
        pool = adrenos if step % 2 else [chip for chip in rated if chip not in adrenos]
        known = pool[(2 * step + 1) * len(pool) // (2 * KNOWN_CHIPS)]
        sheet = results.filter(device=known).select(
            "device", "preset", workload=pl.lit(family), fps="true_fps"
        )
        others = [chip for chip in rated if shares[chip] and chip_key(chip) != chip_key(known)]
        others = pl.DataFrame({"device": others})
        for target_fps in TARGETS_FPS:
            rows = run(sheet, target_fps, to_file=others, model=model).table
            rank = pl.col("preset").replace_strict(ladder, range(len(ladder)), default=-1)
            best = results.group_by(name="device").agg(
                best=rank.filter(hot_fps >= target_fps).max().fill_null(-1)
            )
            yield rows.join(best, on="name").select(
                "holds",
                model=pl.lit(model),
                family=pl.lit(family),
                given=pl.when(pl.col("preset").is_not_null()).then(rank),
                best="best",
                has_gflops=pl.col("name").is_in(adrenos) & (known in adrenos),
            )


def summary(found):
    holds, given, best = pl.col("holds"), pl.col("given"), pl.col("best")
    columns = {
        "no answer": given.is_null(),
        "yes": (holds == "yes").fill_null(False),
        "yes is wrong": (given > best).filter(holds == "yes"),
        "undecided": (holds == "undecided").filter(given.is_not_null()),
        "no is wrong": (best >= 0).filter(holds == "no"),
        "right preset": given == best,
        "too heavy": given > best,
    }
    shares = {name: (100 * each.mean()).round(1) for name, each in columns.items()}
    whole = found.with_columns(family=pl.lit("all"))
    # Only Adrenos have GFLOPS, so only there do the two models answer the same questions.
    alike = found.filter("has_gflops").with_columns(family=pl.lit("Adreno to Adreno"))
    return (
        pl.concat([found, whole, alike])
        .group_by("model", "family", maintain_order=True)
        .agg(pl.len(), **shares)
    )


def coverage(path):
    listed = pl.read_csv(path, infer_schema=False)
    newest = listed["Android SDK Versions"].str.split(";").cast(pl.List(pl.Int64)).list.max()
    rows = run(SHEET, 60, to_file=path).rows
    rows = rows.filter((listed["Form Factor"] == "Phone") & (newest >= ANDROID_11))
    matched_by = pl.when(pl.col("fps").is_not_null()).then("matched_by")
    shares = rows.group_by(matched_by).agg(pl.len(), pct=(100 * pl.len() / len(rows)).round(1))
    print(
        f"{len(rows):,} phones on Android 11 or later",
        shares.sort("len", descending=True),
        sep="\n",
    )
    unknown = rows.filter(pl.col("fps").is_null())["chip"].value_counts(sort=True)
    print("The commonest parts with no prediction", unknown.head(10), sep="\n")


def main():
    pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=140, tbl_hide_dataframe_shape=True)
    found = [
        each for model in ("units", "gflops") for name in LADDERS for each in decisions(name, model)
    ]
    print("Percentages of the decisions", summary(pl.concat(found)), sep="\n")
    if len(sys.argv) > 1:
        coverage(sys.argv[1])


if __name__ == "__main__":
    main()
