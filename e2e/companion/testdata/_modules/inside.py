"""What a job can see of its own process. Most last past the first second, when the companion wakes."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import psutil

LONG = 2.5


def _wait_for_any(child):
    pid, status = os.wait()
    try:
        other = os.wait()
    except ChildProcessError:
        other = None
    return {"own child": pid == child, "exit code": os.WEXITSTATUS(status), "other": other}


def wait_for_fork(after=0):
    time.sleep(after)
    child = os.fork()
    if child == 0:
        time.sleep(LONG)
        os._exit(7)
    return _wait_for_any(child)


def wait_for_command():
    command = subprocess.Popen(["sh", "-c", f"sleep {LONG}; exit 7"])
    return _wait_for_any(command.pid)


def wait_for_spawn():
    return _wait_for_any(os.posix_spawn("/bin/sh", ["sh", "-c", f"sleep {LONG}; exit 7"], os.environ))


def children():
    time.sleep(LONG)
    return [child.name() for child in psutil.Process().children(recursive=True)]


def child_signals():
    heard = []
    signal.signal(signal.SIGCHLD, lambda *_: heard.append("child"))
    time.sleep(LONG)
    subprocess.call(["true"])
    time.sleep(0.2)
    return heard


def join_all():
    threading.Thread(target=time.sleep, args=(LONG + 0.5,)).start()
    time.sleep(LONG)
    for thread in threading.enumerate():
        if thread is not threading.main_thread():
            thread.join()
    return threading.active_count()


def most_threads():
    end, most = time.monotonic() + LONG, 0
    while time.monotonic() < end:
        most = max(most, threading.active_count(), len(threading.enumerate()))
        time.sleep(0.001)
    return most


def _square(number):
    logging.getLogger(__name__).info("in a fork")
    thread = threading.Thread(target=time.sleep, args=(0.2,))
    thread.start()
    sys.exit(number * number + threading.active_count())


def forks():
    time.sleep(1.2)
    workers = [multiprocessing.get_context("fork").Process(target=_square, args=(n,)) for n in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return [worker.exitcode for worker in workers]


def awaited_signal():
    """A thread that did not block the signal would take it, and the process would die of that."""
    signal.signal(signal.SIGUSR1, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    time.sleep(1.5)
    os.kill(os.getpid(), signal.SIGUSR1)
    time.sleep(0.2)
    return int(signal.sigwait([signal.SIGUSR1]))


def settings():
    time.sleep(1.5)
    handlers = {int(number): signal.getsignal(number) for number in signal.valid_signals()}
    return {
        "handlers": [getattr(handler, "__name__", str(handler)) for _, handler in sorted(handlers.items())],
        "blocked": sorted(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
        "environment": sorted(os.environ),
        "umask": os.umask(0o22),
        "folder": os.getcwd(),
        "bytecode": sys.dont_write_bytecode,
    }


def generator():
    yield {"first": 1}
    time.sleep(1.5)
    yield {"second": 2}
