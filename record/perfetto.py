"""A Perfetto trace, with the GPU's counters where its driver offers them.

The configuration is binary because an old Perfetto ignores an unknown field there, and refuses
one in text.
"""

import re
import time
import uuid
from base64 import b64decode, b64encode
from contextlib import suppress
from subprocess import DEVNULL, TimeoutExpired
from typing import Any

from google.protobuf.message import DecodeError

from framecast.models.errors import log
from framecast.models.metrics import metrics
from framecast.parsers.android.perfetto.gpu_counters import metric_of
from framecast.parsers.android.perfetto.schema import messages
from framecast.parsers.io.limits import LIMITS
from framecast.parsers.recording.manifest import KGSL, TRACE, Output
from framecast.record.adb import NoAnswerError, Process
from framecast.record.phone import pids_of
from framecast.record.session import Session

_PRODUCER = "gpu_counter_producer"
_SWITCH = f"{KGSL}/perfcounter"
# How long the producer may take to register.
_PATIENCE_S, _RETRY_S = 3.0, 0.2
# The trace is stopped from here. Its own limit, this much later, is for when that fails.
_SPARE_S = 60
# A frame takes about 1 kB. The trace ends here, before it would end the whole recording.
_MOST_BYTES = int(0.8 * LIMITS.document_bytes)
# The file has no name once it is open, so not even a restart of the phone leaves it behind. Each
# turn reads just what is new, and the last comes after Perfetto has ended.
_COPY = "{{ rm -f {0}; while test -d /proc/{1}; do base64; sleep 1; done; base64; }} < {0}"
_MESSAGES: dict[str, Any] = messages(
    {
        "State": "data_sources* 2 Offer",
        "Offer": "ds_descriptor 1 Descriptor",
        "Descriptor": "name 1 string, gpu_counter_descriptor 5 Counters",
        "Counters": "specs* 1 Spec, blocks* 2 Block, min_sampling_period_ns 3 uint64, "
        "max_sampling_period_ns 4 uint64",
        "Spec": "counter_id 1 uint32, name 2 string, select_by_default 9 bool",
        "Block": "block_capacity 2 uint32, counter_ids* 5 uint32",
        "Config": "buffers* 1 Buffer, data_sources* 2 Request, duration_ms 3 uint32, "
        "write_into_file 8 bool, file_write_period_ms 9 uint32, flush_period_ms 13 uint32, "
        "max_file_size_bytes 10 uint64",
        "Buffer": "size_kb 1 uint32",
        "Request": "config 1 Source",
        "Source": "name 1 string, ftrace_config 100 Ftrace, process_stats_config 103 Processes, "
        "android_power_config 106 Power, gpu_counter_config 108 Sampling",
        "Ftrace": "ftrace_events* 1 string",
        "Processes": "scan_all_processes_on_start 2 bool",
        "Power": "battery_poll_ms 1 uint32, battery_counters* 2 int32, collect_power_rails 3 bool",
        "Sampling": "counter_period_ns 1 uint64, counter_ids* 2 uint32",
    }
)
_WRITE_PERIOD_MS = 2000
_BUFFER_KB = 32 * 1024
# Counters are averaged over a second in the end, so a shorter period only makes a larger file.
_COUNTER_PERIOD_NS = 50_000_000
_OF_POWER = ("gpu_frequency", "cpu_frequency", "gpu_work_period")
_EVENTS = ("kgsl/gpu_frequency", "thermal/thermal_temperature", *(f"power/{e}" for e in _OF_POWER))
# The battery's charge, percentage, current and voltage.
_POWER = {"battery_poll_ms": 1000, "battery_counters": (1, 2, 3, 5), "collect_power_rails": True}
# Perfetto passes over those that a phone lacks.
_SOURCES = (
    {"name": "android.surfaceflinger.frame"},
    {"name": "android.surfaceflinger.frametimeline"},
    {"name": "linux.process_stats", "process_stats_config": {"scan_all_processes_on_start": True}},
    {"name": "linux.ftrace", "ftrace_config": {"ftrace_events": _EVENTS}},
    {"name": "android.power", "android_power_config": _POWER},
)


def trace(session: Session, source: str) -> str | None:
    """Starts the trace, or says why not."""
    adb = session.adb
    if (check := adb.shell("perfetto --query-raw > /dev/null")).status:
        session.manifest.missing["gpu_counters"] = "they need Perfetto"
        return f"Perfetto does not run on this phone ({check.complaint})"
    config = b64encode(trace_config(session.limit_s + _SPARE_S, _counters(session))).decode()
    remote = f"/data/misc/perfetto-traces/framecast-{uuid.uuid4().hex[:8]}"
    _undo_with(session, f"rm -f {remote}")
    others = pids_of(adb, "perfetto")
    started = adb.shell(f"echo {config} | base64 -d | perfetto --background -c - -o {remote}")
    # An old Perfetto does not print its process id.
    printed = re.findall(r"^(\d+)\s*$", started.text, re.MULTILINE)
    if started.status or not (pids := printed or [*{*pids_of(adb, "perfetto")} - {*others}]):
        return f"Perfetto did not start ({started.complaint})"
    copying = adb.start("shell", _COPY.format(remote, pids[0]), errors=DEVNULL)
    session.spawn(_copy, session, source, copying)
    session.tidying.callback(_await_end, session, copying)
    _undo_with(session, f"kill {pids[0]}")
    return None


