"""Every built-in record, and the names that lead to it."""

import csv
import pickle
import re
import subprocess
import sys

import pytest

from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.errors import InputError
from framecast.models.gfxbench import canonical_test
from support import ROOT

CATALOGUE = builtin_catalogue()


def records(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def data(name):
    return records(ROOT / "models" / "data" / name)


def names(*patterns):
    return [device.name for device in CATALOGUE.select(patterns)]


def test_every_row_is_plausible_and_sourced():
    for device in CATALOGUE.rows.values():
        check_row(device)


def check_row(device):
    limits = {
        "max_mhz": (200, 2000),
        "fp32_lanes": (16, 4096),
        "fp16_ratio": (1, 2),
        "texels_per_clk": (1, 256),
        "pixels_per_clk": (1, 128),
        "mem_gbs": (2, 256),
    }
    for field, (low, high) in limits.items():
        value = getattr(device, field)
        assert value is None or low <= value <= high, field
    assert device.max_mhz or device.speed(), device.key
    assert list(device.dvfs_mhz) == sorted(set(device.dvfs_mhz))
    assert all(step <= device.max_mhz for step in device.dvfs_mhz)
    assert all(canonical_test(test) == test and fps > 0 for test, fps in device.scores.items())
    assert device.sources, device.key
    assert all(re.match(r"https?://", source) for source in device.sources)
    assert CATALOGUE.resolve(device.name).key == device.key


def test_each_gpu_has_one_default_row_and_no_row_is_lost():
    rows = data("devices.csv")
    assert len(rows) == len(CATALOGUE.rows)
    assert all(None not in row and None not in row.values() for row in rows)
    assert all(bool(row["fp32_lanes"]) == bool(row["fp32_lanes_basis"]) for row in rows)
    defaults = sorted(row["gpu"] for row in rows if row["default"] == "yes")
    assert defaults == sorted({row["gpu"] for row in rows} - {""})


def test_no_product_is_hidden_by_another_name():
    for product in [*data("phones.csv"), *data("headsets.csv")]:
        for spelling in filter(None, [product["name"], *product["aliases"].split(" | ")]):
            meanings, _ = CATALOGUE.meanings(spelling)
            assert CATALOGUE.resolve(product["soc"]).key in [name.key for name in meanings], (
                spelling
            )


def test_published_figures_carry_over(shared):
    for row in records(shared / "reference" / "adreno.csv"):
        device = CATALOGUE.rows.get(f"{row['gpu']}, {row['soc'] or row['part_number']}")
        device = device or CATALOGUE.resolve(row["soc"])
        if device.gpu == "Adreno 508":  # the table's 775 MHz is one bin's
            row["max_mhz"] = "650"
        for theirs, ours in [
            ("max_mhz", device.max_mhz),
            ("fp32_lanes", device.fp32_lanes),
            ("peak_dram_gbs", device.mem_gbs),
        ]:
            assert not row[theirs] or ours == float(row[theirs]), device.key
        if row["peak_fp32_gflops"]:  # some are published to two digits
            assert device.gflops == pytest.approx(float(row["peak_fp32_gflops"]), rel=0.015)
        assert set(row["sources"].split()) <= set(device.sources)
    for row in records(shared / "reference" / "manhattan-offscreen.csv"):
        assert CATALOGUE.resolve(row["gpu"]).scores == {"gl_manhattan_off": float(row["fps"])}


@pytest.mark.parametrize(
    ("typed", "name", "gpu", "max_mhz"),
    [
        ("Adreno (TM) 650", "Adreno 650", "Adreno 650", 587),
        ("Qualcomm® Adreno™ 650", "Adreno 650", "Adreno 650", 587),
        ("  adreno650 ", "Adreno 650", "Adreno 650", 587),
        ("sm8250", "SM8250", "Adreno 650", 587),
        ("SM8250-AC", "SM8250-AC", "Adreno 650", 670),
        ("Snapdragon 865 Plus", "Snapdragon 865+", "Adreno 650", 670),
        ("Qualcomm Snapdragon 870 Mobile Platform", "Snapdragon 870", "Adreno 650", 670),
        ("MSM8940", "MSM8940", "Adreno 505", 450),
        ("Snapdragon 8 Gen1", "Snapdragon 8 Gen 1", "Adreno 730", 818),
        ("Snapdragon 8+ Gen 1", "Snapdragon 8+ Gen 1", "Adreno 730", 900),
        ("Snapdragon XR2 Gen 2", "Snapdragon XR2 Gen 2", "Adreno 740", 599),
        ("OCULUS QUEST 2", "Quest 2", "Adreno 650", 587),
        ("Meta Quest Pro", "Quest Pro", "Adreno 650", 587),
        ("Xiaomi Mi 10", "Mi 10", "Adreno 650", 587),
        ("Samsung Galaxy S23", "Galaxy S23", "Adreno 740", 719),
        ("galaxy s25 plus", "Galaxy S25+", "Adreno 830", 1200),
        ("vivo iQOO 10", "iQOO 10", "Adreno 730", 900),
        ("Adreno 304", "Adreno 304", "Adreno 304", None),
    ],
)
def test_spellings(typed, name, gpu, max_mhz):
    device = CATALOGUE.resolve(typed)
    assert (device.name, device.gpu, device.max_mhz) == (name, gpu, max_mhz)


def test_a_shared_name_says_which_row_it_means():
    assert "Snapdragon 662 at 950 MHz" in CATALOGUE.resolve("Adreno 610").note
    assert "Adreno X1-45" in CATALOGUE.resolve("Snapdragon X Plus").note
    assert "Exynos" in CATALOGUE.resolve("Galaxy S22").note
    assert CATALOGUE.resolve("Galaxy S24 Ultra").note is None
    assert CATALOGUE.resolve("Snapdragon 888").note is None


def test_a_score_belongs_to_the_default_rows_clock():
    quest = CATALOGUE.resolve("Quest 3")
    assert (quest.max_mhz, quest.score_mhz, quest.generation) == (599, 680, "Adreno 7xx")
    assert quest.dvfs_mhz == (285, 350, 456, 492, 545, 599)


def test_all_gives_each_row_once():
    keys = [CATALOGUE.resolve(name).key for name in names("ALL")]
    assert keys == list(CATALOGUE.rows)


def test_globs():
    gpus = {row["gpu"] for row in data("devices.csv") if row["gpu"].startswith("Adreno 6")}
    assert sorted(names("adreno (TM) 6*")) == sorted(gpus)
    assert names("Adreno 6[4-6]0") == ["Adreno 640", "Adreno 650", "Adreno 660"]
    assert names("Quest ?") == ["Quest 1", "Quest 2", "Quest 3"]
    assert names("Quest Pro", "quest 2", "Meta Quest Pro") == ["Quest Pro", "Quest 2"]
    with pytest.raises(InputError, match=r'no device matches "Apple\*"'):
        names("Apple*")


@pytest.mark.parametrize(
    ("typed", "suggested"),
    [("Snapdargon 865", "Snapdragon 865"), ("S23", "Galaxy S23"), ("Qest 2", "Quest 2")],
)
def test_an_unknown_name_gets_suggestions(typed, suggested):
    assert CATALOGUE.find(typed) is None
    with pytest.raises(InputError, match=f"Did you mean {suggested}"):
        CATALOGUE.resolve(typed)


def test_workers_can_be_sent_the_catalogue():
    assert pickle.loads(pickle.dumps(CATALOGUE)) == CATALOGUE


def test_loading_needs_no_polars():
    code = (
        "import sys; from framecast.models.devices.catalogue import builtin_catalogue as c;"
        "c().resolve('Quest 2'); print('polars' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("name", "mhz"),
    [("Quest 3", 690), ("Quest 2", 587), ("Snapdragon 8 Gen 2", 719), ("Adreno 730", 900)],
)
def test_the_highest_known_clock_covers_other_bins_and_modes(name, mhz):
    assert CATALOGUE.resolve(name).boost_mhz == mhz
