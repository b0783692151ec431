"""What the CSV of Meta's OVR Metrics Tool has beyond its record: GPU counters, and a wall clock."""

import re
from dataclasses import replace

import numpy as np

from framecast.models.metrics import metrics
from framecast.models.notes import assumption
from framecast.models.runs import Series
from framecast.parsers.io.delimited import check_header
from framecast.parsers.io.logs import DAY_S, year_day
from framecast.parsers.io.source import Parsed, Source
from framecast.parsers.tables.reader import parsed, read_log, streams_of
from framecast.parsers.tables.records import TIME, Plan

_VERTICES, _FILL = "avg_vertices_per_frame", "avg_fill_percentage"
_EYES = 2
_FROM_AVERAGES = assumption(
    "rates-from-averages",
    "The rates are OVR Metrics' averages times the frame rate, with the fill taken for each of two "
    "eyes. They include the boundary and overlays.",
)


def read(source: Source, plan: Plan) -> Parsed:
    check_header(source, plan.header, ["Time Stamp"] * (TIME not in plan.readings))
    # Two columns in three go unused, and a long file's would take more memory than all else.
    log = read_log(source, plan if source.whole else replace(plan, others={}))
    rates = _rates(log.columns)
    log.notes += [_FROM_AVERAGES] * bool(rates)
    if not source.whole:  # the counters read 0 unless `ovrgpuprofiler -e` has turned them on
        log.columns = {
            name: column
            for name, column in log.columns.items()
            if name == TIME
            or (name in metrics() and (column.any() or not metrics()[name].is_counter))
        }
    log.columns = rates | log.columns
    started_s = _named_s(source)
    if started_s is not None and TIME in log.columns:
        started_s += float(log.columns[TIME].min()) / 1000
    return parsed(source, log, streams_of(source, log), started_s=started_s)


def _named_s(source: Source) -> float | None:
    """On logcat's clock. Only the file's name has it, as in `com.game-20240130_005604.csv`."""
    if found := re.search(r"20\d\d(0[1-9]|1[0-2])(\d\d)_(\d\d)(\d\d)(\d\d)[^/\\]*$", source.name):
        month, day, hour, minute, second = np.array(found.groups(), float)[:, None]
        return float((year_day(month, day) * DAY_S + hour * 3600 + minute * 60 + second)[0])
    return None


@np.errstate(all="ignore")
def _rates(columns: Series) -> Series:
    """The profiler's per-second counters, from the averages that were collected."""
    found = {name: column for name, column in columns.items() if (column > 0).any()}
    rates: Series = {}
    if {"fps", _VERTICES} <= found.keys():
        rates["vertices"] = found[_VERTICES] * found["fps"]
    if {"fps", "width", "height", _FILL} <= found.keys():
        pixels = _EYES * found["width"] * found["height"]
        rates["fragments"] = found[_FILL] / 100 * pixels * found["fps"]
    for total, items, each in (
        ("vertex_instructions", "vertices", "avg_inst_per_vert"),
        ("fragment_instructions", "fragments", "avg_inst_per_frag"),
    ):
        if items in rates and each in found:
            rates[total] = rates[items] * found[each]
    return rates