def _counters(session: Session) -> dict[str, Any] | None:
    adb = session.adb

    def offered() -> dict[str, Any] | None:
        with suppress(DecodeError, ValueError):
            return counter_request(b64decode(adb.shell("perfetto --query-raw | base64").text))
        return None

    if adb.run("cat", _SWITCH).text.strip() == "0":
        _undo_with(session, f"echo 0 > {_SWITCH}")
        if not adb.shell(f"echo 1 > {_SWITCH}").status:
            session.changes.append("Other apps can read the GPU's counters until the end.")
    request = offered()
    # The producer detaches twice before it tries the driver: its status and first id mean nothing.
    if not (request or pids_of(adb, _PRODUCER) or adb.run(_PRODUCER).status):
        _undo_with(session, f"killall {_PRODUCER}; rm -f /data/local/tmp/{_PRODUCER}.pid")
        deadline = time.monotonic() + _PATIENCE_S
        while not (request := offered()) and time.monotonic() < deadline:
            time.sleep(_RETRY_S)
    if not request:
        session.manifest.missing["gpu_counters"] = "the driver offers none; most do from Android 14"
    return request


def _undo_with(session: Session, script: str) -> None:
    """The command waits in a shell on the phone for its input to close. So it also runs when the
    cable is pulled or this process is killed, when nothing could be sent any more."""
    waiting = session.adb.begin(f"trap '' HUP; read line; {script}")

    @session.tidying.callback
    def undo() -> None:
        try:
            if waiting.poll() is None:
                session.adb.finish(waiting, b"\n")
            else:  # it may have run before the change was made
                waiting.communicate()
                session.adb.shell(script)
        except NoAnswerError:
            log.warning('the phone did not confirm its tidying up. Run: adb shell "%s"', script)


def _copy(session: Session, source: str, copying: Process) -> None:
    """A lost cable loses the last seconds only."""
    with copying, (session.folder / TRACE).open("wb") as local, suppress(ValueError):
        for line in copying.stdout or ():
            local.write(b64decode(line))
            session.latest[source] = Output(session.time_s, "")
    session.miss(source)


def _await_end(session: Session, copying: Process) -> None:
    try:
        copying.wait(session.adb.timeout_s)
    except TimeoutExpired:
        copying.kill()
        log.warning("Perfetto did not stop. It ends within %.0f s", session.limit_s + _SPARE_S)


def counter_request(state: bytes) -> dict[str, Any] | None:
    """The data source for GPU counters, if the output of `perfetto --query-raw` offers any."""
    for offer in _MESSAGES["State"].FromString(state).data_sources:
        name, counters = offer.ds_descriptor.name, offer.ds_descriptor.gpu_counter_descriptor
        if name.startswith("gpu.counters") and (ids := _chosen(counters)):
            period_ns = max(_COUNTER_PERIOD_NS, counters.min_sampling_period_ns)
            period_ns = min(period_ns, counters.max_sampling_period_ns or period_ns)
            sampling = {"counter_period_ns": period_ns, "counter_ids": ids}
            return {"name": name, "gpu_counter_config": sampling}
    return None


def _chosen(counters: Any) -> list[int]:
    """Ours, then the driver's defaults, as far as each block of the GPU has room."""
    ours = by_use({spec.counter_id: spec.name for spec in counters.specs})
    defaults = [spec.counter_id for spec in counters.specs if spec.select_by_default]
    ids = list(dict.fromkeys([*ours, *defaults]))
    for block in counters.blocks:
        if block.block_capacity:
            left_out = [id_ for id_ in ids if id_ in block.counter_ids][block.block_capacity :]
            ids = [id_ for id_ in ids if id_ not in left_out]
    return ids


def trace_config(seconds: float, counters: dict[str, Any] | None) -> bytes:
    config = _MESSAGES["Config"](
        buffers=[{"size_kb": _BUFFER_KB}],
        data_sources=[{"config": source} for source in (*_SOURCES, counters) if source],
        duration_ms=round(seconds * 1000),
        write_into_file=True,
        max_file_size_bytes=_MOST_BYTES,
        file_write_period_ms=_WRITE_PERIOD_MS,
        flush_period_ms=_WRITE_PERIOD_MS,
    )
    return bytes(config.SerializeToString())


def by_use(names: dict[int, str]) -> list[int]:
    """The ids of the counters that the catalogue knows, first those that give a quantity."""
    known = {id_: metrics()[metric] for id_, name in names.items() if (metric := metric_of(name))}
    return sorted(known, key=lambda id_: not known[id_].gives)
