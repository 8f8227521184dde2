"""The traced engine renders and calls rules. Salt's own renderers and clients do the work, with no master."""

from __future__ import annotations

import unittest
from pathlib import Path
from typing import Any
from unittest import mock

import salt.exceptions
import salt.utils.reactor

from companion.tests.support import Bus, load_engine, master_opts

calls, engine, presence, traces = map(load_engine, ("calls", "engine", "presence", "traces"))

PING = "ping:\n  local.test.ping:\n    - tgt: {{ data['id'] }}\n"
JID = "20260301101500123456"


class EngineTest(unittest.TestCase):
    def setUp(self) -> None:
        self.opts = master_opts(self)
        self.bus = Bus(self)
        self.files = Path(self.opts["file_roots"]["base"][0])
        self.files.mkdir()
        # Grains are slow to collect, and the dispatcher has tests of its own.
        with mock.patch("salt.loader.grains", return_value={}), mock.patch.object(engine, "Queue"):
            self.engine = engine.Engine(self.opts)
        self.key = presence.Presence(self.opts).key()

    def render(self, *sources: str | None) -> tuple[list[Any], dict[str, Any]]:
        """React to an event with a rule file for each source, or none for None. Return the steps and the trace."""
        paths = [self.files / f"rule{len(self.bus.events())}-{number}.sls" for number in range(len(sources))]
        for path, source in zip(paths, sources):
            if source is not None:
                path.write_text(source)
        rules = [("app/*", str(path)) for path in paths]
        steps = self.engine.reactions("app/go", {"id": "web1", "_stamp": "noon"}, rules)
        return steps, self.bus.traces("matched", self.key)[-1]


class RenderTest(EngineTest):
    def test_rules_match_as_in_salts_own_reactor(self) -> None:
        self.engine.opts["reactor"] = [
            {"app/*": ["a.sls", "b.sls"]},
            {"app/go": "c.sls"},
            {"other": ["d.sls"]},
            "no rule",
            {"app/g?": ["e.sls"], "two": ["keys"]},
        ]
        ours = self.engine.list_reactors("app/go")
        self.assertEqual(ours, [("app/*", "a.sls"), ("app/*", "b.sls"), ("app/go", "c.sls")])
        self.assertEqual([file for _, file in ours], salt.utils.reactor.Reactor.list_reactors(self.engine, "app/go"))

    def test_the_trace_names_the_event_and_counts_its_steps(self) -> None:
        steps, trace = self.render(PING, "up:\n  runner.manage.up: []\n")
        self.assertEqual((trace["tag"], trace["stamp"], trace["steps"]), ("app/go", "noon", 2))
        found = sorted((step.rule, step.name, step.client, step.function, chunk.get("tgt")) for step, chunk in steps)
        self.assertEqual(found, [(0, "ping", "local", "test.ping", "web1"), (1, "up", "runner", "manage.up", None)])

    def test_a_later_file_replaces_the_same_id(self) -> None:
        ((step, _),), _ = self.render(PING, PING.replace("test.ping", "test.version"))
        self.assertEqual((step.rule, step.function), (1, "test.version"))

    def test_a_bad_file_has_its_own_fault_and_stops_no_other(self) -> None:
        cases = {
            "missing": (None, "rule_missing", 0, "does not exist"),
            "Jinja": ("# a comment\n{{ data['absent'].name }}\n", "render_failed", 2, "absent"),
            "YAML": ("a: 1\nb: [unclosed\n", "render_failed", 2, "Invalid YAML"),
            "indent": ("a:\n  b: 1\n  c: 2\n d: 3\n", "render_failed", 4, "Invalid YAML"),
            "renderer": ("#!nosuch\na: 1\n", "render_failed", 0, "nosuch"),
            "a list": ("- one\n- two\n", "invalid_reaction", 0, "map"),
            "no function": ("a:\n  local:\n    - tgt: web1\n", "invalid_reaction", 0, "function"),
        }
        for name, (source, code, line, text) in cases.items():
            with self.subTest(name):
                steps, trace = self.render(source, PING)
                bad, good = (rule["fault"] for rule in trace["rules"])
                self.assertEqual((bad["code"], bad["line"], good), (code, line, None))
                self.assertIn(text, trace["texts"][0])
                self.assertEqual([(step.rule, step.name) for step, _ in steps], [(1, "ping")])

    def test_a_file_that_renders_to_nothing_has_no_fault(self) -> None:
        steps, trace = self.render("", "\n  \n", "{% if data['id'] == 'db1' %}\n" + PING + "{% endif %}\n")
        self.assertEqual((steps, [rule["fault"] for rule in trace["rules"]]), ([], [None, None, None]))

    def test_a_fault_does_not_quote_the_lines_around_it(self) -> None:
        _, trace = self.render("password: hunter2\n{{ absent.name }}\n", "password: hunter2\nb: [unclosed\n")
        self.assertEqual(len(trace["texts"]), 2)
        self.assertNotIn("hunter2", str(self.bus.events()))


