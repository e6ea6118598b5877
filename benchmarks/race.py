"""Runs each client at each workload, and checks its answer."""

import importlib.util
import json
import subprocess
import sys
import threading
import time
from typing import NamedTuple

from benchmarks.clients import CLIENTS, InMemory
from benchmarks.processes import RunFailed, in_new_process, peak_memory, report_and_exit
from benchmarks.workloads import WORKLOADS, checksum

# What a run may take on top of its limit, to start Python and import a client.
START_SECONDS = 60


class Result(NamedTuple):
    workload: str
    client: str
    # The limit, for a run that was stopped; None for one that failed.
    seconds: float | None
    stopped: bool = False
    requests: int | None = None
    bytes_moved: int | None = None
    peak_memory: int | None = None


def installed(packages):
    return all(importlib.util.find_spec(package) for package in packages)


def timed(work, limit):
    """The seconds that `work` takes, its answer and the peak memory. Past `limit`, no answer."""

    def give_up():
        report_and_exit([limit, None, peak_memory()])

    (timer := threading.Timer(limit, give_up)).start()
    began = time.perf_counter()
    try:
        answer = work()
        return time.perf_counter() - began, answer, peak_memory()
    finally:
        timer.cancel()


def trial(workload, client, url, scale, limit):
    job, ready = WORKLOADS[workload](scale), CLIENTS[client](url)
    return timed(lambda: job.run(ready), limit)


def measure(site, workload, client, job, expected, runs, limit, function, *arguments):
    """The run with the median time, each run being `function(*arguments)` in a new process."""
    results = []
    for _ in range(runs):
        site.traffic()
        try:
            seconds, answer, peak = in_new_process(
                function, *arguments, env=site.env, timeout=limit + START_SECONDS
            )
            result = Result(workload, client, seconds, answer is None, *site.traffic(), peak)
            if result.stopped:
                return result
            if job.writes:
                answer = checksum([(written := site.direct / job.writes).read_bytes()])
                written.unlink()
            if answer != expected:
                raise RunFailed("the answer is wrong")
        except (RunFailed, OSError, subprocess.TimeoutExpired) as error:
            print(f"{client} failed at {workload}: {error}", file=sys.stderr)
            return Result(workload, client, None)
        results.append(result)
    return sorted(results, key=lambda result: result.seconds)[runs // 2]


def prepare(site, job):
    """Stores the job's files, and returns the right answer."""
    site.store(files := job.files())
    return json.loads(json.dumps(job.run(InMemory(files))))


def race(site, workloads, clients, scale, runs, limit):
    for name in workloads:
        job = WORKLOADS[name](scale)
        if not job.needs <= site.abilities:
            continue
        expected = prepare(site, job)
        for client in clients:
            if job.needs <= CLIENTS[client].abilities:
                arguments = name, client, site.url, scale, limit
                yield measure(site, name, client, job, expected, runs, limit, trial, *arguments)
