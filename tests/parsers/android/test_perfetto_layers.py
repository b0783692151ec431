"""Perfetto's frames, and which layer is the game's, in synthetic traces."""

import pytest
from pytest import approx

import framecast
from traces import (
    DROPPED,
    GAME,
    fences,
    packet,
    timeline,
    trace,
)

APP = "com.example.app/com.example.app.Main"


def test_frames_of_the_timeline(parsed, values):
    packets = [
        *timeline([100, 116, 150], f"TX - {APP}#5"),
        *timeline([160], f"TX - {APP}#5", 10, present_type=4),
        *timeline([170], f"TX - {APP}#5", 11, is_buffer=False),
        *timeline([200], f"TX - {APP}#5", 12),
    ]
    found = parsed(trace(*reversed(packets)))
    assert values(found, "frame_ms", process=APP, scope="app") == approx([16, 34, 50])
    assert values(found, "frame_ms", "time_s") == approx([0.016, 0.05, 0.1])


def test_the_slow_game_is_chosen_before_faster_layers(parsed, values):
    data = trace(
        *fences(range(0, 3000, 8), "StatusBar#1"),
        *fences(range(0, 3000, 8), "com.android.launcher3/com.android.launcher3.Launcher#2"),
        *fences(range(0, 3000, 16), "com.example.game/com.example.game.Main#3"),
        *fences(range(0, 3000, 50)),
        *fences(range(1, 3000, 50), type_=2),
    )
    found = parsed(data)
    assert found.table["process"][0] == GAME
    assert values(found, "frame_ms", process=GAME) == approx([50] * 59)


def test_a_rebuilt_surface_is_one_layer_and_twins_are_two(parsed, values):
    rebuilt = parsed(trace(*fences([0, 20], f"c0cc179 {GAME}#1"), *fences([320, 340], f"{GAME}#2")))
    assert values(rebuilt, "frame_ms", process=GAME) == approx([20, 300, 20])
    twins = parsed(trace(*fences([0, 40, 80], f"{GAME}#1"), *fences([20, 60], f"{GAME}#2")))
    assert values(twins, "frame_ms") == approx([40] * 3)


def test_a_layer_in_both_sources_counts_once(parsed, values):
    found = parsed(trace(*timeline([50, 70, 90], f"TX - {APP}#5"), *fences([51, 71], f"{APP}#5")))
    assert values(found, "frame_ms") == approx([20, 20])


def test_a_game_that_the_timeline_omits(parsed):
    overlay = timeline([100, 116, 132], f"TX - {APP}#5")
    found = parsed(trace(*overlay, *timeline(range(200, 8000, 40), None, 10)))
    assert found.table.filter(process=found.table["process"][0])["value"].median() == approx(40)
    assert found.warns("android.surfaceflinger.frame")


def figures(found):
    table = framecast.analyze(found.path)
    return dict(table["quantity", "value"].rows()) | table.row(0, named=True)


@pytest.mark.parametrize(
    ("layer", "after", "last_ms"),
    [
        (GAME, [], 4980),
        (GAME, fences([3000, 3016], "com.android.launcher3/.Launcher"), 20),
        (APP, [], 20),
        (GAME, fences([3000, 3016], "com.example.game/.Main"), 4980),
    ],
    ids=["frozen", "closed", "at rest", "frozen under its own window"],
)
def test_silence_at_the_end(parsed, values, layer, after, last_ms):
    stop = packet(5000, 1, service_event={"tracing_disabled": True})
    found = parsed(trace(*fences([0, 20], layer), *after, stop))
    assert values(found, "frame_ms", process=layer)[-1] == approx(last_ms)
    assert figures(found)["unobserved_s"] == approx(4.98 * (last_ms == 20))


def test_a_frozen_game_does_not_hide_behind_smooth_frames(parsed):
    window = fences(range(0, 9001, 20), "com.example.game/.Main")
    froze = parsed(trace(*fences(range(0, 2001, 20)), *window))
    assert figures(froze)["frame_ms_max"] == approx(7000)
    late = parsed(trace(*fences(range(4000, 9001, 20)), *window))
    assert figures(late)["unobserved_s"] == approx(4)


@pytest.mark.parametrize("frames", [fences, lambda times: timeline(times, APP, times[0] + 1)])
def test_lost_frames_are_unobserved_and_a_real_stall_stays(parsed, frames):
    first, *early = frames([*range(0, 1001, 20), *range(1200, 2001, 20)])
    resumed, *late = frames(range(4000, 6001, 20))
    found = figures(parsed(trace(first | DROPPED, *early, resumed | DROPPED, *late)))
    assert (found["jank"], found["frame_ms_max"], found["unobserved_s"]) == approx(
        (1, 200, 2), abs=0.03
    )


def test_another_writers_loss_hides_no_freeze(parsed):
    other = packet(0, 9, process_tree={}), packet(5000, 9, process_tree={}) | DROPPED
    found = parsed(trace(*fences([*range(0, 2001, 20), *range(4000, 6001, 20)]), *other))
    assert figures(found)["frame_ms_max"] == approx(2000)