class CallTest(EngineTest):
    def setUp(self) -> None:
        super().setUp()
        self.queue = mock.Mock(**{"full.return_value": False})
        self.publish = mock.Mock(return_value=JID)
        self.caller = calls.Caller(self.opts, traces.Tracer(self.opts, "engine", self.key), self.queue)
        self.caller.client_cache["local"] = mock.Mock(cmd_async=self.publish)

    def perform(self, source: str) -> dict[str, Any]:
        """Perform a rule's one step, and return the one trace that tells of it."""
        ((step, chunk),), _ = self.render(source)
        before = len(self.bus.events())
        self.caller.perform(step, chunk)
        (event,) = self.bus.events()[before:]
        return self.bus.traces(event["tag"].rpartition("/")[2], self.key)[-1]

    def test_a_job_is_published_once_and_traced_with_its_jid(self) -> None:
        trace = self.perform(PING)
        self.assertEqual((trace["kind"], trace["jid"]), ("published", JID))
        self.assertEqual([call.args for call in self.publish.call_args_list], [("web1", "test.ping")])

    def test_a_publish_that_may_have_gone_out_is_not_called_a_failure(self) -> None:
        # These are the answers of Salt's LocalClient.
        cases = [
            (0, "no_minions_matched"),
            (salt.exceptions.SaltClientError("The salt master could not be contacted."), "submit_unconfirmed"),
            (salt.exceptions.SaltClientError("Salt request timed out."), "submit_unconfirmed"),
            (salt.exceptions.AuthorizationError("Authorization error occurred."), "exception"),
        ]
        for answer, code in cases:
            with self.subTest(answer):
                self.publish.side_effect = [answer]
                self.assertEqual(self.perform(PING)["fault"]["code"], code)

    def test_a_step_that_cannot_run_is_refused(self) -> None:
        cases = {
            "a:\n  caller.test.ping: []\n": "invalid_reaction",
            "a:\n  pkg.installed: []\n": "invalid_reaction",
            "a:\n  local.test.ping: []\n": "invalid_reaction",  # it has no target
            "a:\n  wheel.key.nosuch: []\n": "function_unavailable",
        }
        for source, code in cases.items():
            with self.subTest(source):
                self.assertEqual(self.perform(source)["fault"]["code"], code)
        self.publish.assert_not_called()
        self.queue.put.assert_not_called()

    def test_an_orchestration_is_queued_with_one_jid_for_itself_and_its_steps(self) -> None:
        trace = self.perform("a:\n  runner.state.orchestrate:\n    - args:\n      - mods: deploy\n")
        low = self.queue.put.call_args.args[0].low
        self.assertEqual((trace["kind"], low["__jid__"], low["__user__"]), ("queued", trace["jid"], "Reactor"))
        self.assertEqual(low["kwarg"], {"mods": "deploy", "orchestration_jid": trace["jid"]})

    def test_a_full_queue_refuses_the_step(self) -> None:
        self.queue.full.return_value = True
        self.assertEqual(self.perform("a:\n  wheel.key.list_all: []\n")["fault"]["code"], "queue_full")
        self.queue.put.assert_not_called()
