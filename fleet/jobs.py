"""What a worker is asked to do, and what it hands back."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from importlib import import_module
from itertools import accumulate, groupby
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from framecast.models.devices.catalogue import Catalogue
from framecast.models.runs import Conditions
from framecast.parsers.io.limits import KIB, MIB

# Enough to hide a batch's fixed cost, and little to lose to an interruption.
_BATCH_BYTES = 96 * MIB
# Even the smallest file costs as much time as reading this many bytes.
_FILE_BYTES = 100 * KIB


class Job(NamedTuple):
    """One file of a folder, or one row of a run sheet. It holds all that decides the result."""

    # As reports name it: from the folder, or as the sheet has it. Empty for a typed-in run.
    file: str
    # Values of run-sheet columns, from the options, the pattern or the sheet.
    given: dict[str, Any]
    size_bytes: int = 0


@dataclass(frozen=True)
class Setting:
    """What all jobs share. `source` is the folder or the sheet, as an absolute path."""

    source: str
    is_sheet: bool
    # Those that no job gives itself.
    conditions: Conditions
    catalogue: Catalogue
    # Whether the sheet says which runs are known. If not, `predict` takes all of them.
    has_roles: bool = False


class Outcome(NamedTuple):
    """Of a batch of jobs. A run's `capture` is its job's place in the batch."""

    # Arrow files, by their names in `Tables`.
    tables: Mapping[str, bytes]
    # Each job's reason, and False if it may pass with no change to the file, so is tried again.
    failures: Mapping[int, tuple[str, bool]]


# The jobs of a batch, by their places in the list that an executor was given.
Finished = tuple[list[int], Outcome]


def crashed(batch: list[int]) -> Outcome:
    reason = "reading it ended the worker process, more than once; it may not fit in memory"
    return Outcome({}, dict.fromkeys(range(len(batch)), (reason, False)))


def by_file(jobs: Sequence[Job], indexes: Iterable[int]) -> list[list[int]]:
    """The rows of a sheet that share a capture stay together, so that it is parsed once."""
    order = sorted(indexes, key=lambda index: jobs[index].file)
    return [list(rows) for _, rows in groupby(order, lambda index: jobs[index].file)]


def batches(jobs: Sequence[Job], workers: int, rounds: int = 4) -> list[list[int]]:
    """Indexes of jobs, in batches of one size. Each worker gets as many: `rounds` or more."""
    files = by_file(jobs, range(len(jobs)))
    costs = [jobs[rows[0]].size_bytes + _FILE_BYTES for rows in files]
    share = sum(costs) / workers / max(ceil(sum(costs) / workers / _BATCH_BYTES), rounds)
    found = defaultdict[float, list[int]](list)
    for rows, before in zip(files, accumulate(costs, initial=0), strict=False):
        found[before // share] += rows
    return list(found.values())


def digest(*values: object) -> str:
    return blake2b(json.dumps(values).encode(), digest_size=16).hexdigest()


def code_digest() -> str:
    """Stands for the code and data that make a result. Unlike a version number, it cannot lag."""
    found = blake2b(digest_size=16)
    # Each by its own place: in a checkout, they do not lie inside the package's folder.
    for layer in ("api", "fleet", "models", "parsers", "reports"):
        for top in import_module(f"framecast.{layer}").__path__:
            for folder, below, names in os.walk(top):
                below[:] = sorted(set(below) - {"__pycache__"})
                for name in sorted(names):
                    found.update(Path(folder, name).read_bytes())
    return found.hexdigest()
