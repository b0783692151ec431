"""Tries each source, since phones differ in what may be read, and logs those that answer."""

import re
from collections.abc import Iterator
from contextlib import suppress

from framecast.parsers.recording.manifest import KGSL, SCENE_MARK, Ending
from framecast.parsers.recording.polled import lacks_in
from framecast.record.adb import NoAnswerError, command
from framecast.record.frames import Frames
from framecast.record.perfetto import by_use, trace
from framecast.record.phone import is_quest, pids_of, shows
from framecast.record.session import Session

_CPU = {
    "stat": "grep ^cpu /proc/stat",
    "scaling_cur_freq": "cat /sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq",
}
# A thread's times are its fields 14 and 15, and its name may hold 7 spaces.
_THREADS = "cut -d ' ' -f 1-23 /proc/uptime"
_GPU_CLOCK = f"cat {KGSL}/gpuclk || cat {KGSL}/devfreq/cur_freq"
# Each source's period in seconds, why it may be missing, and its commands by what they are about.
_POLLED = {
    "gpu": (1, "only an Adreno's driver may show it", {"gpubusy": f"cat {KGSL}/gpubusy"}),
    "gpu_clock": (1, "the shell may not read it", {"gpuclk": _GPU_CLOCK}),
    "cpu": (1, "/proc/stat cannot be read", _CPU),
    "threads": (1, "the app's /proc cannot be read", {}),
    "thermal": (2, "it needs Android 10", {"thermalservice": "dumpsys thermalservice"}),
    "battery": (2, "the battery service does not answer", {"battery": "dumpsys battery"}),
}
# -T leaves out the old lines, which `logcat -c` would destroy. adbd may log the command itself,
# so the pattern must not match its own text.
_LOGCAT = {
    "vrapi": "logcat -v threadtime -T 1 -s VrApi",
    "scenes": command("logcat", "-v", "raw", "-T", 1, "-e", SCENE_MARK.replace("-", "[-]")),
}
# ovrgpuprofiler takes no more at once.
_MOST_COUNTERS = 30


def start_all(session: Session) -> None:
    manifest, on_quest = session.manifest, is_quest(session.manifest.device)
    # A Quest's VrApi has the frames and the GPU, and Perfetto would compete for its counters.
    own = ("vrapi", "ovrgpuprofiler") if on_quest else ("gpu", "gpu_clock", "perfetto")
    names = ("cpu", "threads", "thermal", "battery", "scenes", "surfaceflinger", *own)
    for source, start in {n: session.pool.submit(_start, session, n) for n in names}.items():
        why: str | None = "the device did not answer"
        with suppress(NoAnswerError):
            why = start.result()
        if not why:
            manifest.sources.append(source)
        elif not (on_quest and source == "surfaceflinger"):
            manifest.missing[source] = why
    session.spawn(_watch_app, session)


def _start(session: Session, source: str) -> str | None:
    """It says why not, if it cannot."""
    if source in _POLLED:
        return _polled(session, source)
    if source == "surfaceflinger":
        return Frames(session, source).start()
    if source == "perfetto":
        return trace(session, source)
    if not (script := _LOGCAT.get(source)):
        listing = session.adb.run("ovrgpuprofiler", "-m")
        offered = re.findall(r"^\s*(\d+)\s+(.*\S)", listing.text, re.MULTILINE)
        if not (ids := by_use({int(id_): name for id_, name in offered})[:_MOST_COUNTERS]):
            return f"ovrgpuprofiler lists none ({listing.complaint})"
        script = f"ovrgpuprofiler -r{','.join(map(str, sorted(ids)))}"
    session.spawn(_log, session, source, session.stream(script))
    return None


def _polled(session: Session, source: str) -> str | None:
    period_s, lacking, scripts = _POLLED[source]
    why: str | None = lacking
    if source == "threads":  # the game may have a process of its own, such as `com.example:unity`
        app = session.manifest
        pids = app.pids + pids_of(session.adb, f"^{app.package}:", "pgrep -f") or [0]
        scripts = {"stat": " ".join([_THREADS, *(f"/proc/{pid}/task/*/stat" for pid in pids)])}
    for about, script in scripts.items():
        answer = session.adb.shell(script)
        # Of many files, one may be gone: a thread that has ended, or a core that sleeps.
        if len(answer.text.strip().splitlines()) > bool(answer.status):
            session.spawn(_log, session, source, session.polls(script, period_s), about)
            why = None
        elif why:
            why = f"{lacking} ({answer.complaint})"
        session.manifest.missing |= lacks_in(answer.text)
    return why


def _log(session: Session, source: str, outputs: Iterator[str], about: str = "") -> None:
    session.begun.wait()
    for text in outputs:
        session.keep(source, text, about)
    session.miss(source)


def _watch_app(session: Session) -> None:
    """Ends the recording once the app or the phone has gone. One silence may be a slow phone."""
    while not session.ending and session.goes_on(1):
        session.ending = _gone(session) and _gone(session)
    if session.ending == "device-lost":  # out of Wi-Fi's reach, each step of tidying up would hang
        session.adb.timeout_s = 1


def _gone(session: Session) -> Ending | None:
    adb, package, pids = session.adb, session.manifest.package, session.manifest.pids
    with suppress(NoAnswerError):
        # Only if the quick test fails is `pidof` asked, which reads the files of every process.
        if pids and not adb.run("test", "-d", f"/proc/{pids[0]}").status:
            return None
        runs = set(pids_of(adb, package)) & set(pids) if pids else shows(adb, package)
        return None if runs else "app-ended"
    return "device-lost"
