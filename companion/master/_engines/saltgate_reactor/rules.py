"""Renders rule files one by one, so that each fault has an owner and stops no other file."""

from __future__ import annotations

import contextlib
import copy
import fnmatch
import glob
import logging
from collections.abc import Iterator, Mapping
from typing import Any

import salt.utils.files
import salt.utils.yaml

from .traces import Fault

log = logging.getLogger(__name__)


class FaultError(Exception):
    """Carries a fault to whoever traces it."""

    def __init__(self, code: str, text: str, line: int = 0, file: str = "") -> None:
        super().__init__(text)
        self.fault = Fault(code, text, line, file)


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        self.texts.append(f"{type(error).__name__}: {error}" if error else record.getMessage())


@contextlib.contextmanager
def logged_errors(name: str) -> Iterator[list[str]]:
    """Collect the errors that a logger of Salt's gets. Much of Salt logs a fault and goes on."""
    logger, collector = logging.getLogger(name), _Collector()
    level = logger.level
    logger.setLevel(min(logger.getEffectiveLevel(), logging.ERROR))
    logger.addHandler(collector)
    try:
        yield collector.texts
    finally:
        logger.removeHandler(collector)
        logger.setLevel(level)


def matching(setting: Any, tag: str) -> list[tuple[str, str]]:
    """Return the pattern and the file of each rule for a tag, as Salt's list_reactors finds them."""
    if isinstance(setting, str):
        try:
            with salt.utils.files.fopen(setting) as file:
                setting = salt.utils.yaml.safe_load(file)
        except Exception as error:
            log.error('Failed to read reactor map "%s": %s', setting, error)
    found: list[tuple[str, str]] = []
    for rule in setting if isinstance(setting, list) else []:
        if isinstance(rule, Mapping) and len(rule) == 1:
            ((pattern, files),) = rule.items()
            if fnmatch.fnmatch(tag, str(pattern)) and isinstance(files, (str, list)):
                found += [(str(pattern), str(name)) for name in ([files] if isinstance(files, str) else files)]
    return found


def locate(reactor: Any, reference: str) -> list[tuple[str, str]]:
    """Return the name and the local path of each file that a reference means."""
    if not reference.startswith("salt://"):
        found = [(path, path) for path in glob.glob(reference)]
    else:
        try:
            path = reactor.minion.functions["cp.cache_file"](reference)
        except Exception as error:
            raise FaultError("rule_missing", f"The file could not be fetched: {error}") from error
        found = [(reference, path)] if path else []
    if not found:
        raise FaultError("rule_missing", "The file does not exist.")
    return found


def render(reactor: Any, path: str, tag: str, data: Any) -> dict[Any, Any]:
    """Return the high data of one file, once it is known to compile."""
    with logged_errors("salt.template") as logged:
        try:
            high = reactor.render_template(path, tag=tag, data=data)
        except (Exception, SystemExit) as error:
            raise _render_fault(error, logged) from error
    if not high:
        # Salt logs a file of white space as an error, though it is only empty.
        logged = [text for text in logged if "nothing but whitespace" not in text]
        if logged:
            raise FaultError("render_failed", logged[0])
        return {}
    for name, body in high.items() if isinstance(high, dict) else [("the file", None)]:
        if not isinstance(body, dict):
            raise FaultError("invalid_reaction", f"The content of {name} is not a map.")
        body["__sls__"] = path
    compile_high(reactor, high)
    return dict(high)


def compile_high(reactor: Any, high: dict[Any, Any]) -> list[dict[str, Any]]:
    """Return the calls of high data in Salt's order, and leave the data as it is."""
    try:
        high = copy.deepcopy(high)
        errors = reactor.verify_high(high)
        if not errors:
            compiled = reactor.compile_high_data(high)
            # 3008 orders the chunks itself, and returns errors beside them.
            chunks, errors = compiled if isinstance(compiled, tuple) else (reactor.order_chunks(compiled), [])
    except Exception as error:
        errors = [f"{type(error).__name__}: {error}"]
    if errors:
        raise FaultError("invalid_reaction", "; ".join(map(str, errors)))
    reactor.resolve_aliases(chunks)
    return list(chunks)


def _render_fault(error: BaseException, logged: list[str]) -> FaultError:
    """Keep the cause and its line. Salt's text goes on to quote the lines around it, which may hold secrets."""
    if logged:  # such as an unknown renderer, of which the exception is only a consequence
        return FaultError("render_failed", logged[0])
    if _raised_in(error, "pad_funcs"):
        return FaultError("invalid_reaction", "The file does not render to a map of ids to reactions.")
    cause: Any = getattr(error, "error", error)
    mark = getattr(cause, "problem_mark", None)
    if mark is not None:  # from the YAML parser
        text = ", ".join(part for part in (cause.context, cause.problem) if part)
        return FaultError("render_failed", f"Invalid YAML: {text}", _yaml_line(cause))
    text = str(cause) if cause is not error else f"{type(error).__name__}: {error}"
    file, line = _imported_place(error) or ("", getattr(error, "line_num", None) or 0)
    lines = text.strip().splitlines() or [type(error).__name__]
    # The Python renderers give a whole traceback, which ends with the cause.
    return FaultError("render_failed", lines[-1] if "Traceback (most" in lines[0] else lines[0], line, file)


def _yaml_line(error: Any) -> int:
    """Return the line at which the parser gave up, or else at which something began that was never closed."""
    unclosed = any(words in (error.context or "") for words in ("flow", "quoted scalar", "simple key"))
    mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
    return int(mark.line) + 1


def _imported_place(error: BaseException) -> tuple[str, int] | None:
    """Find a fault that lies in an imported template. Salt gives its line, but not always its file."""
    place = None
    frame = error.__context__.__traceback__ if error.__context__ else None
    while frame is not None:
        if "__jinja_exception__" in frame.tb_frame.f_globals:
            place = (frame.tb_frame.f_code.co_filename, frame.tb_lineno)
        frame = frame.tb_next
    return place if place and place[0].startswith("/") else None


def _raised_in(error: BaseException, function: str) -> bool:
    frame = error.__traceback__
    while frame is not None and frame.tb_frame.f_code.co_name != function:
        frame = frame.tb_next
    return frame is not None
