"""Snapdragon Profiler's Snapshot CSV: one frame, a row for each draw call or marker.

Only rows with an ID are draws. Markers repeat their draws' totals, so only their names are kept.
"""

import re
from dataclasses import dataclass

import polars as pl

from framecast.models.metrics import metrics
from framecast.models.schemas import DRAWS
from framecast.parsers import samples
from framecast.parsers.io.delimited import Header, Table, read_table, table_format
from framecast.parsers.io.source import Parsed, Source

NAME = "Snapdragon Profiler Snapshot"
_DESCRIPTIONS = ("ID", "Name", "Parameters", "Context", "Thread")
PASS_SEPARATOR = " / "
# Excel may have rounded a total to six digits.
_TOLERANCE = 1e-5
# Far deeper than any engine nests its markers; it bounds the length of a pass's name.
_MAX_DEPTH = 32
_BEGINS = re.compile(
    r"(?i)glPush(?:GroupMarker|DebugGroup)\w*|vk(?:Cmd|Queue)BeginDebugUtilsLabel\w*"
    r"|vkCmd(?:DebugMarkerBegin|BeginRender)\w*"
)
_ENDS = re.compile(
    r"(?i)glPop(?:GroupMarker|DebugGroup)\w*|vk(?:Cmd|Queue)EndDebugUtilsLabel\w*"
    r"|vkCmd(?:DebugMarkerEnd|EndRender)\w*"
)
# Any call of the graphics API. A marker may well be called `glow` or `glTF`.
_CALL = re.compile(r"(?:e?gl|vk)(?:[A-Z][a-z]|EGL)\w*(?:\s*\(.*)?")


@dataclass
class _Marker:
    name: str
    # Its total, and what its rows so far have not used up. None where it shows no total.
    total: float | None
    left: float

    def holds(self, amount: float) -> bool:
        if self.total is None:
            return True
        slack = _TOLERANCE * self.total
        return amount <= self.left + slack and (self.left > slack or 0 < amount <= self.left)


def is_header(header: Header) -> bool:
    return header.has("Name", "Parameters") or header.has("ID", "Name", "Context")


def _read(source: Source, header: Header) -> Parsed:
    table = read_table(source, header, ["ID", "Name"])
    texts = samples.counters(table, skip=map(table.index, (*_DESCRIPTIONS, *DRAWS)))
    counters = dict(zip(texts, table.numbers(list(texts.values())), strict=True))
    if not counters:
        raise source.error("the Snapshot has no counters. Tick some metrics and capture again")
    ids = table.identifier("ID")
    is_draw = ids.is_not_null()
    if not is_draw.any():
        raise source.error("no row has an ID, so the Snapshot has no draw calls. Capture again")
    passes = _passes(table, _yardstick(counters, is_draw))
    rows = pl.DataFrame({"draw": ids, "name": table.text("Name"), "pass": passes, **counters})
    return Parsed("draws", NAME, rows.filter(is_draw), table.warnings)


def _sets_state(name: str) -> bool:
    """Of a row with no ID: whether it is a call that neither begins nor ends a marker."""
    return bool(_CALL.fullmatch(name)) and not (_BEGINS.match(name) or _ENDS.match(name))


def additive_metrics() -> list[str]:
    """The counters that add up over draws. The others are ratios."""
    return [each.id for each in metrics().values() if each.unit in ("cycles/s", "bytes/s", "1/s")]


def _yardstick(counters: dict[str, pl.Series], is_draw: pl.Series) -> pl.Series:
    """The additive counter that the most draws have a share of; on a tie, clocks."""
    additive = [counters[metric] for metric in additive_metrics() if metric in counters]
    nothing = pl.Series(dtype=pl.Float64).clear(len(is_draw))
    return max(additive, key=lambda c: (c.filter(is_draw) > 0).sum(), default=nothing)


def _passes(table: Table, amounts: pl.Series) -> pl.Series:
    """The markers around each row, outermost first.

    The export does not say where a marker ends, but its row holds its children's total: it ends
    where they have used that up.
    """
    around: list[_Marker] = []
    passes: list[str | None] = []
    names, parameters = table.text("Name").fill_null(""), table.text("Parameters")
    for draw, name, given, amount in zip(table.text("ID"), names, parameters, amounts, strict=True):
        is_begin = _BEGINS.match(name)
        if draw is None and _sets_state(name):
            pass
        elif draw is None and _ENDS.match(name):
            if around and around[-1].total is None:
                around.pop()
        elif draw is None and amount is None:
            # With no total and no call that ends it, a marker lasts until the next such one.
            if around and around[-1].total is None and not is_begin:
                around.pop()
            _close(around, 0)
            around.append(_Marker(_title(name, given), None, 0))
        else:
            _close(around, amount or 0)
            if draw is None:
                around.append(_Marker(_title(name, given), amount, amount))
            else:
                for marker in around:
                    marker.left -= max(amount or 0, 0)
        del around[_MAX_DEPTH:]
        passes.append(PASS_SEPARATOR.join(m.name for m in around if m.name) or None)
    return pl.Series(passes, dtype=pl.String)


def _close(around: list[_Marker], amount: float) -> None:
    """Ends the outermost marker that has no room for `amount`, and all inside it."""
    del around[next((n for n, m in enumerate(around) if not m.holds(amount)), len(around)) :]


def _title(name: str, parameters: str | None) -> str:
    """A marker's own text, where the row is named after the API call that set it."""
    if parameters and _BEGINS.fullmatch(name):
        quoted = re.search(r'"([^"]+)"', parameters)
        name = quoted[1] if quoted else parameters.strip("() ")
    return " ".join(name.split())


FORMATS = (table_format(NAME, is_header, _read),)
