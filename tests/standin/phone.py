"""A phone with a game on it. Its outputs are those in corpus/adb; its frames are synthetic."""

import csv
import math
import queue
import re
import threading
import time

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

import traces
from standin.shell import ProgramError, Shell
from standin.wire import STDOUT

# The process id is that of the game in the Quest's log.
GAME, HOME, GAME_PID = "com.example.game", "com.example.launcher", 16103
KGSL = "/sys/class/kgsl/kgsl-3d0"
SWITCH, PID_FILE = f"{KGSL}/perfcounter", "/data/local/tmp/gpu_counter_producer.pid"
PRODUCER = "gpu_counter_producer"
# CLOCK_MONOTONIC when the game began to draw, which was a while before the test.
BOOT_NS, HEAD_START_S = traces.BOOT - traces.ASLEEP, 5
# In place of the name of a real trace: one of the phone's own frames and battery.
OWN = "own"
STALL_S, DRAIN_UA = 0.2, 1_200_000


class Phone:
    authorised = True
    fps = hz = 60
    front = GAME
    battery, thermal = "samsung", "galaxy-s24"
    # How long each call of adb takes to reach it.
    call_s = 0
    # A dump has the layer's last 127 frames; on Android 16 the display's last 64, or none at all.
    rows = 127
    # Whether the game stalls once, and how long its loop of polls is held up once.
    stalls, late_s = False, 0
    # What its battery calls 1.2 A of drain, and how busy the game's main thread is.
    current, main_share = -DRAIN_UA, 0.5
    # The game's own process, which may be a second one of the app.
    game_pid = GAME_PID
    # A service whose dump breaks the connection.
    breaks = None
    # A trace in corpus/perfetto, or OWN, for a phone that has Perfetto.
    trace = None
    has_counters, prints_pid = False, True
    # Commands that it answers with an error, or with nothing.
    lacks, complains = (), True

    def __init__(self, corpus, properties, listing, **settings):
        self.corpus, self.shell, self.faults = corpus, Shell(self), []
        self.properties, self.listing = self.text(f"getprop/{properties}.txt"), listing
        self.processes = {GAME_PID: GAME}
        shown = ("gpubusy", "gpu_model")
        self.files = {f"{KGSL}/{name}": self.text(f"kgsl/{name}.txt").encode() for name in shown}
        self.config, self.asked, self.polled = None, [], threading.Semaphore(0)
        self.log, self._trace, self._ticks = queue.Queue(), b"", 0
        self._zero_s, self._surfaces = time.monotonic() - HEAD_START_S, []
        self.begun_s = self._traced_s = None
        self.polls_s = []
        self._tracing = threading.Lock()
        vars(self).update(settings)
        self.processes.setdefault(self.game_pid, f"{GAME}:unity")
        self._surfaces.append([self._game_layer(), 0, math.inf])
        if self.has_counters:
            self.files |= {SWITCH: b"0\n", f"{KGSL}/devfreq/cur_freq": b"578000000\n"}

    def text(self, name):
        return (self.corpus / "adb" / name).read_bytes().decode()

    @property
    def model(self):
        return re.search(r"ro.product.model\]: \[(.*)\]", self.properties)[1]

    @property
    def state(self):
        """What a recording must leave as it was."""
        others = {pid: name for pid, name in dict(self.processes).items() if name != GAME}
        return dict(self.files), others, list(self.shell.running)

    def after_polls(self, count):
        for _ in range(count):
            assert self.polled.acquire(timeout=60), self.faults

    @property
    def clock_s(self):
        return time.monotonic() - self._zero_s

    def _game_layer(self):
        names = re.findall(
            r"^(?:RequestedLayerState\{)?(.*?)(?: parentId=.*)?$", self.listing, re.M
        )
        views = [name for name in names if name.startswith("SurfaceView")]
        return next((name for name in names if "(BLAST)" in name), views[0] if views else None)

    def rebuild_surface(self):
        self._surfaces[-1][2] = self.clock_s
        self.listing = re.sub(r"#(\d+)", lambda found: f"#{int(found[1]) + 50}", self.listing)
        self._surfaces.append([self._game_layer(), self._surfaces[-1][2] + STALL_S, math.inf])

    def shown_s(self, start_s, end_s, layer=None):
        """When the game's frames reached the screen."""
        frames = range(math.ceil(start_s * self.fps), math.ceil(end_s * self.fps))
        stall_s = self.stall_s
        return [
            (name, time_s)
            for time_s in (frame / self.fps for frame in frames)
            for name, first_s, last_s in self._surfaces
            if first_s <= time_s < last_s and layer in (name, None)
            if not stall_s < time_s < stall_s + STALL_S - 1e-6
        ]

    def on_loop(self, body):
        """The loop of frames starts early, and the others with the recording."""
        if "--latency" not in body:
            self.begun_s = self.begun_s or self.clock_s
        elif self.begun_s:
            self.polled.release()
            late_s, self.late_s = self.late_s, 0
            time.sleep(late_s)

    @property
    def stall_s(self):
        return math.ceil(4 * self.begun_s + 1) / 4 if self.stalls and self.begun_s else math.inf

    def on_kill(self):
        """For a test to act while the recorder tidies up."""

    def pids(self, name):
        return [pid for pid, own in list(self.processes.items()) if own == name]

    def traced(self, offset):
        """While it runs, only part of a real trace has been written."""
        is_whole = self.trace == OWN or not self.pids("perfetto")
        self._write_trace()
        return self._trace[offset : None if is_whole else len(self._trace) * 2 // 3]

    def _write_trace(self):
        with self._tracing:
            if self.trace != OWN or not self.pids("perfetto"):
                return
            start_s, self._traced_s = self._traced_s, self.clock_s
            packets = [
                fence | {"timestamp": BOOT_NS + round(time_s * 1e9), "timestamp_clock_id": 3}
                for name, time_s in self.shown_s(start_s, self._traced_s)
                for fence in traces.fences([0], name)
            ]
            battery = {"capacity_percent": 70, "current_ua": self.current}
            seconds = range(math.ceil(start_s), math.ceil(self._traced_s))
            packets += [traces.packet(1000 * second, battery=battery) for second in seconds]
            self._trace += traces.trace(*packets)

    def write(self, path, data):
        assert path in (SWITCH, "/dev/null"), path
        if path == SWITCH:
            self.files[path] = data

    def answer(self, words, stdin, channel):
        self.asked.append(words)
        match words:
            case ["dumpsys", self.breaks]:
                channel.close()
            case ["getprop"]:
                return self.properties
            case ["wm", "size"]:
                return self.text("display/wm-size.txt")
            case ["cmd", "package", "resolve-activity", *_]:
                return f"priority=0 preferredOrder=0 match=0x108000 isDefault=true\n{HOME}/.Home\n"
            case ["dumpsys", *what]:
                return self._dumpsys(what)
            case ["pidof", name] if self.pids(name):
                return " ".join(map(str, self.pids(name))) + "\n"
            case ["pgrep", "-f", name] if name == f"^{GAME}:" and self.game_pid != GAME_PID:
                return f"{self.game_pid}\n"
            case ["test", "-d", path] if int(path.removeprefix("/proc/")) in self.processes:
                pass
            case ["pidof" | "pgrep" | "test", *_]:
                raise ProgramError
            case ["killall", name]:
                for pid in self.pids(name):
                    del self.processes[pid]
            case ["kill", *pids]:
                self.on_kill()
                self._write_trace()
                for pid in pids:
                    self.processes.pop(int(pid), None)
            case ["rm", "-f", path]:
                self.files.pop(path, None)
            case ["cat", path] if path.endswith("scaling_cur_freq"):
                return "1804800\n2803200\n2496000\n"
            case ["cat", path] if path in self.files:
                return self.files[path]
            case ["cat", path]:
                raise ProgramError(f"cat: {path}: Permission denied")
            case ["cut", "-d", " ", "-f", "1-23", "/proc/uptime", *paths]:
                return self._threads(paths)
            case ["logcat", "-v", "raw", "-T", "1", "-e", pattern]:
                self._logcat(pattern, channel)
            case ["grep", "^cpu", "/proc/stat"]:
                return self._cpu_ticks()
            case ["perfetto", *options] if self.trace:
                return self._perfetto(options, stdin)
            case ["gpu_counter_producer"] if self.has_counters:
                self.processes[7000] = PRODUCER
            case ["perfetto" | "gpu_counter_producer" as name, *_]:
                raise ProgramError(f"/system/bin/sh: {name}: inaccessible or not found", 127)
            case _:
                raise AssertionError(f"unexpected command {words}")
        return None

    def _dumpsys(self, what):
        match what:
            case ["activity", "activities"]:
                record = f"ActivityRecord{{a6723a9 u0 {self.front}/.MainActivity t12}}"
                is_old = "[ro.build.version.release]: [10]" in self.properties
                return f"  {'mResumedActivity: ' if is_old else 'topResumedActivity='}{record}\n"
            case ["package", _]:
                return "Packages:\n    versionCode=42 minSdk=26\n    versionName=1.4.2\n"
            case ["thermalservice"]:
                return self.text(f"thermal/{self.thermal}.txt")
            case ["battery"]:
                return self.text(f"battery/{self.battery}.txt")
            case ["SurfaceFlinger", "--list"]:
                return self.listing if self.pids(GAME) else ""
            case ["SurfaceFlinger", "--latency", layer]:
                return f"{round(1e9 / self.hz)}\n{self._latency(layer)}"
        raise AssertionError(f"unexpected dumpsys {what}")

    def _latency(self, layer):
        exact = rf"^(RequestedLayerState\{{)?{re.escape(layer)}( parentId=.*)?$"
        if not (self.pids(GAME) and re.search(exact, self.listing, re.MULTILINE)):
            return ""
        now_s = self.clock_s
        self.polls_s += [now_s] * ("(BLAST)" in layer)
        since_s = now_s - (self.rows / self.hz if self.rows < 127 else HEAD_START_S)
        presents = [BOOT_NS + round(s * 1e9) for _, s in self.shown_s(since_s, now_s, layer)]
        rows = [f"{ns - 15_000_000}\t{ns}\t{ns - 4_000_000}\n" for ns in presents]
        if self.rows == 127:
            pending = [f"{BOOT_NS}\t{2**63 - 1}\t{BOOT_NS}\n"] * bool(rows)
            rows = (["0\t0\t0\n"] * 127 + rows + pending)[-127:]
        return "".join(rows) + "\n"

    def _threads(self, paths):
        if f"/proc/{GAME_PID}/task/*/stat" not in paths or not self.pids(GAME):
            raise ProgramError(f"cut: {paths[0]}: No such file or directory")
        now_s, shares = self.clock_s, {"Job (a) 1": 0.1}
        if f"/proc/{self.game_pid}/task/*/stat" in paths:
            shares["UnityMain"] = self.main_share
        return f"{traces.BOOT / 1e9 + now_s:.2f} 9.00\n" + "".join(
            f"{id_} ({name}) S 1 1 0 0 -1 64 9 0 9 0 {now_s * share * 100:.0f} 7 0 0 20 0 9 0 5 9\n"
            for id_, (name, share) in enumerate(shares.items(), GAME_PID)
        )

    def _logcat(self, pattern, channel):
        # adbd logs the commands that it is asked for.
        self.log.put(f"adbd service requested 'shell,v2,raw:logcat -e {pattern} x'")
        while not channel.closed.wait(0.05):
            while not self.log.empty():
                if re.search(pattern, line := self.log.get()):
                    channel.packet(STDOUT, f"{line}\n".encode())

    def _cpu_ticks(self):
        """Two cores, 20% and 60% busy."""
        self._ticks += 1
        loads = {"cpu ": (80, 120), "cpu0": (20, 80), "cpu1": (60, 40)}
        return "".join(
            f"{name} {busy * self._ticks} 0 0 {idle * self._ticks} 0 0 0 0 0 0\n"
            for name, (busy, idle) in loads.items()
        )

    def _perfetto(self, options, stdin):
        if options == ["--query-raw"]:
            if self.processes.pop(7000, None):  # by now it has detached a second time
                self.processes[7001], self.files[PID_FILE] = PRODUCER, b"7001"
            state = schema.TracingServiceState.FromString(
                (self.corpus / "adb/perfetto-query-raw.pb").read_bytes()
            )
            if self.pids(PRODUCER) and self.files[SWITCH] == b"1\n":
                offer = state.data_sources.add().ds_descriptor
                offer.name = "gpu.counters"
                with (self.corpus / "perfetto/adreno660-counter-ids.csv").open() as stream:
                    for id_, name, default in list(csv.reader(stream))[1:]:
                        offer.gpu_counter_descriptor.specs.add(
                            counter_id=int(id_), name=name, select_by_default=default == "1"
                        )
            return state.SerializeToString()
        *flags, path = options
        assert flags == ["--background", "-c", "-", "-o"]
        assert path.startswith("/data/misc/perfetto-traces/")
        self.config = schema.TraceConfig.FromString(stdin())
        real = self.corpus / f"perfetto/{self.trace}.pftrace"
        self.files[path], self._traced_s = b"", self.clock_s
        self._trace = b"" if self.trace == OWN else real.read_bytes()
        self.processes[7002] = "perfetto"
        return "7002\n" * self.prints_pid


class Quest(Phone):
    """It replays half a minute of Moss and of Beat Saber's counters at once, then waits.

    With `is_live`, it logs its own synthetic frames instead.
    """

    is_live = False
    battery, thermal = "questpro", "quest3-excerpt"

    def __init__(self, corpus, **settings):
        super().__init__(corpus, "android10", "", **settings)
        self.properties = "[ro.product.manufacturer]: [Oculus]\n[ro.product.model]: [Quest 2]\n"
        log = (corpus / "quest/quest2-beatsaber.counters.log").read_text("utf-8-sig")
        self.readings = re.findall(r" - (.*?) +: +([\d.]+)", log)
        self.counters = list(dict.fromkeys(name for name, _ in self.readings))

    def answer(self, words, stdin, channel):
        match words:
            case ["ovrgpuprofiler", "-m"]:
                rows = (f"{id_:<8}{name}\n" for id_, name in enumerate(self.counters, 1))
                return f"{len(self.counters)} metrics supported:\n" + "".join(rows)
            case ["ovrgpuprofiler", option]:
                seconds = 2 if self.is_live else 30
                wanted = [self.counters[int(id_) - 1] for id_ in option[2:].split(",")]
                assert option.startswith("-r") and len(wanted) <= 30
                text = "".join(
                    f"{name:<43}: {value:>15}\n" + "\n" * (name == wanted[-1])
                    for name, value in self.readings[: seconds * len(self.counters)]
                    if name in wanted
                )
            case ["logcat", *_, "VrApi"] if self.is_live:
                return self._vrapi(channel)
            case ["logcat", "-v", "threadtime", "-T", "1", "-s", "VrApi"]:
                log = (self.corpus / "quest/quest2-moss.vrapi.log").read_text("utf-8")
                text = "".join(re.findall(".*FPS=.*\n", log)[200:230])
            case _:
                return super().answer(words, stdin, channel)
        self.processes[pid := id(channel)] = words[0]
        channel.packet(STDOUT, text.encode())
        self.polled.release()
        channel.closed.wait()
        del self.processes[pid]
        return None

    def _vrapi(self, channel):
        second = int(self.clock_s)
        while not channel.closed.wait(second + 1 - self.clock_s):
            fps, second = len(self.shown_s(second, second + 1)), second + 1
            stamp = f"01-30 00:{second // 60:02}:{second % 60:02}.000 {GAME_PID} 1 I VrApi   : "
            line = f"{stamp}FPS={fps}/{self.hz},Prd=30ms,Stale={self.hz - fps},App=4.00ms\n"
            channel.packet(STDOUT, line.encode())
