"""The ranking of rewrites, its page, and the costs file."""

import re

import pytest

from framecast import InputError, timeline
from framecast.models.compute import what_if as ranking
from support import refusal, rows, run

# 100 us kernels with a round trip of 100 us between them: a span of 700 us.
BLOCKING = [("kernel", 200 * n, 200 * n + 70, 200 * n + 170) for n in range(4)]
COSTS = 'version = 1\ndevice = "Test GPU"\n[costs]\nbarrier_us = [20, 30, 40]\nmargin = 0\n'


def gains(*args):
    return {r["name"]: r for r in rows("timeline", *args) if r["quantity"] == "gain_pct"}


def test_rewrites_are_ranked_by_gain_with_their_evidence(trace):
    found = gains(trace(*BLOCKING), "--cost", "barrier_us=30", "--cost", "device_launch_us=10")
    assert list(found)[:2] == ["device-enqueue", "persistent"]
    assert [row["value"] for row in found.values()] == [
        pytest.approx(100 * 270 / 700),
        pytest.approx(100 * 210 / 700),
        *[None] * 5,
    ]
    assert found["persistent"]["basis"] == "3 gaps, 0.30 ms"
    assert found["persistent"]["low"] < 30 < found["persistent"]["high"]
    assert "no copies" in found["svm"]["basis"]


def test_named_kernels_join_the_ranking(saved):
    lines = "".join(f"step,{q},{s},{e}\n" for _, q, s, e in BLOCKING)
    path = saved("name,queued_us,start_us,end_us\n" + lines)
    assert gains(path, "--kernel", "step")["atomics"]["basis"] == "3 round trips"


def test_a_what_if_takes_the_rankings_place(trace):
    assert not gains(trace(*BLOCKING), "--what-if", "persistent")


def test_the_sentence_on_the_best(trace):
    def prose(*commands):
        return run("timeline", trace(*commands), "--cost", "barrier_us=0").prose

    assert re.search(r"persistent\D*43%", prose(*BLOCKING))
    busy = [("kernel", n, 1002 * n + 5, 1002 * n + 1005) for n in range(4)]
    assert "No rewrite" in prose(*busy)
    assert "no evidence" in prose(BLOCKING[0])


def test_idle_time_of_unknown_cause_is_not_called_hopeless(corpus):
    prose = run("timeline", corpus / "gem5-gabor-filter").prose
    assert re.search(r"unexplained\D*95%", prose)


def test_a_gain_is_doubted_where_a_display_may_pace_the_host(trace):
    frames = [("kernel", at, at + 50, at + 12_000) for at in range(0, 100_000, 16_667)]
    assert "60 times" in run("timeline", trace(*frames)).prose
    assert "60 times" not in run("timeline", trace(*BLOCKING)).prose


def test_a_long_trace_is_ranked_on_its_start_and_says_so(trace, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_COMMANDS", 4)
    asked = (trace(("kernel", 800, 870, 9000), *BLOCKING), "--cost", "barrier_us=0")
    assert gains(*asked)["persistent"]["value"] == pytest.approx(100 * 300 / 700)
    prose = run("timeline", *asked).prose
    assert "4 of 5" in prose and "and take" not in prose
    assert "8.53 ms" in run("timeline", *asked, "--what-if", "persistent").prose


def test_the_page_has_both_timelines(trace):
    page = run("timeline", trace(*BLOCKING), "--format", "html").out
    assert "simulated with persistent" in page
    assert '"label": "measured"' in page and '"label": "simulated"' in page


def test_a_costs_file_is_read_and_an_option_wins(trace, saved):
    asked = (trace(*BLOCKING), "--what-if", "persistent", "--costs", saved(COSTS, "costs.toml"))
    found = [row for row in rows("timeline", *asked) if row["scenario"] == "persistent"]
    assert (found[0]["low"], found[0]["value"]) == pytest.approx((0.46, 0.49))
    sources = {row["name"]: row["basis"] for row in found if row["quantity"] == "cost"}
    assert sources["barrier_us"] == "Test GPU" and "Adreno" in sources["persistent_kernel_factor"]
    assert " 0.4 ms" in run("timeline", *asked, "--cost", "barrier_us=0").prose


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (COSTS.replace("version = 1", ""), "no version"),
        (COSTS.replace("version = 1", "version = 2"), "Upgrade framecast"),
        (COSTS.replace("[costs]", ""), "[costs]"),
        (COSTS.replace("barrier", "barier"), "no cost is named 'barier_us'"),
        (COSTS.replace("20, ", ""), "[low, likeliest, high]"),
        (COSTS.replace("20", "50"), "rising order"),
        (COSTS.replace("= 0", "= nan"), "from 0 to 1"),
        (COSTS.replace("= 0", "= true"), "margin must be a number"),
    ],
)
def test_a_bad_costs_file(trace, saved, text, says):
    message = refusal("timeline", trace(*BLOCKING), "--costs", saved(text, "costs.toml"))
    assert "costs.toml" in message and says in " ".join(message.split())


@pytest.mark.parametrize(
    ("cost", "warns"), [(7.8e-6, True), (7800, True), (7.8, False), (0, False)]
)
def test_a_cost_in_another_unit_is_queried(trace, saved, cost, warns):
    path = saved(f"version = 1\n[costs]\nbarrier_us = {cost}\n", "costs.toml")
    assert ("in microseconds?" in run("timeline", trace(*BLOCKING), "--costs", path).err) == warns


@pytest.mark.parametrize("costs", [{"barrier_us": None}, {"barrier_us": "123"}, {1: 2}])
def test_bad_costs_in_python(trace, costs):
    with pytest.raises(InputError, match="cost"):
        timeline(trace(*BLOCKING), costs=costs)
