"""Names as phones, drivers, stores and people give them."""

import csv

import polars as pl
import pytest

from framecast.api.devices import device_list
from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.devices.speeds import family_of

CATALOGUE = builtin_catalogue()


@pytest.mark.parametrize(
    ("typed", "gpu", "matched_by"),
    [
        ("samsung SM-A546B", "Mali-G68 MC5", "phone"),
        ("SM-A546E/DS", "Mali-G68 MC5", "phone"),
        ("Galaxy A54 (SM-A546B)", "Mali-G68 MC5", "phone"),
        ("Samsung/SM-G991B", "Mali-G78 MC14", "phone"),
        ("Samsung A54", "Mali-G68 MC5", "phone"),
        ("SM-A256B", "Mali-G68 MC4", "phone"),
        ("google cheetah", "Mali-G710 MC7", "phone"),
        ("Oculus Go", "Adreno 530", "phone"),
        ("Snapdragon 888+", "Adreno 660", "chip"),
        ("QTI SM7635", "Adreno 810", "chip"),
        ("Mediatek MT6833V/ZA", "Mali-G57 MC2", "chip"),
        ("s5e8845", "Xclipse 530", "chip"),
        ("ANGLE (Qualcomm, Adreno (TM) 640, OpenGL ES 3.2)", "Adreno 640", "gpu"),
        ("Turnip Adreno (TM) 643", "Adreno 643", "gpu"),
        ("virgl (Adreno (TM) 630)", "Adreno 630", "gpu"),
        ("QUALCOMM Adreno(TM) 830 (OpenCL 3.0 Adreno(TM) 830)", "Adreno 830", "gpu"),
        ("zink Vulkan 1.3(Turnip Adreno (TM) 740 (MESA_TURNIP))", "Adreno 740", "gpu"),
        ("ANGLE (Samsung Xclipse 920) on Vulkan 1.1.179", "Xclipse 920", "gpu"),
        ("Mali-G715-Immortalis MC11", "Mali-G715 MC11", "gpu"),
        ("4x ARM Mali G68 (950 MHz)", "Mali-G68 MC4", "gpu"),
        ("PowerVR Rogue GE8320", "PowerVR GE8320", "gpu"),
    ],
)
def test_a_name_means_its_gpu(typed, gpu, matched_by):
    device = CATALOGUE.resolve(typed)
    assert (device.gpu, device.matched_by) == (gpu, matched_by)


@pytest.mark.parametrize(
    "typed", ["Adreno 651", "Galaxy A59", "SM-A599B", "Mali-G615 MC4", "Adreno 650 hot", "SM82500"]
)
def test_a_near_miss_is_no_match(typed):
    assert CATALOGUE.find(typed) is None


def test_a_slip_is_traced_to_the_device_that_was_meant():
    devices = CATALOGUE.select(["Quest 2", "Pixel 6"])
    assert CATALOGUE.near_miss("Meta Qest 2", devices).name == "Quest 2"
    assert CATALOGUE.near_miss("Quest 3", devices) is None
    assert CATALOGUE.near_miss("Devkit", devices) is None


def test_a_looser_match_is_less_sure():
    phone, gpu, design = (CATALOGUE.resolve(n) for n in ("Pixel 6", "Mali-G78 MC20", "Mali-G78"))
    assert phone.speed().sd < gpu.speed().sd < design.speed().sd


def test_a_phone_with_two_chips_says_so_and_a_list_takes_the_slower():
    assert CATALOGUE.resolve("Galaxy S22").soc == "Snapdragon 8 Gen 1"
    listed = device_list(
        (), pl.DataFrame({"device": ["samsung r0s (Galaxy S22)", "SM-S901U"]}), CATALOGUE
    )
    assert [device.soc for device in listed.devices] == ["Exynos 2200", "Snapdragon 8 Gen 1"]
    assert "also sold with the Snapdragon 8 Gen 1" in listed.table["remark"][0]


