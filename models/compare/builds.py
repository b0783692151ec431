"""The order of builds. By their names, it is only ever one that no other reading would change."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import Any

from packaging.version import Version

from framecast.models.errors import InputError
from framecast.models.tables import Row
from framecast.models.text import listed

LABEL, ROWS, TIME = ORDERS = ("label", "rows", "time")
# A commit's hash may follow a number or a version, and says nothing of the order.
_HASH = re.compile(r"[-_+. ]g?(?=\d*[a-f])[0-9a-f]{7,40}$")
_ISO_DATE = r"(?<!\d)20\d\d-?\d\d-?\d\d(?:[t_ -]\d\d(?::?\d\d){1,2}(?:z|[+-]\d\d:\d\d)?)?(?!\d)"
# A whole number is a version too. A stage needs its number, since 1.0b may follow 1.0.
_VERSION = r"v?\d+(?:(?:\.\d+)+(?:[-_.]?(?:a|b|rc|alpha|beta|preview|pre|dev|post)[-_.]?\d+)*)?"
# 1.05 may be a decimal, and 01.12 or 0112 a day with no year. 2026.01 is in no doubt.
_PADDED, _DAY = re.compile(r"^(?!20\d\d\.)(0\d\.|.*\.0\d)"), re.compile(r"[0-3]\d[0-3]\d")
# Dates that would pass for a number or a version.
_DATES = ("%d.%m.%Y", "%d.%m.%y", "%m.%d.%Y", "%m.%d.%y", "%d%m%Y", "%d%m%y", "%m%d%Y", "%m%d%y")


def in_order(runs: Sequence[Row], label: str, order: str, since: str | None) -> list[str]:
    """The builds of `runs`, oldest first, from `since` on."""
    runs = [run for run in runs if run.get(label)]
    names = list(dict.fromkeys(run[label] for run in runs))
    builds = _by_name(names) if order == LABEL else _by_column(runs, label, order)
    if not builds:
        raise InputError(
            f"names such as {listed(names, most=3)} have no one order. Give --order rows for the "
            "sheet's order, or --order time for when each was captured; or name builds by a "
            "number, a version or a date such as 2026-12-31"
        )
    if since is None:
        return builds
    first = next((each for each in builds if each.casefold() == since.casefold()), since)
    # It may be a build that is gone, or a day that had none.
    placed = builds if first in builds or order != LABEL else _by_name([*names, first])
    if first in placed and (kept := [b for b in placed[placed.index(first) :] if b in builds]):
        return kept
    raise InputError(f'no build is "{since}" or later. They run from {builds[0]} to {builds[-1]}')


def _by_column(runs: Sequence[Row], label: str, order: str) -> list[str]:
    """A build is as old as its first run. A capture's own clock wins over its file's date.

    Files that were written within a second of each other were copied, and not captured, then.
    """
    count = len({run[label] for run in runs})
    for column in ("line",) if order == ROWS else ("captured_s", "modified_s"):
        firsts: dict[str, float] = {}
        for when, build in sorted((r[column], r[label]) for r in runs if r.get(column) is not None):
            firsts.setdefault(build, when)
        if len(firsts) == count and all(new - old >= 1 for old, new in pairwise(firsts.values())):
            return list(firsts)
    needs = "a run sheet" if order == ROWS else "a capture of each build, each from another time"
    raise InputError(f"--order {order} needs {needs}")


def _by_name(names: list[str]) -> list[str]:
    """Empty unless the names differ in just one date or version."""
    if not names[1:]:
        return names
    plain = [_HASH.sub("", name.casefold().strip().replace(",", ".")) for name in names]
    dates = _varying(plain, _ISO_DATE)
    if order := _sorted(names, dates, lambda d: datetime.fromisoformat(d.upper())):
        return order
    parts = _varying(plain, _VERSION)
    is_day = all(map(_DAY.fullmatch, parts)) and any(part[0] == "0" for part in parts)
    if is_day or any(map(_PADDED.match, parts)):
        return []
    order = _sorted(names, parts, Version)
    as_dates = (_sorted(names, parts, partial(_date, form=form)) for form in _DATES)
    return order if all(each in ([], order) for each in as_dates) else []


def _varying(names: list[str], pattern: str) -> Sequence[str]:
    """Of each name, the one match of `pattern` in which it differs from the others."""
    pieces = [re.split(f"({pattern})", name) for name in names]
    if len({tuple(each[::2]) for each in pieces}) > 1:
        return []
    varying = [column for column in zip(*pieces, strict=True) if len(set(column)) > 1]
    return varying[0] if len(varying) == 1 else []


def _sorted(names: list[str], parts: Sequence[str], read: Callable[[str], Any]) -> list[str]:
    """Empty unless each name has a part that can be read, and no two are equal."""
    with suppress(ValueError, TypeError):
        keys = {read(part): name for part, name in zip(parts, names, strict=True)}
        if len(keys) == len(names):
            return [keys[key] for key in sorted(keys)]
    return []


def _date(part: str, form: str) -> datetime:
    found = datetime.strptime(part, form)
    # strptime takes 1110 for a date too, and 1.2.10 is far likelier a version.
    if found.year < 2020 or ("." not in form and found.strftime(form) != part):
        raise ValueError(part)
    return found
