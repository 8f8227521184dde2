"""Loads the companion as a minion does.

Run the tests from the top of the repository, with the Python of a Salt installation:

    python -m unittest discover -s companion/tests
"""

from __future__ import annotations

import runpy
from pathlib import Path
from typing import Any

EXECUTORS = Path(__file__).resolve().parent.parent / "minion" / "_executors"

door = runpy.run_path(str(EXECUTORS / "saltgate.py"))


def load(module: str) -> Any:
    return door["load"](module)
