"""More faults for the companion's tests."""

import os
import signal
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
