"""Replaces Salt's module `system` in a lab, whose minions run on their owner's machine.

The functions that would stop the machine only say that they were called. The others, which
set the clock and the host name, are left out.
"""

from __future__ import annotations

from typing import Any


def _did_nothing(name: str) -> str:
    return f"The lab's stand-in for system.{name} did nothing."


def halt(*args: Any, **kwargs: Any) -> str:
    """The lab's stand-in, which does nothing."""
    return _did_nothing("halt")


def init(*args: Any, **kwargs: Any) -> str:
    """The lab's stand-in, which does nothing."""
    return _did_nothing("init")


def poweroff(*args: Any, **kwargs: Any) -> str:
    """The lab's stand-in, which does nothing."""
    return _did_nothing("poweroff")


def reboot(*args: Any, **kwargs: Any) -> str:
    """The lab's stand-in, which does nothing."""
    return _did_nothing("reboot")


def shutdown(*args: Any, **kwargs: Any) -> str:
    """The lab's stand-in, which does nothing."""
    return _did_nothing("shutdown")
