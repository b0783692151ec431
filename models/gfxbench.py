"""The GFXBench tests, and the names that they go by."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache


@dataclass(frozen=True)
class Benchmark:
    id: str
    name: str
    # An onscreen test has the display's size, so none of its own.
    width: int | None
    height: int | None
    seconds: float
    # A fill test's result is MTexels/s, and its frame rate means nothing.
    is_fill: bool = False

    @property
    def offscreen(self) -> bool:
        return self.id.endswith("_off")


# The refresh rates that phone displays have.
REFRESH_HZ = (60, 90, 120, 144, 165)
_FULL_HD, _QUAD_HD, _ULTRA_HD = (1920, 1080), (2560, 1440), (3840, 2160)
# Ids, names, sizes and play times are those of Kishonti's GFXBench 5.
_OFFSCREEN = (
    Benchmark("gl_trex_off", "T-Rex", *_FULL_HD, 56),
    Benchmark("gl_manhattan_off", "Manhattan", *_FULL_HD, 62),
    Benchmark("gl_manhattan31_off", "Manhattan 3.1", *_FULL_HD, 62),
    Benchmark("gl_manhattan311_wqhd_off", "Manhattan 3.1.1", *_QUAD_HD, 62),
    Benchmark("gl_4_off", "Car Chase", *_FULL_HD, 59.1),
    Benchmark("gl_5_normal_off", "Aztec Ruins OpenGL (Normal Tier)", *_FULL_HD, 64.3),
    Benchmark("vulkan_5_normal_off", "Aztec Ruins Vulkan (Normal Tier)", *_FULL_HD, 64.3),
    Benchmark("gl_5_high_off", "Aztec Ruins OpenGL (High Tier)", *_QUAD_HD, 64.3),
    Benchmark("vulkan_5_high_off", "Aztec Ruins Vulkan (High Tier)", *_QUAD_HD, 64.3),
    Benchmark("gl_alu2_off", "ALU 2", *_FULL_HD, 60),
    Benchmark("gl_driver2_off", "Driver Overhead 2", *_FULL_HD, 60),
    Benchmark("gl_tess_off", "Tessellation", *_FULL_HD, 60),
    Benchmark("gl_fill2_off", "Texturing", *_FULL_HD, 60, is_fill=True),
    Benchmark("gl_fill_off", "Fill", *_FULL_HD, 60, is_fill=True),
)
# The same scenes at a larger size. These have no onscreen twin.
_ENLARGED = (
    Benchmark("gl_manhattan_wqhd_off", "1440p Manhattan Offscreen", *_QUAD_HD, 62),
    Benchmark("gl_5_high_4k_off", "4K Aztec Ruins OpenGL (High Tier) Offscreen", *_ULTRA_HD, 64.3),
    Benchmark(
        "vulkan_5_high_4k_off", "4K Aztec Ruins Vulkan (High Tier) Offscreen", *_ULTRA_HD, 64.3
    ),
)
TESTS: dict[str, Benchmark] = {
    test.id: test
    for base in _OFFSCREEN
    for test in (
        replace(base, name=f"{base.height}p {base.name} Offscreen"),
        replace(base, id=base.id.removesuffix("_off"), width=None, height=None),
    )
} | {test.id: test for test in _ENLARGED}

_RESOLUTION = re.compile(r"(?<!\d)(\d{3,4})p(?![a-z])|\b(?:4k|\d{4} ?[x\u00d7] ?(\d{4}))\b")
# Words that lists add or drop freely. A name with no API means OpenGL.
_OPTIONAL = re.compile(
    r"gfxbench(?: \d\.\d)?|opengl(?: es)?|onscreen|(?<=manhattan) 3\.0|tier| score$"
)


def _spelling(name: str) -> str:
    return re.sub(r"[\W_]+", "", _OPTIONAL.sub("", _RESOLUTION.sub("", name.casefold())))


@cache
def _by_spelling() -> dict[tuple[str, int | None], str]:
    """By name and height. With no height, a name means its smallest test."""
    ids = {
        (_spelling(name), height): test.id
        for test in reversed(TESTS.values())
        for name in (test.id, test.name)
        for height in (test.height, None)
    }
    # Until 2020, Workload Automation ran 3.1.1 and reported it under this name.
    return ids | {(_spelling("Manhattan 3.1 Offscreen"), 1440): "gl_manhattan311_wqhd_off"}


@lru_cache(maxsize=1024)
def canonical_test(name: str) -> str | None:
    """The id of the test that `name` means: an id, or a display name in any case or spacing."""
    name = " ".join(name.split())
    size = _RESOLUTION.search(name.casefold())
    height = int(size[1] or size[2] or _ULTRA_HD[1]) if size else None
    return _by_spelling().get((_spelling(name), height))
