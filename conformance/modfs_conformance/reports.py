"""The results of a run, for people and for programs."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

from modfs import errors
from modfs_conformance.running import Outcome, Result


def printable(text: str) -> str:
    return "\n".join(map(errors.printable, text.split("\n")))


def count(results: Iterable[Result]) -> dict[Outcome, int]:
    counts = Counter(result.outcome for result in results)
    return {outcome: counts[outcome] for outcome in Outcome}


def by_area(results: Sequence[Result]) -> dict[str, list[Result]]:
    areas: dict[str, list[Result]] = {}
    for result in results:
        areas.setdefault(result.case.area, []).append(result)
    return areas


def closing_line(results: Sequence[Result]) -> str:
    counts = count(results)
    return ", ".join(f"{counts[kind]} {kind}" for kind in Outcome if kind is not Outcome.DEVIATED)


def lacking(results: Sequence[Result]) -> str:
    """What the cases that were not offered need, with the number of cases for each."""
    needs = Counter(r.detail for r in results if r.outcome is Outcome.NOT_OFFERED)
    return ", ".join(f"{need.removeprefix('needs ')} ({n})" for need, n in needs.most_common())


def as_json(url: str, results: Sequence[Result]) -> bytes:
    cases = [
        {
            "name": case.name,
            "area": case.area,
            "outcome": outcome,
            "detail": detail,
            "seconds": round(seconds, 4),
        }
        for case, outcome, detail, seconds in results
    ]
    return json.dumps({"url": url, "counts": count(results), "cases": cases}, indent=1).encode()


def as_junit(url: str, results: Sequence[Result]) -> bytes:
    """JUnit has only "skipped" for what neither passed nor failed; its `type` says which it is."""
    counts = count(results)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=printable(f"modfs conformance {url}"),
        tests=str(len(results)),
        errors="0",
        failures=str(counts[Outcome.FAILED]),
        skipped=str(counts[Outcome.NOT_OFFERED] + counts[Outcome.DEVIATED]),
        time=f"{sum(result.seconds for result in results):.3f}",
    )
    for case, outcome, detail, seconds in results:
        element = ElementTree.SubElement(
            suite, "testcase", classname=case.area, name=case.name, time=f"{seconds:.3f}"
        )
        if outcome is Outcome.FAILED:
            ElementTree.SubElement(element, "failure", message=case.rule).text = printable(detail)
        elif outcome is not Outcome.PASSED:
            ElementTree.SubElement(element, "skipped", type=outcome, message=printable(detail))
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document
