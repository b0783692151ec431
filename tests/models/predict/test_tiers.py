"""`framecast tiers`."""

import json
import re

import polars as pl
import pytest

from framecast.api.tiers import run as run_tiers
from framecast.api.tiers import tiers
from framecast.models.devices.catalogue import builtin_catalogue
from framecast.models.predict.tiers import next_phones
from support import ROOT, refusal, rows, run

SHEET, PLAYERS = ROOT / "samples" / "presets.csv", ROOT / "samples" / "players.csv"
# On a Mi 10, whose speed is 1. The names say nothing of the order, and nor do the rows.
LADDER = {"b": 40.0, "c": 160.0, "a": 80.0}


def sheet(fps=LADDER, workload="game", **columns):
    figures = {"preset": list(fps), "fps": list(fps.values())}
    if "fps_cap" not in columns:
        figures["limited_by"] = "gpu"
    return pl.DataFrame({"workload": workload, "device": "Mi 10"} | figures | columns)


def listed(*names, **columns):
    return pl.DataFrame({"device": names} | columns)


def presets(runs, *names, **options):
    return tiers(runs, 60, to_file=listed(*names), **options)["preset"].to_list()


def picked(found):
    weight = pl.col("installs").fill_null(1)
    return next_phones(found.rows.with_columns(weight=weight), found.devices)


def test_each_device_gets_the_heaviest_preset_that_it_holds_in_the_lists_order():
    names = ("Galaxy A12", "Galaxy S24 Ultra", "Acme X1", "Pixel 6a", "Galaxy A54", "Galaxy A12")
    table = tiers(sheet(), 60, to_file=listed(*names))
    assert table["name"].to_list() == list(names)
    assert table["preset"].to_list() == ["none", "b", None, "c", "c", "none"]
    assert table["holds"].to_list()[:3] == ["no", "yes", None]
    assert "no preset" in table["basis"][0]
    assert table["fps"][2] is None and "catalogue" in table["basis"][2]
    known = table.drop_nulls("fps")
    assert ((known["low"] < known["fps"]) & (known["fps"] < known["high"])).all()


def test_a_measured_device_uses_its_measurement_and_its_chips_other_phones_do_not():
    own, other = tiers(sheet(), 60, to=["Xiaomi Mi 10", "OnePlus 8"]).to_dicts()
    assert (own["preset"], own["fps"], own["holds"]) == ("a", 80, "yes")
    assert own["basis"].startswith("measured")
    assert other["low"] < 80 < other["high"]


def test_a_measurement_decides_although_other_phones_pull_the_fit_away():
    others = [
        sheet({"a": 30.0}).with_columns(device=pl.lit(name)) for name in ("OnePlus 8", "Mi 9")
    ]
    table = tiers(pl.concat([sheet({"a": 60.5}), *others]), 60, to=["Mi 10", "OnePlus 8"])
    assert table.select("fps", "holds").rows() == [(60.5, "yes"), (30, "no")]


def on(device, fps, **columns):
    return sheet(fps, **columns).with_columns(device=pl.lit(device))


@pytest.mark.parametrize(("low_fps", "expected"), [(40.0, "none"), (62.0, "low"), (80.0, "low")])
def test_a_phone_that_was_slow_at_one_preset_is_not_promised_a_heavier_one(low_fps, expected):
    runs = pl.concat([sheet({"low": 300.0, "high": 200.0}), on("Galaxy A54", {"low": low_fps})])
    found = run_tiers(runs, 60, to="Galaxy A54")
    assert [*found.targets] == ["low", "high"]
    assert found.table.select("preset", "fps").rows() == [(expected, low_fps)]


def test_a_phone_that_was_slow_at_a_heavy_preset_is_marked_down_at_the_lighter():
    runs = pl.concat([sheet({"low": 200.0, "high": 100.0}), on("Pixel 7", {"high": 45.0})])
    (row,) = tiers(runs, 60, to="Pixel 7").to_dicts()
    hot = pytest.approx(90 * builtin_catalogue().resolve("Pixel 7").sustained)
    assert (row["preset"], row["fps"], row["holds"]) == ("low", hot, "undecided")
    assert "another preset" in row["basis"]


