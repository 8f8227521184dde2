"""Python stacks, from live frames and from faulthandler's dumps."""

from __future__ import annotations

import linecache
import os
import re
import sys
from types import FrameType
from typing import Iterator

from .record import Data

DEPTH = 12
_LIBRARY = os.path.dirname(os.__file__)
_OURS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def walk(frame: FrameType | None) -> Iterator[FrameType]:
    """Yield a frame and its callers."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def local_of_caller(function: str, name: str) -> object:
    """Return a local variable of the nearest caller with that name, or None."""
    for frame in walk(sys._getframe(1)):
        if frame.f_code.co_name == function and name in frame.f_locals:
            return frame.f_locals[name]
    return None


def _describe(file: str, line: int, function: str) -> Data:
    code = linecache.getline(file, line).strip()[:200]
    return {"file": file, "line": line, "function": function, "code": code}


def of_thread(ident: int | None) -> list[Data]:
    """Return a thread's stack, innermost first, without the companion's frames."""
    frames = walk(sys._current_frames().get(ident or 0))
    places = [(at.f_code.co_filename, at.f_lineno or 0, at.f_code.co_name) for at in frames]
    return [_describe(*place) for place in places if not place[0].startswith(_OURS)][:DEPTH]


def from_dump(text: str) -> list[Data]:
    """Return the stack of the thread that crashed, or else the main one, which comes last."""
    threads = re.split(r"^(?=(?:Current thread|Thread) 0x)", text, flags=re.MULTILINE)
    chosen = next((part for part in threads if part.startswith("Current")), threads[-1])
    places = re.findall(r'^  File "(.*)", line (\d+) in (.*)$', chosen, flags=re.MULTILINE)
    stack = [_describe(file, int(line), function) for file, line, function in places if not file.startswith(_OURS)]
    return stack[:DEPTH]


def relevant_frame(stack: list[Data]) -> Data | None:
    """Return the innermost frame that is outside Python's library and Salt's command runner."""
    for frame in stack:
        file = frame["file"]
        library = file.startswith((_LIBRARY, "<frozen")) and "-packages" not in file
        if not library and not file.endswith("timed_subprocess.py"):
            return frame
    return stack[0] if stack else None
