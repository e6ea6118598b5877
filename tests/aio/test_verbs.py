import asyncio
import contextvars
import inspect
import multiprocessing
import threading

import pytest

import modfs
from modfs import aio


def test_every_verb_of_the_facade_is_offered():
    instant = {"abilities", "close", "configure", "drop_cache", "stats"}
    instant |= {"locate", "settings", "with_settings"}
    verbs = {name for name in vars(modfs.FileSystem) if name[0] != "_"} - instant
    assert verbs <= set(aio.__all__)
    for verb in verbs:
        offered, plain = (inspect.signature(getattr(m, verb)) for m in (aio, modfs))
        assert offered.parameters.keys() == plain.parameters.keys(), verb


def test_a_tour(root):
    async def tour():
        await aio.makedirs(f"{root}/d/sub")
        version = await aio.write_bytes(f"{root}/d/a", b"0123456789")
        assert (await aio.stat(f"{root}/d/a")).version == version
        with pytest.raises(modfs.FileChangedError):
            await aio.write_text(f"{root}/d/a", "x", if_version="other")
        await aio.write_many([(f"{root}/d/sub/{n}", n.encode()) for n in "xy"])
        assert await aio.read_ranges(f"{root}/d/a", [(1, 3), (-2, None)]) == [b"12", b"89"]
        assert [entry.name async for entry in aio.find(f"{root}/d")] == ["a", "x", "y"]
        assert await aio.glob(f"{root}/d/*/x") == [f"{root}/d/sub/x"]
        copied = []
        await aio.copytree(f"{root}/d", f"{root}/e", progress=copied.append)
        assert sum(copied) == 12
        await aio.rename(f"{root}/e/a", f"{root}/e/b")
        await aio.rmtree(f"{root}/d")
        assert await aio.listdir(f"{root}/e") == ["b", "sub"]
        assert await aio.read_text(modfs.Path(root, "e/b")) == "0123456789"
        assert not await aio.exists(f"{root}/d")

    asyncio.run(tour())


def test_an_iterator_raises_after_the_items_before_the_error(root):
    modfs.write_bytes(f"{root}/a", b"a")
    seen = []

    async def read():
        async for data in aio.read_many([f"{root}/a", f"{root}/a", f"{root}/missing"]):
            seen.append(data)

    with pytest.raises(FileNotFoundError):
        asyncio.run(read())
    assert seen == [b"a", b"a"]


def test_a_walk_can_be_pruned(root):
    modfs.write_many([(f"{root}/{name}/deep/file", b"") for name in "ab"], parents=True)

    async def walk():
        visited = []
        async for url, directories, _ in aio.walk(root):
            visited.append(url.removeprefix(root).rstrip("/"))
            directories[:] = [name for name in directories if name != "a"]
        return visited

    assert asyncio.run(walk()) == ["", "/b", "/b/deep"]


def test_a_hundred_calls_run_at_once():
    everyone = threading.Barrier(100, timeout=60)

    async def meet():
        return await asyncio.gather(*(aio.call(everyone.wait) for _ in range(100)))

    assert sorted(asyncio.run(meet())) == list(range(100))


def test_a_call_sees_the_context_of_its_task():
    request = contextvars.ContextVar("request")

    async def handle():
        request.set(7)
        return await aio.call(request.get)

    assert asyncio.run(handle()) == 7


def read_and_compare(url, expected):
    assert asyncio.run(aio.read_bytes(url)) == expected


def test_any_loop_thread_or_forked_child(s3):
    modfs.write_bytes(url := f"{s3}/a", b"a")
    read_and_compare(url, b"a")
    read_and_compare(url, b"a")
    asyncio.run(asyncio.to_thread(read_and_compare, url, b"a"))
    child = multiprocessing.get_context("fork").Process(target=read_and_compare, args=(url, b"a"))
    child.start()
    child.join()
    assert child.exitcode == 0


def test_a_filesystem_of_ones_own(minio_server):
    fs = modfs.FileSystem(options={"s3": minio_server.options})
    asyncio.run(aio.FileSystem(fs).write_bytes(f"s3://{minio_server.new_bucket()}/a", b"abc"))
    assert fs.stats().bytes_written == 3