def test_a_failed_preset_bars_a_heavier_one_that_no_device_ran_beside_it():
    runs = pl.concat([sheet({"high": 150.0}), on("Pixel 7", {"low": 50.0})])
    assert presets(runs, "Pixel 7") == ["none"]


@pytest.mark.parametrize(
    ("measured", "name"), [("Galaxy A55", "samsung SM-A556B"), ("Devkit", "devkit")]
)
def test_a_chip_column_does_not_hide_that_a_phone_was_measured(measured, name):
    runs = pl.concat([sheet({"only": 120.0}), on(measured, {"only": 40.0})])
    table = tiers(runs, 60, to_file=listed(name, soc=["s5e8845"]))
    assert table.select("fps", "holds").rows() == [(40, "no")]


def test_the_order_of_rows_does_not_choose_the_render_size():
    large = sheet({"high": 40.0}, width=2400, height=1080)
    small = on("Galaxy A54", {"high": 70.0}, width=1200, height=540)
    for runs in ([large, small], [small, large]):
        found = run_tiers(pl.concat(runs), 60, to="OnePlus 8")
        assert found.table["fps"][0] == pytest.approx(40, rel=0.05)
        assert "mixed-sizes" in [each.code for each in found.notes]


def test_a_low_cap_does_not_make_a_preset_heavy_and_an_odd_order_is_reported():
    capped = run_tiers(sheet({"high": 45.0, "low": 30.0}, fps_cap=[60, 30]), 30, to="Mi 10")
    assert ([*capped.targets], capped.table["preset"][0]) == (["low", "high"], "high")
    odd = run_tiers(sheet({"high": 90.0, "low": 45.0}), 30, to="Mi 10")
    assert [*odd.targets] == ["high", "low"]
    assert "preset-order" in [each.code for each in odd.notes]


def test_names_stay_as_typed_and_the_measured_phones_chip_is_named():
    found = run_tiers(on("Galaxy S22", LADDER), 60, to=["Galaxy S22", "SM-S901U"])
    assert found.table.select("name", "device").rows() == [
        ("Galaxy S22", "Galaxy S22 (Exynos 2200)"),
        ("SM-S901U", "Galaxy S22"),
    ]
    assert "Snapdragon 8 Gen 1" in found.table["basis"][0]


def test_a_measured_device_need_not_be_in_the_catalogue():
    runs = sheet().with_columns(device=pl.lit("Devkit"))
    assert presets(runs, "devkit", "Pixel 6") == ["a", None]


def test_the_margin_decides_a_close_call_but_keeps_the_lightest_preset():
    runs = sheet({"high": 63.5, "low": 65.5})
    assert presets(runs, "Mi 10", margin=0) == ["high"]
    (row,) = tiers(runs, 60, to="Mi 10").to_dicts()
    assert (row["preset"], row["holds"]) == ("low", "yes")
    assert "margin" in row["basis"]


def test_runs_at_the_cap_count_for_their_own_device_and_prove_nothing_for_a_slower_one():
    runs = sheet({"high": 60.0, "low": 60.0}, fps_cap=60)
    assert presets(runs, "Mi 10", "Galaxy S24 Ultra", "Galaxy A12") == ["high", "high", None]


def test_a_preset_at_the_cap_is_lighter_than_one_just_below_it():
    assert [*run_tiers(sheet({"y": 55.0, "x": 60.0}, fps_cap=60), 30).targets] == ["x", "y"]


def test_the_worst_workload_decides():
    runs = pl.concat([sheet(), sheet({"a": 45.0, "b": 20.0, "c": 90.0}, "boss")])
    (row,) = tiers(runs, 60, to="Mi 10").to_dicts()
    assert (row["preset"], row["fps"]) == ("c", 90)
    assert "boss" in row["basis"]


def test_a_preset_that_skipped_the_hard_workload_is_not_trusted():
    runs = pl.concat([sheet({"low": 300.0, "high": 150.0}), sheet({"low": 40.0}, "boss")])
    found = run_tiers(runs, 60, to=["Mi 10", "Galaxy S24 Ultra"])
    assert found.table.select("preset", "holds").rows() == [("none", "no"), ("high", "undecided")]
    assert "partial-preset" in [each.code for each in found.notes]


