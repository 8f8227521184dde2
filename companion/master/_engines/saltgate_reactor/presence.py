"""The files in <cachedir>/saltgate by which the gateway knows the engine. Minions can read none of them."""

from __future__ import annotations

import fcntl
import json
import os
import secrets
from typing import Any

import salt.version

PROTOCOL = 1


class Presence:
    """One run of the engine."""

    def __init__(self, opts: dict[str, Any]) -> None:
        self.id = secrets.token_hex(8)
        self._folder = os.path.join(opts["cachedir"], "saltgate")
        self._lock: int | None = None
        os.makedirs(self._folder, mode=0o700, exist_ok=True)

    def key(self) -> bytes:
        """Return the key that signs traces. It outlasts restarts, so late traces stay valid."""
        try:
            with open(os.path.join(self._folder, "reactor.key"), "rb") as file:
                key = file.read()
        except FileNotFoundError:
            key = b""
        if len(key) < 32:
            key = secrets.token_hex(32).encode()
            self._write("reactor.key", key)
        return key

    def announce(self, mode: str, rules: Any, reason: str = "") -> None:
        """Say that this process is the reactor, for as long as it lives.

        The kernel drops a POSIX lock however its holder ends, and forked children do not
        inherit it. It is shared, so that an engine that is slow to die holds up no other.
        """
        state = {
            "protocol": PROTOCOL,
            "engine": self.id,
            "pid": os.getpid(),
            "mode": mode,
            "reason": reason,
            "salt": salt.version.__version__,
            "rules": rules,
        }
        self._write("reactor.json", json.dumps(state, default=str, skipkeys=True).encode())
        if self._lock is None:
            self._lock = os.open(os.path.join(self._folder, "reactor.lock"), os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.lockf(self._lock, fcntl.LOCK_SH)

    def report_cut(self, steps: list[dict[str, Any]]) -> None:
        """Write down the calls that a shutdown cut short. The bus is mostly gone by then."""
        if steps:
            self._write("reactor.cut", json.dumps({"engine": self.id, "steps": steps}).encode())

    def _write(self, name: str, content: bytes) -> None:
        path = os.path.join(self._folder, name)
        draft = f"{path}.{os.getpid()}"
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
        os.replace(draft, path)
