"""`framecast offload`."""

import re

import pytest

from framecast import InputError, offload
from support import refusal, rows, run

JOB = ["offload", "--chip-ms", 500, "--chip-w", 2, "--up-kb", 100, "--up-mbps", 8, "--wait-ms", 70]
NO_WAKING = ["--promotion-ms", 0, "--tail-ms", 0]


def values(*args):
    return {(row["scenario"], row["quantity"]): row["value"] for row in rows(*args)}


def test_an_isolated_lte_request_pays_promotion_and_tail():
    found = values(*JOB)
    assert found["cloud", "promotion_j"] == pytest.approx(0.315, abs=0.0005)
    assert found["cloud", "tail_j"] == pytest.approx(12.27, abs=0.005)
    assert found["cloud", "upload_j"] == pytest.approx(0.1 * (1.28804 + 8 * 0.43839))
    assert found["chip", "energy_j"] == 1


def test_two_requests_a_second_apart_share_them():
    one, two = values(*JOB), values(*JOB, "--requests", 2, "--interval-s", 1)
    assert two["cloud", "promotions"] == 1
    assert 1 < two["cloud", "energy_j"] / one["cloud", "energy_j"] < 1.15


@pytest.mark.parametrize(
    ("radio", "mw"),
    [
        (["Wi-Fi"], 132.86 + 8 * 283.17),
        (["5G", "--base-mw", 900], 900 + 8 * 32.17),
        (["5g-mmwave", "--base-mw", 3000], 3000 + 8 * 8.88),
        (["LTE", "--base-mw", 1, "--up-mw-per-mbps", 2], 17),
    ],
)
def test_each_radio_sends_at_its_own_power(radio, mw):
    found = values(*JOB, *NO_WAKING, "--radio", *radio)
    assert found["cloud", "energy_j"] == pytest.approx(mw / 1000 * 0.1)


def test_a_constant_with_no_source_must_be_given():
    message = " ".join(refusal(*JOB, "--radio", "5g").split())
    assert "give --base-mw." in message
    assert "5G low band" in message
    assert "give --tail-mw." in refusal(*JOB, "--radio", "wifi", *NO_WAKING[:2], "--tail-ms", 200)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["offload"], "give --chip-ms (or a trace), --chip-w, --up-kb, --up-mbps, --wait-ms"),
        ([*JOB, "--down-kb", 1], "give --down-mbps"),
        ([*JOB, "--requests", 2], "give --interval-s"),
        ([*JOB, "--radio", "6g"], "one of lte, wifi, 5g, 5g-mmwave"),
        ([*JOB[:7], *JOB[9:], "--up-mbps", 0], "--up-mbps: expected a number above 0"),
        ([*JOB, "--chip-w", "nan"], "--chip-w: expected"),
        ([*JOB, "--tail-ms", "inf"], "--tail-ms: expected"),
        ([*JOB, "--wait-ms", -1], "--wait-ms: expected a number from 0"),
        ([*JOB, "--batch", 0], "--batch: expected a whole number"),
        ([*JOB, "trace.json"], "a trace or --chip-ms, not both"),
    ],
)
def test_bad_usage(args, message):
    assert message in " ".join(refusal(*args).split())


def test_an_option_with_no_effect_is_named():
    assert "--interval-s: no effect" in run(*JOB, "--interval-s", 1).err


def test_the_report_answers_first_and_names_its_sources():
    result = run(*JOB, encoding="cp1252")
    assert re.findall(r"([\d.]+) (?:J|ms)", result.prose)[:4] == ["1", "13.1", "430", "500"]
    assert all(word in result.prose for word in ("never", "batch of 25", "Huang"))
    assert max(map(len, result.out.splitlines())) <= 80
    assert "lower bound" in run(*JOB, "--radio", "wifi", *NO_WAKING).prose


def test_the_function_gives_the_commands_rows():
    job = {"chip_ms": 500, "chip_w": 2, "up_kb": 100, "up_mbps": 8, "wait_ms": 70}
    assert offload(**job).to_dicts() == rows(*JOB)
    with pytest.raises(InputError, match="--requests: expected a whole number"):
        offload(**job, requests=1.5)


def test_wifi_answers_with_a_stated_lower_bound():
    found = rows(*JOB, "--radio", "wifi")
    energy = next(r for r in found if (r["scenario"], r["quantity"]) == ("cloud", "energy_j"))
    # 100 kB at 8 Mbit/s take 0.1 s.
    assert energy["value"] == pytest.approx(0.1 * (132.86 + 283.17 * 8) / 1000)
    assert "lower bound" in energy["basis"]
    prose = run(*JOB, "--radio", "wifi").prose
    assert "may take" in prose and "lower bound" in prose
    assert "give --tail-ms" in refusal(*JOB, "--radio", "wifi", "--tail-mw", 120)


def test_without_a_promotion_the_latency_is_a_lower_bound_too():
    def basis(radio):
        found = rows(*JOB, "--radio", radio)
        return [bool(r["basis"]) for r in found if r["quantity"] == "latency_ms"]

    assert basis("wifi") == [False, True]
    assert basis("lte") == [False, False]
