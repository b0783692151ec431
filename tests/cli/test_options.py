"""The command line is the table of commands, and that table fits the functions."""

import inspect
import re

import pytest

import framecast
from framecast.api.commands import COMMANDS
from support import ROOT, SAMPLES, refusal, rows, run

LOG = SAMPLES / "synthetic-headset.log"


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_the_help_names_each_option_and_each_default_of_its_function(command):
    help_ = run(command.name, "--help").out
    keywords = inspect.signature(getattr(framecast, command.public_name)).parameters
    for option in command.options:
        assert all(flag in help_ for flag in option.flags)
        keyword = keywords.get(option.name)
        if keyword and keyword.default not in (keyword.empty, None, 0, ()) and not option.required:
            assert str(keyword.default).removesuffix(".0") in option.help


@pytest.mark.parametrize("command", [name for name in COMMANDS if name != "record"])
def test_a_commands_function_and_report_are_found_by_its_name(command):
    found = COMMANDS[command]
    assert found.run is getattr(framecast, found.public_name).__wrapped__
    (result,) = inspect.signature(found.reports.build).parameters.values()
    assert result.annotation is inspect.signature(found.run).return_annotation
    assert hasattr(found.reports, "gate_cases") == found.gate


def test_type_checkers_see_each_public_name():
    imported = re.findall(r"import (\w+) as \1\n", (ROOT / "public/__init__.py").read_text("utf-8"))
    assert set(imported) == set(framecast.__all__)


@pytest.mark.parametrize(
    "typed",
    ["--fps 0", "--fps nan", "--fps fast", "--start -1", "--end inf", "--top 1.5", "--by drawer"],
)
def test_a_bad_value_is_refused_by_its_flag(typed):
    flag, value = typed.split()
    said = refusal("analyze", LOG, flag, value)
    assert flag in said and value in said


def test_a_choice_may_be_in_any_case():
    assert rows("analyze", LOG, "--by", "Stretch") == rows("analyze", LOG, "--by", "stretch")


def test_a_choice_is_completed(monkeypatch):
    monkeypatch.setenv("_FRAMECAST_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "framecast analyze a --format j")
    monkeypatch.setenv("COMP_CWORD", "4")
    assert run().out.split() == ["junit", "json", "jsonl"]


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_an_option_of_one_value_is_refused_two(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("framecast.cli.running.run", lambda *given: pytest.fail("it ran"))
    single = [each for each in command.options if each.flags and each.takes != "switch"]
    needed = [word for each in command.options if each.required for word in (*each.flags[:1], 1)]
    for option in (each for each in single if not each.many):
        first, *_, last = (
            (*option.takes, *option.takes) if isinstance(option.takes, tuple) else "12"
        )
        if first != last:
            twice = (option.flags[0], first, option.flags[-1], last)
            said = refusal(command.name, *needed, *twice)
            assert option.flags[0] in said and first in said and last in said


def test_one_value_may_be_given_twice():
    twice = ("--target-fps", 60, "--target-fps=60.0", "--format", "JSON")
    assert rows("analyze", LOG, *twice) == rows("analyze", LOG, "--target-fps", 60)


def test_an_empty_name_is_not_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--output" in run("fleet", ".", "-o", "").err
    assert not list(tmp_path.iterdir())
