"""fsspec's calls that read and write bytes."""

import errno
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from fsspec.compression import compr
from fsspec.core import get_compression

from modfs.fsspec import options
from modfs.fsspec.base import in_parallel
from modfs.fsspec.listing import Listing, expand, is_several
from modfs.fsspec.readers import ReadingFile
from modfs.fsspec.writers import Deferred, WritingFile, WritingText
from modfs.opening import parse_mode
from modfs.reading.many import Range


class Content(Listing):
    def open(
        self,
        path: Any,
        mode: str = "rb",
        block_size: int | None = None,
        cache_options: Any = None,
        compression: str | None = None,
        **kwargs: Any,
    ) -> Any:
        kind, updates, binary = parse_mode(mode)
        text = {name: kwargs.pop(name, None) for name in ("encoding", "errors", "newline")}
        text["encoding"] = text["encoding"] or "utf-8"
        compression = get_compression(self._strip_protocol(path), compression)
        autocommit = kwargs.pop("autocommit", not self._intrans)
        binary_mode = kind + ("+b" if updates else "b")
        file = self._open(path, binary_mode, block_size, autocommit, **kwargs)
        if isinstance(file, ReadingFile):
            reader = compr[compression](file, mode="r")
            return reader if binary else io.TextIOWrapper(reader, **text)
        if not autocommit:
            self.transaction.files.append(Deferred(file))
        if compression:
            file.compress_with(partial(compr[compression], mode=kind))
        return file if binary else WritingText(file, **text)

    def _open(
        self,
        path: Any,
        mode: str = "rb",
        block_size: int | None = None,
        autocommit: bool = True,
        **kwargs: Any,
    ) -> ReadingFile | WritingFile:
        kind, updates, _ = parse_mode(mode)
        name, version_id = self._split_version(path, kwargs.pop("version_id", None))
        url = self._prefix + name
        pinned: dict[str, Any] = {"version_id": version_id} if version_id else {}
        if kind == "r" and not updates:
            pinned |= options.given({"if_version": kwargs.get("if_version")})
            reader = self.modfs.open(url, "rb", **pinned)
            return ReadingFile(self, name, reader, block_size or self.blocksize, version_id)
        # The store only refuses at the end, but fsspec promises to refuse at once.
        if kind == "x" and self.modfs.isfile(url):
            raise self._locate(name).error(errno.EEXIST)
        writer = self.modfs.open(url, mode, parents=True, **pinned, **options.for_writing(kwargs))
        return WritingFile(self, name, writer, mode, autocommit)

    def cat_file(
        self,
        path: Any,
        start: int | None = None,
        end: int | None = None,
        version_id: str | None = None,
        **_: Any,
    ) -> bytes:
        if not start and end is None and not (version_id or self.version_aware):
            return self.modfs.read_bytes(self._url(path))
        return self._read_ranges(path, [(start, end)], version_id)[0]

    def _read_ranges(
        self, path: Any, ranges: list[Range], version_id: str | None = None
    ) -> list[bytes]:
        name, version_id = self._split_version(path, version_id)
        if not version_id:
            return self.modfs.read_ranges(self._prefix + name, ranges)
        with self.open(name, version_id=version_id) as file:
            spans = (slice(*span).indices(file.size) for span in ranges)
            return [file._fetch_range(start, max(start, stop)) for start, stop, _ in spans]

    def cat_ranges(
        self,
        paths: list[Any],
        starts: Any,
        ends: Any,
        max_gap: int | None = None,
        on_error: str = "return",
        **_: Any,
    ) -> list[bytes | OSError]:
        if not is_several(paths):
            raise TypeError("cat_ranges takes a list of paths")
        starts, ends = (at if is_several(at) else [at] * len(paths) for at in (starts, ends))
        wanted: defaultdict[Any, dict[int, Range]] = defaultdict(dict)
        for index, (path, start, end) in enumerate(zip(paths, starts, ends, strict=True)):
            wanted[path][index] = start, end
        found: dict[int, bytes | OSError] = {}

        def read(path: Any) -> None:
            ranges = wanted[path]
            try:
                pieces = self._read_ranges(path, list(ranges.values()))
                found.update(zip(ranges, pieces, strict=True))
            except OSError as error:
                if on_error != "return":
                    raise
                found.update(dict.fromkeys(ranges, error))

        in_parallel(read, wanted)
        return [found[index] for index in range(len(paths))]

    def cat(
        self, path: Any, recursive: bool = False, on_error: str = "raise", **kwargs: Any
    ) -> Any:
        if on_error not in ("raise", "omit", "return"):
            raise ValueError(f"on_error must be 'raise', 'omit' or 'return', not {on_error!r}")
        found = expand(self, path, recursive, kwargs.get("maxdepth"))
        names = sorted(name for name, one in found.items() if not one or one["type"] == "file")
        start, end = kwargs.get("start"), kwargs.get("end")
        handling = "raise" if on_error == "raise" else "return"
        single = not is_several(path) and names == [self._strip_protocol(path)]
        if single and on_error == "raise":
            return self.cat_file(path, **kwargs)
        contents: Iterable[bytes | OSError]
        if start or end is not None or self.version_aware:
            contents = self.cat_ranges(names, start, end, on_error=handling)
        else:
            contents = self.modfs.read_many((self._prefix + name for name in names), handling)
        pairs = zip(names, contents, strict=True)
        if single:
            return next(pairs)[1]
        return {n: data for n, data in pairs if on_error != "omit" or isinstance(data, bytes)}

    def pipe_file(self, path: Any, value: Any, mode: str = "overwrite", **kwargs: Any) -> None:
        if overwrites(mode) and not self._intrans:
            how = options.for_writing(kwargs)
            self.modfs.write_bytes(self._url(path), value, parents=True, **how)
            return
        with self.open(path, "wb" if overwrites(mode) else "xb", **kwargs) as file:
            file.write(value)

    def pipe(self, path: Any, value: Any = None, **kwargs: Any) -> None:
        if not isinstance(path, Mapping):
            self.pipe_file(path, value, **kwargs)
        elif options.given(kwargs) or self._intrans:
            in_parallel(lambda name: self.pipe_file(name, path[name], **kwargs), path)
        else:
            pairs = ((self._url(name), data) for name, data in path.items())
            self.modfs.write_many(pairs, parents=True)

    def touch(self, path: Any, truncate: bool = True, **kwargs: Any) -> None:
        try:
            self.pipe_file(path, b"", "overwrite" if truncate else "create", **kwargs)
        except FileExistsError:
            raise io.UnsupportedOperation("modfs cannot change only a file's time") from None


def overwrites(mode: str) -> bool:
    if mode not in ("overwrite", "create"):
        raise ValueError(f"mode must be 'overwrite' or 'create', not {mode!r}")
    return mode == "overwrite"
