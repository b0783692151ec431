"""What a recording's raw outputs come to."""

import zipfile
from pathlib import Path

import pytest

import framecast
from reading import Read
from standin.recordings import GAME, LAYER, files, log, polls, steady, zipped
from support import refusal, rows, run, warnings_of

# Synthetic, and never to be written again: it stands for what users have kept.
VERSION_1 = Path(__file__).with_name("version1.zip")


@pytest.fixture
def write(tmp_path):
    def write(members, name="run.zip"):
        (tmp_path / name).write_bytes(zipped(members))
        return tmp_path / name

    return write


def values(path, metric, **where):
    return Read(path).table.filter(metric=metric, **where)["value"]


def analysis(path, *options):
    return {row["quantity"]: row for row in reversed(rows("analyze", path, *options))}


def test_version_1_opens_whole():
    found = analysis(VERSION_1)
    expected = {"fps_mean": 50, "time_ms": 8, "temperature_c": 61.5, "cpu_load": 0.6}
    assert {name: found[name]["value"] for name in expected} == pytest.approx(expected, rel=0.01)
    row = found["time_ms"]
    assert (row["process"], row["gpu_mhz"]) == (GAME, 500)
    assert (row["build"], row["serial"], row["app_version"]) == ("7", "SYNTHETIC", "1.4.2")
    assert framecast.devices(row["device"])["gpu"][0] == "Adreno 650"
    assert set(values(VERSION_1, "battery_pct")) == {80}
    assert "No Perfetto" in Read(VERSION_1).report


def test_its_folder_its_rezipped_folder_and_a_pipe_give_the_same(tmp_path, write):
    zipfile.ZipFile(VERSION_1).extractall(folder := tmp_path / "runs/run")
    again = {f"run/{each.name}": each.read_bytes() for each in folder.iterdir()}
    rezipped = write({"__MACOSX/run/._framecast-recording.json": "\0"} | again)
    expected = Read(VERSION_1).table
    assert Read(folder).table.equals(expected) and Read(rezipped).table.equals(expected)
    assert rows("analyze", "-", stdin=VERSION_1.read_bytes())[0]["build"] == "7"
    summary = framecast.run_fleet(folder.parent, tmp_path / "out", jobs=1)
    found = summary.filter(quantity="fps", scope="app")
    assert found["file", "build", "serial"].rows() == [("run", "7", "SYNTHETIC")]
    assert found["device"][0]


def test_every_command_takes_a_recording_or_its_folder(tmp_path, write):
    zipfile.ZipFile(VERSION_1).extractall(folder := tmp_path / "run")
    slower = write(files(polls(steady(40, -5, 10))))
    (budget := tmp_path / "budget.toml").write_text("version = 1\n[[limit]]\nmin_fps = 45\n")
    for path in (VERSION_1, folder):
        changes = {row["quantity"]: row["change_pct"] for row in rows("diff", path, slower)}
        assert changes["fps"] == pytest.approx(-20, abs=0.1)
        assert run("check", path, "--budget", budget).code == 0
        assert rows("predict", path, "--to", "Galaxy S23") and rows("convert", path)
    assert run("check", slower, "--budget", budget).code == 1
    (sheet := tmp_path / "sheet.csv").write_text("workload,device,file\ngame,Mi 10,run.zip\n")
    assert analysis(sheet)["fps"]["value"] == pytest.approx(40, rel=0.01)


def test_frames_from_before_the_recording_are_left_out(write):
    path = write(files(polls([*steady(10, -5, 0), *steady(50, 0.02, 10)])))
    assert values(path, "frame_ms").to_list() == pytest.approx([20] * 500)


@pytest.mark.parametrize(
    "presents",
    [steady(50, -5, 6), [*steady(50, -5, 3), *steady(50, 7, 10)], [-60, *steady(50, 4, 10)]],
    ids=["at the end", "in the middle", "at the start"],
)
def test_a_freeze_is_one_long_frame(write, presents):
    path = write(files(polls(presents)))
    assert values(path, "frame_ms").max() == pytest.approx(4000, abs=30)
    assert analysis(path)["fps_mean"]["value"] == pytest.approx(30, rel=0.01)


def test_an_app_that_never_draws_is_frozen_throughout(write):
    path = write(files(polls(steady(50, -9, -3))))
    assert values(path, "frame_ms").max() == pytest.approx(10_000)


def test_time_out_of_sight_is_unobserved(write):
    back = polls(steady(50, 7, 10), 7.5, 10, LAYER.replace("#12", "#31"))
    path = write(files([*polls(steady(50, -5, 3), 0, 3), *back]))
    assert values(path, "frame_ms").max() == pytest.approx(20, abs=0.01)
    assert analysis(path)["unobserved_s"]["value"] == pytest.approx(4)


@pytest.mark.parametrize(("start_s", "end_s"), [(0, 4), (6, 10)])
def test_a_smooth_part_does_not_pass_for_the_whole(write, start_s, end_s):
    path = write(files(polls(steady(60, start_s, end_s), start_s, end_s)))
    found = analysis(path)["unobserved_s"]
    assert found["value"] == pytest.approx(6) and found["verdict"] != "smooth"


def test_a_new_surface_that_freezes_at_once_is_followed(write):
    new = polls(steady(50, 4.1, 4.3), 4.5, 10, LAYER.replace("#12", "#31"))
    path = write(files([*polls(steady(50, -5, 4), 0, 4), *new]))
    assert values(path, "frame_ms").max() == pytest.approx(5600, abs=150)


def test_a_surface_may_outlast_the_start_of_the_next(write):
    new = polls(steady(25, 3.8, 10), 4, 10, LAYER.replace("#12", "#31"))
    path = write(files([*polls(steady(50, -5, 4), 0, 4), *new]))
    assert values(path, "frame_ms", process=GAME).len() == 4 * 50 + 6 * 25


