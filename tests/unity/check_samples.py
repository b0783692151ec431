"""Compiles the Unity samples with Mono, and runs them against stand-ins: `make unity`."""

import json
import subprocess
from pathlib import Path

import pytest
from pytest import approx

import framecast
from support import SAMPLES, rows

JSON_NET = Path("/usr/lib/cli/Newtonsoft.Json-5.0/Newtonsoft.Json.dll")


@pytest.fixture(scope="module")
def player(tmp_path_factory):
    program = tmp_path_factory.mktemp("unity") / "player.exe"
    sources = [*SAMPLES.glob("*.cs"), *Path(__file__).parent.glob("*.cs")]
    options = ["-warnaserror", "-define:UNITY_ANDROID", f"-r:{JSON_NET}", f"-out:{program}"]
    subprocess.run(["mcs", *options, *sources], check=True)
    return lambda *args: subprocess.check_output(["mono", program, *args], text=True).strip()


@pytest.mark.parametrize(("timings", "cpu_ms"), [("timed", 24.5), ("untimed", None)])
def test_the_frame_log_is_judged_scene_by_scene(player, tmp_path, caplog, timings, cpu_ms):
    player("play", tmp_path, timings)
    (log,) = tmp_path.glob("frames-*.csv")
    table = framecast.analyze(log, by="scene")
    boss = 'Boss, the "big" one'
    values = {(s, q): value for s, q, value in table["scene", "quantity", "value"].rows()}
    means = {scene: values[scene, "fps_mean"] for scene in table["scene"]}
    assert means == approx({"Town": 60, "Loading": 5, boss: 40}, rel=1e-3)
    assert values.get((boss, "cpu_ms")) == cpu_ms
    assert set(table.filter(scene="Town")["verdict"]) == {"smooth"} and not caplog.messages


def test_the_lookup_gives_each_listed_phone_its_rows_preset(player, tmp_path):
    lookup = tmp_path / "tiers.json"
    given = ("--target-fps", 60, "--to-file", SAMPLES / "players.csv", "--lookup", lookup)
    table = rows("tiers", SAMPLES / "presets.csv", *given)
    decided = {row["name"]: row["preset"] for row in table if row["preset"] in ("medium", "high")}
    assert len(decided) > 2
    # A listed name is a model, a renderer string, or a chip, which a phone gives without its maker.
    assert {n: player("look", lookup, n, n.split()[-1], n) for n in decided} == decided


@pytest.mark.parametrize(
    ("model", "soc", "renderer", "preset"),
    [
        ("Google PIXEL 7", "SM8550", "Adreno (TM) 740", "model"),
        ("Google Pixel 7 Pro", "", "", "longer model"),
        ("samsung SM-A546E", "SM8550", "", "stem"),
        ("Other", "SM8550P", "Adreno (TM) 740", "chip"),
        ("Other", "", "Adreno (TM) 740", "renderer"),
        ("Google Pixel 7a", "", "Adreno (TM) 7400", "default"),
    ],
)
def test_the_order_of_the_lookup(player, tmp_path, model, soc, renderer, preset):
    table = {
        "models": {"Pixel 7": "model", "7 Pro": "no", "Pixel 7 Pro": "longer model"}
        | {"SM-A546": "stem"},
        "chips": {"SM8550": "chip"},
        "renderers": {"Adreno (TM) 740": "renderer"},
        "default": "default",
    }
    (lookup := tmp_path / "tiers.json").write_text(json.dumps(table))
    assert player("look", lookup, model, soc, renderer) == preset