def test_a_run_that_froze_does_not_hold(tmp_path, shared):
    path = tmp_path / "sheet.csv"
    path.write_text(
        f"workload,preset,device,file\ngame,high,Quest 3,{shared}/cases/verdicts/frozen.log\n"
    )
    (row,) = tiers(path, 72, to="Quest 3").to_dicts()
    assert (row["preset"], row["holds"]) == ("none", "no")


def test_a_looser_match_has_a_wider_range():
    table = tiers(sheet({"only": 50.0}), 10, to=["Pixel 6", "Mali-G78 MC20"])
    phone, gpu = table["high"] / table["low"]
    assert (table["matched_by"].to_list(), phone < gpu) == (["phone", "gpu"], True)


def test_native_follows_each_screen_and_keeps_a_presets_share_of_it():
    runs = sheet({"high": 50.0, "low": 100.0}, width=[2400, 1200], height=[1080, 540])
    phones = listed(*["OnePlus 8"] * 3, screen=["720x1600", "1080x2400", "1440x3200"])
    fixed, native = (tiers(runs, 20, to_file=phones, native=on)["fps"] for on in (False, True))
    assert fixed.n_unique() == 1
    assert native[0] > native[1] > native[2]
    assert native[1] == pytest.approx(fixed[1], rel=1e-3)
    low = tiers(runs, 70, to_file=phones, native=True).row(1, named=True)
    assert (low["preset"], low["fps"]) == ("low", pytest.approx(100, rel=0.02))


def test_the_phones_to_get_have_different_chips_and_the_most_installs_in_doubt():
    names = ["OnePlus 8", "Galaxy S20 FE 5G", "Pixel 6", "Galaxy A54", "Galaxy S24 Ultra"]
    phones = listed(*names, installs=[50, 400, 300, 1, 9000])
    found = run_tiers(sheet({"high": 58.0, "low": 95.0}), 60, to_file=phones)
    picks = picked(found)
    assert picks["name"].to_list() == ["Galaxy S20 FE 5G", "Pixel 6", "Galaxy A54"]
    assert 400 <= picks["settles"][0] < 450


def test_a_phone_to_get_is_named_so_that_a_sheet_takes_the_same_chip():
    found = run_tiers(sheet({"only": 60.0}), 60, to="Galaxy S22")
    (pick,) = picked(found).to_dicts()
    assert builtin_catalogue().resolve(pick["name"]).soc == pick["soc"] == "Exynos 2200"


def test_the_report_leads_with_the_shares():
    result = run("tiers", SHEET, "--target-fps", 60, "--to-file", PLAYERS)
    assert result.code == 0
    assert "installs" in result.out.splitlines()[0]
    assert "unknown 0.7%" in result.prose  # 200 of 29,300
    assert max(map(len, result.out.splitlines())) <= 80
    order = [result.out.index(title) for title in ("Of installs", "Near a", "Buy or borrow")]
    assert order == sorted(order)


def test_junit_fails_only_the_phones_that_hold_no_preset(tmp_path):
    sheet().write_csv(path := tmp_path / "sheet.csv")
    out = run("tiers", path, "--target-fps", 60, "--to-file", PLAYERS, "--format", "junit").out
    failed = re.findall(r'<testcase[^>]* name="([^"]+)"[^>]*>\s*<failure', out)
    assert failed == ["samsung SM-A125F"]


def test_a_preset_may_have_its_own_target(tmp_path):
    # An A15's GPU has under half of a Mi 10's speed.
    runs, path = sheet({"low": 100.0, "high": 80.0}, target_fps=[30, None]), tmp_path / "t.json"
    table = tiers(runs, 60, to=["Mi 10", "Galaxy A15"], lookup=path)
    assert table.select("preset", "target_fps").rows() == [("high", 60), ("low", 30)]
    assert json.loads(path.read_text())["targets"] == {"low": 30, "high": 60}
    assert presets(runs.drop("target_fps"), "Galaxy A15") == ["none"]


