"""How large an input may be. Each limit is far above any real export."""

from dataclasses import dataclass

KIB, MIB, GIB = 2**10, 2**20, 2**30


@dataclass(frozen=True)
class Limits:
    # Also after gunzip or unzip. A two-minute Realtime capture is 0.5 MB.
    file_bytes: int = 2 * GIB
    # JSON and workbooks are held whole, at several times their size. A GFXBench result is 16 kB.
    document_bytes: int = 256 * MIB
    # Budget, device and calibration files. Python reads about 1 MB of TOML a second.
    toml_bytes: int = 16 * MIB
    # A dotted key takes memory by the square of its parts. Our own keys have up to three.
    toml_key_parts: int = 8
    # Play Console's catalogue of all devices has about 25,000 rows, in 6 MB.
    list_bytes: int = 32 * MIB
    # Also of a run sheet.
    list_rows: int = 1_000_000
    # The longest real line, the header of OVR Metrics, has about 3,000 characters.
    line_bytes: int = 100_000
    # OVR Metrics writes up to 134 columns.
    columns: int = 2_000
    # A day at 144 FPS is 12 million frames.
    frames: int = 15_000_000
    # Rows times the columns that are read, of a frame log. `diff` on two such logs fits in 6 GB.
    readings: int = 24_000_000


LIMITS = Limits()


def size_text(size_bytes: int) -> str:
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size_bytes >= unit:
            return f"{size_bytes / unit:g} {name}"
    return f"{size_bytes} bytes"
