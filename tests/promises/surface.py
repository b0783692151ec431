"""The commands, functions and tables of the framecast that is installed, as plain data."""

import inspect
import io
import shlex
from pathlib import Path

import polars as pl

import framecast
from framecast.api.commands import COMMANDS
from support import run

RELEASES = {name: Path(__file__).parent / name for name in ("0.1.0", "0.2.0")}


def commands():
    """Each command's arguments in order, and its options by every spelling."""
    found = {}
    for name, command in COMMANDS.items():
        keywords = inspect.signature(getattr(framecast, command.public_name)).parameters
        facts = {each: _facts(each, keywords.get(each.name)) for each in command.options}
        found[name] = {
            "arguments": [facts[each] for each in facts if each.is_argument],
            "options": {flag: facts[each] for each in facts for flag in each.flags},
        }
    return found


def _facts(option, keyword):
    has_default = keyword and keyword.default is not keyword.empty and not option.required
    facts = {
        "required": option.required,
        "repeatable": option.many,
        "switch": option.takes == "switch",
        "choices": isinstance(option.takes, tuple) and list(option.takes),
        "default": has_default and keyword.default,
    }
    return {name: fact for name, fact in facts.items() if fact}


def signature(name):
    """Each parameter's kind and default, in order."""
    return {
        each.name: [each.kind.name, _default(each)]
        for each in inspect.signature(getattr(framecast, name)).parameters.values()
    }


def _default(parameter):
    return "required" if parameter.default is parameter.empty else repr(parameter.default)


def shape(table):
    """What a program relies on in a table: its columns' types, and the rows' quantities."""
    types = {name: str(dtype) for name, dtype in table.schema.items()}
    names = [name for name in ("quantity", "unit") if name in types]
    quantities = table.select(pl.concat_str(names, separator=" in ")).to_series() if names else []
    return {"columns": types, "quantities": sorted(set(quantities) - {None})}


def table_of(line):
    """The exit code of a command line, and its table if it gave one."""
    result = run(*shlex.split(line), "--format", "arrow")
    return result.code, pl.read_ipc(io.BytesIO(result.data)) if result.data else None
