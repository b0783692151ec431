"""Does for file arguments what a Unix shell would, since the shells of Windows do not."""

import glob
import os
from collections.abc import Iterable, Iterator

from framecast.api.commands import Command, Option


def expanded(args: Iterable[str], command: Command) -> Iterator[str]:
    """`args` with `~` and wildcards filled in, in files only: `--to "Adreno 7*"` stays as typed."""
    options = {flag: o for o in command.options if o.takes != "switch" for flag in o.flags}
    takes_files = any(each.is_argument and each.takes == "input" for each in command.options)
    rest = iter(args)
    for arg in rest:
        if option := options.get(arg):
            yield arg
            if (value := next(rest, None)) is not None:
                yield from _values(arg, option, value)
        elif takes_files and not arg.startswith("-"):
            yield from _files(arg)
        else:
            yield arg


def _values(flag: str, option: Option, value: str) -> list[str]:
    if option.takes not in ("input", "output"):
        return [value]
    if not option.many:  # it may be an output, which must not replace whatever matches
        return [os.path.expanduser(value)]  # noqa: PTH111
    return [word for file in _files(value) for word in (flag, file)][1:]


def _files(typed: str) -> list[str]:
    """What matches, else the name itself. On Windows `run[1].csv` is a name, not a pattern."""
    path = os.path.expanduser(typed)  # noqa: PTH111
    return sorted(glob.glob(path.replace("[", "[[]"), recursive=True)) or [path]  # noqa: PTH207