def test_a_frozen_game_under_a_moving_window_is_named(write):
    spinner = polls(steady(60, -5, 10), layer=f"{GAME}/{GAME}.Main#3")
    path = write(files([*polls(steady(60, -9, -3)), *spinner]))
    assert Read(path).warns(LAYER)


def test_the_games_surface_is_chosen_over_a_faster_menu(write):
    menu = polls(steady(60, -5, 10), layer=f"{GAME}/{GAME}.Menu#3")
    still = polls([-100, -99], layer=LAYER.replace("#12", "#2"))
    path = write(files([*polls(steady(20, -9, 10)), *menu, *still]))
    assert analysis(path)["fps_mean"]["value"] == pytest.approx(20, rel=0.01)
    assert analysis(path, "--process", "Menu")["fps_mean"]["value"] == pytest.approx(60, rel=0.01)
    assert not warnings_of(Read(path))


def test_no_frame_is_lost_to_a_computer_whose_clock_lags(write):
    seen = polls([*steady(10, -5, 4), *steady(50, 4.02, 10)])
    path = write(files([(time_s / 2, *rest) for time_s, *rest in seen], seconds=5))
    assert values(path, "frame_ms").to_list() == pytest.approx([100] * 39 + [20] * 300)


def test_an_error_is_no_reading(write, shared):
    denied = (shared / "corpus/adb/kgsl/gpuclk-denied.txt").read_text()
    path = write(files(sources=["gpu"]) | {"gpu.jsonl": log([(1, denied, "gpubusy")])})
    assert "No GPU load" in Read(path).report


def test_no_frames_is_a_warning(write):
    assert "no frames" in warnings_of(Read(write(files([]))))[0]


def test_the_trace_gives_the_frames_where_polling_saw_none(write, shared):
    trace = (shared / "corpus/perfetto/pixel7pro-frametimeline.pftrace").read_bytes()
    layer = Read(shared / "corpus/perfetto/pixel7pro-frametimeline.pftrace").table
    package = layer.filter(metric="frame_ms")["process"][0].split("/")[0].split()[-1]
    path = write(files([], package=package) | {"perfetto.pftrace": trace})
    assert analysis(path)["fps_mean"]["value"] == pytest.approx(87.95, rel=0.01)
    # Another app's frames are no stand-in.
    assert values(write(files([]) | {"perfetto.pftrace": trace}), "frame_ms").is_empty()


def test_of_a_headsets_log_only_the_apps_lines_count(write):
    def line(second, pid, fps):
        stamp = f"01-30 00:00:{second:02}.000 {pid:5} 1 I VrApi   : "
        return second + 2.5, f"{stamp}FPS={fps}/72,Prd=30ms,Stale=0,App=9.00ms\n", ""

    lines = [line(second, *each) for second in range(8) for each in ((99, 72), (100, 40))]
    table = Read(write(files() | {"vrapi.jsonl": log(lines)})).table
    assert table.filter(metric="fps")["process", "time_s", "value"].rows() == [
        (GAME, second + 2.5, 40) for second in range(8)
    ]
    assert "frame_ms" not in table["metric"]
    hung = analysis(write(files(seconds=60) | {"vrapi.jsonl": log(lines)}))
    assert hung["unobserved_s"]["value"] == pytest.approx(50.5)


@pytest.mark.parametrize("cable", ["false", "true"])
def test_power_is_the_fall_in_charge_and_unknown_on_a_cable(write, cable):
    # 1 mAh in 4 s is 0.9 A, and at 4 V that is 3.6 W.
    state = "  USB powered: {}\r\n  Charge counter: {}\r\n  voltage: 4000\r\n  voltage: 1\r\n"
    states = [(t, state.format(cable, 3_000_000 - t // 4 * 1000), "") for t in range(0, 14, 2)]
    path = write(files() | {"battery.jsonl": log(states)})
    assert values(path, "power_w").to_list() == pytest.approx([3.6] * 4 * (cable == "false"))
    assert ("cable" in Read(path).report) == (cable == "true")


@pytest.mark.parametrize(
    ("device", "gpu"),
    [
        ({"model": "Quest 3", "platform": "anorak"}, "Adreno 740"),
        ({"model": "Unheard Of", "chip": "SM8650"}, "Adreno 750"),
        ({"model": "Galaxy S24", "chip": "s5e9945"}, "Xclipse 940"),
        ({"model": "Unheard Of", "platform": "sdm710"}, "Adreno 616"),
        ({"model": "Unheard Of", "chip": "SM9999", "gpu": "Adreno830v2"}, "Adreno 830"),
    ],
)
def test_the_chip_settles_an_unknown_or_ambiguous_model(write, device, gpu):
    name = Read(write(files(device={"serial": "1"} | device))).first_row["device"]
    assert framecast.devices(name)["gpu"][0].startswith(gpu)


def test_a_label_can_name_the_workload_but_replaces_no_result(write, tmp_path):
    path = write(files(labels={"workload": "forest", "value": "x", "device": "y"}))
    fleet = framecast.run_fleet(tmp_path, tmp_path / "out", jobs=1).filter(quantity="fps")
    for row in (analysis(path)["fps"], fleet.row(0, named=True)):
        assert (row["workload"], row["value_label"], row["device_label"]) == ("forest", "x", "y")
        assert row["value"] == pytest.approx(50)


def test_a_newer_version_asks_for_an_upgrade_and_a_new_field_does_not(write):
    assert "Upgrade framecast" in refusal("analyze", write(files(version=3, device=[])))
    assert analysis(write(files(mood="good") | {"new.jsonl": "?"}))["fps"]["value"]
