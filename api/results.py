"""What a command's function gives, and the public function that is made from it."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import ParamSpec, get_args

import polars as pl

from framecast.api.options import DEFAULTS
from framecast.models.inputs import watching_inputs
from framecast.models.notes import Note, log_warnings

_Arguments = ParamSpec("_Arguments")


@dataclass(frozen=True, kw_only=True)
class Result:
    """A command's rows, and what is to be said of them."""

    table: pl.DataFrame
    notes: Sequence[Note] = ()


def public(name: str, run: Callable[_Arguments, Result]) -> Callable[_Arguments, pl.DataFrame]:
    """`run` as Python users call it: it logs the warnings and returns the table."""
    signature = _spelled_out(inspect.signature(run))

    @wraps(run)
    def function(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> pl.DataFrame:
        with watching_inputs():
            return called(run, *args, **kwargs).table

    function.__name__ = function.__qualname__ = name
    function.__dict__["__signature__"] = signature.replace(return_annotation=pl.DataFrame)
    return function


def called(run: Callable[..., Result], *args: object, **kwargs: object) -> Result:
    """A misspelt keyword is a TypeError, as in any function."""
    _spelled_out(inspect.signature(run)).bind(*args, **kwargs)
    result = run(*args, **kwargs)
    log_warnings(result.notes)
    return result


def _spelled_out(signature: inspect.Signature) -> inspect.Signature:
    """With each keyword of the group in place of `**options`."""
    listed = list(signature.parameters.values())
    if listed[-1].kind is inspect.Parameter.VAR_KEYWORD:
        (group,) = get_args(listed.pop().annotation)
        kind = inspect.Parameter.KEYWORD_ONLY
        for name, type_ in group.__annotations__.items():
            listed.append(
                inspect.Parameter(name, kind, default=DEFAULTS.get(name), annotation=type_)
            )
    return signature.replace(parameters=listed)
