"""The commands, functions and tables of the framecast that is installed, as plain data."""

import importlib
import inspect
import io
import shlex
from enum import Enum
from pathlib import Path
from typing import get_args

import polars as pl
import typer

import framecast
from support import run

RELEASES = {name: Path(__file__).parent / name for name in ("0.1.0", "0.2.0")}


def commands():
    """Each command's arguments in order, and its options by every spelling."""
    run("--help")  # registers them all
    group = typer.main.get_command(importlib.import_module("framecast.cli.app").app)
    found = {}
    for name, command in group.commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each not in arguments]
        found[name] = {
            "arguments": [_parameter(each) for each in arguments],
            "options": {flag: _parameter(each) for each in options for flag in each.opts},
        }
    return found


def _parameter(parameter):
    annotation = parameter.type_descriptor.annotation
    kinds = [annotation, *get_args(annotation)]
    enums = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Enum)]
    facts = {
        "required": parameter.required,
        "repeatable": parameter.multiple or parameter.nargs == -1,
        "switch": getattr(parameter, "is_flag", False),
        "choices": [choice.value for kind in enums for choice in kind],
        "default": parameter.default,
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