def test_a_lists_chip_is_trusted_before_its_name_and_its_gpu():
    rows = [
        ("Galaxy S22", "QTI SM8450", None),
        ("Galaxy S22", "Mediatek MT6739", None),
        ("Galaxy S22", "Mediatek MT6580", "ARM Mali 400 (500 MHz)"),
        ("Nameless", "Qualcomm SM6450", "Qualcomm Adreno 619 (565 MHz)"),
        ("Nameless", "Spreadtrum T999", "4x ARM Mali G57 (850 MHz)"),
        ("Galxy S22", None, None),
        ("devkit", None, None),
    ]
    table = pl.DataFrame(rows, ["model", "soc", "gpu"], orient="row")
    listed = device_list((), table, CATALOGUE.including(["Devkit"]))
    gpus = [None if at is None else listed.devices[at].gpu for at in listed.table["target"]]
    assert list(zip(gpus, listed.table["matched_by"], strict=True)) == [
        ("Adreno 730", "phone"),
        ("PowerVR GE8100", "chip"),
        (None, None),
        ("Adreno 710", "chip"),
        ("Mali-G57 MC4", "gpu"),
        (None, None),
        (None, "phone"),
    ]
    assert "MT6580" in listed.table["remark"][2]
    assert "Did you mean Galaxy S22?" in listed.table["remark"][5]


def test_a_list_matches_no_namesake_silently():
    rows = [("DOOGEE", "BL5000", None), ("Acme", "Galaxy S22", "MT6580"), (None, "SM-G991U", None)]
    table = device_list((), pl.DataFrame(rows, ["brand", "model", "soc"], orient="row"), CATALOGUE)
    assert table.table["device"].to_list() == [None, "Galaxy S22 (Exynos 2200)", "Galaxy S21"]
    assert "MT6580, is unknown" in table.table["remark"][1]


def test_most_phones_resolve_from_ro_soc_model(shared):
    with (shared / "corpus/adb/getprop/phones.csv").open(encoding="utf-8") as stream:
        chips = [row["ro.soc.model"] for row in csv.DictReader(stream) if row["ro.soc.model"]]
    assert sum(CATALOGUE.find(chip) is not None for chip in chips) >= 0.85 * len(chips)


@pytest.mark.parametrize(
    ("workload", "family"),
    [
        ("1080p Manhattan Offscreen", "Manhattan"),
        ("Manhattan 3.0", "Manhattan"),
        ("gl_manhattan31_off", "Manhattan"),
        ("GFXBench T Rex HD", "T-Rex"),
        ("3DMark WildLife Extreme", "Wild Life"),
        ("SSE Unlimited", "Sling Shot"),
        ("SSE ES 3.1", "Sling Shot"),
        ("WLE Stress Test", "Wild Life"),
        ("WL Extreme", "Wild Life"),
        ("AnTuTu v10 GPU", "AnTuTu"),
        ("Moss", None),
        ("Aztec Ruins", None),
    ],
)
def test_a_benchmarks_family_is_known_by_its_usual_names(workload, family):
    assert family_of(workload) == family


@pytest.mark.parametrize(
    ("typed", "gpu"),
    [
        ("Nexus 5", "Adreno 330"),
        ("Nexus 6", "Adreno 420"),
        ("Huawei Nexus 6P", "Adreno 430"),
        ("Samsung Galaxy S4", "Adreno 320"),
        ("Galaxy S7", "Adreno 530"),
        ("LG G5", "Adreno 530"),
        ("Unisoc T615", "Mali-G57 MC1"),
        ("Dimensity 7400 Ultra", "Mali-G615 MC2"),
        ("Dimensity 9400 Plus", "Mali-G925 MC12"),
        ("Poco X7 Pro", "Mali-G720 MC7"),
        ("Oppo Reno14 Pro", "Mali-G720 MC7"),
        ("Motorola Edge 60 Pro", "Mali-G615 MC6"),
    ],
)
def test_the_papers_phones_and_todays(typed, gpu):
    device = CATALOGUE.resolve(typed)
    assert (device.gpu, device.speed() is not None) == (gpu, True)


def test_a_mali_has_its_highest_clock():
    assert [CATALOGUE.resolve(name).max_mhz for name in ("Pixel 6a", "Galaxy A54")] == [848, 950]
