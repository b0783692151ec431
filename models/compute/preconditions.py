"""Whether a trace can answer a what-if, and what the answer assumes."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from framecast.models.compute.commands import (
    IS_KERNEL,
    IS_SHARING,
    IS_TRANSFER,
    US_PER_MS,
    total_ms,
)
from framecast.models.compute.costs import (
    ATOMICS,
    BY_NAME,
    DEVICE_ENQUEUE,
    FINE_SVM,
    OVERLAP,
    PERSISTENT,
    SVM,
    WORK_GROUP,
)
from framecast.models.compute.trace import FLAG_BYTES, PAUSE_US, Scenario, Trace

NO_TIMES = "the trace has durations but no time stamps"
NO_QUEUED = "the trace does not say when commands were queued"
UNTRACED = "this trace does not record copies"
_NO_COPIES = "the trace has no copies between host and device"
_BOUNDS = "The bounds come from the lowest and highest costs, and are not a 90% range."
# What no trace can show of a program.
_ASSUMED = {
    SVM: "The host can work on the mapped data in place.",
    FINE_SVM: "The host can work on the data in place, and keeps its waits.",
    OVERLAP: "Copies have their own engine and buffers. The high end allows for no overlap at all.",
    WORK_GROUP: "Named kernels in a row are one reduction or scan. If not, give --cost passes=N.",
}


def effective(trace: Trace, scenario: Scenario) -> tuple[Scenario, list[str]]:
    """The combination without the rewrites that the trace shows to change nothing, and why.

    A rewrite of which the trace cannot tell stays, and leaves the whole without an answer.
    """
    idle = {}
    if trace.table["copies_traced"].all() and trace.table.filter(IS_TRANSFER).is_empty():
        idle = {name: _NO_COPIES for name in (SVM, OVERLAP) if name in scenario.rewrites}
        if FINE_SVM in scenario.rewrites and trace.table.filter(IS_SHARING).is_empty():
            idle[FINE_SVM] = _NO_COPIES
    rest = _without(scenario, idle)
    queued = trace.timed["queued_us"]
    if rest.joins_kernels and len(queued) and not queued.null_count():
        balances = PERSISTENT in rest.rewrites and not trace.groups.is_empty()
        if not balances and not trace.links(rest).joined.any():
            why = _nothing_to_join(trace, rest)
            idle |= {name: why for name in (DEVICE_ENQUEUE, PERSISTENT) if name in rest.rewrites}
    rest = _without(scenario, idle)
    if rest.is_replay:
        return scenario, []
    return rest, [f"The combination leaves out {name}, as {why}." for name, why in idle.items()]


def _without(scenario: Scenario, names: dict[str, str]) -> Scenario:
    return replace(scenario, rewrites=tuple(n for n in scenario.rewrites if n not in names))


def missing(trace: Trace, scenario: Scenario) -> str | None:
    """Why the scenario has no answer at all, if it has none."""
    table, wanted = trace.table, scenario.rewrites
    if scenario.speedup is not None and table.filter(IS_KERNEL).is_empty():
        return "the trace has no kernels"
    needs = {SVM: IS_TRANSFER, OVERLAP: IS_TRANSFER, FINE_SVM: IS_SHARING}
    if any(table.filter(needs[name]).is_empty() for name in wanted if name in needs):
        return _NO_COPIES if table["copies_traced"].all() else UNTRACED
    if set(wanted) - {SVM, FINE_SVM} and trace.timed.is_empty():
        return NO_TIMES
    if FINE_SVM in wanted and table.filter(~IS_SHARING).is_empty():
        return "the trace has no kernels"
    if set(wanted) & set(BY_NAME) and (why := _nothing_named(trace, scenario)):
        return why
    unqueued = trace.timed["queued_us"].null_count()
    if OVERLAP in wanted:
        if not trace.untimed.filter(IS_TRANSFER).is_empty():
            return "the trace does not say when its copies ran"
        if not trace.where(IS_KERNEL).any():
            return "the trace has no kernels"
        if unqueued:
            return f"{NO_QUEUED}, so it shows no waits"
    if scenario.joins_kernels and not trace.links(scenario).joined.any():
        if PERSISTENT in wanted and not trace.groups.is_empty():
            return None
        if unqueued == len(trace.timed):
            return f"{NO_QUEUED}, so its gaps have no known cause"
        return _nothing_to_join(trace, scenario)
    return None


def _nothing_named(trace: Trace, scenario: Scenario) -> str | None:
    if not scenario.kernels:
        return "a trace cannot show which kernels would change (name them with --kernel)"
    named = trace.named(scenario)
    if not named.any():
        names = trace.timed.filter(IS_KERNEL)["name"].drop_nulls().unique(maintain_order=True)
        listed = f"the first are {', '.join(names.head(5))}" if len(names) else "they have no names"
        return f"no kernel matches {' or '.join(scenario.kernels)} ({listed})"
    if ATOMICS in scenario.rewrites and not trace.requests(scenario).any():
        if not trace.timed["queued_us"].count():
            return f"{NO_QUEUED}, so it shows no round trips"
        return "the host never waited for a named kernel before the next, so there is no round trip"
    if WORK_GROUP in scenario.rewrites:
        first = trace.passes(scenario, 2)[named]
        if (first[1:] != first[:-1]).all():
            return "no named kernel directly follows another, so there are no extra passes"
    return None


def _nothing_to_join(trace: Trace, scenario: Scenario) -> str:
    if trace.links(scenario).pauses:
        return "every gap between kernels is too long for a round trip, so it is the host's own"
    with_svm = Scenario((*scenario.rewrites, SVM))
    if trace.links(with_svm).joined.any():
        return (
            "copies or maps lie between the kernels, and only the host can queue them; "
            "add svm, as in --what-if svm+persistent"
        )
    if PERSISTENT in scenario.rewrites:
        return "no kernel directly follows another, and the trace has no work-group times"
    return "no kernel was queued after the one before it had ended, so there is no round trip"


def missing_span(trace: Trace, scenario: Scenario) -> str | None:
    """Why the scenario has totals but no span, if so."""
    if trace.timed.is_empty():
        return NO_TIMES
    if scenario.shares_memory and (copy_ms := total_ms(trace.untimed, IS_TRANSFER)):
        return f"the trace does not say when its copies ran; at most {copy_ms:.3g} ms can go"
    return None


def assumptions(trace: Trace, scenario: Scenario) -> Iterator[str]:
    """What the scenario's span rests on, besides its costs."""
    wanted, queued = scenario.rewrites, trace.timed["queued_us"]
    yield from (text for name, text in _ASSUMED.items() if name in wanted)
    if queued.null_count():
        yield "Gaps before commands with no queued time keep their length."
    if queued.count():
        yield "The host waited for whatever ended between two of its enqueues."
    if hz := trace.paced_hz:
        yield f"The host resumes {hz} times a second. If a camera paces it, only its pauses grow."
    if SVM in wanted and trace.where(IS_TRANSFER & pl.col("bytes").is_null()).any():
        yield "Copies of unknown size pay map_us only."
    if trace.where(IS_TRANSFER & pl.col("direction").is_null()).any():
        if scenario.shares_memory:
            yield "A copy with no direction is taken to be between host and device."
        if OVERLAP in wanted:
            yield "A copy with no direction is a write if a kernel follows, else a read."
    if ATOMICS in wanted:
        yield f"Round trips that become an exchange of atomics: {trace.requests(scenario).sum():,}."
    if PERSISTENT in wanted and trace.groups.is_empty():
        yield "Load balancing is left out: the trace has no work-group times."
    if scenario.joins_kernels:
        links = trace.links(scenario)
        replacement = "barriers" if PERSISTENT in wanted else "launches from the device"
        gone = "copies and maps" if scenario.shares_memory else f"reads of up to {FLAG_BYTES} bytes"
        counts = {
            f"Gaps that become {replacement}, if the host has no work in them": links.joined.sum(),
            f"Of those, kept at the high end as over {PAUSE_US / US_PER_MS:g} ms": links.doubtful,
            f"Markers and {gone} that vanish from them": links.dropped.sum(),
            "Long pauses kept as the host's own work": links.pauses,
        }
        yield from (f"{what}: {count:,}." for what, count in counts.items() if count)
        if not links.joined.any():
            yield "Barriers are left out: the trace shows no gap that one could replace."
    yield _BOUNDS
