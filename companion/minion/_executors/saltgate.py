"""The entry point of Saltgate's companion: decides whether a job wants it, and loads it.

The code is in saltgate_companion/, which has no __init__.py so that Salt's loader leaves it
alone. Run as a script, this file is a job's watcher process.
"""

from __future__ import annotations

import importlib
import os
import sys
import threading
import types
from collections.abc import Mapping
from typing import Any, Callable

_PACKAGE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "saltgate_companion")
_PROBES = ("saltgate.", "saltutil.find_job", "saltutil.running")


def load(module: str) -> Any:
    """Import a module of the companion as it is on disk now.

    The package is named for its files' times, so that a minion with multiprocessing: False,
    whose jobs share sys.modules, takes up a newer companion without a restart.
    """
    with os.scandir(_PACKAGE) as entries:
        stamp = sum(entry.stat().st_mtime_ns for entry in entries if entry.name.endswith(".py"))
    name = f"saltgate_companion_{stamp:x}"
    if name not in sys.modules:
        package = types.ModuleType(name)
        package.__path__ = [_PACKAGE]
        sys.modules[name] = package
    # Container images often forbid bytecode. Every job would then compile the package anew,
    # for 20 ms, and it is only written into the minion's cache.
    forbidden = sys.dont_write_bytecode
    if threading.current_thread() is threading.main_thread():
        sys.dont_write_bytecode = False
    try:
        return importlib.import_module(f"{name}.{module}")
    finally:
        sys.dont_write_bytecode = forbidden


def always_on(opts: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the options for jobs that bring none, or None. The config beats the pillar."""
    for source in (opts, opts.get("pillar") or {}):
        settings = source.get("saltgate")
        if isinstance(settings, Mapping) and "always_on" in settings:
            if settings["always_on"] is not True:
                return None
            return {key: settings.get(key) for key in ("progress", "stall_after", "event_limit")}
    return None


def observe(
    opts: Mapping[str, Any],
    data: Mapping[str, Any],
    call: Callable[[], Any],
    kwargs: dict[str, Any],
) -> Any:
    """Run a job for the shim. call() runs the function with kwargs as they then are."""
    fun = data.get("fun")
    if not isinstance(fun, str) or fun.startswith(_PROBES):
        return call()
    given = data.get("executor_opts")
    options = given.get("saltgate") if isinstance(given, Mapping) else None
    if not isinstance(options, Mapping):
        options = always_on(opts)
    # Salt's state queue drops executor_opts, so a job's record brings them back.
    record = os.path.join(opts["cachedir"], "saltgate", str(data.get("jid")))
    if options is None and not os.path.isdir(record):
        return call()
    return load("job").run(opts, data, options or {}, call, kwargs)


def execute(opts: Any, data: Any, func: Any, args: Any, kwargs: Any) -> Any:
    """Just call the function: --module-executors='[saltgate]' is the way round a damaged shim."""
    return func(*args, **kwargs)


if __name__ == "__main__":
    # Leave the job's tree, which Salt terminates with the job.
    if hasattr(os, "fork") and os.fork():
        os._exit(0)
    sys.path[:] = sys.argv[2].split(os.pathsep)
    load("watcher").main(sys.argv[1])
