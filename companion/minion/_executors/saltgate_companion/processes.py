"""Reads single processes, and tells them from later ones with the same pid."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import sys

import psutil

from .record import Data, read_text

MARKER = "SALTGATE_JOB"
HIDDEN = "/hidden"  # ends the marker of a command whose arguments Salt was told to hide
WATCHER = "watcher"  # the marker of the companion's own process
MAX_LISTED = 50
LINGER_AFTER = 3.0

STEP_FILE = "step"  # in a job's record; see steps.py
UNKNOWN_STEP = 0
FINISHED_PREFIX = "finished-"  # of a file in the record, for each step that a parallel state has finished

_FORKED_WITHOUT_EXEC = 0x40  # among a Linux process's flags
# The BSDs give the time of boot in whole seconds.
_START_SLACK = 0.001 if sys.platform in ("linux", "win32", "darwin") else 1.5


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def has_children() -> bool:
    """Tell cheaply whether this process has children, and reap none. True where there is no telling."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    except AttributeError:
        pass
    return True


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
        if abs(start_time(pid) - born) < _START_SLACK and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def is_alive(pid: int, born: float) -> bool:
    try:
        return find(pid, born) is not None
    except psutil.AccessDenied:
        return True


def catches_term(pid: int) -> bool:
    """Tell whether a process has a handler for TERM. Only Linux shows that."""
    mask = re.search(r"^SigCgt:\s*(\w+)", read_text(f"/proc/{pid}/status"), re.MULTILINE)
    return bool(mask and int(mask[1], 16) >> (signal.SIGTERM - 1) & 1)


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
    """One process of a job, as it was when it was read. It may have gone since."""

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
        self._forked: bool | None = None
        if sys.platform == "linux" and self.is_salt_daemon():
            self._read_fork_flag()

    def _read_fork_flag(self) -> None:
        fields = proc_stat(self.pid)
        if len(fields) <= 6:
            raise psutil.NoSuchProcess(self.pid)
        self._forked = bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)
        if not self._forked:  # it may have become a command since its title was read
            self.words = self.process.cmdline()

    def started_at(self, born: float) -> bool:
        return abs(self.born - born) < _START_SLACK

    def salt_program(self) -> str | None:
        """Name Salt's own programs, which the system knows as Python or by a cut-off title."""
        words = " ".join(self.words).split()
        if words and "python" in os.path.basename(words[0]).lower():  # as in: python3 -s /usr/bin/salt-minion
            words = [word for word in words if not word.startswith("-")]
        start = " ".join(words[:2])
        found = re.search(r"(?:^|[/\\ ])(salt-(?:minion|call|proxy|master|syndic|api))\b", start)
        return found[1] if found else None

    def is_salt_daemon(self) -> bool:
        """Tell whether this is one of Salt's daemons, or a fork of one."""
        return self.salt_program() not in (None, "salt-call")

    def is_fork_of(self, parent: Member | None) -> bool:
        """Tell whether the process still runs the program that it was forked from."""
        if self._forked is not None:
            return self._forked
        return parent is not None and " ".join(self.words).startswith(" ".join(parent.words).strip())

    def step_in(self, facts: Data) -> int | None:
        """Return the step of this job whose marker the process bears, or None."""
        job, _, rest = (self.marker or "").rpartition("#")
        step = rest.partition(HIDDEN)[0].partition(".")[0]
        return int(step) if job == facts["marker"] and step.isdecimal() else None

    def parallel_step(self) -> str:
        """Return the step of a parallel state that the marker names, or nothing."""
        return (self.marker or "").rpartition("#")[2].partition(HIDDEN)[0].partition(".")[2]

    def identify(self) -> Data:
        command = " ".join(self.words)
        if self.hidden or not command:
            command = self.salt_program() or self.process.name()
        elif len(command) > 1024:  # cut between words: half a secret cannot be masked
            command = command[:1024].rpartition(" ")[0] + " ..."
        return {"pid": self.pid, "ppid": self.ppid, "command": command, "hidden": self.hidden}


def io_bytes(process: psutil.Process) -> int:
    """Return a figure that grows with a process's I/O, or 0 where there is none to be had."""
    try:
        counters = process.io_counters()
    except (psutil.Error, OSError, AttributeError, ValueError):
        return 0
    if hasattr(counters, "read_chars"):
        return int(counters.read_chars + counters.write_chars)
    return int(sum(counters))
