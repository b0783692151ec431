"""A CSV of commands as people type and save it."""

import pytest

from framecast import InputError


def test_start_and_end_are_enough(ask, saved):
    answers = ask(saved("start_us,end_us\n0,10\n20,30\n"))
    assert (answers["kernels"], answers["span_ms"]) == (2, 0.03)
    assert "kind column: 2" in answers.notes


@pytest.mark.parametrize(
    "header",
    [
        "kernel,type,queued_time_ns,start_time_ns,end_time_ns",
        "Kernel name,Command type,Queued (ns),Start (ns),End (ns)",
        "name,kind," + ",".join(f"CL_PROFILING_COMMAND_{t}" for t in ("QUEUED", "START", "END")),
    ],
)
def test_other_names_for_columns(ask, saved, header):
    answers = ask(saved(f"{header}\nblur,kernel,0,1000,2000\nup,write,2500,3000,9000\n"))
    assert (answers["kernel_ms"], answers["copy_ms"]) == (0.001, 0.006)
    assert answers["host_wait_ms"] == 0.0005
    assert answers.row("top_kernel_ms")["name"] == "blur"


def test_a_failed_profiling_call_is_no_time(ask, saved, caplog):
    now = 1_700_000_000 * 10**9
    rows = f"kernel,0,0,0\nkernel,0,{now},{now + 1001}\nkernel,0,{now + 2001},{now + 3000}\n"
    answers = ask(saved(f"kind,queued_ns,start_ns,end_ns\n{rows}"))
    assert (answers["kernels"], answers["span_ms"]) == (2, 0.003)
    assert answers["unexplained_ms"] == pytest.approx(0.001)
    assert "read as unknown: 5" in caplog.text


def test_a_long_first_command_may_start_at_zero(ask, saved):
    assert ask(saved("start_s,end_s\n0,100\n100,101\n"))["span_ms"] == 101_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind,start_ns,end_ns\nkernel,1.23457E+14,1.23458E+14\n", "line 2: start_ns was rounded"),
        ("kind,start_us,end_us,copies_traced\nkernel,0,1,partly\n", "true or false"),
        ("[\n", "holds no events"),
        ('{"traceEvents": []}', "holds no events"),
    ],
)
def test_refusals_name_the_cause(ask, saved, text, cause):
    with pytest.raises(InputError, match=cause):
        ask(saved(text))


def test_no_means_that_copies_are_not_traced(ask, saved):
    assert ask(saved("kind,start_us,end_us,copies_traced\nkernel,0,1,No\n"))["copies"] is None


def test_commands_outside_the_span_are_mentioned(ask, saved):
    answers = ask(saved("kind,start_us,duration_us\nkernel,0,10\nkernel,,50\n"))
    assert "no span: 1" in answers.notes
