"""Whether a trace can answer a what-if, and what the answer assumes."""

from collections.abc import Iterator

import polars as pl

from framecast.models.compute import costs
from framecast.models.compute.commands import IS_KERNEL, IS_SHARING, IS_TRANSFER, total_ms
from framecast.models.compute.costs import ATOMICS, FINE_SVM, OVERLAP, PERSISTENT, SVM
from framecast.models.compute.trace import FLAG_BYTES, JOINING, PAUSE_US, Scenario, Trace

NO_TIMES = "the trace has durations but no time stamps"
NO_QUEUED = "the trace does not say when commands were queued"
UNTRACED = "this trace does not record copies"
_NO_KERNELS = "the trace has no kernels"
_UNTIMED_COPIES = "the trace does not say when its copies ran"
# Why a rewrite has no number, and whether that shows it to change nothing.
Lack = tuple[str, bool]


def effective(trace: Trace, asked: Scenario) -> tuple[Scenario, list[str], str | None]:
    """It without the rewrites that change nothing, notes on those, and why it has no answer.

    A rewrite of which the trace cannot tell leaves the whole without an answer.
    """
    rest, idle = asked, {}
    for name in asked.rewrites:
        if lack := next(_lacks(trace, rest, name), None):
            idle[name], changes_nothing = lack
            if not changes_nothing:
                return asked, [], idle[name]
            rest = rest.without(name)
    notes = [f"The combination leaves out {name}, as {why}." for name, why in idle.items()]
    if rest.speedup and not trace.has(IS_KERNEL):
        return rest, notes, _NO_KERNELS
    return rest, notes, next(iter(idle.values()), None) if rest.is_replay else None


def _lacks(trace: Trace, scenario: Scenario, name: str) -> Iterator[Lack]:
    unqueued, copies = trace.timed["queued_us"].null_count(), (SVM, FINE_SVM, OVERLAP)
    if name in copies and not trace.has(IS_SHARING if name == FINE_SVM else IS_TRANSFER):
        none = "the trace has no copies between host and device"
        yield (none, True) if trace.copies_traced else (UNTRACED, False)
    if name not in (SVM, FINE_SVM) and trace.timed.is_empty():
        yield NO_TIMES, False
    if name == OVERLAP and trace.untimed.filter(IS_TRANSFER).height:
        yield _UNTIMED_COPIES, False
    if name in (FINE_SVM, OVERLAP) and not trace.has(IS_KERNEL if name == OVERLAP else ~IS_SHARING):
        yield _NO_KERNELS, False
    if name == OVERLAP and unqueued:
        yield f"{NO_QUEUED}, so it shows no waits", False
    if name in costs.BY_NAME:
        yield from ((why, False) for why in _nothing_named(trace, scenario, name))
    balances = PERSISTENT in scenario.rewrites and trace.groups.height
    if name in JOINING and not balances and not trace.links(scenario).joined.any():
        yield _nothing_to_join(trace, scenario), not unqueued


def _nothing_named(trace: Trace, scenario: Scenario, name: str) -> Iterator[str]:
    if not scenario.kernels:
        yield "a trace cannot show which kernels would change (name them with --kernel)"
    if not (named := trace.named(scenario)).any():
        names = trace.timed.filter(IS_KERNEL)["name"].drop_nulls().unique(maintain_order=True)
        listed = f"the first are {', '.join(names.head(5))}" if len(names) else "they have no names"
        yield f"no kernel matches {' or '.join(scenario.kernels)} ({listed})"
    if name == ATOMICS and not trace.timed["queued_us"].count():
        yield f"{NO_QUEUED}, so it shows no round trips"
    if name == ATOMICS and not trace.requests(scenario).any():
        yield "the host never waited for a named kernel before the next, so there is no round trip"
    if name != ATOMICS and len({*trace.passes(scenario, 2)[named]}) == named.sum():
        yield "no named kernel directly follows another, so there are no extra passes"


def _nothing_to_join(trace: Trace, scenario: Scenario) -> str:
    if not trace.timed["queued_us"].count():
        return f"{NO_QUEUED}, so its gaps have no known cause"
    if trace.links(scenario).pauses:
        return "every gap between kernels is too long for a round trip, so it is the host's own"
    if trace.links(Scenario((*scenario.rewrites, SVM))).joined.any():
        return "only the host can queue copies between kernels; add svm, as in svm+persistent"
    if PERSISTENT in scenario.rewrites:
        return "no kernel directly follows another, and the trace has no work-group times"
    return "no kernel was queued after the one before it had ended, so there is no round trip"


def missing_span(trace: Trace, scenario: Scenario) -> str | None:
    """Why the scenario has totals but no span, if so."""
    if trace.timed.is_empty():
        return NO_TIMES
    copy_ms = scenario.shares_memory and total_ms(trace.untimed, IS_TRANSFER)
    return f"{_UNTIMED_COPIES}; at most {copy_ms:.3g} ms can go" if copy_ms else None


def assumptions(trace: Trace, scenario: Scenario) -> Iterator[str]:
    """What the scenario's span rests on, besides its costs."""
    wanted, queued = scenario.rewrites, trace.timed["queued_us"]
    yield from filter(None, (costs.REWRITES[name].get("assumes") for name in wanted))
    if queued.null_count():
        yield "Gaps before commands with no queued time keep their length."
    if queued.count():
        yield "The host waited for whatever ended between two of its enqueues."
    if hz := trace.paced_hz:
        yield f"The host resumes {hz} times a second. If a camera paces it, only its pauses grow."
    if SVM in wanted and trace.has(IS_TRANSFER & pl.col("bytes").is_null()):
        yield "Copies of unknown size pay map_us only."
    if trace.has(IS_TRANSFER & pl.col("direction").is_null()):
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
            f"Of those, kept at the high end as over {PAUSE_US:,} us": links.doubtful,
            f"Markers and {gone} that vanish from them": links.dropped.sum(),
            "Long pauses kept as the host's own work": links.pauses,
        }
        yield from (f"{what}: {count:,}." for what, count in counts.items() if count)
        if not links.joined.any():
            yield "Barriers are left out: the trace shows no gap that one could replace."
    yield "The bounds come from the lowest and highest costs, and are not a 90% range."
