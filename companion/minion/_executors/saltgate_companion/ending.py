"""Ends a job's processes."""

from __future__ import annotations

import contextlib
import os
import sys
import time

import psutil

from .activity import ExternalView
from .processes import MAX_LISTED, Member, is_alive
from .record import RETURNING, RUNNING, Data, Record, ignoring_errors
from .tree import Tree

DEFAULT_GRACE = 5.0
_KILL_WAIT = 3.0


def end(record: Record, facts: Data, reason: str, grace: float) -> Data:
    """Send TERM to the whole tree, then KILL, and return the data of an ended report.

    It looks again until nothing is left, so a process that forks as it dies is caught too.
    """
    dequeued = _dequeue(record)
    running = facts["phase"] in (RUNNING, RETURNING) and is_alive(facts["pid"], facts["born"])
    activity = None
    with ignoring_errors():
        if running or dequeued:
            record.create()
            record.save("ending", {"reason": reason})  # so that nobody reports a death
        if running and "started" in facts:
            activity = ExternalView(record, facts).activity()
    tree = Tree.from_record(record, facts)
    signalled: dict[tuple[int, float], Data] = {}
    left = _signal_until_gone(tree, signalled, "SIGTERM", grace)
    if left:
        left = _signal_until_gone(tree, signalled, "SIGKILL", _KILL_WAIT)
    alive = {(member.pid, member.born) for member in left}
    ended = [entry for key, entry in signalled.items() if key not in alive]
    return {
        "reason": reason,
        "dequeued": dequeued,
        "thread": running and facts["thread"],
        "processes": ended[:MAX_LISTED],
        "processes_omitted": max(0, len(ended) - MAX_LISTED),
        "survivors": [entry for key, entry in signalled.items() if key in alive][:MAX_LISTED],
        "spared": _describe_spared(tree),
        "activity": activity,
    }


def did_anything(report: Data) -> bool:
    return any(report[key] for key in ("dequeued", "thread", "processes", "survivors"))


def _describe_spared(tree: Tree) -> list[Data]:
    described = []
    for member, reason in tree.spared[:MAX_LISTED]:
        with contextlib.suppress(psutil.Error):
            described.append({**member.identify(), "reason": reason})
    return described


def _dequeue(record: Record) -> bool:
    removed = False
    for path in record.queue_files("queued_*_{jid}.p"):
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)
            removed = True
    return removed


def _signal_until_gone(tree: Tree, signalled: dict[tuple[int, float], Data], name: str, timeout: float) -> list[Member]:
    deadline, sent = time.monotonic() + timeout, set()
    ourselves = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    if sys.platform == "win32":
        ourselves = ourselves - set(tree.known) | {os.getpid()}  # there the watcher is the job's child
    while True:
        members = [member for member in tree.members() if member.pid not in ourselves]
        fresh = [(member, _choose(tree, member, name)) for member in members if (member.pid, member.born) not in sent]
        # Name them all first: Salt's own handler ends the job's children at once.
        for member, chosen in fresh:
            with contextlib.suppress(psutil.Error):
                entry = signalled.setdefault((member.pid, member.born), member.identify())
                entry["signal"] = "terminate" if sys.platform == "win32" else chosen
        # The job comes first, or it would go on to its next state.
        for member, chosen in fresh:
            sent.add((member.pid, member.born))
            _signal(member.process, chosen)
        if not members or time.monotonic() >= deadline:
            return members
        time.sleep(0.1)


def _choose(tree: Tree, member: Member, name: str) -> str:
    """On TERM, a process of Salt's passes the signal to all its descendants, the spared ones too."""
    is_salt = member.pid == tree.job or member.salt_program() is not None
    return "SIGKILL" if tree.shelters_spared and is_salt else name


def _signal(process: psutil.Process, name: str) -> None:
    """psutil checks the start time before each signal, so a reused pid is safe."""
    with contextlib.suppress(psutil.Error):
        if name == "SIGKILL":
            process.kill()
            return
        process.terminate()
        if process.status() == psutil.STATUS_STOPPED:
            process.resume()