def test_each_row_says_what_decided():
    def decided(device, **high):
        figures = {"preset": ["low", "high"], "time_ms": [2.0, 2.5], "cpu_ms": [2.0, 2.5]}
        runs = pl.DataFrame(
            {"workload": "game", "device": "Mi 10", "gpu_mhz": 587} | figures | high
        )
        return tiers(runs, 60, to=device).select("preset", "limited_by").row(0)

    assert decided("Galaxy A54", time_ms=[2.0, 20.0]) == ("low", "gpu")
    assert decided("Galaxy A54", cpu_ms=[2.0, 20.0]) == ("low", "cpu")
    assert decided("Galaxy S22 (Exynos 2200)", time_ms=[2.0, 18.0]) == ("low", "heat")


def test_the_heaviest_scene_decides():
    scenes = [sheet({"only": fps}, scene=name) for name, fps in (("menu", 200.0), ("boss", 40.0))]
    assert presets(pl.concat(scenes), "Mi 10", "OnePlus 8") == ["none", "none"]


def test_watches_keep_their_rows_and_a_few_installs_do_not_make_the_headline(tmp_path):
    names, path = ["Galaxy S24 Ultra", "Galaxy A12", "Pixel 6", "Galaxy A12"], tmp_path / "l.csv"
    kinds = {"Form Factor": ["Phone", "Phone", "Tablet", "Wearable"], "installs": [9, 0, 0, 0]}
    listed(*names, **kinds).write_csv(path)
    command = ("tiers", SHEET, "--target-fps", 60, "--to-file", path)
    headline = " ".join(run(*command).out.split("\n\n")[0].split())
    assert (headline.count("33.3%"), "installs" in headline) == (3, False)
    assert len(rows(*command)) == 4


def test_the_lookup_gives_a_game_what_the_table_gives(tmp_path):
    path = tmp_path / "tiers.json"
    table = rows("tiers", SHEET, "--target-fps", 60, "--to-file", PLAYERS, "--lookup", path)
    given = {row["name"]: row["preset"] for row in table}
    lookup = json.loads(path.read_text())
    assert (lookup["version"], lookup["default"]) == (1, "low")
    assert lookup["presets"] == ["low", "medium", "high"]
    assert lookup["models"]["SM-A546B"] == given["samsung SM-A546B"] == "medium"
    assert lookup["models"]["SM-S918B"] == lookup["chips"]["SM8550"] == "high"
    assert (given["samsung SM-A125F"], lookup["models"]["SM-A125F"]) == ("none", "low")
    assert {"Adreno (TM) 740", "Mali-G715-Immortalis MC11"} <= lookup["renderers"].keys()
    assert all(builtin_catalogue().find(name) for name in lookup["renderers"] | lookup["chips"])
    assert path.stat().st_size < 20_000


def looked_up(table, model, soc, renderer):
    """The rules in docs/tiers.md."""
    stem = re.search(r"SM-[A-Z]\d{3}|$", model)[0]
    for part, text, pattern in (
        ("models", model, "(^| ){}$"),
        ("models", stem, "^{}$"),
        ("chips", soc, "^{}"),
        ("renderers", renderer, r"\b{}\b"),
    ):
        keys = [key for key in table[part] if re.search(pattern.format(re.escape(key)), text, re.I)]
        if keys:
            return table[part][max(keys, key=len)]
    return table["default"]


