"""The devices that the tests record from."""

from standin.phone import GAME, OWN, Phone, Quest

# No listing of Android 10 is in the corpus; this follows its naming in Android's source.
_ACTIVITY = f"{GAME}/{GAME}.MainActivity#0"
ANDROID_10_LAYERS = "".join(
    f"{prefix}{_ACTIVITY}\n" for prefix in ("Background for -SurfaceView - ", "SurfaceView - ", "")
)


def _layers(corpus, name):
    return (corpus / f"adb/surfaceflinger/list-{name}.txt").read_text()


def android_10(corpus, **settings):
    """No Perfetto, and no thermal HAL."""
    own = {"fps": 30, "thermal": "no-hal", "battery": "crlf"}
    return Phone(corpus, "android10", ANDROID_10_LAYERS, **own | settings)


def android_12(corpus, **settings):
    """A Pixel 6: Perfetto without GPU counters, and a Mali, which shows no load."""
    own = {"trace": "pixel6a-gpufreq-rails", "files": {}, "thermal": "snapdragon-hal2"}
    phone = Phone(corpus, "tensor", _layers(corpus, "android12-unity"), **own | settings)
    phone.properties = phone.properties.replace("[15]", "[12]").replace("[35]", "[31]")
    return phone


def android_15(corpus, **settings):
    """A OnePlus 12, whose GPU counters must be switched on."""
    own = {"trace": "adreno660-counters", "has_counters": True}
    return Phone(corpus, "sm8650", _layers(corpus, "android15-blast"), **own | settings)


def android_11(corpus, **settings):
    phone = Phone(corpus, "android10", ANDROID_10_LAYERS, **{"trace": OWN} | settings)
    phone.properties = phone.properties.replace("[10]", "[11]").replace("[29]", "[30]")
    return phone


def android_14(corpus, **settings):
    own = {"trace": OWN, "has_counters": True}
    phone = Phone(corpus, "sm8650", _layers(corpus, "android12-unity"), **own | settings)
    phone.properties = phone.properties.replace("[15]", "[14]").replace("[35]", "[34]")
    return phone


def android_16(corpus, **settings):
    own = {"trace": OWN, "rows": 64}
    return Phone(corpus, "sm8850", _layers(corpus, "android15-blast"), **own | settings)


def pixel(corpus, **settings):
    """A Mali, which shows the shell no load, under Android 16's short dumps."""
    own = {"trace": OWN, "rows": 64, "files": {}, "battery": "questpro"}
    return Phone(corpus, "tensor", _layers(corpus, "android15-blast"), **own | settings)


def samsung(corpus, **settings):
    """Off its cable. Its current is in mA, and positive while draining."""
    own = {"trace": OWN, "files": {}, "battery": "questpro", "current": 1200}
    return Phone(corpus, "exynos", _layers(corpus, "hash-prefix"), **own | settings)


def no_perfetto(corpus, **settings):
    own = {"thermal": "xiaomi13tpro-stale-cache", "listing": _layers(corpus, "hash-prefix")}
    return Phone(corpus, "sm8650", **own | settings)


def quest(corpus, **settings):
    return Quest(corpus, **settings)


def sparse(corpus, *lacks, **settings):
    """It has the profiling tools, and few of the usual programs."""
    usual = ("tail", "cut", "grep", "cmd", "wm", "dumpsys activity", "dumpsys package")
    return android_15(corpus, lacks=(*usual, *lacks), **settings)
