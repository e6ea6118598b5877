"""Races modfs against the libraries that are installed, and prints Markdown tables."""

import signal
import sys
from contextlib import nullcontext
from functools import partial

import click

from benchmarks import overheads, report, sites
from benchmarks.clients import CLIENTS
from benchmarks.race import installed, race
from benchmarks.workloads import WORKLOADS
from modfs.settings import parse_seconds, parse_size


def chosen(text, known, option):
    """The names in a comma-separated list; all that are known if it is empty."""
    names = text.lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in known]:
        message = f"there is no {unknown[0]!r} here; choose from {', '.join(known)}"
        raise click.BadParameter(message, param_hint=option)
    return list(dict.fromkeys(names or known))


def available(names, table):
    for name in names:
        if installed(packages := table[name].packages):
            yield name
        else:
            click.echo(f"Left out {name}, which needs {', '.join(packages)}.", err=True)


def show(rows):
    for line in report.markdown(rows):
        click.echo(line)


def kept(results, keep):
    for result in results:
        keep.append(result)
        yield result


def run_race(open_site, peers, known, only, clients, scale, runs, limit):
    workloads = list(available(chosen(only, known, "--only"), WORKLOADS))
    racers = chosen(clients, ["modfs", *peers], "--clients")
    racers = sorted(available(racers, CLIENTS), key=lambda name: name != "modfs")
    results = []
    with open_site() as site:
        show(report.race_rows(kept(race(site, workloads, racers, scale, runs, limit), results)))
    click.echo(report.summary(results))
    return results


def run_overheads(open_site, only, scale, runs):
    names = chosen(only, [*overheads.CASES, "long_listing"], "--only")
    timed = [name for name in names if name in overheads.CASES]
    if not installed(["s3fs"]) and overheads.NEED_S3.intersection(timed):
        click.echo("Left out the start-up cases, which need s3fs.", err=True)
        timed = [name for name in timed if name not in overheads.NEED_S3]
    with open_site() if overheads.NEED_S3.intersection(timed) else nullcontext() as site:
        env = site and site.env | {"BENCHMARK_URL": site.url}
        show(overheads.time_rows(timed, scale, 7 * runs, env))
    if "long_listing" in names:
        show(overheads.listing_rows(scale))


def parse_rate(text):
    if rate := parse_size(text.strip().removesuffix("/s")):
        return rate
    raise ValueError("must be above 0")


positive = click.FloatRange(0, min_open=True)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("mode", type=click.Choice(["s3", "overheads"]), default="s3")
@click.option("--only", default="", metavar="NAMES", help="Workloads or cases, with commas.")
@click.option("--clients", default="", metavar="NAMES", help="Libraries, with commas.")
@click.option("--url", help="Your own s3://bucket/prefix, in place of MinIO and the proxy.")
@click.option("--latency", default="25ms", type=parse_seconds, metavar="TIME")
@click.option(
    "--bandwidth", default="90MB/s", type=parse_rate, metavar="RATE", help="A connection."
)
@click.option("--runs", default=1, type=click.IntRange(1), help="The median run is shown.")
@click.option("--limit", default=5.0, type=positive, help="Seconds before a run is stopped.")
@click.option("--scale", default=1.0, type=positive, help="Multiplies each size and count.")
@click.option("--chart", type=click.File("w"), help="Also write the times as an SVG file.")
def main(mode, only, clients, url, latency, bandwidth, runs, limit, scale, chart):
    # So that servers are stopped and files removed, as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    link = sites.Link(latency, bandwidth)
    s3 = partial(sites.own_bucket, url) if url else partial(sites.minio, link)
    if mode == "overheads":
        run_overheads(s3, only, scale, runs)
        return
    results = run_race(s3, sites.S3_PEERS, WORKLOADS, only, clients, scale, runs, limit)
    if chart:
        chart.write(report.chart(results))
    if any(result.seconds is None for result in results):
        sys.exit(1)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
