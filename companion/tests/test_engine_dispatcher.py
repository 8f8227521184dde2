"""The dispatcher gives each call a real process. A small client stands in for Salt's runners."""

from __future__ import annotations

import json
import os
import signal
import time
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from companion.tests.support import Bus, load_engine, master_opts, wait_until

dispatcher, presence, traces = map(load_engine, ("dispatcher", "presence", "traces"))


class Runners:
    functions = ("succeed", "fail", "die", "sleep", "ignore_term")
    mminion = None

    def __init__(self, opts: dict[str, Any]) -> None:
        self._ready = Path(opts["root_dir"], "ready")

    def low(self, function: str, _low: dict[str, Any], print_event: bool) -> None:
        if function == "fail":
            os._exit(3)
        if function == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if function == "ignore_term":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if function != "succeed":
            self._ready.touch()
            time.sleep(60)


class DispatcherTest(unittest.TestCase):
    def setUp(self) -> None:
        self.opts = master_opts(self, reactor_worker_threads=1, reactor_worker_hwm=2)
        self.bus = Bus(self)
        self.presence = presence.Presence(self.opts)
        self.key = self.presence.key()
        with mock.patch("salt.runner.RunnerClient", Runners), mock.patch("salt.wheel.Wheel", side_effect=OSError):
            self.queue = dispatcher.Queue(self.opts, traces.Tracer(self.opts, "engine", self.key), self.presence)
        self.addCleanup(self.queue.stop)

    def put(self, *functions: str, client: str = "runner") -> None:
        for number, function in enumerate(functions):
            step = traces.Step(traces.Cause("trace", "app/go", "noon"), number, 0, function, client, function)
            self.queue.put(dispatcher.Call(step, f"jid{number}", {}))

    def wait_for(self, count: int, kind: str) -> list[dict[str, Any]]:
        wait_until(lambda: len(self.bus.traces(kind, self.key)) >= count)
        return self.bus.traces(kind, self.key)

    def test_each_call_has_its_own_process_and_exit_code(self) -> None:
        self.put("fail", "die", "succeed")
        codes = {trace["jid"]: trace["code"] for trace in self.wait_for(3, "exited")}
        self.assertEqual(codes, {"jid0": 3, "jid1": -signal.SIGKILL, "jid2": 0})
        self.assertEqual(len({trace["pid"] for trace in self.wait_for(3, "running")}), 3)
        self.assertFalse(self.queue.full())

    def test_the_queue_holds_the_workers_and_the_high_water_mark(self) -> None:
        self.put("sleep", "sleep")
        self.assertFalse(self.queue.full())
        self.put("sleep")
        self.assertTrue(self.queue.full())

    def test_a_call_that_gets_no_process_is_refused_and_frees_its_place(self) -> None:
        self.put("one", "two", "three", client="wheel")
        self.assertEqual({trace["fault"]["code"] for trace in self.wait_for(3, "refused")}, {"exception"})
        self.assertFalse(self.queue.full())

    def test_a_shutdown_ends_the_calls_and_says_which_had_started(self) -> None:
        self.put("ignore_term", "sleep")
        wait_until(Path(self.opts["root_dir"], "ready").exists)
        self.queue.stop()
        (running,) = self.bus.traces("running", self.key)
        self.assertFalse(psutil.pid_exists(running["pid"]))
        self.assertEqual(self.bus.traces("exited", self.key), [], "a shutdown is no crash")
        cut = json.loads(Path(self.opts["cachedir"], "saltgate", "reactor.cut").read_text())
        steps = [{"trace": "trace", "step": 0, "started": True}, {"trace": "trace", "step": 1, "started": False}]
        self.assertEqual(cut, {"engine": self.presence.id, "steps": steps})
