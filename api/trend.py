"""`trend`: builds over time, each judged against the earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Unpack

from framecast.api.gates import at_targets, by_scene, games, load_for_gate
from framecast.api.load import Loaded, setting_of
from framecast.api.options import Capture
from framecast.api.results import Result, public
from framecast.models.compare.builds import LABEL, ORDERS, in_order
from framecast.models.compare.diff import SCENE, differences
from framecast.models.compare.figures import figures_of
from framecast.models.compare.gate import tolerance_for
from framecast.models.compare.trend import Series, follow_series, series_of, trend_table
from framecast.models.errors import InputError
from framecast.models.notes import Note, warning, warnings_in
from framecast.models.tables import Row
from framecast.models.text import counted
from framecast.parsers.io.inputs import Input


@dataclass(frozen=True, kw_only=True)
class Trend(Result):
    """`series` hold the runs behind `table`, and `builds` are the values of `label`, in order."""

    source: str
    label: str
    builds: list[str]
    series: list[Series]
    max_regression: float | None
    # What may be of the newest build, but could not be judged.
    unseen: Sequence[Row]


def run(
    source: Input,
    *,
    by: str,
    max_regression: float | None = None,
    since: str | int | None = None,
    order: str = LABEL,
    target_fps: float | None = None,
    **options: Unpack[Capture],
) -> Trend:
    """Each quantity of each workload and device, build by build, against the earlier builds.

    `source` is a fleet output or a run sheet, and its label `by` names the builds. `step` is the
    first build of a change. With `max_regression`, `gate` says pass, fail, undecided or missing
    for the newest. Builds before `since` are left out. `order` is label, rows or time.
    """
    tolerance_pct = tolerance_for(max_regression)
    if order not in ORDERS:
        raise InputError(f"--order takes {', '.join(ORDERS)}")
    loaded = load_for_gate(source, *setting_of(options, target_fps))
    label, notes, tables = _label(by, loaded), warnings_in(loaded.own_notes), games(loaded.tables)
    # A build whose captures all failed is still the newest.
    named = [each for each in (*tables.rows, *loaded.unread) if each.get(label)]
    if unnamed := [each for each in tables.rows if not each[label]]:
        text = f"left out, with no {label}: {counted(len(unnamed), 'run')}"
        notes.append(warning("no-build", text).about(loaded.name))
    try:
        builds = in_order(named, label, order, None if since is None else str(since).strip())
    except InputError as error:
        raise InputError(f"{loaded.name}: {label}: {error}") from None
    tables = games(loaded.tables, {run["app"] for run in tables.rows if run[label] == builds[0]})
    tables = by_scene(tables.where(tables.runs[label].is_in(builds)), label != SCENE)
    if not tables.rows:
        raise InputError(f"{loaded.name}: no capture from {label} {builds[0]} on could be read")
    # All the runs of a series are judged against the earlier builds' target.
    targets = {
        run["run"]: median_high(aims)
        for series in series_of(tables.rows, label, builds)
        if (aims := [run["target_fps"] for run in series.earlier if run["target_fps"]])
        for runs in series.runs.values()
        for run in runs
    }
    tables = at_targets(tables, targets)
    found, figures = series_of(tables.rows, label, builds), figures_of(tables)
    for series in found:
        follow_series(series, tables, figures, tolerance_pct, same_length=True)
        notes += _changed_settings(series, label)
    return Trend(
        table=trend_table(found, label, max_regression),
        notes=notes,
        source=loaded.name,
        label=label,
        builds=builds,
        series=found,
        max_regression=max_regression,
        unseen=[
            *unnamed,
            *(each for each in loaded.unread if each.get(label) in (None, builds[-1])),
        ],
    )


trend = public("trend", run)


def _label(by: str, loaded: Loaded) -> str:
    runs = loaded.tables.runs
    labels = {n.casefold(): n for n in (*loaded.tables.labels, SCENE) if runs[n].count()}
    if loaded.kind == "capture":
        raise InputError(
            f"{loaded.name} is one capture. Give a fleet output or a run sheet of several builds"
        )
    asked = by.strip().casefold()
    if found := labels.get(asked) or labels.get(f"{asked}_label"):
        return found
    how = f"fleet's --pattern a field {{{by}}}" if loaded.kind == "fleet" else "it that column"
    has = f"Its labels are {', '.join(labels.values())}" if labels else f"Give {how}"
    raise InputError(f'--by: {loaded.name} has no label "{by}". {has}')


def _changed_settings(series: Series, label: str) -> list[Note]:
    """How the newest build differs from the first, and where that began."""
    (_, first), *later = ((build, runs) for build, runs in series.runs.items() if runs)
    began: dict[Note, str] = {}
    for build, runs in later:
        began = {each: began.get(each, build) for each in differences(first, runs)}
    return [each.about(f"{series.name}, {label} {build}") for each, build in began.items()]
