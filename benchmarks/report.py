"""Results as Markdown tables and as a chart."""

import statistics
from itertools import groupby
from xml.sax.saxutils import escape


def markdown(rows):
    """The lines of a table, each as soon as its row is known."""
    for number, row in enumerate(rows):
        if not number:
            yield f"| {' | '.join(row)} |"
            yield "|---" * len(row) + "|"
        yield f"| {' | '.join(row.values())} |"
    yield ""


def shown_time(result):
    if result.seconds is None:
        return "failed"
    return f"over {result.seconds:g} s" if result.stopped else f"{result.seconds:.2f} s"


def _figure(value, unit, pattern):
    return "" if value is None else pattern.format(value / unit)


def by_workload(results):
    return [list(group) for _, group in groupby(results, lambda result: result.workload)]


def race_rows(results):
    for _, group in groupby(results, lambda result: result.workload):
        ours = None
        for result in group:
            if result.client == "modfs" and not result.stopped:
                ours = result.seconds
            ratio = _figure(result.seconds, ours, "{:.2f}x") if ours else ""
            yield {
                "Workload": f"`{result.workload}`",
                "Client": result.client,
                "Time": shown_time(result),
                "Time / modfs": f"over {ratio}" if result.stopped and ratio else ratio,
                "Requests": _figure(result.requests, 1, "{:,.0f}"),
                "Moved": _figure(result.bytes_moved, 1e6, "{:,.1f} MB"),
                "Peak memory": _figure(result.peak_memory, 1 << 20, "{:,.0f} MiB"),
            }


def summary(results):
    """One sentence on modfs beside whichever peer was fastest at each workload."""
    ratios = {}
    for group in by_workload(results):
        times = {result.client: result.seconds for result in group if result.seconds}
        if any(one.client == "modfs" and (one.stopped or not one.seconds) for one in group):
            return f"No overall figure: modfs did not finish `{group[0].workload}`."
        if (ours := times.pop("modfs", None)) and times:
            ratios[group[0].workload] = min(times.values()) / ours
    if not ratios:
        return "No overall figure: no workload has a time for both modfs and a peer."
    behind = ", ".join(f"`{name}` ({ratio:.2f}x)" for name, ratio in ratios.items() if ratio < 1)
    return (
        f"The fastest peer at each workload takes {statistics.geometric_mean(ratios.values()):.2f}x"
        f" modfs's time (geometric mean of {len(ratios)}). modfs is behind on {behind or 'none'}."
    )


def chart(results):
    """An SVG with a bar for each time. Each workload's bars are scaled to its slowest."""
    row, left, longest = 16, 250, 380
    shapes, y = [], 10
    for group in by_workload(results):
        slowest = max(result.seconds or 0 for result in group) or 1
        name = escape(group[0].workload)
        shapes.append(f'<text x="10" y="{y + 11}" font-weight="bold">{name}</text>')
        for result in group:
            width = longest * (result.seconds or 0) / slowest
            client = escape(result.client)
            colour = "#1f6feb" if result.client == "modfs" else "#b6bec8"
            shapes += [
                f'<text x="{left - 6}" y="{y + 11}" text-anchor="end">{client}</text>',
                f'<rect x="{left}" y="{y}" width="{width:.1f}" height="13" fill="{colour}"/>',
                f'<text x="{left + width + 6:.1f}" y="{y + 11}">{shown_time(result)}</text>',
            ]
            y += row
        y += row // 2
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{y}"'
        ' font-family="sans-serif" font-size="12">\n<title>Time by workload and client</title>\n'
        '<rect width="100%" height="100%" fill="white"/>'
    )
    return "\n".join([head, *shapes, "</svg>\n"])
