"""Saltgate's shim: Salt's own direct_call executor, with room for the companion.

Every job on the minion passes through this file, syncs included, so it must never change.
Whatever the companion does or lacks, the function runs exactly once.
"""

from __future__ import annotations

import logging
from typing import Any

SALTGATE_SHIM = 1

__executors__: Any


def execute(opts: Any, data: Any, func: Any, args: Any, kwargs: Any) -> Any:
    """Call the function, under the companion if that works."""
    outcome: dict[str, Any] = {}

    def call_once() -> Any:
        if not outcome:
            try:
                outcome["result"] = func(*args, **kwargs)
            except BaseException as error:
                outcome["error"] = error
                raise
        if "error" in outcome:
            raise outcome["error"]
        return outcome["result"]

    try:
        result = __executors__["saltgate.observe"](opts, data, call_once, kwargs)  # noqa: F821
        if "result" in outcome:
            return result
    except (Exception, SystemExit) as error:
        if error is not outcome.get("error"):
            logging.getLogger(__name__).debug("Saltgate's companion failed", exc_info=True)
    return call_once()
