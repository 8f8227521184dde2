"""Tells which values of a pillar are secrets."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Iterator

SHORTEST = 7
LONGEST = 4096
_SHORTEST_LINE = 16

# A key names a secret if it ends in one of these, whatever its case and separators.
_ENDINGS = (
    *("password", "passwords", "passwd", "passphrase", "passcode", "passwordhash", "bindpw", "rootpw", "dbpass"),
    *("secret", "secrets", "secretid", "secretkeybase", "credential", "credentials", "token", "tokens", "authtok"),
    *("apikey", "privatekey", "privkey", "secretkey", "accesskey", "accountkey", "authkey", "sharedkey"),
    *("encryptionkey", "signingkey", "licensekey", "storepass", "keypass"),
)
_LAST_WORDS = ("pass", "pwd", "pw", "psk")
# To mask these would garble a result: a plain word, a short number, a version, a path, a bare URL.
_ORDINARY = (
    r"[A-Za-z][a-z]{0,11}|\d{1,7}|(\d+:|v)?\d+(\.\d+)+([-+~][\w.+~-]+)?|(/[a-z][a-z0-9._-]*){2,}/?|\w+://[^@?\s]*"
)


def secrets_of(pillar: Any) -> set[str]:
    """Return the texts to look for."""
    found = {text for key, value, named in _leaves(pillar) for text in _candidates(key, value, named)}
    return {text for text in found if SHORTEST <= len(text) <= LONGEST and not re.fullmatch(_ORDINARY, text)}


def _leaves(pillar: Any) -> Iterator[tuple[str, str, bool]]:
    """Yield each scalar with its key, and whether that or a key above it names a secret."""
    waiting = [("", pillar, False)]
    seen: dict[tuple[int, bool], Any] = {}  # YAML's anchors can repeat a map, or make a cycle
    while waiting:
        key, value, named = waiting.pop()
        if isinstance(value, bytes):
            yield key, value.decode("utf-8", "replace"), named
        elif isinstance(value, (str, int)):
            yield key, str(value), named
        elif isinstance(value, (Mapping, list, tuple)) and (id(value), named) not in seen:
            seen[id(value), named] = value
            if isinstance(value, Mapping):
                entries = list(value.items())  # at once, since the job may change it
                waiting += [(str(name), item, named or _is_secret_name(str(name))) for name, item in entries]
            else:
                waiting += [(key, item, named) for item in value]


def _is_secret_name(key: str) -> bool:
    key = key.rstrip("0123456789_")
    words = key.lower().replace("-", "_").replace(".", "_").replace(" ", "_").split("_")
    return "".join(words).endswith(_ENDINGS) or words[-1] in _LAST_WORDS or key.endswith(("Pass", "Pwd"))


def _candidates(key: str, value: str, named: bool) -> list[str]:
    value = value.strip()
    found: list[str] = re.findall(r"://[^/\s:@]*:([^\s@/]+)@", value) if "://" in value else []
    if named and "\n" in value:  # a diff or live output has it line by line
        lines = [line.strip() for line in value.splitlines()]
        found += [line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith("-----")]
    elif named or (_looks_generated(value) and "pub" not in key.lower()):
        found.append(value)
    return found


def _looks_generated(value: str) -> bool:
    """Tell one word in which capitals, small letters and digits take turns. SSH's public keys begin with AAAA."""
    if not 12 <= len(value) <= 200 or value.islower() or value.isupper() or value.startswith(("AAAA", "/")):
        return False
    if re.search(r"[\s.:]", value) or not re.search(r"\d", value):
        return False
    turns = re.findall(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])", value)
    return 4 * len(turns) >= len(value)
