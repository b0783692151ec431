"""A program written for an earlier release keeps working. Names may be added, figures corrected."""

import ast
import json
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import framecast
from promises import cases, surface
from support import run

PROMISES = {
    name: json.loads((folder / "promised.json").read_text("utf-8"))
    for name, folder in surface.RELEASES.items()
}
*_, NEWEST = PROMISES
# The last call of each function. That of run_fleet gives every keyword already.
LAST_CALLS = {call[0]: call for call in cases.CALLS.values() if call[0] != "run_fleet"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(surface.RELEASES[NEWEST], tmp_path_factory.mktemp("programs") / "kept")


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_newest_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    shutil.rmtree("out", ignore_errors=True)


def promised(part, key):
    """What each release that had `key` promised of it."""
    found = [each[part][key] for each in PROMISES.values() if key in each[part]]
    assert found
    return found


def assert_holds(table, promised):
    found = surface.shape(table)
    assert {name: found["columns"].get(name) for name in promised["columns"]} == promised["columns"]
    assert not set(promised["quantities"]) - set(found["quantities"])


def assert_accepts(now, then):
    assert then.get("required") or not now.get("required")
    assert now.get("repeatable") or not then.get("repeatable")
    assert now.get("switch") == then.get("switch")
    assert "choices" not in now or set(then.get("choices", ["any text"])) <= set(now["choices"])
    assert now.get("default") in (None, then.get("default"))


@pytest.mark.parametrize("release", PROMISES)
def test_every_command_keeps_its_arguments_and_options(release):
    commands = surface.commands()
    for name, then in PROMISES[release]["commands"].items():
        now = commands[name]
        assert not then["options"].keys() - now["options"].keys(), name
        assert len(now["arguments"]) >= len(then["arguments"]), name
        for flag, option in now["options"].items():
            assert_accepts(option, then["options"].get(flag, option | {"required": False}))
        for argument, before in zip(now["arguments"], then["arguments"], strict=False):
            assert_accepts(argument, before)
        assert not any(each.get("required") for each in now["arguments"][len(then["arguments"]) :])


@pytest.mark.parametrize("line", cases.COMMAND_LINES)
def test_a_command_line_keeps_its_exit_code_and_columns(line):
    code, table = surface.table_of(line)
    for then in promised("command lines", line):
        # How sure a verdict is, is a result and may be corrected.
        assert code in ((0, 1) if "--fail-on undecided" in line else (then["code"],))
        if "columns" in then:
            assert_holds(table, then)


def test_following_keeps_its_columns():
    first = run(*cases.FOLLOW.split()).out.splitlines()[0]
    assert not {name for each in PROMISES.values() for name in each["follow"]} - set(
        json.loads(first)
    )


@pytest.mark.parametrize(
    ("release", "name"), [(key, name) for key in PROMISES for name in PROMISES[key]["functions"]]
)
def test_a_function_keeps_its_parameters(release, name):
    then, now = PROMISES[release]["functions"][name], surface.signature(name)
    placed = [(key, kind) for key, (kind, _) in then.items() if kind != "KEYWORD_ONLY"]
    assert [(key, kind) for key, (kind, _) in now.items()][: len(placed)] == placed
    assert not then.keys() - now.keys()
    for key, (kind, default) in now.items():
        if default == "required" and not kind.startswith("VAR_"):
            assert then[key][1] == "required"


@pytest.mark.parametrize("title", cases.CALLS)
def test_a_call_keeps_its_type_and_columns(title):
    name, arguments, keywords = cases.CALLS[title]
    table = getattr(framecast, name)(*arguments, **keywords)
    for then in promised("calls", title):
        assert type(table).__name__ == then["type"]
        assert_holds(pl.DataFrame(table), then)


@pytest.mark.parametrize("name", LAST_CALLS)
def test_a_released_default_still_means_the_default(name):
    _, arguments, keywords = LAST_CALLS[name]
    defaults = {
        key: ast.literal_eval(default)
        for then in promised("functions", name)
        for key, (kind, default) in then.items()
        if kind == "KEYWORD_ONLY" and default != "required"
    }
    spelt, omitted = (
        pl.DataFrame(getattr(framecast, name)(*arguments, **each))
        for each in (defaults | keywords, keywords)
    )
    assert_frame_equal(spelt, omitted)


def test_the_released_names_are_exported_and_raise_the_released_error():
    assert set(PROMISES[NEWEST]["functions"]) <= set(framecast.__all__)
    assert issubclass(framecast.InputError, ValueError)
    for name in ("analyze", "read"):
        with pytest.raises(framecast.InputError, match=r"missing\.csv"):
            getattr(framecast, name)("missing.csv")


def test_warnings_go_to_the_released_logger(caplog):
    framecast.analyze("exports/vrapi.log")  # two samples only
    assert ("framecast", "WARNING") in {(each.name, each.levelname) for each in caplog.records}


def test_every_released_device_name_is_still_known():
    names = {name for each in PROMISES.values() for name in each["device names"]}
    assert not [name for name in names if framecast.devices(name).is_empty()]
