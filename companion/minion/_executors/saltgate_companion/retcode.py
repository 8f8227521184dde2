"""Gives a job its own return code on a minion whose jobs are threads.

Each job that starts there replaces the minion's loader. Salt 3006 reads the return code from the newest
one, so a job that overlaps another, a probe included, would get the other's code.
"""

from __future__ import annotations

import threading
from typing import Any, Callable

from . import hooks
from .record import Data, ignoring_errors

_OWN = threading.local()  # a context variable would not outlast the executor, which Salt runs in a copy


def keep(minion: Any, function: Any, jid: str, result: Any) -> None:
    """Call this in the job's thread when its function has returned."""
    code = function.loader.pack["__context__"].get("retcode", 0)
    if not code and isinstance(result, dict) and not all(result.get(key, True) for key in ("result", "success")):
        code = 1  # as in Salt
    _OWN.jid, _OWN.code = jid, code
    hooks.wrap(minion, "_return_pub", _return)


def _return(original: Callable[..., Any], ret: Data, *args: Any, **kwargs: Any) -> Any:
    with ignoring_errors():
        if getattr(_OWN, "jid", None) == str(ret.get("jid")):
            ret.update(retcode=_OWN.code, success=_OWN.code == 0)
    return original(ret, *args, **kwargs)
