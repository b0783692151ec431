"""What users stored with each release opens whole. make_release.py has the files' contents."""

import json
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import framecast
from promises import cases, surface
from support import run

PHONE = {"device": "Snapdragon 865"}

CONVERTED = [
    (release, path.stem)
    for release, folder in surface.RELEASES.items()
    for path in sorted(folder.glob("converted/*.parquet"))
]
# The command line that wrote each fleet output, and its exit code.
FLEETS = {
    "fleet": (f'fleet captures -o fleet --pattern {cases.PATTERN} --to "Quest 3"', 3),
    "nightly": (f"fleet nights -o nightly --pattern {cases.NIGHTS}", 0),
}
OUTPUTS = [("0.1.0", "fleet"), ("0.2.0", "fleet"), ("0.2.0", "nightly")]
since_0_2 = pytest.mark.parametrize("release", list(surface.RELEASES)[1:], indirect=True)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    into = tmp_path_factory.mktemp("stored")
    return {name: shutil.copytree(each, into / name) for name, each in surface.RELEASES.items()}


@pytest.fixture(autouse=True, params=surface.RELEASES)
def release(request, copies, monkeypatch):
    """Each test runs in a copy of each release's folder, which it leaves as it was."""
    monkeypatch.chdir(copies[request.param])
    return request.param


def assert_contains(table, stored):
    assert_frame_equal(table.select(stored.columns), stored, categorical_as_str=True)


def values(table, quantity, column="value"):
    return table.filter(quantity=quantity)[column].to_list()


def test_a_device_file_keeps_its_devices_and_overrides():
    def figures(name, *columns):
        return framecast.devices(name, devices=["devices.toml"]).select(columns).row(0)

    assert figures("Testgerät", "name", "gpu", "max_mhz") == ("Lab phone", "Adreno 650", 500)
    assert figures("Quest 2", "max_mhz") == (525,)
    columns = ("gpu", "soc", "max_mhz", "gflops", "mem_gbs", "fp32_lanes")
    assert figures("Bench board", *columns) == ("Example G1", "Example 100", 800, 400, 25.6, 256)
    # Its score is all that says how fast this GPU is.
    found = framecast.predict("capture.csv", **PHONE, to="Bench board", devices=["devices.toml"])
    assert values(found, "fps", "predicted")[0] > 0


def test_a_calibration_file_keeps_what_it_learned(release):
    def fps(device, *files):
        found = framecast.predict("capture.csv", **PHONE, to=device, devices=list(files))
        return values(found, "fps", "predicted")[0]

    # Its runs show a Pixel 4 at half the speed of a Snapdragon 865, which is slow for it.
    # Each release moved them by these factors.
    factors = {"0.1.0": (0.725, 0.852, 0.753), "0.2.0": (0.72, 0.849, 0.763)}[release]
    for device, factor in zip(("Pixel 4", "Galaxy S23", "Snapdragon 855"), factors, strict=True):
        assert fps(device, "calibration.toml") / fps(device) == pytest.approx(factor, rel=0.02)
    # This one scores 84 in Manhattan, where an Adreno 650 scores over 120. The capture has 50 FPS.
    assert 20 < fps("My Mali", "calibration.toml") < 45


def test_a_budget_keeps_every_limit():
    found = framecast.check("capture.csv", **PHONE, budget="budget.toml")
    assert set(found["quantity", "limit"].rows()) == {
        *(("fps", 45), ("time_ms", 22), ("memory", 8), ("fps", 60), ("fps", 30))
    }
    for file, verdict in (("capture.csv", "pass"), ("slower.csv", "fail")):
        found = framecast.check(file, budget="measured-budget.toml")
        assert set(values(found, "fps", "verdict")) == {verdict}


def test_a_run_sheet_keeps_its_rows_and_labels():
    found = framecast.analyze("sheet.csv")
    rates, times = (found.filter(quantity=name) for name in ("fps", "time_ms"))
    assert rates["workload", "build", "value"].rows()[:2] == [
        *(("forêt", "007", 50), ("forêt", "007", 91.25))
    ]
    assert times["workload", "build", "gpu_mhz", "value"].rows()[-2:] == [
        *(("town", "008", 587, 25), ("town", "008", 441.6, 32))
    ]


@pytest.mark.parametrize(("release", "kind"), CONVERTED, indirect=["release"])
def test_a_converted_table_opens_whole_in_every_format(kind):
    function = getattr(framecast, cases.CONVERTED[kind][1])
    stored = pl.read_parquet(f"converted/{kind}.parquet")
    options, results = {"by": "surface"} if kind == "trace" else {}, []
    for extension in cases.FORMATS:
        path = f"converted/{kind}.{extension}"
        assert_contains(framecast.convert(path), stored)
        results.append(function(path, **options).drop("file", "basis", strict=False))
        assert_frame_equal(results[-1], results[0], categorical_as_str=True)
    assert results[0].height


@since_0_2
@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("converted/frames.csv", {"fps_mean": 50, "time_ms": 12, "frame_ms_p99": 20, "jank": 0}),
        ("converted/latency.json", {"fps_mean": 30, "frame_ms_p50": 1000 / 30}),
        ("converted/headset.parquet", {"fps": 72, "fps_mean": 64, "missed_pct": 100 / 3}),
        ("converted/recording.arrow", {"fps_mean": 60, "time_ms": 400 / 60, "cpu_load": 0.6}),
        ("run.zip", {"fps_mean": 60, "time_ms": 400 / 60, "temperature_c": 61.5, "cpu_load": 0.6}),
    ],
)
def test_a_converted_run_or_a_recording_keeps_its_figures(file, expected):
    found = framecast.analyze(file)
    assert {name: values(found, name)[0] for name in expected} == pytest.approx(expected, rel=0.01)


