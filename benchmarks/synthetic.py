"""Stores that answer at once, for timing the layers above a backend."""

from bisect import bisect_left, bisect_right

import modfs

PAGE = 1000


def one_file(content):
    """The URL of a file that is read through the block cache, as a remote one is."""

    class OneFile(modfs.Backend):
        def stat(self, path):
            return modfs.Info(path, len(content), version="1")

        def read(self, path, start, stop, want):
            if want.unless == "1":
                return None
            return modfs.Chunk(content[start:stop], len(content), "1")

    modfs.register(scheme := f"file{len(content)}", OneFile)
    return f"{scheme}://host/file"


def many_keys(count):
    """The URL of a directory of `count` files, whose names are computed and never stored."""

    def key(number):
        return f"data/{number // 5000:04}/part-{number:08}.bin"

    class ManyKeys(modfs.Backend):
        traits = modfs.Traits(ordered=True)

        def stat(self, path):
            raise FileNotFoundError(path)

        def read(self, path, start, stop, want):
            raise FileNotFoundError(path)

        def scan(self, query):
            first = max(
                bisect_left(range(count), query.prefix, key=key),
                bisect_right(range(count), query.token or query.after, key=key),
            )
            names = map(key, range(first, min(count, first + PAGE)))
            page = [modfs.Info(n, 1, 0.0, "1") for n in names if n.startswith(query.prefix)]
            return modfs.Page(page, page[-1].path if len(page) == PAGE else None)

    modfs.register("keys", ManyKeys)
    return "keys://host/data"
