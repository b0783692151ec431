"""The names that a device goes by, as people, drivers, Android and Google Play spell them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from unicodedata import normalize

# A `product` is a phone or a headset, and a `design` a Mali that does not say how many cores.
Kind = Literal["soc", "part", "gpu", "design", "product"]

# What makes no difference to a name, once it is in lower case.
IGNORED = r"\(tm\)|\(r\)|qualcomm|mobile\s*platform|[™®\s_()\-\u2010-\u2015]"
_IGNORED = re.compile(IGNORED)
_CHARACTER_CLASS = re.compile(r"(\[[^\]]+\])")
# A folded GPU name, and its architecture.
_ARCHITECTURES = (
    (r"adreno(\d)\d\d[a-z]?", r"Adreno \1xx"),
    (r"adrenox(\d)\d\d", r"Adreno X\1"),
    (r"malit\d+(m[cp]\d+)?", "Mali Midgard"),
    (r"malig(31|51|52|71|72|76)(m[cp]\d+)?", "Mali Bifrost"),
    (r"malig(57|68|77|78|[3567]1[05])(m[cp]\d+)?", "Mali Valhall"),
    (r"malig([679]2[05]|1[a-z]+)(m[cp]\d+)?", "Mali 5th Gen"),
    (r"powervrg.*", "PowerVR Rogue"),
    (r"powervr(?:bxm|dxt).*", "PowerVR B and D"),
    (r"xclipse\d+", "Xclipse"),
    (r"maleoon\d+", "Maleoon"),
)


@dataclass(frozen=True)
class Headset:
    """What a game finds unless it asks for more; None means unknown."""

    # The highest GPU clock that an ordinary app gets.
    app_mhz: float | None = None
    # The default buffer of one eye.
    eye_width: int | None = None
    eye_height: int | None = None
    # GPU time in each refresh that is not the app's.
    compositor_ms: float | None = None


@dataclass(frozen=True)
class Name:
    """One meaning of a name: the row called `key`, and what a product adds to it."""

    spelling: str
    key: str
    kind: Kind
    sources: tuple[str, ...] = ()
    screen: tuple[int, int] | None = None
    headset: Headset | None = None


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """What all spellings of a name share: `Qualcomm Adreno (TM) 650` gives `adreno650`."""
    return _IGNORED.sub("", normalize("NFC", name).casefold()).replace("+", "plus")


def folded_glob(pattern: str) -> str:
    """`folded`, sparing the hyphen of a range such as `[5-7]`."""
    pieces = _CHARACTER_CLASS.split(pattern)
    return "".join(piece.casefold() if i % 2 else folded(piece) for i, piece in enumerate(pieces))


def soc_names(soc: str) -> list[str]:
    """`soc`, then without its remark in brackets, then each chip of `Snapdragon 625/626`."""
    bare = soc.partition(" (")[0]
    first, *others = bare.split("/")
    family = first.partition(" ")[0]
    return list(dict.fromkeys([soc, bare, first, *(f"{family} {other}" for other in others)]))


@lru_cache(maxsize=256)
def architecture(gpu: str | None) -> str | None:
    """Such as `Adreno 6xx`; None where the GPU's name does not say."""
    for pattern, name in _ARCHITECTURES:
        if found := re.fullmatch(pattern, folded(gpu or "")):
            return found.expand(name)
    return None


