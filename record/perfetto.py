"""A Perfetto trace, with the GPU's counters where its driver offers them.

The configuration is binary because an old Perfetto ignores an unknown field there, and refuses
one in text.
"""

import re
import time
import uuid
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from google.protobuf.message import DecodeError

from framecast.models.errors import log
from framecast.models.metrics import metrics
from framecast.parsers.android.perfetto.gpu_counters import metric_of
from framecast.parsers.android.perfetto.schema import messages
from framecast.parsers.recording.manifest import KGSL, TRACE, Output
from framecast.record.adb import Adb, NoAnswerError
from framecast.record.phone import pids_of
from framecast.record.session import Session

_PRODUCER = "gpu_counter_producer"
_PRODUCER_PID_FILE = "/data/local/tmp/gpu_counter_producer.pid"
_SWITCH = f"{KGSL}/perfcounter"
# How long the producer may take to register, and Perfetto to write its last packets.
_PATIENCE_S = 3.0
_RETRY_S = 0.2
# The trace is stopped from here. Its own limit, this much later, is for when that fails.
_SPARE_S = 10

_Found = TypeVar("_Found")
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
        "write_into_file 8 bool, file_write_period_ms 9 uint32, flush_period_ms 13 uint32",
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
    adb, seconds = session.adb, session.limit_s + _SPARE_S
    if (check := adb.shell("perfetto --query-raw > /dev/null")).status:
        session.manifest.missing["gpu_counters"] = "they need Perfetto"
        return f"Perfetto does not run on this phone ({check.complaint})"
    config = b64encode(trace_config(seconds, _counters(session))).decode()
    remote = f"/data/misc/perfetto-traces/framecast-{uuid.uuid4().hex[:8]}"
    _undo_with(session, f"rm -f {remote}")
    others = pids_of(adb, "perfetto")
    started = adb.shell(f"echo {config} | base64 -d | perfetto --background -c - -o {remote}")
    if started.status:
        return f"Perfetto did not start ({started.complaint})"
    session.tidying.callback(_fetch, session, remote)
    # An old Perfetto does not print its process id.
    printed = list(map(int, re.findall(r"^(\d+)\s*$", started.text, re.MULTILINE)))
    for pid in printed or set(pids_of(adb, "perfetto")).difference(others):
        session.tidying.callback(_await_end, adb, pid, seconds)
        _undo_with(session, f"kill {pid}")
    session.spawn(_copy, session, source, remote)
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
    # The producer detaches before it tries the driver, so its status proves nothing.
    if not (request or pids_of(adb, _PRODUCER) or adb.run(_PRODUCER).status):
        kills = "".join(f"kill {pid}; " for pid in pids_of(adb, _PRODUCER))
        _undo_with(session, f"{kills}rm -f {_PRODUCER_PID_FILE}")
        request = _soon(offered) if kills else offered()
    if not request:
        why = "the GPU's driver offers none to Perfetto; most do from Android 14 on"
        session.manifest.missing["gpu_counters"] = why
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


def _copy(session: Session, source: str, remote: str) -> None:
    """A lost cable loses the last seconds only. The file stays open on the phone, so each poll
    reads just what is new."""
    with (session.folder / TRACE).open("ab", buffering=0) as local, suppress(ValueError):
        for text in session.polls("base64", _WRITE_PERIOD_MS / 1000, stdin=remote):
            if local.write(b64decode(text)):
                session.latest[source] = Output(session.time_s, "")


def _await_end(adb: Adb, pid: int, seconds: float) -> None:
    with suppress(NoAnswerError):
        if not _soon(lambda: pid not in pids_of(adb, "perfetto")):
            log.warning("Perfetto could not be stopped. It ends %.0f s after its start", seconds)


def _fetch(session: Session, remote: str) -> None:
    whole = session.folder / "pulled"
    if session.adb.pull(remote, whole) and whole.exists():
        whole.replace(session.folder / TRACE)
    whole.unlink(missing_ok=True)


def _soon(attempt: Callable[[], _Found]) -> _Found:
    """The first true result, or the last false one."""
    deadline = time.monotonic() + _PATIENCE_S
    while not (found := attempt()) and time.monotonic() < deadline:
        time.sleep(_RETRY_S)
    return found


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
        file_write_period_ms=_WRITE_PERIOD_MS,
        flush_period_ms=_WRITE_PERIOD_MS,
    )
    return bytes(config.SerializeToString())


def by_use(names: dict[int, str]) -> list[int]:
    """The ids of the counters that the catalogue knows, first those that give a quantity."""
    known = {id_: metrics()[metric] for id_, name in names.items() if (metric := metric_of(name))}
    return sorted(known, key=lambda id_: not known[id_].gives)
