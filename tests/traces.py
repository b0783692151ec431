"""Synthetic Perfetto traces, written with the makers' schema."""

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

MS, SECOND = 10**6, 10**9
# BOOTTIME at the start of each trace, and how far MONOTONIC is behind.
BOOT, ASLEEP = 2_000_000 * SECOND, 1_200_000 * SECOND
GAME = "SurfaceView[com.example.game/com.example.game.Main](BLAST)"
CLOCKS = "Clocks / Second"
DROPPED = {"previous_packet_dropped": True}


def trace(*packets):
    return Trace(packet=[snapshot(), *packets]).SerializeToString()


def packet(ms, sequence=2, **fields):
    return {"timestamp": BOOT + round(ms * MS), "trusted_packet_sequence_id": sequence} | fields


def snapshot(ms=0, asleep=ASLEEP):
    now = BOOT + ms * MS
    readings = {6: now, 3: now - asleep, 5: now - asleep, 1: 1_700_000_000 * SECOND + ms * MS}
    clocks = [{"clock_id": number, "timestamp": ns} for number, ns in readings.items()]
    return {"clock_snapshot": {"clocks": clocks}, "trusted_packet_sequence_id": 1}


def descriptor(*specs):
    """Counters get the ids 1, 2 and so on. Each is a name, or the fields of its description."""
    fields = ({"name": each} if isinstance(each, str) else each for each in specs)
    return {"specs": [{"counter_id": n} | each for n, each in enumerate(fields, 1)]}


def described(*specs, sequence=2):
    event = {"counter_descriptor": descriptor(*specs)}
    return {"timestamp": 0, "trusted_packet_sequence_id": sequence, "gpu_counter_event": event}


def sample(ms, *values, sequence=2, **event):
    """A counter whose value is None is left out."""
    counters = [
        {"counter_id": n, "int_value" if isinstance(value, int) else "double_value": value}
        for n, value in enumerate(values, 1)
        if value is not None
    ]
    return packet(ms, sequence, gpu_counter_event={"counters": counters} | event)


def fences(times_ms, layer=GAME + "#1", type_=8):
    event = {"buffer_event": {"type": type_, "layer_name": layer}}
    return [packet(ms, 3, graphics_frame_event=event) for ms in times_ms]


def timeline(times_ms, layer, first_token=1, **surface):
    """Frames that reach the screen at these times. With no layer, the display's alone."""
    packets = []
    for token, ms in enumerate(times_ms, first_token):
        shown = {"cookie": 2 * token + 1, "display_frame_token": token, "layer_name": layer}
        events = [
            (ms - 5, {"actual_display_frame_start": {"cookie": 2 * token, "token": token}}),
            (ms, {"frame_end": {"cookie": 2 * token}}),
            *[(ms - 20, {"actual_surface_frame_start": shown | surface})] * bool(layer),
            *[(ms - 12 - token % 3, {"frame_end": {"cookie": 2 * token + 1}})] * bool(layer),
        ]
        packets += [packet(at, 4, frame_timeline_event=event) for at, event in events]
    return packets


def kernel(*events, **bundle):
    """Each event is its time, its field's name and that field's own."""
    listed = [{"timestamp": BOOT + ms * MS, "pid": 1, name: each} for ms, name, each in events]
    return {"ftrace_events": {"event": listed} | bundle}