@pytest.mark.parametrize("native", [False, True])
def test_the_documented_order_gives_each_listed_phone_its_rows_preset(tmp_path, native):
    phones = [
        ("samsung SM-A155F", "MT6789V/CD", "Mali-G57 MC2", "1080x2340"),
        ("samsung SM-S901B", "s5e9925", "ANGLE (Samsung Xclipse 920) on Vulkan", "1080x2340"),
        ("Google Pixel 7", "GS201", "Mali-G710", "1080x2400"),
        ("Acme One", "SM4350", "Adreno (TM) 619", "1080x2400"),
        ("Acme Two", "SM6375", "Adreno (TM) 619", "720x1600"),
        ("Acme Three", "SM4250", "Adreno (TM) 610", "720x1600"),
        ("Acme Four", "MT6893Z/CZA", "Mali-G77 MC9", "1440x3200"),
        ("Acme Five", "Tensor G3", "Mali-G715", "1080x2400"),
    ]
    ladder = {f"p{step}": 2000 / 1.1**step for step in range(45)}
    table = pl.DataFrame(phones, ["model", "soc", "renderer", "screen"], orient="row")
    path = tmp_path / "tiers.json"
    given = tiers(sheet(ladder), 60, to_file=table, lookup=path, native=native)["preset"]
    lookup = json.loads(path.read_text())
    for (model, soc, renderer, _), preset in zip(phones, given, strict=True):
        # Before Android 12 a phone reports no chip.
        assert {looked_up(lookup, model, each, renderer) for each in (soc, "")} == {preset}, model


def test_the_lookup_gives_no_shared_name_to_the_faster_model(tmp_path):
    tiers(sheet(), 60, to="M2104K10AC", lookup=tmp_path / "tiers.json")
    models = json.loads((tmp_path / "tiers.json").read_text())["models"]
    assert ("M2104K10AC" in models, "Redmi Note 10 Pro" in models) == (True, False)


def test_names_from_the_list_stay_text(tmp_path):
    name = "=1+1 <script>[red]\x1b[2J"
    path, lookup = tmp_path / "list.csv", tmp_path / "tiers.json"
    listed(name, name, chip=["SM8550", "Acme <b>1"]).write_csv(path)
    command = ("tiers", SHEET, "--target-fps", 60, "--to-file", path, "--lookup", lookup)
    text, csv, page = (run(*command, "--format", each).out for each in ("table", "csv", "html"))
    assert "<script>[red]\\x1b" in text
    assert "\n'=1+1" in csv
    assert "&lt;script&gt;[red]" in page
    assert not re.search(
        "\x1b|<script>\\[|Acme <b>", page + csv.replace("<", "") + lookup.read_text()
    )


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("workload,device,fps\ngame,Mi 10,50", [], "has no preset column"),
        (
            "workload,device,fps,preset\ngame,Mi 10,50,a\ngame,Mi 10,50,",
            [],
            "line 3: preset has no",
        ),
        (
            "workload,device,fps,preset,target_fps\nx,Mi 10,50,a,30\ny,Mi 10,50,a,45",
            [],
            "target_fps",
        ),
        ("workload,device,fps,preset\ngame,Mi 10,50,None", [], "Rename it"),
        ("workload,device,fps,preset\ngame,SM8250,50,a", ["--native"], "width and height"),
        ("workload,device,fps,preset\ngame,Mi 10,50,a", ["--lookup", "x.csv"], "in .json"),
        ("workload,device,fps,preset\ngame,Mi 10,50,a", ["--margin", "-5"], "--margin"),
        ("workload,device,fps,preset\ngame,Mi 10,50,a", ["--to", "Pixl 6"], "Did you mean Pixel 6"),
    ],
)
def test_bad_input_names_the_cause(tmp_path, text, flags, message):
    (tmp_path / "sheet.csv").write_text(text + "\n")
    assert message in refusal("tiers", tmp_path / "sheet.csv", "--target-fps", 60, *flags)


def test_most_recent_phones_of_plays_catalogue_get_a_prediction(shared):
    path = shared / "corpus" / "play" / "android-devices-catalog.csv"
    play = pl.read_csv(path, infer_schema=False)
    newest = play["Android SDK Versions"].str.split(";").cast(pl.List(pl.Int64)).list.max()
    table = tiers(SHEET, 60, to_file=path).filter((play["Form Factor"] == "Phone") & (newest >= 30))
    assert len(table) == 6347
    assert table["fps"].count() >= 0.9 * 6347


def test_the_lookup_never_replaces_an_input(tmp_path):
    path = tmp_path / "players.json"
    path.write_text(text := '[{"device": "Pixel 6"}]')
    flags = ("--target-fps", 60, "--to-file", path, "--lookup", path)
    assert "would replace an input" in refusal("tiers", SHEET, *flags)
    assert path.read_text() == text
