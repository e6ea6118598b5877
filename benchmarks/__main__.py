"""Races modfs against the libraries that are installed, and prints Markdown tables.

s3, gcs, azure and http run on a server on this machine, behind a proxy that adds latency and
limits bandwidth. front-ends sets Path and aio beside the plain calls. overheads times local
files, cache hits and start-up.
"""

import re
import signal
import sys
from contextlib import nullcontext
from functools import partial

import click

from benchmarks import overheads, report, sites
from benchmarks.processes import RunFailed
from benchmarks.race import CLIENTS, Race, installed
from benchmarks.workloads import WORKLOADS
from modfs.settings import parse_seconds, parse_size

S3_PEERS = ("s3fs", "obstore", "pyarrow", "smart_open", "s3torchconnector")
READS = ("sequential", "zip_members", "hdf5_walk")
# The server, the other clients and the workloads of each mode.
RACES = {
    "s3": (sites.minio, S3_PEERS, WORKLOADS),
    "front-ends": (sites.minio, ("path", "aio", "aio-gather"), WORKLOADS),
    "gcs": (sites.gcs_stub, ("gcsfs",), (*READS, "listing", "upload")),
    "azure": (sites.azurite, ("adlfs",), (*READS, "listing", "upload")),
    "http": (sites.nginx, ("fsspec-http",), READS),
}


def chosen(text, known, option):
    """The names in a comma-separated list; all that are known if it is empty."""
    names = text.lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in known]:
        message = f"there is no {unknown[0]!r} here; choose from {', '.join(known)}"
        raise click.BadParameter(message, param_hint=option)
    return [name for name in known if name in names or not names]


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
    if re.search(r"[KMG]b|bit|bps", text):
        raise ValueError("give it in bytes, not bits: 90MB/s")
    if (rate := parse_size(text.strip().removesuffix("/s"))) < 10_000:
        raise ValueError(f"{text!r} is under 10 kB/s; write it with a unit, as 90MB/s")
    return rate


def parse_latency(text):
    if (seconds := parse_seconds(text)) > 10:
        raise ValueError(f"{text!r} is over 10 seconds; for milliseconds, write 25ms")
    return seconds


def parse_url(text):
    scheme, _, rest = text.strip().partition("://")
    if scheme.lower() != "s3" or rest[:1] in "/":
        raise ValueError("write it as s3://bucket or s3://bucket/prefix")
    return f"s3://{rest}"


def listed_workloads():
    described = {"Workloads": WORKLOADS, "Cases of overheads": overheads.CASES}
    return "\n\n".join(
        f"\b\n{title}:" + "".join(f"\n  {name:17}{one.__doc__}" for name, one in table.items())
        for title, table in described.items()
    )


positive = click.FloatRange(0, 1e6, min_open=True)


@click.command(help=__doc__, epilog=listed_workloads(), context_settings={"show_default": True})
@click.argument("mode", type=click.Choice([*RACES, "overheads"], False), default="s3")
@click.option("--only", default="", metavar="NAMES", help="Workloads or cases, with commas.")
@click.option("--clients", default="", metavar="NAMES", help="Libraries, with commas.")
@click.option("--url", type=parse_url, metavar="URL", help="Your own s3://bucket/prefix.")
@click.option("--latency", default="25ms", type=parse_latency, metavar="TIME", help="A request.")
@click.option(
    "--bandwidth", default="90MB/s", type=parse_rate, metavar="RATE", help="A connection."
)
@click.option("--runs", default=1, type=click.IntRange(1), help="The median run is shown.")
@click.option("--limit", type=positive, help="Seconds before a read is stopped: 4; 60 with --url.")
@click.option("--scale", default=1.0, type=positive, help="Multiplies each size and count.")
@click.option("--chart", type=click.File("w"), help="Also write the times as an SVG file.")
def main(mode, only, clients, url, latency, bandwidth, runs, limit, scale, chart):
    server, peers, usual = RACES.get(mode, RACES["s3"])
    if url and server is not sites.minio:
        raise click.UsageError(f"--url is for S3; {mode} runs only on this machine")
    link = sites.Link(latency, bandwidth)
    open_site = partial(sites.own_bucket, url) if url else partial(server, link)
    if mode == "overheads":
        if chart or clients:
            raise click.UsageError("overheads takes neither --chart nor --clients")
        run_overheads(open_site, only, scale, runs)
        return
    workloads = available(chosen(only, usual, "--only"), WORKLOADS)
    racers = available(chosen(clients, ["modfs", *peers], "--clients"), CLIENTS)
    workloads, racers, results = list(workloads), list(racers), []
    with open_site() as site:
        race = Race(site, scale, runs, limit or (60 if url else 4))
        show(report.race_rows(kept(race.results(workloads, racers), results)))
    if mode != "front-ends":
        click.echo(report.summary(results))
    if chart:
        chart.write(report.chart(results))
    if any(result.seconds is None for result in results):
        sys.exit(1)


if __name__ == "__main__":
    # So that servers are stopped and files removed, as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        main(prog_name="python -m benchmarks")
    except (OSError, RunFailed) as error:
        sys.exit(f"Error: {error}")
