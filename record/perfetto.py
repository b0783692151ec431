"""A Perfetto trace, with the GPU's counters where its driver offers them.

The configuration is binary because an old Perfetto ignores an unknown field there, and refuses
one in text.
"""

import re
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from google.protobuf.message import DecodeError

from framecast.models.metrics import metrics
from framecast.models.notes import note, warning
from framecast.parsers.android.perfetto.gpu_counters import metric_of
from framecast.parsers.android.perfetto.schema import messages
from framecast.parsers.recording.manifest import KGSL, TRACE
from framecast.record.adb import NoAnswerError, command
from framecast.record.collector import Collector, Session, UnavailableError, Undo
from framecast.record.phone import pids_of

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
WRITE_PERIOD_MS = 2000
_BUFFER_KB = 32 * 1024
# Counters are averaged over a second in the end, so a shorter period only makes a larger file.
_COUNTER_PERIOD_NS = 50_000_000
_EVENTS = (
    "power/gpu_frequency",
    "kgsl/gpu_frequency",
    "power/cpu_frequency",
    "power/gpu_work_period",
    "thermal/thermal_temperature",
)
_CHARGE, _PERCENT, _CURRENT, _VOLTAGE = 1, 2, 3, 5
# Perfetto passes over those that a phone lacks.
_SOURCES = (
    {"name": "android.surfaceflinger.frame"},
    {"name": "android.surfaceflinger.frametimeline"},
    {"name": "linux.process_stats", "process_stats_config": {"scan_all_processes_on_start": True}},
    {"name": "linux.ftrace", "ftrace_config": {"ftrace_events": _EVENTS}},
    {
        "name": "android.power",
        "android_power_config": {
            "battery_poll_ms": 1000,
            "battery_counters": (_CHARGE, _PERCENT, _CURRENT, _VOLTAGE),
            "collect_power_rails": True,
        },
    },
)


class Perfetto(Collector):
    """The trace is copied as it grows, so that a lost cable loses its last seconds only."""

    source = "perfetto"
    period_s = WRITE_PERIOD_MS / 1000

    def __init__(self, session: Session):
        super().__init__(session)
        self._remote = f"/data/misc/perfetto-traces/framecast-{uuid.uuid4().hex[:8]}"
        self._local = session.folder / TRACE
        self._tidying = ExitStack()

    def start(self) -> None:
        check = self.adb.run("perfetto", "--query-raw")
        if check.status:
            self.lack("they need Perfetto", "gpu_counters")
            raise UnavailableError(f"Perfetto does not run on this phone ({check.complaint})")
        seconds = self.session.limit_s + _SPARE_S
        config = trace_config(seconds, self._counters())
        self._undo_with(command("rm", "-f", self._remote))
        others = pids_of(self.adb, "perfetto")
        started = self.adb.feed(config, "perfetto", "--background", "-c", "-", "-o", self._remote)
        if started.status:
            raise UnavailableError(f"Perfetto did not start ({started.complaint})")
        self._tidying.callback(self._fetch)
        # An old Perfetto does not print its process id.
        printed = list(map(int, re.findall(r"^(\d+)\s*$", started.text, re.MULTILINE)))
        for pid in printed or set(pids_of(self.adb, "perfetto")).difference(others):
            self._tidying.callback(self._await_end, pid, seconds)
            self._undo_with(f"kill {pid}")

    def _counters(self) -> dict[str, Any] | None:
        if self.adb.run("cat", _SWITCH).text.strip() == "0":
            self._undo_with(f"echo 0 > {_SWITCH}")
            if not self.adb.shell(f"echo 1 > {_SWITCH}").status:
                text = "The GPU's counters are open to other apps until the recording ends."
                self.session.notes.append(note("counters-opened", text))
        request = self._offered()
        # The producer detaches before it tries the driver, so its status proves nothing.
        if not (request or pids_of(self.adb, _PRODUCER) or self.adb.run(_PRODUCER).status):
            kills = "".join(f"kill {pid}; " for pid in pids_of(self.adb, _PRODUCER))
            self._undo_with(f"{kills}rm -f {_PRODUCER_PID_FILE}")
            request = _soon(self._offered) if kills else self._offered()
        if not request:
            why = "the GPU's driver offers none to Perfetto; most do from Android 14 on"
            self.lack(why, "gpu_counters")
        return request

    def _offered(self) -> dict[str, Any] | None:
        with suppress(DecodeError):
            return counter_request(self.adb.binary("perfetto", "--query-raw"))
        return None

    def _undo_with(self, script: str) -> None:
        self._tidying.callback(Undo(self.session, script).run)

    def poll(self) -> None:
        with self._local.open("ab") as trace:
            trace.write(self.adb.binary("tail", "-c", f"+{trace.tell() + 1}", self._remote))

    def stop(self) -> None:
        self._tidying.close()

    def _await_end(self, pid: int, seconds: float) -> None:
        with suppress(NoAnswerError):
            if not _soon(lambda: pid not in pids_of(self.adb, "perfetto")):
                text = f"Perfetto could not be stopped. It ends {seconds:.0f} s after its start"
                self.session.notes.append(warning("not-restored", text))

    def _fetch(self) -> None:
        whole = self._local.with_suffix(".pulled")
        if self.adb.pull(self._remote, whole) and whole.exists():
            whole.replace(self._local)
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
        file_write_period_ms=WRITE_PERIOD_MS,
        flush_period_ms=WRITE_PERIOD_MS,
    )
    return bytes(config.SerializeToString())


def by_use(names: dict[int, str]) -> list[int]:
    """The ids of the counters that the catalogue knows, first those that give a quantity."""
    known = {id_: metrics()[metric] for id_, name in names.items() if (metric := metric_of(name))}
    return sorted(known, key=lambda id_: not known[id_].gives)
