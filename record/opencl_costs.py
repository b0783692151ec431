"""Measures an OpenCL device and writes a costs file for `framecast timeline --costs`.

It needs pyopencl, and nothing of framecast but `data/opencl_costs.cl`.
"""

import argparse
import json
import os
import sys
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

try:
    import pyopencl as cl
except ImportError:
    sys.exit("measuring a device needs pyopencl. Run: pip install pyopencl")

_KERNELS = Path(__file__).parent / "data" / "opencl_costs.cl"
# Calls in a reading, ints in a cache line, items in a large launch, and two sizes of work-group.
_COUNT, _LINE, _LARGE, _WIDE, _NARROW = 100, 16, 2**19, 128, 4
# Long enough that every core must wake; one alone would finish an empty kernel.
_KERNEL_US = 100
_PATIENCE_S = 2
# A smaller share for the host is noise, and within the default range.
_SHARED_CORES = 0.2
Readings = dict[str, Any]


def find(text: str) -> Any:
    """The first device whose platform or name holds `text`, a GPU before others."""
    # Unpinned, PoCL's workers often wake on one core and take turns.
    os.environ.setdefault("POCL_AFFINITY", "1")
    with suppress(cl.Error, ValueError):
        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
        named = [d for d in devices if text.lower() in f"{d.platform.name} {d.name}".lower()]
        return min(named, key=lambda device: not device.type & cl.device_type.GPU)
    sys.exit("found no such OpenCL device. clinfo lists them")


class Device:
    """The kernels of `source`. A section that does not build is a feature that it `lacks`."""

    def __init__(self, device: Any, source: Path) -> None:
        self.context, self.cores = cl.Context([device]), device.max_compute_units
        self.name = f"{device.name.strip()}, {device.platform.name} {device.driver_version}"
        self.kernels: dict[str, Any] = {}
        self._source, svm, queues = source.read_text(encoding="utf-8"), 0, 0
        with suppress(cl.Error, AttributeError):  # a device older than OpenCL 2.0 refuses
            svm, queues = device.svm_capabilities, device.max_on_device_queues
        if not self._builds("CORE", standard=""):
            sys.exit(f"{self.name} cannot build the kernels. Choose another with --device")
        can, on = cl.device_svm_capabilities, cl.command_queue_properties
        features = {
            "svm": svm & can.COARSE_GRAIN_BUFFER,
            "fine-svm": svm & can.FINE_GRAIN_BUFFER,
            "atomics": svm & can.ATOMICS and self._builds("ATOMICS"),
            "work-group": self._builds("WORK_GROUP"),
            "device-enqueue": queues and self._builds("ENQUEUE"),
        }
        self.lacks = {name for name, present in features.items() if not present}
        if "device-enqueue" not in self.lacks:
            flags = on.ON_DEVICE | on.ON_DEVICE_DEFAULT | on.OUT_OF_ORDER_EXEC_MODE_ENABLE
            self._on_device = cl.CommandQueue(self.context, properties=flags)
        # Intel's CPU runtime pins its workers to every core but the first, and lets the host's
        # thread work too. Left free, that thread often shares a worker's core.
        intel_cpu = device.type & cl.device_type.CPU and "Intel" in device.platform.name
        if intel_cpu and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    def _builds(self, section: str, standard: str = "-cl-std=CL2.0") -> bool:
        with suppress(cl.Error), warnings.catch_warnings(action="ignore"):
            program = cl.Program(self.context, self._source).build(f"{standard} -D{section}")
            self.kernels |= {kernel.function_name: kernel for kernel in program.all_kernels()}
            return True
        return False

    def queue(self) -> Any:
        return cl.CommandQueue(self.context, None, cl.command_queue_properties.PROFILING_ENABLE)

    def buffer(self, values: Any) -> Any:
        """Filled at once, so that its pages are touched before anything is timed."""
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)

    def launch(self, queue: Any, name: str, items: int, group: Any, *args: Any, **how: Any) -> Any:
        given = (np.int32(arg) if isinstance(arg, int) else arg for arg in args)
        return self.kernels[name](queue, (items,), group and (group,), *given, **how)


