"""Sorts runs so that like is compared with like, and a change in their mix is no change."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

import polars as pl

from framecast.models.findings.slow_phones import phone_label
from framecast.models.notes import Note, warning
from framecast.models.schemas import MEASURED
from framecast.models.tables import Row

SCOPE, SCENE, RESOLUTION = "scope", "scene", "resolution"
# Clocks closer than this are one clock, rounded in two ways.
SAME_CLOCK = 0.01
# Settings with which a build can buy GPU time. They are logged to two decimals.
_QUALITY, _ROUNDED = {"render_scale": "render scale", "foveation": "foveation level"}, 0.005

# What some runs have in common: a value for each trait.
Kind = tuple[tuple[str, str | None], ...]


def value_of(run: Row, trait: str) -> str | None:
    """One of a run's columns or labels, or its size in pixels."""
    if trait == RESOLUTION and run["width"] and run["height"]:
        return f"{run['width']:.0f}x{run['height']:.0f}"
    return None if run.get(trait) is None else str(run[trait])


def phone_of(runs: Sequence[Row]) -> str:
    """The label that tells the runs' phones apart."""
    return phone_label(runs[0].keys() - MEASURED) or "phone"


def grouped(runs: Sequence[Row], traits: Sequence[str]) -> dict[Kind, list[Row]]:
    found: dict[Kind, list[Row]] = {}
    for run in runs:
        found.setdefault(tuple((each, value_of(run, each)) for each in traits), []).append(run)
    return found


def kinds_in(runs: list[Row], build_of: Callable[[Row], object]) -> dict[Kind, list[Row]]:
    """A trait parts the runs if some build has several values of it, and some value several builds.

    Builds that share no phone, say, are then compared as they are, and `differences` says so.
    """
    for trait in ("device", "workload", SCENE, SCOPE, phone_of(runs), RESOLUTION):
        pairs = {(build_of(run), value_of(run, trait)) for run in runs}
        builds, values = map(set, zip(*pairs, strict=True))
        if len(pairs) > max(len(builds), len(values)):
            return {
                kind + rest: own
                for kind, alike in grouped(runs, [trait]).items()
                for rest, own in kinds_in(alike, build_of).items()
            }
    return {(): runs}


def common_names(runs: pl.DataFrame, label: str) -> dict[str, str]:
    """A capture that names no app goes by its file's name, which may differ from build to build."""
    named, workload = runs.unique(["workload", label]), pl.col("workload")
    lone = named.filter(workload.is_unique(), pl.col("file").str.ends_with(workload))
    pairs = lone["workload", label].rows()
    # The build's number may be in the name by chance too, as in 3-quest3.log.
    at_first = {name: "*".join(name.split(build, 1)) for name, build in pairs}
    at_last = {name: "*".join(name.rsplit(build, 1)) for name, build in pairs}
    common = min(at_first, at_last, key=lambda each: len(set(each.values())))
    is_one_a_build = len(set(common.values())) == named.height == named[label].n_unique() > 1
    return dict.fromkeys(common, "*") if is_one_a_build else common


def differences(before: Sequence[Row], after: Sequence[Row]) -> Iterator[Note]:
    """How the sides differ in what is not the build, where both say."""
    for name, trait in (("app", "app"), ("phone", phone_of(before)), (RESOLUTION, RESOLUTION)):
        old, new = ({value_of(run, trait) or "" for run in side} - {""} for side in (before, after))
        if old and new and old != new:
            text = f"the {name} went from {', '.join(sorted(old))} to {', '.join(sorted(new))}"
            yield warning("other-conditions", f"{text}, and the change includes that")
    for name, words in _QUALITY.items():
        was, now = mean_of(before, name), mean_of(after, name)
        if was is not None and now is not None and abs(now - was) > _ROUNDED:
            text = f"the {words} {'fell' if now < was else 'rose'} from {was:.3g} to {now:.3g}"
            yield warning("other-quality", f"{text}, so the picture is not the same")


def mean_of(runs: Sequence[Row], column: str) -> float | None:
    values = [run[column] for run in runs if run[column] is not None]
    return fmean(values) if values else None
