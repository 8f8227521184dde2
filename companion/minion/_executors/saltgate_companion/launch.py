"""Starts a job's watcher."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from typing import Any, Mapping

from .processes import MARKER, WATCHER
from .record import Record

# What the command line or the choice of a master may have changed since the config was read.
_RUNTIME_OPTIONS = ("conf_file", "id", "master", "master_ip", "master_uri", "sock_dir", "pki_dir")
_SCRIPT = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "saltgate.py")


def watch(record: Record, pid: int, opts: Mapping[str, Any]) -> None:
    """Start the watcher of the job's process, unless it has one.

    It is a fresh Python and not a fork, which would hold the job's pipes, locks and memory.
    """
    if not record.claim(f"watched-{pid}"):
        return
    overrides = {key: opts[key] for key in _RUNTIME_OPTIONS if isinstance(opts.get(key), str)}
    record.save("opts", overrides)
    starter = subprocess.Popen(
        [sys.executable, "-I", _SCRIPT, record.folder, os.pathsep.join(sys.path)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),
        env={**os.environ, MARKER: WATCHER},
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
    # It forks and exits within moments, but the job need not wait even for that.
    threading.Thread(target=starter.wait, name="saltgate-launch", daemon=True).start()
