"""Reads synthetic Perfetto traces of 200 MB, against a bare parse of their packets.

    python benchmarks/perfetto_scale.py [--mb 200] [--repeats 3] [KIND...]

The bare parse splits the file and parses each packet with the makers' schema. It looks at no field
and keeps nothing. Each side runs in a process of its own; times are the least CPU time of the
repeats, without imports. It fails if reading takes over 1.5 times as long, or over 500 MB.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MOST_RATIO, MOST_MB = 1.5, 500
SECOND_NS = 10**9
# For each second: frames, counters in each sample, render stages and kernel events. Frames, samples
# and kernel events come about as often as in real traces of a Pixel 7 Pro, an Adreno 660 and a 6a.
KINDS = {
    "frames": (120, 0, 0, 0),
    "2-counters": (0, 2, 0, 0),
    "32-counters": (0, 32, 0, 0),
    "stages": (0, 0, 3000, 0),
    "kernel": (0, 0, 0, 20_000),
    "all": (120, 32, 3000, 20_000),
}
SAMPLES = 1000
LAYER = "SurfaceView[com.example.game/com.example.game.MainActivity](BLAST)#192"


def write(path: Path, kind: str, size_bytes: float) -> None:
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

    from framecast.models.metrics import metrics

    rng, (frames, width, stages, events) = random.Random(0), KINDS[kind]
    head, second = Trace(), Trace()
    head.packet.add().clock_snapshot.clocks.add(clock_id=6, timestamp=10**15)
    described = head.packet.add(trusted_packet_sequence_id=2).gpu_counter_event.counter_descriptor
    names = [each.names[0] for each in metrics().values() if each.unit in ("%", "1/s", "bytes/s")]
    for number, name in enumerate(names[1 : width + 1]):
        described.specs.add(counter_id=number, name=name)
    timed, numbered = [], []

    def packet(sequence: int, share: float) -> Any:
        at_ns = 10**15 + int(share * SECOND_NS)
        timed.append(second.packet.add(timestamp=at_ns, trusted_packet_sequence_id=sequence))
        timed[-1].trusted_uid = 1000
        return timed[-1]

    for n in range(SAMPLES if width else 0):
        counters = packet(2, n / SAMPLES).gpu_counter_event.counters
        for number in range(width):
            counters.add(counter_id=number, double_value=rng.uniform(0, 100))
    interned = head.packet.add(trusted_packet_sequence_id=5, sequence_flags=1).interned_data
    interned.graphics_contexts.add(iid=1, pid=9305)
    for iid, name in enumerate(("non-fragment", "fragment"), 1):
        interned.gpu_specifications.add(iid=iid, name=name)
    for n in range(stages):
        stage = packet(5, n / stages).gpu_render_stage_event
        stage.event_id, stage.submission_id, stage.context = n, n // 20, 1
        stage.duration, stage.hw_queue_iid, stage.stage_iid = (
            rng.randrange(1, 400_000),
            3,
            n % 2 + 1,
        )
        stage.render_target_handle = stage.render_pass_handle = 0x7B_C400_0000 + n % 9
    for n in range(frames):
        for offset, name in enumerate(
            f"{when}_{what}_frame_start"
            for when in ("expected", "actual")
            for what in ("display", "surface")
        ):
            start = getattr(packet(3, n / frames).frame_timeline_event, name)
            end = packet(3, (n + 1) / frames).frame_timeline_event.frame_end
            start.cookie = end.cookie = 4 * n + offset
            start.token, start.pid = 4 * n, 9305
            numbered += [(start, "cookie"), (end, "cookie"), (start, "token")]
            if "surface" in name:
                start.layer_name, start.display_frame_token = f"TX - {LAYER}", 4 * n
                numbered.append((start, "display_frame_token"))
    for n in range(events):
        if n % 260 == 0:
            bundle = second.packet.add(trusted_packet_sequence_id=4).ftrace_events
        event = bundle.event.add(timestamp=10**15 + n * SECOND_NS // events, pid=9305)
        timed.append(event)
        if (pick := rng.random()) < 0.035:
            event.cpu_frequency.state, event.cpu_frequency.cpu_id = 1_800_000, n % 8
        elif pick < 0.04:
            event.gpu_frequency.state = 585_000
        elif pick < 0.5:
            event.print.buf = f"B|9305|Choreographer#doFrame {rng.getrandbits(24)}\n"
        else:
            switch = event.sched_switch
            switch.prev_comm, switch.prev_pid, switch.prev_prio = "RenderThread", 9310, 110
            switch.next_comm, switch.next_pid, switch.next_prio = "swapper/4", 0, 120
    with path.open("wb") as file:
        file.write(head.SerializeToString())
        while file.tell() < size_bytes:
            file.write(second.SerializeToString())
            for each in timed:
                each.timestamp += SECOND_NS
            for each, name in numbered:
                setattr(each, name, getattr(each, name) + 4 * frames)


def bare() -> Callable[[str], None]:
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TracePacket

    from framecast.parsers.android.perfetto import Damage, split

    def parse(path: str) -> None:
        with Path(path).open("rb") as stream:
            for packets in split(stream, Damage()):
                for packet in packets:
                    TracePacket.FromString(packet)

    return parse


def read() -> Callable[[str], None]:
    from framecast.models.notes import warnings_in
    from framecast.parsers.android.perfetto.reader import read_trace
    from framecast.parsers.io.source import Source

    def parse(path: str) -> None:
        parsed = read_trace(Source(path))
        assert parsed.table.height and not warnings_in(parsed.notes), parsed.notes

    return parse


def measure(side: str, path: Path, repeats: int) -> tuple[float, float]:
    """CPU seconds, and the process's peak memory in MB."""
    command = [sys.executable, __file__, "--side", side, str(path)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(repeats)]
    return min(run[0] for run in runs), max(run[1] for run in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--mb", type=float, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--side", choices=("bare", "read"), help="time one file of your own")
    options = parser.parse_args()
    if options.side:
        parse = {"bare": bare, "read": read}[options.side]()
        started = time.process_time()
        parse(options.kinds[0])
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        print(json.dumps([time.process_time() - started, peak_mb]))
        return 0
    print("| trace | bare parse, s | framecast, s | ratio | peak, MB |\n|---|---|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.kinds:
            write(path := Path(folder, "trace"), kind, options.mb * 1e6)
            bare_s, _ = measure("bare", path, options.repeats)
            read_s, peak_mb = measure("read", path, options.repeats)
            print(
                f"| {kind} | {bare_s:.2f} | {read_s:.2f} | {read_s / bare_s:.2f} | {peak_mb:.0f} |"
            )
            missed |= read_s > MOST_RATIO * bare_s or peak_mb > MOST_MB
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
