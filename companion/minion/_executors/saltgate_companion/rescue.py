"""Rescues results that Salt would lose or trim."""

from __future__ import annotations

import base64
import collections.abc
import hashlib
from typing import Any, Iterator

import salt.payload
import salt.utils.dicttrim
import salt.utils.msgpack
from salt.utils import immutabletypes

from .record import Data

RESULT_LIMIT = 32 << 20
_PART_SIZE = 256 << 10
_RETURN_OVERHEAD = 4096  # the fields around the result, generously
_MAX_DEPTH = 400
_MAX_LISTED = 50
_MAX_TEXT = 64 << 10

_MAPS = (collections.abc.MutableMapping, immutabletypes.ImmutableDict)
_LISTS = (list, tuple, set, immutabletypes.ImmutableList, immutabletypes.ImmutableSet)
# Only these show their text. Any other object's might hold a secret, or never finish.
_SHOWN = ("decimal", "fractions", "datetime", "pathlib", "uuid", "ipaddress")


def type_name(value: Any) -> str:
    kind = type(value)
    module = str(kind.__module__)
    if module.startswith("salt.loaded."):
        module = module.rpartition(".")[2]
    name = kind.__name__ if module == "builtins" else f"{module}.{kind.__name__}"
    return name.replace(" ", "_").replace(":", "_")


def placeholder(value: Any, text: str | None = None) -> str:
    """Return the text that stands for a value that cannot be sent."""
    if text is None and (isinstance(value, str) or type(value).__module__.startswith(_SHOWN)):
        text = str(value)[:_MAX_TEXT]
    label = type_name(value) if text is None else f"{type_name(value)}: {text}"
    return f"<saltgate:unencodable {label}>".encode("utf-8", "backslashreplace").decode()


def _survives(value: Any) -> bool:
    try:
        salt.utils.msgpack.unpackb(salt.payload.dumps(value, use_bin_type=True), raw=False)
    except Exception:
        return False
    return True


def _is_plain(value: Any) -> bool:
    """Tell quickly that a value is good; False proves nothing.

    salt.payload.dumps would not do: it rewrites a result that has a cycle, in place. Unpacking
    finds keys such as tuples, which are packed happily and then refused by the receiver.
    """
    try:
        packed = salt.utils.msgpack.packb(value, use_bin_type=True)
        if len(packed) > RESULT_LIMIT:
            return False
        salt.utils.msgpack.unpackb(packed, raw=False)
    except Exception:
        return False
    return True


def _state_of(key: Any, result: Any) -> Data | None:
    if not (isinstance(key, str) and key.count("_|-") >= 3 and isinstance(result, dict)):
        return None
    parts = key.split("_|-")
    sls = result.get("__sls__")
    return {
        "id": str(result.get("__id__", parts[1])),
        "sls": None if sls is None else str(sls),
        "function": f"{parts[0]}.{parts[-1]}",
    }


class Rescue:
    """Collects the bad values of one result."""

    def __init__(self) -> None:
        self.count = 0
        self._values: list[Data] = []
        self._path: list[str | int] = []
        self._parents: set[int] = set()
        self._state: Data | None = None

    def report(self) -> Data:
        return {"count": self.count, "values": self._values}

    def loses_return(self) -> bool:
        """Tell whether Salt is sure to send nothing if it is given these values. It can cut a cycle."""
        return any(value["problem"] in ("type", "text", "key") for value in self._values)

    def clean(self, result: Any, *path: int) -> Any:
        """Return the very same result if Salt can send it, else a copy with placeholders."""
        if not isinstance(result, str) and _is_plain(result):
            return result
        before = self.count
        self._path = list(path)
        copy = self._copy(result)
        return result if self.count == before else copy

    def _replace(self, value: Any, problem: str, text: str | None = None) -> str:
        self.count += 1
        if len(self._values) < _MAX_LISTED:
            where = {"path": list(self._path), "state": self._state}
            self._values.append({**where, "type": type_name(value), "problem": problem})
        return placeholder(value, text)

    def _copy(self, value: Any) -> Any:
        if not isinstance(value, _MAPS + _LISTS):
            if (isinstance(value, str) and value.isascii()) or _survives(value):
                return value
            return self._replace(value, "text" if isinstance(value, str) else "type")
        if id(value) in self._parents:
            return self._replace(value, "cycle", "cycle")
        if len(self._path) >= _MAX_DEPTH:
            return value if _is_plain(value) else self._replace(value, "depth", "too deep")
        self._parents.add(id(value))
        copy = self._copy_map(value) if isinstance(value, _MAPS) else self._copy_list(value)
        self._parents.remove(id(value))
        return copy

    def _copy_list(self, items: Any) -> list[Any]:
        copy = []
        for index, item in enumerate(items):
            self._path.append(index)
            copy.append(self._copy(item))
            self._path.pop()
        return copy

    def _copy_map(self, entries: Any) -> dict[Any, Any]:
        copy: dict[Any, Any] = {}
        top = not self._path
        for key, item in entries.items():
            if top:
                self._state = _state_of(key, item)
            if (isinstance(key, str) and key.isascii()) or _survives({key: None}):
                name = key
                self._path.append(str(key)[:1024])
            else:
                name = self._rename(key, copy)
            copy[name] = self._copy(item)
            self._path.pop()
        return copy

    def _rename(self, key: Any, taken: dict[Any, Any]) -> str:
        """Note a bad key, and step into it under a name that is still free."""
        text = repr(key) if isinstance(key, tuple) and _is_plain(key) else None
        name = first = placeholder(key, text)
        number = 1
        while name in taken:
            number += 1
            name = f"{first} #{number}"
        self._path.append(name[:1024])
        self._replace(key, "key")
        return name


def parts(result: Any, arguments: Any, event_limit: int) -> Iterator[Data]:
    """Yield the reports that carry a result whole; none if Salt would not trim it."""
    packed = salt.payload.dumps(result, use_bin_type=True)
    if len(packed) > max(RESULT_LIMIT, event_limit):
        yield {"part": 0, "parts": 0, "size": len(packed), "limit": RESULT_LIMIT}
        return
    others = len(salt.payload.dumps(arguments, use_bin_type=True)) + _RETURN_OVERHEAD
    if len(packed) + others <= event_limit or not _is_trimmed(result, others, event_limit):
        return
    # Salt's channel turns bytes that are valid UTF-8 into text; do as it does.
    packed = salt.payload.dumps(salt.payload.loads(packed), use_bin_type=True)
    size = min(_PART_SIZE, event_limit // 4)
    starts = range(0, len(packed), size)
    whole = {"parts": len(starts), "size": len(packed), "sha256": hashlib.sha256(packed).hexdigest()}
    for number, start in enumerate(starts):
        text = base64.b64encode(packed[start : start + size]).decode()
        yield {"part": number, **whole, "data": text}


def _is_trimmed(result: Any, others: int, event_limit: int) -> bool:
    # Salt trims only large single values, and does not look inside lists.
    load = salt.payload.dumps({"return": result, "others": [bytes(others)]}, use_bin_type=True)
    trimmed = salt.utils.dicttrim.trim_dict(load, event_limit, is_msgpacked=True, use_bin_type=True)
    return len(trimmed) < len(load)
