"""A store of keys in memory that records each request, for tests that count them."""

import bisect
import threading
import time
import uuid

import modfs
from modfs import Chunk, Info, Page, Traits


class KeyStore:
    """The files and the record of requests. `filesystem()` reaches it as `keys://host/`."""

    def __init__(self, page_size=1000, latency=0.0):
        self.page_size, self.latency = page_size, latency
        self.files, self._sorted = {}, None
        # (path, start, stop) of each read that sent bytes, and the paths of those that did not.
        self.reads, self.revalidations, self.scans = [], [], []
        # Called with (path, start, stop) before each read.
        self.before_read = None

    def put(self, path, data):
        self.files[path], self._sorted = (bytes(data), uuid.uuid4().hex), None
        return f"keys://host/{path}"

    def keys(self):
        self._sorted = self._sorted or sorted(self.files)
        return self._sorted

    @property
    def bytes_read(self):
        return sum(stop - start for _, start, stop in self.reads)

    def forget_requests(self):
        self.reads, self.revalidations, self.scans = [], [], []

    def filesystem(self, **settings):
        settings = {"cache_size": "512MiB", "options": {"keys": {"store": self}}} | settings
        return modfs.FileSystem(**settings)


class KeysBackend(modfs.Backend):
    traits = Traits(ordered=True)

    def __init__(self, root, store):
        self.store, self.lock = store, threading.Lock()

    def _file(self, path):
        if path not in self.store.files:
            raise FileNotFoundError(path)
        return self.store.files[path]

    def stat(self, path):
        data, version = self._file(path)
        return Info(path, len(data), 0.0, version)

    def read(self, path, start, stop, want):
        if self.store.before_read:
            self.store.before_read(path, start, stop)
        if self.store.latency:
            time.sleep(self.store.latency)
        data, version = self._file(path)
        if want.unless == version:
            self.store.revalidations.append(path)
            return None
        self.store.reads.append((path, start, max(start, min(stop, len(data)))))
        return Chunk(data[start:stop], len(data), version)

    def scan(self, query):
        with self.lock:
            self.store.scans.append(query)
            keys = self.store.keys()
        after, found = query.token or query.after, []
        at = max(bisect.bisect_right(keys, after), bisect.bisect_left(keys, query.prefix))
        while at < len(keys) and keys[at].startswith(query.prefix):
            if len(found) == min(query.limit or self.store.page_size, self.store.page_size):
                return Page(found, after)
            if query.shallow and (cut := keys[at].find("/", len(query.prefix)) + 1):
                found.append(Info(keys[at][:cut], is_dir=True))
                after = keys[at][:cut] + "\U0010ffff"
                at = bisect.bisect_right(keys, after)
            else:
                found.append(self.stat(after := keys[at])._replace(is_dir=after.endswith("/")))
                at += 1
        return Page(found)

    def write(self, path, data, options):
        self.store.put(path, data)
        return self.store.files[path][1]

    def delete(self, path, version):
        self.store.files.pop(path, None)
        self.store._sorted = None


modfs.register("keys", KeysBackend)
