"""Stores a zip of Python's standard library in an embedded S3, and reads it cold and warm."""

import logging
import os
import random
import sysconfig
import zipfile
from pathlib import Path

import boto3
from moto.server import ThreadedMotoServer

import modfs

URL = "s3://demo/stdlib.zip"
LIBRARY = Path(sysconfig.get_path("stdlib"))


def store_archive() -> list[str]:
    sources = [*LIBRARY.glob("*.py"), *LIBRARY.glob("*/*.py")]
    with modfs.open(URL, "wb") as file, zipfile.ZipFile(file, "w", strict_timestamps=False) as out:
        for source in sorted(sources):
            out.write(source, source.relative_to(LIBRARY))
        return out.namelist()


def read_members(label: str, names: list[str]) -> None:
    before = modfs.stats()
    with modfs.open(URL, "rb") as file, zipfile.ZipFile(file) as archive:
        for name in names:
            if archive.read(name) != (LIBRARY / name).read_bytes():
                raise SystemExit(f"{name} came back different")
    after = modfs.stats()
    print(
        f"{label}: {after.requests - before.requests:3} requests,"
        f" {after.bytes_fetched - before.bytes_fetched:10,} bytes fetched,"
        f" {after.hits - before.hits:3} cache hits"
    )


def main() -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        os.environ.update(
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            AWS_ACCESS_KEY_ID="demo",
            AWS_SECRET_ACCESS_KEY="demo",
            AWS_DEFAULT_REGION="us-east-1",
            AWS_EC2_METADATA_DISABLED="true",
            AWS_CONFIG_FILE=os.devnull,
            no_proxy="127.0.0.1",
        )
        boto3.client("s3").create_bucket(Bucket="demo")
        names = store_archive()
        print(f"Stored {URL}: {len(names)} members, {modfs.stat(URL).size:,} bytes.")
        chosen = random.Random(0).sample(names, 200)
        print(f"Reading {len(chosen)} of them at random with zipfile, and checking each:")
        read_members("cold", chosen)
        read_members("warm", chosen)
    finally:
        server.stop()


if __name__ == "__main__":
    main()
