"""Tells which values of a pillar are secrets, and how a template may spell them."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Mapping
from typing import Any, Iterator
from urllib.parse import quote, quote_plus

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
# A plain word of ten letters or more counts if its own key names a secret, unless results are full of it.
_LONG_WORD = r"[A-Za-z][a-z]{9,}"
_COMMON_WORDS = (
    *("production", "development", "postgresql", "kubernetes", "prometheus", "monitoring", "replication"),
    *("application", "certificate", "credentials", "environment", "management", "passphrase", "successful"),
)


def secrets_of(pillar: Any) -> set[str]:
    """Return the secrets as the pillar has them."""
    return {
        text
        for key, value, named in _leaves(pillar)
        for text in _candidates(key, value, named)
        if SHORTEST <= len(text) <= LONGEST and (not re.fullmatch(_ORDINARY, text) or _is_password_word(key, text))
    }


def spellings(secret: str) -> set[str]:
    """Return a secret as it is, and as the usual filters of a template escape it."""
    if re.fullmatch(r"[\w.-]+", secret, re.ASCII):  # most are, and no escape changes those
        return {secret}
    xml = html.escape(secret, quote=False)
    in_json = json.dumps(secret)[1:-1]
    raw = secret.encode("utf-8", "surrogatepass")
    forms = {
        secret,
        xml,
        xml.replace('"', "&#34;").replace("'", "&#39;"),  # Jinja's escape
        xml.replace('"', "&quot;").replace("'", "&apos;"),
        xml.replace('"', "&quot;"),
        html.escape(secret),
        in_json,
        re.sub(r"[<>&']", lambda sign: f"\\u{ord(sign.group()):04x}", in_json),  # Jinja's tojson
        json.dumps(secret, ensure_ascii=False)[1:-1],
        quote(raw),  # Jinja's urlencode
        quote(raw, safe=""),
        quote_plus(raw),
        secret.replace("'", "''"),  # YAML and SQL
        secret.replace("'", "'\"'\"'"),  # a shell
        secret.replace("\\", "\\\\").replace("'", "\\'"),  # PHP and Python
    }
    return {form for form in forms if len(form) <= LONGEST}


def _is_password_word(key: str, text: str) -> bool:
    """A key in the plural is likely to hold the names of secrets, as `secrets: [registries]` does."""
    is_own_key = _is_secret_name(key) and not key.lower().endswith(("secrets", "tokens", "credentials"))
    return is_own_key and bool(re.fullmatch(_LONG_WORD, text)) and text.lower() not in _COMMON_WORDS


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
