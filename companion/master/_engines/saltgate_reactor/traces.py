"""Signed events that say what the reactor did. docs/reactor.md describes them."""

from __future__ import annotations

import hashlib
import hmac
import json
import logging
import secrets
import time
from dataclasses import dataclass
from typing import Any

import salt.utils.event

log = logging.getLogger(__name__)

MAX_TEXT = 1000


@dataclass(frozen=True)
class Fault:
    """Why a rule or a call came to nothing. The code is one of Saltgate's."""

    code: str
    text: str
    line: int = 0
    file: str = ""


@dataclass(frozen=True)
class Cause:
    """An event that matched a rule."""

    trace: str
    tag: str
    stamp: str


@dataclass(frozen=True)
class Step:
    """One call that the rules for an event asked for."""

    cause: Cause
    number: int
    rule: int
    name: str
    client: str
    function: str

    def describe(self) -> dict[str, Any]:
        """Return the step as traces give it."""
        return {key: getattr(self, key) for key in ("number", "rule", "name", "client", "function")}


class Tracer:
    """Fires traces. A trace that cannot be fired is logged, and stops no reaction."""

    def __init__(self, opts: dict[str, Any], engine: str, key: bytes) -> None:
        self._opts, self._engine, self._key = opts, engine, key
        self._bus: Any = None

    def stay_connected(self) -> None:
        """Use one connection from now on, which keeps traces in order. The process must not fork after this."""
        self._bus = self._connect()

    def step(self, step: Step, state: str, **facts: Any) -> None:
        """Tell how a step stands. Each trace is whole, as those of two processes can pass each other."""
        self.fire(step.cause, state, step=step.describe(), **facts)

    def fire(self, cause: Cause, kind: str, **facts: Any) -> None:
        """Fire one trace. The facts may hold a Fault at any depth."""
        try:
            data = self._sign({"kind": kind, "trace": cause.trace, "tag": cause.tag, "stamp": cause.stamp, **facts})
            tag = f"saltgate/reactor/{cause.trace}/{kind}"
            if self._bus is not None:
                self._bus.fire_event(data, tag)
                return
            with self._connect() as bus:
                bus.fire_event(data, tag)
        except Exception:
            log.exception("Cannot fire the trace '%s' for event %s", kind, cause.tag)

    def _connect(self) -> Any:
        return salt.utils.event.get_event("master", self._opts["sock_dir"], opts=self._opts, listen=False)

    def _sign(self, facts: dict[str, Any]) -> dict[str, Any]:
        # The gateway masks credentials in all that it reads, which would break a signature over
        # free text. So texts travel beside the body, which holds their digests.
        texts: list[str] = []

        def encode(fault: Fault) -> dict[str, Any]:
            raw = fault.text[:MAX_TEXT].encode(errors="replace")
            texts.append(raw.decode())
            digest = hashlib.sha256(raw).hexdigest()
            return {"code": fault.code, "line": fault.line, "file": fault.file, "digest": digest}

        facts.update(engine=self._engine, nonce=secrets.token_hex(8), at=time.time())
        body = json.dumps(facts, default=encode, separators=(",", ":"))
        mac = hmac.new(self._key, body.encode(), hashlib.sha256).hexdigest()
        # Every reactor skips the events of this user, so a trace triggers no rule.
        return {"user": "Reactor", "body": body, "mac": mac, "texts": texts}
