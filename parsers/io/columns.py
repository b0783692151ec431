"""Work on long columns that every reader shares."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

_IN_HAND = 3
_FEW_RUNS = 100

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def overlapped(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map`, but Polars works on some items while Python reads the next."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(_IN_HAND) as pool:
        pending: deque[Future[_Result]] = deque()
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) >= _IN_HAND:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def runs_in(names: pl.Series) -> tuple[NDArray[np.uint32], pl.Series]:
    """The first row and the name of each run of one name, in a column with no nulls."""
    is_new = np.ones(len(names), bool)
    is_new[1:] = (names.slice(1) != names.slice(0, max(len(names) - 1, 0))).to_numpy()
    starts = np.flatnonzero(is_new).astype(np.uint32)
    return starts, names[pl.Series(starts)]


def looked_up(
    names: pl.Series, meaning: Callable[[str], Sequence[str | None]], width: int
) -> list[pl.Series]:
    """The `width` Categorical columns of `meaning(name)`, worked out once for each trimmed name.

    Exports come in long runs of one name, which are far quicker to find than distinct names.
    """
    names = names.fill_null("") if names.has_nulls() else names
    starts, heads = runs_in(names)
    which = np.arange(starts.size, dtype=np.uint32)
    if starts.size > _FEW_RUNS:
        codes = heads.cast(pl.Categorical).to_physical().to_numpy()
        _, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
        heads, which = heads[firsts], inverse.astype(np.uint32)
    trimmed = map(str.strip, heads.to_list())
    meanings = [meaning(name) if name else [None] * width for name in trimmed]
    rows = pl.Series(which.repeat(np.diff(starts, append=len(names))))
    return [categorical([each[n] for each in meanings], rows) for n in range(width)]


def one_spelling(names: pl.Series) -> pl.Series:
    """Names that differ in case, spacing or Unicode form alone are the first one's."""
    typed, first = names.drop_nulls().unique(maintain_order=True), dict[str, str]()
    tidy = typed.str.normalize("NFC").str.replace_all(r"\s+", " ")
    return names.replace(typed, [first.setdefault(name.casefold(), name) for name in tidy])


def categorical(names: Sequence[str | None], rows: pl.Series) -> pl.Series:
    """`names[row]` for each of `rows`."""
    distinct = pl.Series(names, dtype=pl.String).cast(pl.Categorical)
    return distinct.new_from_index(0, len(rows)) if len(set(names)) == 1 else distinct[rows]
