"""Starts Azurite, Microsoft's emulator of Azure Blob Storage."""

import base64
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from tests.support.servers import free_port, program, serving

ACCOUNT, KEY = "modfstest", base64.b64encode(b"modfs-test-secret").decode()


@dataclass
class AzureServer:
    url: str

    def connection_string(self, via=None):
        """`via` is the URL of a proxy in front of the server."""
        endpoint = f"{via or self.url}/{ACCOUNT}"
        return (
            f"DefaultEndpointsProtocol=http;AccountName={ACCOUNT};AccountKey={KEY};"
            f"BlobEndpoint={endpoint};"
        )

    @property
    def options(self):
        """For `FileSystem(options={"az": ...})`."""
        return {"connection_string": self.connection_string()}

    @cached_property
    def outside(self):
        """Microsoft's own client, which shares nothing with modfs."""
        from azure.storage.blob import BlobServiceClient

        return BlobServiceClient.from_connection_string(self.connection_string())

    def new_container(self, **settings):
        self.outside.create_container(name := f"c{uuid.uuid4().hex[:12]}", **settings)
        return name


@contextmanager
def azurite():
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [program("azurite-blob"), "--blobHost", "127.0.0.1", "--blobPort", str(port)]
    command += ["--inMemoryPersistence", "--silent", "--disableTelemetry", "--skipApiVersionCheck"]
    with serving(command, url, {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}):
        yield AzureServer(url)