def _stamps_us(events: Sequence[Any], end: str = "end") -> Any:
    """When each was queued, started and ended."""
    cl.wait_for_events(events)
    times = np.array([[getattr(e.profile, at) for at in ("queued", "start", end)] for e in events])
    return (times - times.min()).T / 1e3


class Bench(Device):
    def __init__(self, device: Any) -> None:
        super().__init__(device, _KERNELS)
        self.main, self.cells, trial = self.queue(), self._zeros(_LINE * self.cores), 10**5
        self._read = partial(cl.enqueue_copy, self.main, np.zeros(1, np.float32), self.cells)
        fastest_us = min(self._ran_us(1, "work", 1, 1, self.cells, trial) for _ in range(5))
        self.rounds = max(round(trial * _KERNEL_US / fastest_us), 1)
        self.readings()  # the first launch of a kernel compiles it

    def readings(self) -> Readings:
        """One reading of each cost that the device has the feature for."""
        optional = {"svm": self._maps, "atomics": self._atomics, "work-group": self._work_groups}
        optional["device-enqueue"] = self._device_launch
        measures = [self._kernels, *(it for name, it in optional.items() if name not in self.lacks)]
        return {cost: value for measure in measures for cost, value in measure().items()}

    def _zeros(self, count: int) -> Any:
        return self.buffer(np.zeros(count, np.int32))

    def _ran_us(self, count: int, *launch: Any, polling: bool = False) -> float:
        """A kernel's mean time, with a host that sleeps meanwhile or one that is busy."""
        lengths_ns = []
        for _ in range(count):
            event = self.launch(self.main, *launch)
            self.main.flush()
            while polling and event.command_execution_status > 0:
                pass
            event.wait()
            lengths_ns.append(event.profile.end - event.profile.start)
        return float(np.mean(lengths_ns)) / 1e3

    def _kernels(self) -> Readings:
        cores, many, work = self.cores, 1000 * _COUNT, ("work", self.cores, 1, self.cells)
        once_us = self._ran_us(_COUNT, *work, self.rounds)
        alone_us = self._ran_us(3, "work", 1, 1, self.cells, 20 * self.rounds) / 20
        busy_us, idle_us = (
            self._ran_us(10, *work, 10 * self.rounds, polling=polling) for polling in (True, False)
        )
        barriers_us = self._ran_us(1, "barriers", cores, 1, self._zeros(2 * _LINE), many)
        dequeues_us = self._ran_us(1, "dequeues", cores, 1, self._zeros(_LINE + many), many)
        steps = [(self.launch(self.main, *work, self.rounds), self._read()) for _ in range(_COUNT)]
        return {
            "kernel_setup_us": once_us - alone_us,
            "host_share": 1 - idle_us / busy_us,
            "least_kernel_share": 1 / cores,
            "barrier_us": barriers_us / many,
            "dequeue_us": dequeues_us / many * cores,
            "event_us": self._gap_us(2) - self._gap_us(1),
            "loop_us": _stamps_us([steps[0][0], steps[-1][1]]).max(),
        }

    def _gap_us(self, count: int) -> float:
        """Between empty kernels on `count` queues, which were all queued while a long one ran."""
        queues, work = [self.queue() for _ in range(count)], ("work", 1, 1, self.cells)
        events = [self.launch(queues[0], *work, _COUNT * self.rounds // 2)]
        for n in range(_COUNT):
            events.append(self.launch(queues[n % count], *work, 0, wait_for=events[-1:]))
        for queue in queues:
            queue.flush()
        _, start, end = _stamps_us(events)
        return float((start[1:] - end[:-1]).mean())

    def _maps(self) -> Readings:
        def period_us(count: int) -> float:
            memory = cl.SVM(cl.csvm_empty(self.context, count, np.float32))
            with memory.map_rw(self.main) as values:
                values.fill(0)
            maps = (memory.map_rw(self.main) for _ in range(_COUNT))
            return float(_stamps_us([e for m in maps for e in (m.event, m.release())]).max())

        _, start, end = _stamps_us([self._read() for _ in range(_COUNT)])
        small, large = period_us(1) / _COUNT, period_us(_LARGE) / _COUNT
        per_mb = (large - small) / (4 * _LARGE / 1e6)
        return {"map_us": small - (start[1:] - end[:-1]).mean(), "map_us_per_mb": per_mb}

    def _atomics(self) -> Readings:
        flags = cl.svm_mem_flags.SVM_FINE_GRAIN_BUFFER | cl.svm_mem_flags.SVM_ATOMICS
        mail = cl.svm_empty(self.context, flags | cl.svm_mem_flags.READ_WRITE, 2 * _LINE, np.int32)
        mail.fill(0)
        echo = self.launch(self.main, "echo", 1, 1, cl.SVM(mail), _COUNT + 1)
        self.main.flush()
        box, stamps, deadline = memoryview(mail), [], time.perf_counter() + _PATIENCE_S
        for n in range(1, _COUNT + 2):
            box[0] = n
            while box[_LINE] < n and time.perf_counter() < deadline:
                pass
            stamps.append(time.perf_counter())
        echo.wait()
        return {"atomic_us": 1e6 * np.diff(stamps).mean()} if stamps[-1] < deadline else {}

    def _work_groups(self) -> Readings:
        data, found = (self._zeros(2 * _LARGE), self._zeros(_LARGE)), dict[str, Any](group_items=[])
        for kind in ("reduce", "scan"):
            plain = self._ran_us(5, f"{kind}_pass", _LARGE, None, *data)
            wide = self._ran_us(3, f"{kind}_group", _LARGE, _WIDE, *data) / plain
            narrow = self._ran_us(3, f"{kind}_group", _LARGE, _NARROW, *data) / plain
            # Each is the factor + group_items / width.
            found["group_items"].append(items := (narrow - wide) / (1 / _NARROW - 1 / _WIDE))
            found[f"{kind}_factor"] = wide - items / _WIDE
        return found

    def _device_launch(self) -> Readings:
        chain = self.launch(self.main, "chain_enqueuing", self.cores, 1, _COUNT)
        _, (start,), (end,) = _stamps_us([chain], "complete")  # it is over when its children are
        return {"device_launch_us": (end - start) / _COUNT}


def as_toml(device: str, rounds: Sequence[Readings]) -> str:
    """Each cost's 10th, 50th and 90th percentile over the rounds' readings."""
    found: Readings = {}
    for name in dict.fromkeys(name for readings in rounds for name in readings):
        values = np.hstack([readings[name] for readings in rounds if name in readings])
        found[name] = np.percentile(values.clip(min=0), [10, 50, 90]).round(4).tolist()
    if (share := found["host_share"][1]) > _SHARED_CORES:
        # A host that polls keeps that share, which only a kernel that fills the device misses.
        found["resident_kernel_factor"] = [1, 1, round(1 / (1 - share), 2)]
    low, _, high = found.pop("loop_us")
    found["noise"] = min(round(high / low - 1, 3), 1)
    head = f"version = 1\ndevice = {json.dumps(device, ensure_ascii=False)}\n\n[costs]\n"
    return head + "".join(f"{cost} = {value}\n" for cost, value in found.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--device", default="", help="part of its name, or its platform's")
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    if options.rounds < 3 or options.output.is_dir() or not options.output.parent.is_dir():
        parser.error("expected a file in a folder that exists, and at least 3 rounds")
    if hasattr(os, "getloadavg") and os.getloadavg()[0] > (os.cpu_count() or 1) / 2:
        print("warning: the machine is busy, which makes every cost too high", file=sys.stderr)
    bench = Bench(find(options.device))
    text = as_toml(bench.name, [bench.readings() for _ in range(options.rounds)])
    options.output.write_text(text, encoding="utf-8")
    print(f"Measured {bench.name}. It lacks: {', '.join(sorted(bench.lacks)) or '-'}")
