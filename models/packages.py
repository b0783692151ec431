"""The names of Android's apps."""

import re

PACKAGE = r"[A-Za-z]\w*(?:\.\w+)+"
_IN_LAYER = re.compile(rf"(?:^|[ \[-])({PACKAGE})/", re.ASCII)
# The processes that draw the system's own interface: bars, launchers, keyboards and compositors.
_SYSTEM = re.compile(
    r"(?i)systemui|surfaceflinger|^system_server$|\.(?:nexus)?launcher\d*$|\.inputmethod\."
    r"|^com\.miui\.home$|^com\.oculus\.(?:vrshell|shellenv|systemux|guardian|vrruntimeservice)"
)


def package_in(layer: str) -> str | None:
    """An app's layers are named after its activity, as in `SurfaceView[com.example/.Main]`."""
    found = _IN_LAYER.search(layer)
    return found[1] if found else None


def app_of(process: str | None) -> str | None:
    """A layer's package, or the process. A number names one launch, and so no app."""
    name = package_in(process or "") or process
    return None if not name or name.isdigit() else name


def is_system(process: str | None) -> bool:
    return _SYSTEM.search(app_of(process) or "") is not None