@since_0_2
def test_a_recording_keeps_its_app_device_and_labels():
    row = framecast.analyze("run.zip").row(0, named=True)
    assert (row["process"], row["gpu_mhz"], row["build"]) == ("com.example.game", 500, "7")
    assert framecast.devices(row["device"])["gpu"].to_list() == ["Adreno 650"]


@since_0_2
def test_a_costs_file_keeps_its_costs():
    found = framecast.timeline("steps.log", what_if="persistent", costs="costs.toml")
    assert found.filter(name="barrier_us")["low", "value", "high"].rows() == [(200, 300, 400)]


@since_0_2
def test_a_game_that_reads_a_stored_lookup_reads_a_new_one(tmp_path):
    stored = json.loads(Path("tiers.json").read_bytes())
    path = shutil.copy("tiers.json", tmp_path)
    framecast.tiers("presets.csv", 60, to_file="players.csv", lookup=path)
    new = json.loads(Path(path).read_bytes())
    for name in ("version", "target_fps", "presets", "default"):
        assert new[name] == stored[name]
    for name in ("chips", "renderers"):
        assert stored[name].keys() <= new[name].keys()
        assert set(new[name].values()) <= set(stored["presets"])
    assert new["models"]["Galaxy A54"] == stored["models"]["Galaxy A54"] == "medium"


@since_0_2
def test_a_budget_keeps_its_limits_on_the_whole_run():
    found = framecast.check("nightly", budget="whole-run-budget.toml")
    limits = {"fps": 72, "missed_pct": 5, "stale_pct": 5, "time_ms_p95": 12}
    # Only the third night's run misses its target.
    assert {
        (file[0], *rest) for file, *rest in found["file", "quantity", "limit", "verdict"].rows()
    } == {
        (night, *limit, "fail" if night == "3" else "pass")
        for night in "123"
        for limit in limits.items()
    }


@pytest.mark.parametrize(("release", "output"), OUTPUTS, indirect=["release"])
def test_a_fleet_output_keeps_each_figure_of_each_run(output, tmp_path):
    # Of `fps`, a budget shows the lower of the median and the mean.
    stored = pl.read_parquet(f"{output}/summary.parquet").filter(
        ~pl.col("quantity").is_in(["fps", "fps_uncapped"])
    )
    limits = "".join(f"max_{name} = 1e15\n" for name in stored["quantity"].unique())
    (tmp_path / "all.toml").write_text(f"version = 1\n[[limit]]\n{limits}")
    found = framecast.check(output, budget=tmp_path / "all.toml")
    kept, now = (
        {
            tuple(row[:-1]): row[-1]
            for row in each["file", "device", "workload", "quantity", "value"].rows()
        }
        for each in (stored, found)
    )
    assert {key: now.get(key) for key in kept} == pytest.approx(kept)


def test_a_fleet_output_is_judged_as_its_captures_are():
    found = framecast.check("fleet", budget="measured-budget.toml")
    # Release 0.1 kept only medians, which cannot show that a rate held.
    assert {40, 50, 90} == {round(each) for each in values(found, "fps") if each}
    assert "pass" in values(found, "memory", "verdict") and "fail" not in found["verdict"]
    assert set(found.filter(workload="cave")["verdict"]) == {"missing"}  # its file was no capture
    changes = framecast.diff("fleet", "fleet", by="phone").filter(quantity="fps")
    assert dict(changes.drop_nulls("before")["phone", "before"].rows()) == pytest.approx(
        {"a": 50, "b": 50, "c": 40, "d": 90}
    )
    # One run a side has an interval only from its series over time.
    assert changes.drop_nulls("before")["low_pct"].is_between(-1, 0).all()


@since_0_2
def test_a_fleet_output_keeps_its_labels():
    changes = framecast.diff("nightly", "nightly", by="build,scene")
    means = changes.filter(quantity="fps_mean", build="3")["scene", "after"]
    assert dict(means.rows()) == pytest.approx({"harbour": 64, "cave": 50, "town": 50}, rel=0.001)
    history = framecast.trend("nightly", by="build").filter(workload="headset")
    assert values(history, "fps_mean") == pytest.approx([72, 72, 64])


@pytest.mark.parametrize(("release", "output"), OUTPUTS, indirect=["release"])
def test_a_fleet_output_and_its_cache_are_updated_in_place(output, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "kept"))
    kept = {path.name for path in Path(output).iterdir()}
    before = {path: pl.read_parquet(path) for path in Path(output).glob("*.parquet")}
    line, code = FLEETS[output]
    result = run(*shlex.split(line))
    assert result.code == code and "damaged" not in result.err
    assert kept <= {path.name for path in Path(output).iterdir()}
    for path, table in before.items():
        table = table.rename({"unlogged_s": "unobserved_s"}, strict=False)
        assert table.schema.items() <= pl.read_parquet_schema(path).items(), path
    path = Path(output, "summary.parquet")
    labels = [name for name in ("build", "scene", "phone") if name in before[path].columns]
    then, now = (
        each.filter(quantity="fps").select("file", "device", "workload", *labels, "value")
        for each in (before[path], pl.read_parquet(path))
    )
    assert_frame_equal(now, then, check_row_order=False, rel_tol=0.01)
