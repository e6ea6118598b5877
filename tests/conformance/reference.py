"""A correct store of keys in memory, with every ability: what the faulty backends deviate from."""

import base64
import hashlib
import itertools
import threading
import time

from modfs import Backend, Chunk, FileChangedError, Info, Page, Traits, Upload


class Parts(Upload):
    def __init__(self, backend, path, options):
        self.backend, self.path, self.options, self.parts = backend, path, options, {}

    def part(self, number, data):
        self.parts[str(number)] = bytes(data)
        return str(number)

    def copy_part(self, number, source, start, stop):
        return self.part(number, self.backend.pinned(source)[start:stop])

    def commit(self, receipts):
        if not self.parts:
            raise FileNotFoundError("no such upload")
        version = self.backend.put(self.path, self.joined(receipts), self.options)
        self.parts = {}
        return version

    def joined(self, receipts):
        return b"".join(self.parts[receipt] for receipt in receipts)

    def abort(self):
        self.parts = {}


class Keys(Backend):
    traits = Traits(
        process_local=True,
        ordered=True,
        exclusive_create=True,
        compare_and_swap=True,
        metadata=True,
        old_versions=True,
        max_path_bytes=1024,
    )
    page_size = 1000
    parts = Parts

    def __init__(self, root):
        self.files, self.lock, self.counter = {}, threading.RLock(), itertools.count(100)

    def get(self, path):
        try:
            return self.files[path]
        except KeyError:
            raise FileNotFoundError from None

    def put(self, path, data, options):
        with self.lock:
            self.check(path, options)
            info = self.describe(path, data, options)
            self.files[path] = data, info
            return info.version

    def check(self, path, options):
        _, old = self.files.get(path, (None, None))
        if options.must_not_exist and old:
            raise FileExistsError
        if options.if_version and not (old and old.version == options.if_version):
            raise FileChangedError

    def describe(self, path, data, options):
        return Info(
            path,
            len(data),
            time.time(),
            str(next(self.counter)),
            is_dir=path.endswith("/"),
            content_type=options.content_type,
            metadata=dict(options.metadata),
            write_id=options.write_id,
            md5=hashlib.md5(data).hexdigest(),
        )

    def pinned(self, source):
        data, info = self.get(source.info.path)
        if info.version != source.info.version:
            raise FileChangedError
        return data

    def stat(self, path):
        info = self.get(path)[1]
        return info._replace(metadata=dict(info.metadata))

    def read(self, path, start, stop, want):
        data, info = self.get(path)
        if want.version_id not in (None, info.version):
            raise FileNotFoundError
        if want.version not in (None, info.version):
            raise FileChangedError
        if want.unless and want.unless == info.version:
            return None
        return Chunk(data[start:stop], len(data), info.version)

    def matches(self, path, prefix):
        return path.startswith(prefix)

    def listed(self, query):
        found = {}
        for path, (_, info) in self.files.copy().items():
            if self.matches(path, query.prefix):
                if query.shallow and (cut := path.find("/", len(query.prefix)) + 1):
                    info = Info(path[:cut], is_dir=True)
                found[info.path] = info
        return [found[path] for path in sorted(found) if path > (query.token or query.after)]

    def scan(self, query):
        found, size = self.listed(query), min(query.limit or self.page_size, self.page_size)
        return Page(found[:size], found[size - 1].path if len(found) > size else None)

    def write(self, path, data, options):
        return self.put(path, bytes(data), options)

    def upload(self, path, options):
        return self.parts(self, path, options)

    def copy(self, source, path, options):
        return self.put(path, self.pinned(source), options)

    def delete(self, path, version):
        with self.lock:
            if version and version != self.get(path)[1].version:
                raise FileChangedError
            self.files.pop(path, None)

    def delete_many(self, paths):
        for path in paths:
            self.files.pop(path, None)
        return {}

    def presign(self, path, expires):
        return "data:;base64," + base64.b64encode(self.get(path)[0]).decode()


def without(base, *methods, **traits):
    """`base` with some methods taken away and some traits changed."""
    changed = Traits(**vars(base.traits) | traits)
    removed = {name: getattr(Backend, name) for name in methods}
    return type(base.__name__, (base,), {"traits": changed, **removed})
