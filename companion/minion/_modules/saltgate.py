"""Ask Saltgate's companion about jobs on this minion, and end them.

Salt loads this file on every minion, so it must run on Python 2.7 and 3.4.
"""

import salt.exceptions
import salt.loader


def _control():
    executors = salt.loader.executors(__opts__)
    reason = executors["saltgate.why_unsupported"]()
    if reason:
        raise salt.exceptions.CommandExecutionError("Saltgate's companion stands aside here: " + reason)
    return executors["saltgate.load"]("control").Control(__opts__, executors)


def version():
    """
    Return the companion's version, and whether jobs pass through it.

    CLI Example:

    .. code-block:: bash

        salt '*' saltgate.version
    """
    reason = salt.loader.executors(__opts__)["saltgate.why_unsupported"]()
    if reason:
        return {"version": None, "protocol": None, "active": False, "always_on": False, "reason": reason}
    return _control().version()


def inspect(*jids):
    """
    Say of each job whether it is running, queued, returned, dead or unknown, with the evidence.

    CLI Example:

    .. code-block:: bash

        salt '*' saltgate.inspect 20260301101500123456
    """
    control = _control()
    return {str(jid): control.inspect(str(jid)) for jid in jids}


def end(jid, grace=5):
    """
    End a job's processes, orphans too: TERM, then KILL after ``grace`` seconds.
    What its finished states and commands left running stays.

    CLI Example:

    .. code-block:: bash

        salt '*' saltgate.end 20260301101500123456 grace=10
    """
    return _control().end(str(jid), grace)
