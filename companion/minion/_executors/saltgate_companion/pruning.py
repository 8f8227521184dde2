"""Removes the records of old jobs."""

from __future__ import annotations

import os
import shutil
import time
from typing import Any, Mapping

from .processes import is_alive
from .record import RETURNED, Record, is_jid

_KEEP_RETURNED = 3600
_KEEP_OTHERS = 86400
_PRUNE_EVERY = 600


def prune(opts: Mapping[str, Any]) -> None:
    """Now and then, remove the records of old jobs whose process is gone."""
    root, now = os.path.join(opts["cachedir"], "saltgate"), time.time()
    stamp = os.path.join(root, ".pruned")
    if os.path.exists(stamp) and abs(now - os.path.getmtime(stamp)) < _PRUNE_EVERY:
        return
    with open(stamp, "w", encoding="utf-8"):
        pass
    for jid in filter(is_jid, os.listdir(root)):
        record = Record(opts["cachedir"], jid)
        age = now - os.path.getmtime(record.folder)
        if age < _KEEP_RETURNED:
            continue
        facts = record.facts()
        returned = facts.get("phase") == RETURNED
        alive = facts and is_alive(facts["pid"], facts["born"])
        if record.queue_files() or (alive and not (returned and facts["thread"])):
            continue
        if returned or age > _KEEP_OTHERS:
            shutil.rmtree(record.folder, ignore_errors=True)
