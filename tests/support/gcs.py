"""Starts stand-ins for Google Cloud Storage, each as a process."""

import json
import sys
import urllib.request
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.support.servers import free_port, serving


@dataclass
class GcsServer:
    url: str

    @property
    def options(self):
        """For `FileSystem(options={"gs": ...})`."""
        return {"endpoint_url": self.url, "anonymous": True}

    @cached_property
    def outside(self):
        """Google's own client, which shares nothing with modfs."""
        from google.auth.credentials import AnonymousCredentials
        from google.cloud.storage import Client

        return Client("dummy", AnonymousCredentials(), client_options={"api_endpoint": self.url})

    def new_bucket(self, **settings):
        body = json.dumps({"name": (name := f"b{uuid.uuid4().hex[:12]}"), **settings}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/storage/v1/b", body, headers)
        urllib.request.urlopen(request).close()
        return name


@contextmanager
def emulator():
    """gcp-storage-emulator. It serves one request at a time, and ignores conditions and pages."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    arguments = ["start", "-H", "127.0.0.1", "--port", str(port), "--in-memory", "--quiet"]
    # Its own queue of five connections would make parallel requests time out.
    program = (
        "import runpy, socketserver; socketserver.TCPServer.request_queue_size = 1024;"
        " runpy.run_module('gcp_storage_emulator', run_name='__main__')"
    )
    with serving([sys.executable, "-c", program, *arguments], url):
        yield GcsServer(url)


@contextmanager
def stub():
    """`tests.support.gcs_stub`."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    root = {"PYTHONPATH": str(Path(__file__).parents[2])}
    with serving([sys.executable, "-m", "tests.support.gcs_stub", str(port)], url, root):
        yield GcsServer(url)
