"""`framecast devices`."""

import re

from framecast.api.devices import devices
from framecast.models.devices.catalogue import builtin_catalogue
from support import ROOT, refusal, rows, run


def test_the_listing_fits_80_columns():
    result = run("devices", encoding="cp1252")
    assert result.code == 0
    assert max(map(len, result.out.splitlines())) <= 80
    assert re.search(r"Snapdragon 865\W+Adreno 650\W+1\W+587\W+902\W+44", result.out)


def test_one_device_needs_no_quotes_and_shows_its_sources():
    result = run("devices", "adreno", "650")
    assert all(fact in result.prose for fact in ("587 MHz", "902 GFLOPS", "Snapdragon 865"))
    assert set(builtin_catalogue().resolve("Adreno 650").sources) <= set(result.out.splitlines())


def test_the_function_gives_the_commands_rows():
    assert rows("devices") == devices().to_dicts()
    (quest,) = rows("devices", "Quest 3")
    assert (quest["gflops"], quest["products"]) == (1840.128, "Quest 3, Quest 3S, Pico 4 Ultra")
    assert run("devices", "--format", "csv").out.startswith("name,gpu,soc,")


def test_a_gpu_with_no_published_peaks_has_a_speed_and_no_peaks():
    (phone,) = rows("devices", "samsung SM-A546B")
    assert (phone["matched_by"], phone["gflops"], phone["speed_basis"]) == ("phone", None, "chip")


def test_a_headset_states_what_an_ordinary_app_gets():
    (quest,) = rows("devices", "Quest 2")
    assert (quest["app_mhz"], quest["eye_buffer"]) == (525, "1440x1584")


def test_an_unknown_name_is_refused_with_suggestions():
    assert "Did you mean Quest 2" in refusal("devices", "Qest 2")


def test_a_users_name_stays_text(tmp_path):
    path = tmp_path / "lab.toml"
    path.write_text('version = 1\n[[device]]\nname = "[red]x\\u001b"\n', encoding="utf-8")
    for name in (["[red]x\x1b"], []):
        assert "[red]x\\x1b" in run("devices", *name, "--devices", path).out


def test_the_manuals_example_works(tmp_path):
    page = (ROOT / "docs" / "devices.md").read_text(encoding="utf-8")
    path = tmp_path / "lab.toml"
    path.write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    (phone,) = rows("devices", "lab-1", "--devices", path)
    assert (phone["name"], phone["gflops"]) == ("Lab phone", 768)
