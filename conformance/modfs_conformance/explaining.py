"""Turns the exception that ended a case into a report that its author can act on."""

import ast
import linecache
import os
import textwrap
import traceback

from modfs_conformance.catalogue import Case
from modfs_conformance.checks import Mismatch

_PACKAGE = os.path.dirname(__file__)
_CASE_FILES = (os.path.join(_PACKAGE, "areas"), os.path.join(_PACKAGE, "offers.py"))


def explain(case: Case, call: str | None, error: BaseException) -> str:
    lines = {"rule": case.rule, "call": call}
    frames = traceback.extract_tb(error.__traceback__)
    if own := [frame for frame in frames if frame.filename.startswith(_CASE_FILES)]:
        lines["check"] = _statement(own[-1].filename, own[-1].lineno or 0)
    if isinstance(error, Mismatch):
        lines |= {"expected": error.expected, "found": error.found}
    else:
        lines |= {"expected": "no error", "found": f"{type(error).__name__}: {error}"}
    if origin := error.__cause__ if isinstance(error, Mismatch) else error:
        last = traceback.extract_tb(origin.__traceback__)[-3:]
        lines["raised"] = "\n".join(f"{f.filename}:{f.lineno} in {f.name}" for f in last)
    return "\n".join(
        f"{label + ':':10}" + text.replace("\n", "\n" + " " * 10)
        for label, text in lines.items()
        if text
    )


def _statement(filename: str, line: int) -> str:
    source = linecache.getlines(filename)
    spans = [
        (node.lineno, node.end_lineno)
        for node in ast.walk(ast.parse("".join(source)))
        if isinstance(node, ast.stmt) and node.end_lineno and node.lineno <= line <= node.end_lineno
    ]
    first, last = max(spans, default=(line, line))
    shown = source[first - 1 : last] if last - first < 8 else source[line - 1 : line]
    return f"{os.path.basename(filename)}:{line}\n" + textwrap.dedent("".join(shown)).rstrip()
