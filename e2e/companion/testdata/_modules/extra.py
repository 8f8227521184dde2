"""More faults for the companion's tests."""

import os
import signal
import threading
import time


class Key:
    pass


def bad_key():
    return {"fine": 1, Key(): 2}


def late_crash():
    time.sleep(3)
    os.kill(os.getpid(), signal.SIGSEGV)


def nothing(path):
    with open(path, "a") as tally:
        tally.write("run")


def surroundings():
    """Say what a job sees of its process, after the companion's monitor has woken."""
    functions = globals()["__salt__"]
    seen = {name: functions["inside." + name]() for name in ("wait_for_fork", "child_signals")}
    command = functions["cmd.run_all"]("env | grep -c SALTGATE_JOB; echo private-output; exit 3", python_shell=True)
    return {**seen, "stdout": command["stdout"], "code": command["retcode"], "threads": threading.active_count()}
