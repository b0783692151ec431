"""The arithmetic, against figures worked by hand and a request-by-request replay."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from framecast.models.compute.offload import (
    break_even_batch,
    break_even_up_mbps,
    in_cloud,
    on_chip,
)

# Round figures: a job is 1 s and 2 J on the chip. Its upload is 1 s at 1.8 W, its wait 0.1 s at
# 0.5 W and its download 0.1 s at 1.8 W; a promotion is 0.2 J and a tail 5 J.
CASE = {
    "chip_ms": 1000,
    "chip_w": 2,
    "up_kb": 1000,
    "down_kb": 200,
    "up_mbps": 8,
    "down_mbps": 16,
    "wait_ms": 100,
    "server_ms": 0,
    "batch": 1,
    "requests": 1,
    "interval_s": 0,
    "base_mw": 1000,
    "up_mw_per_mbps": 100,
    "down_mw_per_mbps": 50,
    "promotion_mw": 1000,
    "promotion_ms": 200,
    "tail_mw": 500,
    "tail_ms": 10_000,
}


def test_one_request():
    assert on_chip(CASE) == {"energy_j": 2, "latency_ms": 1000}
    assert in_cloud(CASE) == pytest.approx(
        {
            "energy_j": 7.23,
            "latency_ms": 1400,
            "promotion_j": 0.2,
            "upload_j": 1.8,
            "wait_j": 0.05,
            "download_j": 0.18,
            "tail_j": 5,
            "promotions": 1,
        }
    )


def test_requests_far_apart_share_nothing():
    assert in_cloud(dict(CASE, requests=3, interval_s=60))["energy_j"] == pytest.approx(3 * 7.23)


def test_a_wait_longer_than_the_tail_needs_a_second_promotion():
    cost = in_cloud(dict(CASE, wait_ms=30_000))
    assert (cost["promotions"], cost["wait_j"], cost["latency_ms"]) == pytest.approx((2, 5, 31_500))


def test_jobs_queue_on_a_chip_that_cannot_keep_up():
    cost = on_chip(dict(CASE, requests=3, interval_s=0.25))
    assert (cost["energy_j"], cost["latency_ms"]) == (6, 2500)


def replay(case):
    """Follows the radio through each transfer: energy, worst latency and promotions."""
    now, mw_ms, worst, promotions = None, 0, 0, 0

    def transfer(ready, ms, mw):
        nonlocal now, mw_ms, promotions
        start = ready if now is None else max(ready, now)
        if now is not None:
            mw_ms += min(start - now, case["tail_ms"]) * case["tail_mw"]
        if now is None or start - now > case["tail_ms"]:
            promotions += 1
            mw_ms += case["promotion_ms"] * case["promotion_mw"]
            start += case["promotion_ms"]
        now, mw_ms = start + ms, mw_ms + ms * mw

    for request in range(case["requests"]):
        issued = request * case["interval_s"] * 1000
        transfer(issued, 1000 * case["batch"], 1800)
        transfer(
            now + case["wait_ms"] + case["batch"] * case["server_ms"], 100 * case["batch"], 1800
        )
        worst = max(worst, now - issued)
    return (mw_ms + case["tail_ms"] * case["tail_mw"]) / 1e6, worst, promotions


def hundreds(most):
    return st.integers(0, most).map(lambda count: 100 * count)


@settings(max_examples=300)
@given(
    st.fixed_dictionaries(
        {
            "requests": st.integers(1, 12),
            "batch": st.integers(1, 2),
            "interval_s": st.integers(0, 24).map(lambda quarters: quarters / 4),
            "wait_ms": hundreds(10),
            "server_ms": hundreds(3),
            "promotion_ms": hundreds(30),
            "tail_ms": hundreds(30),
        }
    )
)
def test_any_schedule_matches_a_replay(changes):
    case = dict(CASE, **changes)
    cost = in_cloud(case)
    assert (cost["energy_j"], cost["latency_ms"], cost["promotions"]) == pytest.approx(replay(case))


def test_break_even_link_speeds():
    # At 8k Mbit/s up the cloud takes 6.13 + 1.1 / k J, and 300 + 1100 / k ms.
    case = dict(CASE, chip_ms=2500, chip_w=3.332)
    assert break_even_up_mbps(case, "energy_j") == pytest.approx(4)
    assert break_even_up_mbps(case, "latency_ms") == pytest.approx(4)
    assert break_even_up_mbps(CASE, "energy_j") is None


def test_break_even_batch():
    # A request costs 5.25 J and 1.98 J a job, so 263 jobs at 2 J pay for it.
    assert break_even_batch(CASE) == 263
    assert break_even_batch(dict(CASE, chip_w=8)) == 1
    assert break_even_batch(dict(CASE, chip_w=1.9)) is None


@given(chip_w=st.floats(2.1, 9), server_ms=hundreds(40), promotion_ms=hundreds(100))
def test_the_break_even_batch_is_the_smallest(chip_w, server_ms, promotion_ms):
    case = dict(CASE, chip_w=chip_w, server_ms=server_ms, promotion_ms=promotion_ms)
    batches = (dict(case, batch=batch) for batch in range(1, 1000))
    first = next(one for one in batches if replay(one)[0] <= one["batch"] * chip_w + 1e-9)
    assert break_even_batch(case) == first["batch"]
