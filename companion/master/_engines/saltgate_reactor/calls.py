"""Carries out one step, and traces what came of it."""

from __future__ import annotations

import inspect
import logging
import time
from typing import Any

import salt.utils.jid
import salt.utils.reactor

from .dispatcher import Call, Queue
from .rules import FaultError, logged_errors
from .traces import Fault, Step, Tracer

log = logging.getLogger(__name__)


class Caller(salt.utils.reactor.ReactWrap):  # type: ignore[misc]
    """Salt's wrapper without its threads. The parent reads a step's arguments, and calls the method of its type."""

    def __init__(self, opts: dict[str, Any], tracer: Tracer, queue: Queue) -> None:
        self.opts = opts
        # Salt's own cache can expire in the middle of a step. This one is emptied between steps.
        self.client_cache: dict[str, Any] = {}
        self._emptied = time.monotonic()
        self._tracer, self._queue = tracer, queue
        self._step: Step
        self._outcome: Fault | bool = False  # of the current step: its fault, or whether it was started

    def perform(self, step: Step, chunk: dict[str, Any]) -> None:
        """Start a step, or trace why not. It raises nothing."""
        self._step, self._outcome = step, False
        if time.monotonic() - self._emptied > self.opts["reactor_refresh_interval"]:
            self.client_cache, self._emptied = {}, time.monotonic()
        try:
            self._check(step, chunk)
            with logged_errors("salt.utils.reactor") as logged:
                self.run(chunk)
            if self._outcome is False:
                self._outcome = Fault("invalid_reaction", logged[0] if logged else "Salt made no call of it.")
        except FaultError as error:
            self._outcome = error.fault
        except Exception as error:
            log.exception("Reactor '%s' failed", step.name)
            self._outcome = Fault("exception", f"{type(error).__name__}: {error}")
        if isinstance(self._outcome, Fault):
            log.error("Reactor '%s' for event %s: %s", step.name, step.cause.tag, self._outcome.text)
            self._tracer.step(step, "refused", fault=self._outcome)

    def _check(self, step: Step, chunk: dict[str, Any]) -> None:
        if step.client == "caller":
            # On a master it starts a minion, which looks for a master of its own and stalls every later reaction.
            raise FaultError("invalid_reaction", "The type caller is for the reactor of a minion.")
        if step.client not in ("local", "runner", "wheel"):
            raise FaultError("invalid_reaction", f"Unknown reaction type '{step.client}'.")
        if step.client != "local" and step.function not in self._client(chunk["state"]).functions:
            raise FaultError("function_unavailable", f"The master has no {step.client} function '{step.function}'.")

    def _client(self, kind: str) -> Any:
        self.populate_client_cache({"state": kind})
        return self.client_cache[kind]

    def local(self, fun: str, tgt: Any, **kwargs: Any) -> None:
        """Publish a job."""
        try:
            jid = self._client("local").cmd_async(tgt, fun, **kwargs)
        except Exception as error:
            refused = "could not be contacted" not in str(error) and "timed out" not in str(error)
            self._outcome = Fault("exception" if refused else "submit_unconfirmed", f"{type(error).__name__}: {error}")
            return
        if jid:
            self._outcome = True
            self._tracer.step(self._step, "published", jid=str(jid))
        else:
            self._outcome = Fault("no_minions_matched", f"The target {tgt!r} matched no minion.")

    def runner(self, fun: str, **kwargs: Any) -> None:
        """Queue a runner."""
        self._enqueue(fun, kwargs)

    def wheel(self, fun: str, **kwargs: Any) -> None:
        """Queue a wheel function."""
        self._enqueue(fun, kwargs)

    def _enqueue(self, fun: str, low: dict[str, Any]) -> None:
        if self._queue.full():
            self._outcome = Fault("queue_full", f"The queue already held {self.opts['reactor_worker_hwm']} calls.")
            return
        jid = salt.utils.jid.gen_jid(self.opts)
        low["__jid__"] = jid
        # Left alone, an orchestration reports its steps under a second jid that nothing announces.
        parameters = list(inspect.signature(self._client(self._step.client).functions[fun]).parameters)
        if "orchestration_jid" in parameters[len(low["arg"]) :] and not low["kwarg"].get("orchestration_jid"):
            low["kwarg"] = {**low["kwarg"], "orchestration_jid": jid}
        self._queue.put(Call(self._step, jid, low))
        self._outcome = True
        self._tracer.step(self._step, "queued", jid=jid)
