"""fsspec's coroutines, which zarr and others call. Each runs its blocking twin on a worker."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from modfs import aio
from modfs.aio.calls import call, change, iterate
from modfs.fsspec.options import for_writing
from modfs.fsspec.transfers import Transfers


def _awaited(
    name: str, run: Callable[..., Awaitable[Any]] = call
) -> Callable[..., Coroutine[Any, Any, Any]]:
    async def method(self: Transfers, /, *args: Any, **kwargs: Any) -> Any:
        return await run(getattr(self, name), *args, **kwargs)

    return method


class Adapter(Transfers):
    """An fsspec filesystem that modfs serves."""

    _cat = _awaited("cat")
    _cat_file = _awaited("cat_file")
    _cat_ranges = _awaited("cat_ranges")
    _du = _awaited("du")
    _exists = _awaited("exists")
    _expand_path = _awaited("expand_path")
    _find = _awaited("find")
    _glob = _awaited("glob")
    _info = _awaited("info")
    _isdir = _awaited("isdir")
    _isfile = _awaited("isfile")
    _ls = _awaited("ls")
    _size = _awaited("size")
    _sizes = _awaited("sizes")

    _copy = _awaited("copy", change)
    _cp_file = _awaited("cp_file", change)
    _get = _awaited("get", change)
    _get_file = _awaited("get_file", change)
    _makedirs = _awaited("makedirs", change)
    _mkdir = _awaited("mkdir", change)
    _mv_file = _awaited("mv", change)
    _pipe = _awaited("pipe", change)
    _pipe_file = _awaited("pipe_file", change)
    _put = _awaited("put", change)
    _put_file = _awaited("put_file", change)
    _rm = _awaited("rm", change)
    _rm_file = _awaited("rm_file", change)

    def _walk(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        # Step by step, so that the caller can prune each list of directories.
        return iterate(partial(self.walk, *args, **kwargs), seconds=0)

    async def open_async(self, path: Any, mode: str = "rb", **kwargs: Any) -> Any:
        if "b" not in mode or kwargs.pop("compression", None):
            raise ValueError("open_async takes only binary modes, and no compression")
        how = {} if mode == "rb" else {"parents": True, **for_writing(kwargs)}
        return await aio.FileSystem(self.modfs).open(self._url(path), mode, **how)  # type: ignore[call-overload]
