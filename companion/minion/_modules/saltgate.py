"""Ask Saltgate's companion about jobs on this minion, and end them."""

from __future__ import annotations

from typing import Any

import salt.loader

__opts__: dict[str, Any]


def _control() -> Any:
    opts = __opts__  # noqa: F821
    executors = salt.loader.executors(opts)
    return executors["saltgate.load"]("control").Control(opts, executors)


def version() -> Any:
    """
    Return the companion's version, and whether jobs pass through it.

    CLI Example:

    .. code-block:: bash

        salt '*' saltgate.version
    """
    return _control().version()


def inspect(*jids: str | int) -> Any:
    """
    Say of each job whether it is running, queued, returned, dead or unknown, with the evidence.

    CLI Example:

    .. code-block:: bash

        salt '*' saltgate.inspect 20260301101500123456
    """
    control = _control()
    return {str(jid): control.inspect(str(jid)) for jid in jids}


def end(jid: str | int, grace: float = 5) -> Any:
    """
    End all of a job's processes, orphans too: TERM, then KILL after ``grace`` seconds.

    CLI Example:

    .. code-block:: bash

        salt '*' saltgate.end 20260301101500123456 grace=10
    """
    return _control().end(str(jid), grace)
