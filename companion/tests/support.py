"""Loads the companion as a minion does.

Run the tests from the top of the repository, with the Python of a Salt installation:

    python -m unittest discover -s companion/tests
"""

from __future__ import annotations

import atexit
import runpy
import shutil
from pathlib import Path
from typing import Any

EXECUTORS = Path(__file__).resolve().parent.parent / "minion" / "_executors"

entry_point = runpy.run_path(str(EXECUTORS / "saltgate.py"))
# Loading writes bytecode, which the binary must not embed.
atexit.register(shutil.rmtree, EXECUTORS / "saltgate_companion" / "__pycache__", ignore_errors=True)


def load(module: str) -> Any:
    return entry_point["load"](module)
