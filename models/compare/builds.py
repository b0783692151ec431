"""The order of builds. By their names, it is only ever one that no other reading would change."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from os.path import commonprefix
from typing import Any

from packaging.version import Version

from framecast.models.errors import InputError
from framecast.models.tables import Row
from framecast.models.text import listed

LABEL, ROWS, TIME = ORDERS = ("label", "rows", "time")
# A commit's hash may follow a number or a version, and says nothing of the order.
_HASH = re.compile(r"[-_+. ]g?(?=\d*[a-f])[0-9a-f]{7,40}$")
# 1.05 may be a decimal, and 1.0b may follow 1.0. A version that starts with its year has no doubt.
_VERSION = re.compile(
    r"(?:\d{4}(?:\.\d+)+|\d+(?:\.(?:0|[1-9]\d*))+)(?:[-_.]?[a-z]+[-_.]?\d+|-\d+)*"
)
# Dates that would pass for a number or a version.
_DATES = [
    f"{a}{dot}{b}{dot}{y}"
    for a, b in (("%d", "%m"), ("%m", "%d"))
    for dot in ("", ".")
    for y in ("%Y", "%y")
]


def in_order(runs: Sequence[Row], label: str, order: str, since: str | None) -> list[str]:
    """The builds of `runs`, oldest first, from `since` on."""
    names = list(dict.fromkeys(run[label] for run in runs))
    builds = _by_name(names) if order == LABEL else _by_column(runs, label, order)
    if since is None:
        return builds
    first = next((each for each in builds if each.casefold() == since.casefold()), since)
    with suppress(InputError):  # it may be a build that is gone, or a day that had none
        placed = builds if first in builds or order != LABEL else _by_name([*names, first])
        if first in placed and (kept := [b for b in placed[placed.index(first) :] if b in builds]):
            return kept
    raise InputError(f'no build is "{since}" or later. They run from {builds[0]} to {builds[-1]}')


def _by_column(runs: Sequence[Row], label: str, order: str) -> list[str]:
    """A build is as old as its first run. A capture's own clock wins over its file's date."""
    for column in ("line",) if order == ROWS else ("captured_s", "modified_s"):
        firsts: dict[str, Any] = {}
        for run in (each for each in runs if each.get(column) is not None):
            firsts[run[label]] = min(firsts.setdefault(run[label], run[column]), run[column])
        if len(set(firsts.values())) == len({run[label] for run in runs}):
            return sorted(firsts, key=lambda build: firsts[build])
    needs = (
        "a run sheet's rows" if order == ROWS else "a capture of each build, each from another time"
    )
    raise InputError(f"--order {order} needs {needs}")


def _by_name(names: list[str]) -> list[str]:
    for keys in _readings([_HASH.sub("", name.casefold().strip()) for name in names]):
        orders = {
            tuple(sorted(names, key=dict(zip(names, each, strict=True)).__getitem__))
            for each in keys
        }
        if len(set(keys[0])) == len(names) and len(orders) == 1:
            return list(orders.pop())
        break
    if not names[1:]:
        return names
    raise InputError(
        f"names such as {listed(names, most=3)} have no one order. Give --order rows for the "
        "sheet's order, or --order time for when each was captured; or name builds by a number, "
        "a version or a date such as 2026-12-31"
    )


def _readings(names: list[str]) -> Iterator[list[list[Any]]]:
    """Keys to sort by, each with those of every other way to read the same part of the names."""
    start, end = (commonprefix([name[::way] for name in names])[::way] for way in (1, -1))  # noqa: RUF071
    end = re.sub(r"^[\d.:-]*\d", "", end)
    whole, last = re.sub(r"\d[\d.:t -]*$", "", start), re.sub(r"(?:\d[\d.]*)$", "", start)
    for before, after in dict.fromkeys([(whole, ""), (whole, end), (last, end)]):
        parts = [name.removeprefix(before).removesuffix(after).removeprefix("v") for name in names]
        for read in (_number, _version, _iso_date):
            if keys := _each(read, parts):
                dates = (_each(lambda part: _date(part, form), parts) for form in _DATES)  # noqa: B023
                yield [keys, *filter(None, dates)]


def _each(read: Callable[[str], Any], parts: list[str]) -> list[Any]:
    """Empty unless every part can be read, and they can be compared."""
    with suppress(ValueError, TypeError):
        keys = list(map(read, parts))
        return keys if sorted(keys) else []
    return []


def _number(part: str) -> int:
    return int(part if part.isascii() and part.isdigit() else "")


def _version(part: str) -> Version:
    return Version(part if _VERSION.fullmatch(part) else "")


def _iso_date(part: str) -> datetime:
    return datetime.fromisoformat(part.upper())


def _date(part: str, form: str) -> datetime:
    found = datetime.strptime(part, form)
    # strptime takes 1110 for a date too, and 1.2.10 is far likelier a version.
    if found.year < 2020 or ("." not in form and found.strftime(form) != part):
        raise ValueError(part)
    return found
