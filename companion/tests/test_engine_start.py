"""What the traced engine tells the gateway, and how it hands over to Salt's own reactor."""

from __future__ import annotations

import hashlib
import json
import runpy
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

from companion.tests.support import ENGINE_FILE, Bus, load_engine, master_opts

engine, presence, traces = map(load_engine, ("engine", "presence", "traces"))

KEY = b"k" * 32
CAUSE = traces.Cause("trace", "app/go", "noon")


class StartTest(unittest.TestCase):
    def setUp(self) -> None:
        self.opts = master_opts(self, reactor=[{"app/*": ["a.sls"]}])
        self.status_file = Path(self.opts["cachedir"], "saltgate", "reactor.json")
        self.traced = self.patch(mock.patch.object(engine, "Engine"))
        self.stock = self.patch(mock.patch("salt.utils.reactor.Reactor"))

    def patch(self, patch: Any) -> Any:
        self.addCleanup(patch.stop)
        return patch.start()

    def start(self, **options: int) -> tuple[int, int]:
        """Return how often the traced engine ran, and how often Salt's own."""
        runpy.run_path(ENGINE_FILE, {"__opts__": self.opts})["start"](**options)
        return self.traced.return_value.serve.call_count, self.stock.return_value.run.call_count

    def check_fallback(self, reason: str) -> None:
        self.assertEqual(self.start(), (0, 1))
        status = json.loads(self.status_file.read_text())
        self.assertEqual((status["mode"], status["rules"]), ("fallback", [{"app/*": ["a.sls"]}]))
        self.assertIn(reason, status["reason"])

    def test_a_master_runs_the_traced_engine_alone_with_salts_options(self) -> None:
        self.assertEqual(self.start(worker_threads=3), (1, 0))
        self.assertEqual(self.traced.call_args.args[0]["reactor_worker_threads"], 3)

    def test_a_minion_runs_salts_own_and_writes_nothing(self) -> None:
        self.opts["__role"] = "minion"
        self.assertEqual(self.start(), (0, 1))
        self.assertFalse(self.status_file.parent.exists())

    def test_an_unknown_release_gets_salts_own(self) -> None:
        self.patch(mock.patch("salt.version.__saltstack_version__", mock.Mock(major=3999)))
        self.check_fallback("does not know Salt")

    def test_an_engine_that_cannot_start_hands_over(self) -> None:
        self.traced.side_effect = AttributeError("order_chunks")
        self.check_fallback("AttributeError: order_chunks")

    def test_rules_still_run_if_nothing_can_be_written(self) -> None:
        self.patch(mock.patch("os.makedirs", side_effect=OSError("disk full")))
        self.traced.side_effect = OSError("disk full")
        self.assertEqual(self.start(), (0, 1))


class KeyTest(unittest.TestCase):
    def test_the_key_is_private_and_outlasts_a_restart_unless_it_is_damaged(self) -> None:
        opts = master_opts(self)
        file = Path(opts["cachedir"], "saltgate", "reactor.key")
        key = presence.Presence(opts).key()
        self.assertEqual((file.read_bytes(), file.stat().st_mode & 0o777), (key, 0o600))
        self.assertEqual(presence.Presence(opts).key(), key)
        file.write_bytes(b"short")
        self.assertGreaterEqual(len(presence.Presence(opts).key()), 32)


class TraceTest(unittest.TestCase):
    def setUp(self) -> None:
        self.bus = Bus(self)
        self.tracer = traces.Tracer({"sock_dir": ""}, "engine", KEY)

    def test_a_trace_triggers_no_rule_and_is_never_the_same_twice(self) -> None:
        self.tracer.fire(CAUSE, "matched")
        self.tracer.fire(CAUSE, "matched")
        self.assertEqual({event["user"] for event in self.bus.events()}, {"Reactor"})
        self.assertEqual(len({trace["nonce"] for trace in self.bus.traces("matched", KEY)}), 2)

    def test_a_faults_text_is_bounded_and_signed_by_its_digest(self) -> None:
        self.tracer.fire(CAUSE, "refused", fault=traces.Fault("exception", "bad \udcff " + "é" * 5000))
        (trace,) = self.bus.traces("refused", KEY)
        (text,) = trace["texts"]
        self.assertEqual((text[:7], len(text)), ("bad ? é", traces.MAX_TEXT))
        self.assertEqual(trace["fault"]["digest"], hashlib.sha256(text.encode()).hexdigest())

    def test_a_broken_bus_is_logged_and_raises_nothing(self) -> None:
        with mock.patch.object(self.bus, "fire_event", side_effect=OSError), self.assertLogs(level="ERROR") as logged:
            self.tracer.fire(CAUSE, "matched")
        self.assertIn("app/go", logged.output[0])
