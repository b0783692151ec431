"""Turns a command's options into flags, and what was typed into checked values."""

import inspect
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import typer

from framecast.api.commands import Command, Option
from framecast.cli import exits
from framecast.models.errors import InputError
from framecast.models.inputs import watching_inputs

_NUMBERS: dict[str, tuple[str, Callable[[float], bool]]] = {
    "above 0": ("a number above 0", lambda number: 0 < number < math.inf),
    "from 0": ("a number from 0 up", lambda number: 0 <= number < math.inf),
    "count": ("a whole number from 0 up", lambda number: number >= 0 and number.is_integer()),
}


def callback(command: Command) -> Callable[..., None]:
    """What Typer calls. It reads the flags from this function's signature."""
    by_key = {f"option_{index}": option for index, option in enumerate(command.options)}

    def call(**typed: Any) -> None:
        with exits.reported(), watching_inputs():  # Typer would give some errors the code 1
            given = (key for key in by_key if typed[key] not in (None, False, []))
            values = {by_key[key]: _value(by_key[key], typed[key]) for key in given}
            from framecast.cli.running import run  # not before, since it loads Polars

            run(command, values)

    call.__dict__["__signature__"] = inspect.Signature(
        [_parameter(*each) for each in by_key.items()]
    )
    return call


def _parameter(key: str, option: Option) -> inspect.Parameter:
    how: dict[str, Any] = {"help": option.description, "rich_help_panel": option.panel}
    if option.takes == "device":
        how["autocompletion"] = complete_device
    elif isinstance(option.takes, tuple):
        how["autocompletion"] = lambda: option.takes
    default = ... if option.required else None
    # Typer keeps only the last value of an option that is no list.
    type_: Any = list[str]
    if option.takes == "switch":
        type_, default = bool, typer.Option(False, *option.flags, **how)
    elif option.is_argument:
        type_ = list[str] if option.many else str
        default = typer.Argument(default, metavar=option.metavar, **how)
    else:
        default = typer.Option(default, *option.flags, metavar=option.metavar, **how)
    return inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=type_)


def _value(option: Option, typed: list[str] | str | bool) -> Any:
    if not isinstance(typed, list):
        return typed
    values = [_checked(option, text) for text in typed]
    if not option.many and len(set(values)) > 1:
        listed = " and ".join(f'"{text}"' for text in dict.fromkeys(typed))
        raise InputError(f"{option.flags[0]} takes one value, and was given {listed}. Keep one")
    return values if option.many else values[0]


def _checked(option: Option, text: str) -> str | float:
    if isinstance(option.takes, tuple):
        expected = f"one of {', '.join(option.takes)}"
        if text.casefold() in option.takes:
            return text.casefold()
    elif option.takes in _NUMBERS:
        expected, allows = _NUMBERS[option.takes]
        with suppress(ValueError):
            if allows(number := float(text)):
                return int(number) if option.takes == "count" else number
    elif text or option.takes not in ("input", "output"):
        return text
    else:  # as from a shell's variable that is not set
        expected = "a name"
    raise InputError(f'{option.flags[0]}: expected {expected}, got "{text}"')


def complete_device(incomplete: str) -> list[str]:
    """Shells insert a completion unquoted, so it is one word: `Quest-3` names the Quest 3."""
    from framecast.models.devices.catalogue import builtin_catalogue

    # A typed space shows that the word is in quotes.
    gap = " " if " " in incomplete else "-"
    words = (re.sub(r"[\s()]+", gap, name).strip(gap) for name in builtin_catalogue().names())
    start = incomplete.casefold()
    # Typer drops what does not begin with the very letters that were typed.
    return [incomplete + word[len(start) :] for word in words if word.casefold().startswith(start)]
