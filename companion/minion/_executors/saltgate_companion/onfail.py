"""Finds the failures that an onfail state has handled, of which Salt's result shows nothing."""

from __future__ import annotations

import fnmatch
from typing import Any, Mapping, Sequence

MOST_HANDLED = 200
_KINDS = ("onfail", "onfail_any", "onfail_all")


def handled_by(low: Mapping[str, Any], chunks: Sequence[Mapping[str, Any]], results: Mapping[str, Any]) -> set[int]:
    """Return the run numbers of the failed states that a state names as its reason to run."""
    requisites = [requisite for kind in _KINDS for requisite in low.get(kind) or ()]
    numbers = set()
    for chunk in chunks if requisites else ():
        result = results.get("{state}_|-{__id__}_|-{name}_|-{fun}".format_map(chunk), {})
        if result.get("result") is False and any(_names(requisite, chunk) for requisite in requisites):
            numbers.add(result["__run_num__"])
    return numbers


def _names(requisite: Any, chunk: Mapping[str, Any]) -> bool:
    kind, pattern = ("id", requisite) if isinstance(requisite, str) else next(iter(requisite.items()))
    if kind == "sls":
        names = [chunk.get("__sls__")]
    elif kind.partition(".")[0] in ("id", chunk["state"]):
        names = [chunk["__id__"], chunk["name"]]
    else:
        return False
    return any(name == pattern or fnmatch.fnmatch(str(name), str(pattern)) for name in names)
