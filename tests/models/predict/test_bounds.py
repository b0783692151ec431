"""What a phone's own runs rule out. The runs are synthetic."""

import pytest
from models.predict.helpers import PHONE, one, predicted, value, width, write

from framecast.api.devices import load_catalogue

SLOW = {"device": "Adreno 650", "fps": 25, "fps_cap": 60}
HELD = {"device": "Adreno 730", "fps": 59.9, "fps_cap": 60}


def test_a_phone_that_held_its_cap_holds_it():
    row = one(predicted(SLOW, HELD, target_fps=60), "fps", device="Adreno 730")
    assert (row["predicted"], row["holds"]) == (60, "yes")


def test_of_several_bounds_the_slowest_phones_counts_in_any_order():
    slow = HELD | {"device": "Adreno 618"}
    for runs in ((HELD, slow), (slow, HELD)):
        assert one(predicted(*runs, to=("Adreno 650",), target_fps=60))["holds"] == "yes"


def test_a_cap_s_bound_grows_with_what_is_asked():
    table = predicted(SLOW, HELD, pixel_scale=1.25, target_fps=60)
    row = one(table, "fps", device="Adreno 730")
    assert row["low"] == pytest.approx(60 / 1.25)
    assert row["holds"] != "yes"


def test_a_cap_s_bound_leaves_other_phones_alone():
    both, alone = (predicted(*runs, to=("Adreno 740",)) for runs in ((SLOW, HELD), (SLOW,)))
    assert value(both) == value(alone)


@pytest.mark.parametrize(("gbs", "fps", "holds"), [(10, 110, "no"), (100, 90, "yes")])
def test_bandwidth_moves_a_range_one_way(gbs, fps, holds):
    row = one(predicted({"time_ms": 10}, to_mem_gbs=gbs), "fps")
    assert (row["high"] < fps, row["low"] > fps) == (holds == "no", holds == "yes")


def test_the_gpu_is_never_busier_than_its_clock():
    source = {"time_ms": 10, "fps": 80, "fps_cap": 80, "gpu_mhz": 500, "cycles_per_frame": 5e6}
    row = one(predicted(source, to=("Adreno 660",), to_mhz=600), "busy")
    assert row["predicted"] < row["high"] <= 600e6
    saturated = one(predicted(source, to=("Adreno 610",), to_mhz=600), "busy")
    assert saturated["high"] == pytest.approx(600e6)


@pytest.mark.parametrize(("system_share", "limit"), [(0.99, "cap"), (0.87, "elsewhere")])
def test_a_compositor_can_fill_the_gpu(system_share, limit):
    source = {"device": "Quest 2", "fps": 55, "fps_cap": 72, "time_ms": 15.5}
    table = predicted(source | {"system_share": system_share}, to=("Quest 3",))
    assert one(table, "fps")["limited_by"] == limit


def test_the_same_gpu_on_slower_memory_is_slower(tmp_path):
    text = f'version = 1\n[[device]]\nname = "Lab"\nlike = "{PHONE}"\nmem_gbs = 10'
    catalogue = load_catalogue([write(tmp_path, "lab.toml", text)])
    on_lab = predicted({"time_ms": 10}, to=("Lab",), catalogue=catalogue)
    assert value(on_lab) == pytest.approx(value(predicted({"time_ms": 10}, to_mem_gbs=10)))


def test_fewer_pixels_may_gain_little():
    row = one(predicted({"time_ms": 10}, pixel_scale=0.25))
    assert row["high"] > 6


def test_two_sizes_teach_how_much_ignores_pixels():
    def at(side):  # 8 ms of geometry, and 2 ms a megapixel
        return {"width": side, "height": side, "time_ms": 8 + 2 * (side / 1000) ** 2}

    assert value(predicted(at(1000), at(500), pixel_scale=2)) == pytest.approx(12, rel=0.1)


def test_a_range_widens_with_the_gap_in_speed():
    near, far = (predicted({"time_ms": 10}, to=(name,)) for name in ("Adreno 640", "Adreno 610"))
    assert width(far) > 1.3 * width(near)
