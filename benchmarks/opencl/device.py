"""An OpenCL device that keeps the event of every command, which makes a trace on any runtime."""

import time
from pathlib import Path

import numpy as np
import pyopencl as cl

from framecast.record import opencl_costs

_STAMPS = ("queued", "submit", "start", "end")
_MOST_WAITING = 0.03


def _waited_s():
    """How long this process's threads have stood in line for a core, on Linux."""
    tasks = Path("/proc/self/task").glob("*/schedstat")
    return sum(int(task.read_text(encoding="ascii").split()[1]) for task in tasks) / 1e9


def undisturbed(action, tries):
    """The result of the first try during which nothing else held the cores, else of the last."""
    for _ in range(tries):
        began_s, waited_s = time.perf_counter(), _waited_s()
        result = action()
        if _waited_s() - waited_s <= _MOST_WAITING * (time.perf_counter() - began_s):
            return result, True
    return result, False


class Device(opencl_costs.Device):
    def __init__(self, device, source):
        super().__init__(device, Path(__file__).with_name(source))
        self.commands, self.queues, self._aside = [], [], cl.CommandQueue(self.context)
        # Worker, first tick and last tick of each job, where the last kernel timed them.
        self.jobs = None

    def queue(self):
        self.queues.append(super().queue())
        return self.queues[-1]

    def fetch(self, buffer, dtype=np.float32):
        """A buffer's content, read outside the trace."""
        values = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
        cl.enqueue_copy(self._aside, values, buffer)
        return values

    def coarse(self, count, dtype=np.float32):
        memory = cl.SVM(cl.csvm_empty(self.context, count, dtype))
        with memory.map_rw(self._aside) as values:
            values.fill(0)
        self._aside.finish()
        return memory

    def fine(self, count, dtype=np.float32, atomics=False):
        flags = cl.svm_mem_flags.READ_WRITE | cl.svm_mem_flags.SVM_FINE_GRAIN_BUFFER
        flags |= cl.svm_mem_flags.SVM_ATOMICS if atomics else 0
        values = cl.svm_empty(self.context, flags, count, dtype)
        values.fill(0)
        return cl.SVM(values)

    def launch(self, queue, name, items, group, *args, after=None):
        event = super().launch(queue, name, items, group, *args, wait_for=after)
        return self._kept(name, "kernel", queue, event)

    def write(self, queue, buffer, values, wait=True, after=None):
        event = cl.enqueue_copy(queue, buffer, values, is_blocking=wait, wait_for=after)
        return self._kept("write", "write", queue, event, values.nbytes)

    def read(self, queue, buffer, values, wait=True, after=None, **where):
        event = cl.enqueue_copy(queue, values, buffer, is_blocking=wait, wait_for=after, **where)
        return self._kept("read", "read", queue, event, values.nbytes)

    def visit(self, queue, memory, action):
        """Maps coarse-grained SVM, gives it to `action` and unmaps it."""
        mapping = memory.map_rw(queue)
        self._kept("map", "map", queue, mapping.event)
        result = action(memory.mem)
        self._kept("unmap", "map", queue, mapping.release())
        return result

    def _kept(self, name, kind, queue, event, size=None):
        self.commands.append((name, kind, queue, event, size))
        return event

    def trace(self):
        """Takes the commands so far: name, kind, queue, bytes, and their four times in ns."""
        for queue in self.queues:
            queue.finish()
        rows = []
        for name, kind, queue, event, size in self.commands:
            times = [getattr(event.profile, stamp) for stamp in _STAMPS]
            if name.endswith("_enqueuing"):  # it is over when its children are
                times[-1] = event.profile.complete
            rows.append((name, kind, self.queues.index(queue), size, *times))
        self.commands, self.queues = [], []
        return rows