_ADRENO = r"(?:adreno\W*(?:tm\W*)?|\bfd)(?P<adreno>\d{3}l?|a\d\d|x\d-?\d\d)(?:v\d)?"
_MALI = (
    r"(?:(?P<before>\d+)x\s+)?(?:arm\s+)?(?:mali|immortalis)[\s-]*"
    r"(?P<mali>g1[\s-]*(?:ultra|premium|pro)|[gt]\d{2,3})(?:[\s-]*immortalis)?"
    r"(?:\s*r\d+(?:p\d+)?)?(?:[\s-]*m[cp]\s?(?P<after>\d+))?"
)
_POWERVR = r"(?P<powervr>g[emx]?a?\d{4}|[bd]x[mt][\s-]*\d+-\d+)"
_OTHER = r"(?P<other>(?:xclipse|maleoon)\s*\d{3})"
_GPU = rf"(?:{_ADRENO}|{_MALI}|{_POWERVR}|{_OTHER})(?![a-z\d])"
# With one of these, the whole string is a driver's or Play's, whatever else it holds.
_DRIVER = (
    r"\b(?:angle|zink|virgl|venus|virtio|turnip|panfrost|freedreno|mesa|vulkan|opengl|opencl)\b"
    r"|^(?:\d+x|qualcomm|arm|imagination|samsung)\b.*\(\d+ mhz\)$"
)
# Without one, only these may stand beside the GPU: `Adreno 650 hot` is somebody's own device.
_FILLER = (
    r"\b(?:qualcomm|arm|samsung|huawei|imagination|img|tech(?:nologies)?|powervr|rogue|gpu"
    r"|[bd]-series|r\d+p\d+|m[cp]1|\d+x)\b|\(r\)|[\W_]"
)
_CHIP_MAKER = (
    r"^(?:mediatek|mtk|qti|samsung|google|hisilicon|huawei|spreadtrum|unisoc|tiger"
    r"|technologies,?inc\.?)+|5g$"
)
# A name, then what marks one of its bins, editions or regions.
_STEMS = (
    r"((?:mt|sm|msm|apq|s5e|qc[ms])\d{4}|sdm\d{3})[a-z/].*",
    r"((?:dimensity|helio[gp])\d+)(?:ultra|ultimate|energy|max)",
    r"((?:samsung)?sm[a-z]\d{3}[a-z\d])[a-z\d/]+",
    r"((?:samsung)?sm[a-z]\d{3})[a-z\d/]+",
)
# `Galaxy A54 (SM-A546B)` and `samsung/SM-A546B`: the code is the more exact.
_AROUND_CODE = r"^(?:samsung|galaxy)[^(/]*[(/]\s*(sm-[a-z]\d{3}[\w/]*)\)?$"
# Dual-SIM and market marks, which leave the hardware as it is.
_MARKET = r"/ds[a-z]?$|[\s_-](?:eea|row|ru|eu|us|global)$"


def gpu_in(text: str) -> str | None:
    """The folded name of the GPU that a renderer string, or Play's `GPU` cell, reports."""
    text = text.casefold().strip()
    found = re.search(_GPU, text)
    if not found:
        return None
    rest = text[: found.start()] + " " + text[found.end() :]
    if not re.search(_DRIVER, text) and re.sub(_FILLER, "", rest):
        return None
    if found["mali"]:
        cores = found["before"] or found["after"]
        return folded(f"mali{found['mali']}" + (f"mc{cores}" if cores else ""))
    if found["powervr"]:
        return folded(f"powervr{found['powervr']}")
    return folded(found["other"] or f"adreno{found['adreno']}")


def spellings(name: str) -> Iterator[tuple[str, bool]]:
    """The folded names to try for `name`, best first, each with whether a suffix was dropped."""
    yield folded(name), False
    whole = folded(re.sub(_MARKET, "", re.sub(_AROUND_CODE, r"\1", name.casefold().strip())))
    chip = re.sub(_CHIP_MAKER, "", whole)
    yield whole, False
    yield re.sub(r"^samsung(?=[asmfz]|note)", "galaxy", whole), False
    # Only a chip loses its maker: a Samsung S100 is not another maker's S100.
    if re.match(r"snapdragon|exynos|dimensity|helio|kompanio|kirin|tensor|[a-z]{1,3}\d", chip):
        yield chip, False
    if gpu := gpu_in(name):
        yield gpu, False
    for stem in _STEMS:
        if found := re.fullmatch(stem, chip):
            yield found[1], True
