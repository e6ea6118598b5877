import asyncio
import threading

import pytest

import modfs
from modfs import aio
from tests.faults.support import eventually
from tests.support.proxy import Proxy

LARGE = bytes(24 << 20)


@pytest.fixture
def link(s3, minio_server):
    with Proxy(minio_server.url, stall=0.4) as proxy:
        modfs.configure(options={"s3": {"endpoint_url": proxy.url}})
        yield proxy


def cancel_at(link, wanted, coroutine):
    """Runs `coroutine`, and cancels it while its first wanted request is held up."""

    async def run():
        task, loop, met = asyncio.create_task(coroutine), asyncio.get_running_loop(), []

        def fault(request):
            if not met and wanted(request):
                met.append(request)
                loop.call_soon_threadsafe(task.cancel)
                return "stall"
            return None

        link.conditions.fault = fault
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(run())


async def write_at_once(url, folder):
    await aio.write_bytes(url, LARGE)


async def write_to_a_file(url, folder):
    async with aio.open(url, "wb") as file:
        await file.write(LARGE)


async def copy_a_file(url, folder):
    (folder / "source").write_bytes(LARGE)
    await aio.copy(folder / "source", url)


@pytest.mark.parametrize("write", [write_at_once, write_to_a_file, copy_a_file])
def test_a_cancelled_upload_leaves_the_old_file_and_no_parts(
    s3, link, minio_server, tmp_path, write
):
    modfs.write_bytes(url := f"{s3}/a", b"old")
    cancel_at(link, lambda request: "partNumber" in request.target, write(url, tmp_path))
    assert modfs.stat(url).size == 3
    assert "Uploads" not in minio_server.outside.list_multipart_uploads(Bucket=s3[5:])


def test_a_write_that_was_already_sent_cannot_land_after_the_next(s3, link):
    cancel_at(link, lambda request: True, aio.write_bytes(url := f"{s3}/a", b"first"))
    assert modfs.read_bytes(url) == b"first"


def test_a_cancelled_write_many_starts_no_more(tmp_path):
    async def run():
        loop, cancelled = asyncio.get_running_loop(), threading.Event()

        def cancel():
            task.cancel()
            loop.call_later(0.01, cancelled.set)

        def pairs():
            yield tmp_path / "a", b""
            eventually((tmp_path / "a").exists)  # or that write might be called off too
            loop.call_soon_threadsafe(cancel)
            cancelled.wait()
            yield tmp_path / "b", b""

        task = asyncio.create_task(aio.write_many(pairs()))
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(run())
    assert modfs.listdir(tmp_path) == ["a"]


def test_a_cancelled_call_does_not_wait_for_its_thread():
    started, release = threading.Event(), threading.Event()

    async def run():
        task = asyncio.create_task(aio.call(lambda: (started.set(), release.wait())))
        await aio.call(started.wait)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(run())
    release.set()


def test_a_file_is_closed_by_a_cancelled_read(s3, link):
    modfs.write_bytes(url := f"{s3}/a", bytes(4 << 20))
    file = asyncio.run(aio.open(url, "rb"))
    asyncio.run(file.seek(3 << 20))
    cancel_at(link, lambda request: True, file.read(10))
    with pytest.raises(ValueError, match="cancelled"):
        asyncio.run(file.read(10))


def test_close_says_that_a_cancelled_write_was_lost(tmp_path):
    async def run():
        async with aio.open(tmp_path / "a", "wb") as file:
            task = asyncio.create_task(file.write(bytes(1 << 20)))
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])

    with pytest.raises(ValueError, match="discarded"):
        asyncio.run(run())
    assert not list(tmp_path.iterdir())
