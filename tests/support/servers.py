"""Starts real servers on loopback, and stops them again."""

import os
import shutil
import socket
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import pytest

KEY, SECRET = "modfs-test", "modfs-test-secret"
# moto checks a condition and then writes, with no lock, so it gets one request at a time.
MOTO = """
import sys, threading
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple

moto, lock = DomainDispatcherApplication(create_backend_app), threading.Lock()

def in_turn(*request):
    with lock:
        return moto(*request)

run_simple("127.0.0.1", int(sys.argv[1]), in_turn, threaded=True)
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    """The path of a server program. Without it the test is skipped, or in CI failed."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on the PATH")
    return path


@contextmanager
def serving(command, url, env=None):
    """Runs `command` until the block ends, from when `url` answers with a status below 500."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | (env or {}), **quiet) as process:
        try:
            deadline = time.monotonic() + 120
            while not _answers(url):
                assert process.poll() is None, f"{command[0]} exited"
                assert time.monotonic() < deadline, f"{command[0]} did not start"
                time.sleep(0.1)
            yield
        finally:
            process.kill()


def _answers(url):
    try:
        urllib.request.urlopen(url, timeout=5, context=ssl._create_unverified_context()).close()
    except urllib.error.HTTPError as error:
        return error.code < 500
    except OSError:
        return False
    return True


@dataclass
class S3Server:
    name: str
    url: str

    @property
    def options(self):
        """For `FileSystem(options={"s3": ...})`."""
        return {"endpoint_url": self.url, "access_key_id": KEY, "secret_access_key": SECRET}

    @cached_property
    def outside(self):
        """A second client, which shares nothing with modfs."""
        import boto3

        return boto3.client(
            "s3",
            endpoint_url=self.url,
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
            region_name="us-east-1",
        )

    def new_bucket(self):
        self.outside.create_bucket(Bucket=(name := f"b{uuid.uuid4().hex[:12]}"))
        return name


@contextmanager
def moto():
    url = f"http://127.0.0.1:{(port := free_port())}"
    with serving([sys.executable, "-c", MOTO, str(port)], url):
        yield S3Server("moto", url)


@contextmanager
def minio(folder, certificates=None, **variables):
    """`certificates` is a directory with public.crt and private.key, for TLS."""
    address = f"127.0.0.1:{free_port()}"
    env = {
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        **variables,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",  # or it would ask its makers for a newer release
    }
    command = [program("minio"), "server", "--quiet", "--address", address, str(folder)]
    command += ["--certs-dir", str(certificates)] if certificates else []
    url = f"{'https' if certificates else 'http'}://{address}"
    with serving(command, f"{url}/minio/health/cluster", env):
        yield S3Server("minio", url)
