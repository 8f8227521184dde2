"""Saltgate's shim: Salt's own direct_call executor, with room for the companion.

Every job on the minion passes through this file, syncs included. So it stays small, and it must
run on Python 2.7 and 3.4. Whatever the companion does or lacks, the function runs exactly once.
"""

import logging

SALTGATE_SHIM = 2


def execute(opts, data, func, args, kwargs):
    """Call the function, under the companion if that works."""
    outcome = {}

    def call_once():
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
        result = __executors__["saltgate.observe"](opts, data, call_once, kwargs)
        if "result" in outcome:
            return result
    except (Exception, SystemExit) as error:
        if error is outcome.get("error"):
            raise
        logging.getLogger(__name__).debug("Saltgate's companion failed", exc_info=True)
    return call_once()
