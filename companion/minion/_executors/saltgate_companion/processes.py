"""Finds a job's processes, orphans too, and measures how long each has been idle."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from typing import Iterable

import psutil

from .record import Data, read_text

MARKER = "SALTGATE_JOB"
HIDDEN = "/hidden"  # ends the marker of a command whose arguments Salt was told to hide
WATCHER = "watcher"  # the marker of the companion's own process
MAX_LISTED = 50

# One clock tick now and then is a timer firing, not work.
_MIN_CPU = 0.015


def proc_stat(pid: int) -> list[str]:
    """Return the fields of Linux's /proc/<pid>/stat from the third on; elsewhere, nothing."""
    return read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()


def start_time(pid: int) -> float:
    """Return when a process started, on a scale that setting the clock does not move."""
    fields = proc_stat(pid)
    if len(fields) > 19:
        return int(fields[19]) / os.sysconf("SC_CLK_TCK")
    created = float(psutil.Process(pid).create_time())
    return created if sys.platform in ("win32", "darwin") else created - float(psutil.boot_time())


def find(pid: int, born: float) -> psutil.Process | None:
    """Return the process unless it has exited, or its pid now belongs to another."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        # The BSDs give the time of boot in whole seconds.
        slack = 0.001 if sys.platform in ("linux", "win32", "darwin") else 1.5
        if abs(start_time(pid) - born) < slack and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def is_alive(pid: int, born: float) -> bool:
    try:
        return find(pid, born) is not None
    except psutil.AccessDenied:
        return True


def pipes_of(pid: int, mode: int) -> set[str]:
    """Return the pipes that a process has open for reading (0o400) or writing (0o200)."""
    found = set()
    with contextlib.suppress(OSError):
        for number in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                link = f"/proc/{pid}/fd/{number}"
                target = os.readlink(link)
                if target.startswith("pipe:") and os.lstat(link).st_mode & mode:
                    found.add(target)
    return found


class Member:
    """One process of a job."""

    def __init__(self, process: psutil.Process) -> None:
        self.process = process
        self.pid = process.pid
        self.born = start_time(process.pid)
        self.ppid = process.ppid()
        self.hidden = True
        self.marker: str | None = None
        self.words: list[str] = []
        with contextlib.suppress(psutil.Error, OSError):
            self.words = process.cmdline()
        with contextlib.suppress(psutil.Error, OSError, AttributeError):
            self.marker = process.environ().get(MARKER)

    def salt_program(self) -> str | None:
        """Name Salt's own programs, which the system knows as Python or by a cut-off title."""
        start = " ".join(" ".join(self.words).split()[:2])
        found = re.search(r"(?:^|[/\\ ])(salt-(?:minion|call|proxy))\b", start)
        return found[1] if found else None

    def identify(self) -> Data:
        command = " ".join(self.words)
        if self.hidden or not command:
            command = self.salt_program() or self.process.name()
        elif len(command) > 1024:  # cut between words: half a secret cannot be masked
            command = command[:1024].rpartition(" ")[0] + " ..."
        return {"pid": self.pid, "ppid": self.ppid, "command": command, "hidden": self.hidden}


class Tree:
    """A job's process, its descendants, and whatever bears its marker or was once seen."""

    def __init__(self, facts: Data, known: Iterable[Iterable[float]] = ()) -> None:
        self._facts = facts
        self.known = {int(pid): born for pid, born in known}
        self._usage: dict[int, tuple[float, int, float]] = {}  # CPU, I/O, when they last grew

    def members(self, pipes: Iterable[str] = ()) -> list[Member]:
        """Return the live processes, the job's own first. Writers to these pipes also count."""
        facts, wanted = self._facts, set(pipes)
        recent = self._started_since_job()
        roots = [pid for pid, born in self.known.items() if pid in recent and is_alive(pid, born)]
        if not facts["thread"] and is_alive(facts["pid"], facts["born"]):
            roots.insert(0, facts["pid"])
        found = _with_descendants(roots, recent)
        # A minion that the job restarted inherits the marker, and hands it to other jobs.
        minions = [pid for pid in recent if pid not in found and recent[pid].salt_program() == "salt-minion"]
        foreign = _with_descendants(minions, recent)
        orphans = [
            pid
            for pid, member in recent.items()
            if pid not in found and pid not in foreign
            if member.marker in (facts["marker"], facts["marker"] + HIDDEN)
            or (wanted and wanted & pipes_of(pid, 0o200))
        ]
        found = _with_descendants([*found, *orphans], recent)
        for member in sorted(found.values(), key=lambda member: (member.born, member.pid)):
            # Without a marker, nothing says that the arguments may be shown.
            parent = found.get(member.ppid)
            inherited = parent.hidden if parent else True
            member.hidden = inherited if member.marker is None else member.marker != facts["marker"]
        self.known = {pid: member.born for pid, member in found.items()}
        return list(found.values())

    def _started_since_job(self) -> dict[int, Member]:
        recent = {}
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if start_time(pid) < self._facts["born"] - 1.5:
                    continue
                member = Member(psutil.Process(pid))
                if member.marker != WATCHER and member.process.status() != psutil.STATUS_ZOMBIE:
                    recent[pid] = member
        if self._facts["thread"]:
            recent.pop(self._facts["pid"], None)
        return recent

    def describe(self, members: list[Member], since: float | None = None) -> list[Data]:
        """Measure each process. One not seen before has been idle since then, or else now."""
        now = time.monotonic()
        usage, described = {}, []
        for member in members:
            with contextlib.suppress(psutil.Error, OSError):
                cpu = sum(member.process.cpu_times()[:4])
                io = io_bytes(member.process)
                old_cpu, old_io, last_active = self._usage.get(member.pid, (cpu, io, since or now))
                if cpu - old_cpu >= _MIN_CPU or io != old_io:
                    last_active = now
                usage[member.pid] = (cpu, io, last_active)
                status = member.process.status()
                idle = 0.0 if status == psutil.STATUS_RUNNING else round(now - last_active, 1)
                described.append({**member.identify(), "status": status, "cpu": round(cpu, 2), "idle": idle})
        self._usage = usage
        return described


def io_bytes(process: psutil.Process) -> int:
    """Return a figure that grows with a process's I/O, or 0 where there is none to be had."""
    try:
        counters = process.io_counters()
    except (psutil.Error, OSError, AttributeError, ValueError):
        return 0
    if hasattr(counters, "read_chars"):
        return int(counters.read_chars + counters.write_chars)
    return int(sum(counters))


def _with_descendants(roots: list[int], among: dict[int, Member]) -> dict[int, Member]:
    children: dict[int, list[int]] = {}
    for member in among.values():
        parent = among.get(member.ppid)
        # Windows keeps a dead parent's pid, which a younger process may since have taken.
        if parent and parent.born <= member.born:
            children.setdefault(member.ppid, []).append(member.pid)
    found, pending = {}, list(reversed(roots))
    while pending:
        pid = pending.pop()
        if pid in among and pid not in found:
            found[pid] = among[pid]
            pending.extend(children.get(pid, ()))
    return found
