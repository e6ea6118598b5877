"""Runs each client at each workload, and checks its answer."""

import importlib.util
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks import clients, front_ends
from benchmarks.processes import RunFailed, in_new_process, peak_memory, report_and_exit
from benchmarks.sites import Site
from benchmarks.workloads import WORKLOADS, checksum

# What a run may take on top of its limit, to start Python and import a client.
START_SECONDS = 60

CLIENTS = {
    "modfs": clients.Modfs,
    "path": front_ends.WithPath,
    "aio": front_ends.WithAio,
    "aio-gather": front_ends.WithGather,
    "s3fs": clients.S3fs,
    "obstore": clients.Obstore,
    "pyarrow": clients.Pyarrow,
    "smart_open": clients.SmartOpen,
    "s3torchconnector": clients.TorchConnector,
    "gcsfs": clients.Gcsfs,
    "adlfs": clients.Adlfs,
    "fsspec-http": clients.FsspecHttp,
}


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


def trial(workload, client, url, scale, limit):
    """One run, in the process that it has to itself. Past `limit` seconds it is stopped."""
    work = CLIENTS[client](url).prepare(workload, WORKLOADS[workload](scale))
    if limit:
        timer = threading.Timer(limit, lambda: report_and_exit([limit, True, None, peak_memory()]))
        timer.daemon = True  # or a client that has failed would be reported as a slow one
        timer.start()
    began = time.perf_counter()
    answer = work()
    return time.perf_counter() - began, False, answer, peak_memory()


@dataclass
class Race:
    site: Site
    scale: float
    runs: int
    limit: float

    def results(self, workloads, racers):
        """Each client's median run at each workload. Clients take turns, so noise hits all."""
        for workload in workloads:
            job = WORKLOADS[workload](self.scale)
            expected = self.store(job)
            runs = {client: [] for client in racers if CLIENTS[client].takes(workload, job)}
            for _ in range(self.runs):
                for client, done in runs.items():
                    if all(result.seconds and not result.stopped for result in done):
                        done.append(self._run(workload, client, job, expected))
            for done in runs.values():
                failed = [result for result in done if result.seconds is None]
                yield failed[0] if failed else sorted(done)[len(done) // 2]

    def store(self, job):
        """Stores the job's files, and returns the right answer."""
        self.site.store(files := job.files())
        answer = job.run(model := clients.InMemory(files))
        return checksum([model.written.getbuffer()]) if job.writes else answer

    def answer_of(self, job, returned):
        """What a run returned or, if its job was to write a file, what it left in the store."""
        if not job.writes:
            return returned
        content = (written := self.site.direct / job.writes).read_bytes()
        written.unlink()
        return checksum([content])

    def _run(self, workload, client, job, expected):
        site = self.site
        # An upload is never stopped: its parts would stay in the bucket, unseen and billed.
        limit = None if job.writes else self.limit
        arguments = workload, client, site.url, self.scale, limit
        site.traffic()
        try:
            seconds, stopped, answer, peak = in_new_process(
                trial, *arguments, env=site.env, timeout=limit and limit + START_SECONDS
            )
            result = Result(workload, client, seconds, stopped, *site.traffic(), peak)
            if not stopped and self.answer_of(job, answer) != expected:
                raise RunFailed("the answer is wrong")
        except (RunFailed, OSError, subprocess.TimeoutExpired) as error:
            print(f"{client} failed at {workload}: {error}", file=sys.stderr)
            return Result(workload, client, None)
        return result
