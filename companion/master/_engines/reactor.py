"""Saltgate's traced reactor. Its name shadows Salt's own engine, so config and rules stay as they are.

The code is in saltgate_reactor/, which has no __init__.py so that Salt's loader leaves it alone.
Whatever keeps that code from starting, Salt's own reactor runs in its place.
"""

from __future__ import annotations

import importlib
import logging
import os
import sys
import types
from typing import Any

import salt.utils.platform
import salt.utils.reactor
import salt.version

__opts__: dict[str, Any]

log = logging.getLogger(__name__)

# The engine subclasses Salt's internals, so it runs only on the releases that it is tested with.
KNOWN_RELEASES = (3006, 3007, 3008)


def _load(module: str) -> Any:
    name = "saltgate_reactor"
    if name not in sys.modules:
        package = types.ModuleType(name)
        package.__path__ = [os.path.join(os.path.dirname(os.path.abspath(__file__)), name)]
        sys.modules[name] = package
    return importlib.import_module(f"{name}.{module}")


def _why_unsupported() -> str:
    if salt.version.__saltstack_version__.major not in KNOWN_RELEASES:
        return f"it does not know Salt {salt.version.__version__}"
    if salt.utils.platform.spawning_platform():
        return "processes do not fork on this platform"
    return ""


def _run_traced(opts: dict[str, Any]) -> str:
    """Run until the master stops, or return why that cannot be done."""
    try:
        engine = _load("engine").Engine(opts)
    except Exception as error:
        log.exception("The traced reactor cannot start")
        return f"it could not start: {type(error).__name__}: {error}"
    engine.serve()
    return ""


def _announce_fallback(opts: dict[str, Any], reason: str) -> None:
    log.warning("Saltgate's traced reactor hands over to Salt's own, because %s", reason)
    try:
        _load("presence").Presence(opts).announce("fallback", opts.get("reactor"), reason)
    except Exception:
        log.exception("Cannot tell Saltgate that Salt's own reactor runs")


def start(
    refresh_interval: int | None = None, worker_threads: int | None = None, worker_hwm: int | None = None
) -> None:
    """Run the reactor. The options are those of Salt's own engine."""
    opts = __opts__
    given = {"refresh_interval": refresh_interval, "worker_threads": worker_threads, "worker_hwm": worker_hwm}
    for name, setting in given.items():
        if setting is not None:
            opts[f"reactor_{name}"] = setting
    # A sync also brings this file to minions, whose reactors are none of Saltgate's business.
    if opts.get("__role") == "master":
        reason = _why_unsupported() or _run_traced(opts)
        if not reason:
            return
        _announce_fallback(opts, reason)
    salt.utils.reactor.Reactor(opts).run()
