"""The report of `advise`."""

from collections.abc import Iterator

from framecast.api.advise import Advice
from framecast.api.advise import advice_on as advice_on
from framecast.models.advice.levers import LEVERS
from framecast.models.advice.plan import Plan
from framecast.models.metrics import metrics
from framecast.models.predict.holds import YES
from framecast.models.tables import Row
from framecast.models.verdict import CPU, GPU, INFERRED, MISS, OVERLAPPING, SMOOTH, UNEVEN
from framecast.reports import verdict
from framecast.reports.ranking import Saving, ranking
from framecast.reports.report import Details, Headline, Notes, Paragraph, Part, Report, noted

# What fits one screen: the levers whose actions or counters are given, and a cell of evidence.
_MOST_LEVERS, _EVIDENCE_CELLS = 2, 27


def build(advice: Advice) -> Report:
    run, (headline, *more) = advice.plan.run, _paragraphs(advice.plan)
    whose = ", ".join(f"{n} {run[n]}" for n in ("line", "take", "scene") if run.get(n))
    parts = [
        Headline(f"For {whose}: " * bool(whose) + headline),
        *map(Paragraph, more),
        *advice_parts(advice),
        *noted(advice.notes, *_to_give(advice.plan)),
    ]
    return Report("advise", parts, run["file"] or "")


def best_lever(advice: Advice) -> str:
    """One line, for the end of `analyze`."""
    best = _saving(advice.plan.rows[0])
    saves = best.worded[0] and f" saves {best.worded[0]}"
    return f"Best lever: {best.name} ({best.change}{saves}). `advise` has more."


def advice_parts(advice: Advice) -> list[Part]:
    """The ranking, and what to try. Only a page has room for all the evidence and actions."""
    rows, urgent = advice.plan.rows, (*advice.plan.causes, *advice.plan.fewest)
    actions = [
        f"{row['lever']}: {row['action']}" + f" Look at {row['where']}." * bool(row["where"])
        for row in (rows[0], *sorted(rows[1:], key=lambda row: row["lever"] not in urgent))
    ]
    tried = Details([Notes(actions, "What to try")], instead=[Notes(actions[:_MOST_LEVERS])])
    return [ranking("lever", [*map(_saving, rows)]), tried]


def _saving(row: Row, in_pct: bool = False) -> Saving:
    two = ", ".join(row["seen"][:2])
    brief = row["seen"][0] if len(two) > _EVIDENCE_CELLS else two
    said = row["lever"], row["change"], row["evidence"], brief
    if (in_pct or row.get("saved_ms") is None) and "saved_share" in row:
        return Saving(*said, "%", [100 * row[f"saved_{n}"] for n in ("share", "least", "most")])
    return Saving(*said, " ms", [row.get(f"saved_{n}") for n in ("ms", "low", "high")])


def _paragraphs(plan: Plan) -> Iterator[str]:
    """The first is the headline. A cause is followed by its evidence, and only then by the GPU."""
    run, (cause, at) = plan.run, next(iter(plan.causes.items()), (GPU, {"is_sure": True}))
    rate = f"{run['target_fps'] or run['fps'] or 0:.4g} FPS" + f" on {plan.to}" * bool(plan.to)
    goal = "the inferred " * (run["target_source"] == INFERRED) + rate
    # Savings in ms are the median frame's, so beside slower frames they are given as shares.
    is_tail = bool(plan.needed) and plan.slow_ms > (1 + MISS) * plan.time_ms
    best = _saving(next(row for row in plan.rows if "saved_share" in row), is_tail)
    lever = LEVERS[str(plan.rows[0]["lever"])]
    if lead := lever.first if at["is_sure"] else lever.suspect:
        lead += f": its busiest thread is {run['thread']}" * bool(cause == CPU and run["thread"])
        if (cause == CPU or not at["is_sure"]) and (excess_ms := plan.excess_ms(cause)):
            lead += f". To hold {goal}, a frame must lose {excess_ms:.1f} ms"
        futile = " GPU changes alone will not do." if plan.needed else " GPU changes will not help."
        yield f"{lead}." + futile * (cause == CPU)
    elif not plan.needed:
        yield from _without_need(plan, goal, best.as_best("lever"))
    if not plan.to and (lead or (run["verdict"] == UNEVEN and not plan.needed)):
        yield verdict.sentence(plan.tables, run)
    if plan.needed:
        ms, which = (plan.slow_ms, " in its slowest frames") if is_tail else (plan.time_ms, "")
        must = f"lose {plan.needed * ms:.1f} of its {ms:.1f} ms ({plan.needed:.0%}){which}"
        must = f"The GPU must also {must}" if lead else f"To hold {goal}, the GPU must {must}"
        others = (f" Other misses remain: see {name}." for name in plan.others if name != cause)
        yield f"{must}. {best.as_best('GPU lever')} {_fewest(plan)}{''.join(others)}"


def _fewest(plan: Plan) -> str:
    saved = f"{plan.together['saved_share']:.0%}"
    enough = "enough" if plan.together["saved_least"] >= plan.needed else "probably enough"
    if len(plan.fewest) == 1:
        return f"That is {enough} for the GPU."
    if plan.fewest:
        return f"It takes {' + '.join(plan.fewest)}: together they save {saved}, {enough}."
    every = f", nor are all together ({saved})" * (len(plan.ranked) > 1)
    scale = plan.render_scale and f"A render scale of {plan.render_scale:g} would be"
    return f"That is not enough{every}. {scale or 'Aim for a lower rate'}."


def _without_need(plan: Plan, goal: str, best: str) -> Iterator[str]:
    """Only a smooth run, or a prediction that is sure, needs no fix."""
    holds = plan.base["holds"] if plan.to else plan.run["verdict"]
    room = f", with {plan.spare:.0%} of its GPU time to spare" if plan.spare > 0 else ""
    is_bound = not plan.time_ms or (plan.run["gpu_share"] or 0) > OVERLAPPING
    is_tight = plan.spare < 2 * MISS and not is_bound
    if holds == UNEVEN:
        yield f"It holds {goal} where it was seen. Capture it again, whole."
    elif holds in (SMOOTH, YES) and is_tight:
        yield f"It only just holds {goal}{room}. {best}"
    elif holds in (SMOOTH, YES) or (room and not (holds or is_tight or plan.to)):
        yield f"{'It' if holds else 'The GPU'} needs no fix at {goal}{room}."
        yield "The levers would save power." + " This capture cannot show dips." * (not holds)
    else:
        yield f"It is not sure to hold {goal}{room and ', even' + room[1:]}. " * bool(holds) + best


def _to_give(plan: Plan) -> Iterator[str]:
    """What would add most to the answer."""
    run, had = plan.run, plan.run["metrics"] or ()
    lacking = [[n for n in it.tick if n not in had] for it in LEVERS.values()]
    names = [metrics()[n].names[0] for ids in [*filter(None, lacking)][:_MOST_LEVERS] for n in ids]
    if names and (plan.needed or not run["verdict"]):
        yield f"To rank more levers on an Adreno, tick {', '.join(dict.fromkeys(names))}."
    if not run["device"] and "clocks" in had:
        yield "Give --device for GPU time and the load on memory."
    if not (run["fps"] or run["time_ms"] or run["cycles_per_frame"]):
        yield "Give --fps for savings in milliseconds."
    if not run["target_fps"]:
        yield "Give --target-fps to learn how much must go."
