"""Headsets' defaults, and lists of phones. The runs are synthetic."""

import pytest
from models.predict.helpers import PHONE, one, predicted, value, write
from pytest import approx

from framecast.api.predict import predict
from support import run

QUEST_2 = {"device": "Quest 2", "time_ms": 10.0, "gpu_mhz": 525.0}
ON_QUEST_3 = {"to": ("Quest 3",), "model": "gflops"}
# Meta's default eye buffers. The Quest 3 has twice the lanes.
MORE_PIXELS = (1680 * 1760) / (1440 * 1584)


def test_a_headset_is_taken_as_an_ordinary_app_finds_it():
    table = predicted(QUEST_2, **ON_QUEST_3)
    row = one(table)
    assert (row["gpu_mhz"], row["width"], row["height"]) == (545, 1680, 1760)
    assert row["predicted"] == approx(10 * MORE_PIXELS * 525 / 545 / 2)
    assert value(table, "fps") == approx(1000 / (row["predicted"] + 1.75))
    for said in ("545 MHz", "eye buffer", "1.8 ms"):
        assert said in row["basis"]


@pytest.mark.parametrize(
    ("stated", "options", "size", "factor"),
    [
        ({}, {"pixel_scale": 1}, (1440, 1584), 525 / 545),
        ({}, {"pixel_scale": 4, "to_mhz": 525}, (2880, 3168), 4),
        ({"width": 1000.0, "height": 900.0}, {"to_mhz": 525}, (1000, 900), 1),
    ],
)
def test_what_is_stated_replaces_a_default(stated, options, size, factor):
    row = one(predicted(QUEST_2 | stated, **ON_QUEST_3, **options))
    assert (row["predicted"], (row["width"], row["height"])) == (approx(5 * factor), size)


def test_typed_runs_on_headsets_are_taken_at_the_same_defaults():
    runs = {"device": "Quest 2", "time_ms": 10.0}, {"device": "Quest 3", "time_ms": 6.0}
    table = predicted(*runs, to=("Quest 2", "Quest 3"))
    assert table.filter(quantity="time_ms")["predicted"].to_list() == approx([10, 6], rel=0.01)


def test_a_phone_has_no_compositor_and_keeps_the_sources_pixels():
    table = predicted(QUEST_2, to=(PHONE,))
    assert value(table, "fps") == approx(1000 / value(table))
    assert "pixels" in one(table)["basis"]


@pytest.fixture
def sheet(tmp_path):
    return write(tmp_path, "s.csv", f"workload,device,time_ms\na,{PHONE},10\nb,{PHONE},30\n")


def test_a_list_keeps_every_phone_in_its_order(sheet, tmp_path):
    lines = "device,installs\nsamsung SM-A546B,5\n[b]Nokia 3310,1\nGalaxy S23,4\nGalaxy A54,0\n"
    listed = write(tmp_path, "phones.csv", lines)
    rows = predict(sheet, to_file=listed, target_fps=100).filter(quantity="fps", workload="a")
    assert rows["installs"].to_list() == [5, 1, 4, 0]
    assert rows["holds"].to_list() == ["no", "undecided", "yes", "no"]
    assert rows["predicted"][0] == value(predict(sheet, to="Galaxy A54"), "fps", workload="a")
    assert (rows["predicted"][1], rows["basis"][1][:14]) == (None, "no prediction:")
    result = run("predict", sheet, "--to-file", listed, "--to", PHONE, "--target-fps", 90)
    assert (result.code, "[b]Nokia 3310" in result.out) == (0, True)


def test_a_list_of_unknown_phones_is_no_error(sheet, tmp_path):
    listed = write(tmp_path, "phones.txt", "Nokia 3310\n")
    assert predict(sheet, to_file=listed)["predicted"].null_count() == 8
    assert run("predict", sheet, "--to-file", listed).code == 0
