"""Ends a lab once standard input closes, as it does however the lab's owner ends.

Usage: reaper.py LAB_NUMBER FOLDER. daemon.go explains how processes are marked.
"""

import contextlib
import os
import resource
import shutil
import signal
import sys
import time

RLIMIT_LOCKS = 10
MARKS_PER_LAB = 1 << 16
VARIABLE = b"SALTGATE_LAB_MARK="


def read(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()


def belongs(pid: int, lab: int) -> bool:
    try:
        if read(pid, "stat").rpartition(b") ")[2].startswith(b"Z"):
            return False
        if resource.prlimit(pid, RLIMIT_LOCKS)[0] // MARKS_PER_LAB == lab:
            return True
        # A process that has only just started has yet to set its limit.
        return any(
            entry.startswith(VARIABLE) and int(entry[len(VARIABLE) :]) // MARKS_PER_LAB == lab
            for entry in read(pid, "environ").split(b"\0")
        )
    except (OSError, ValueError):
        return False


def main(lab: int, folder: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.buffer.read()

    deadline = time.monotonic() + 30
    clean_passes = 0
    # One clean pass is not proof: a process may fork and exit while /proc is being listed.
    while clean_passes < 2:
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        alive = [pid for pid in pids if belongs(pid, lab)]
        if alive and time.monotonic() > deadline:
            sys.exit(f"processes {alive} outlived SIGKILL")
        for pid in alive:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        clean_passes = 0 if alive else clean_passes + 1
        time.sleep(0.02)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
