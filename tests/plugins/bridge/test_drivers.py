"""Which of fsspec's drivers the bridge takes, and how it copes with their habits."""

import errno
import io
import sys
import zipfile

import fsspec
import pyarrow.fs
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper
from fsspec.implementations.local import LocalFileSystem

import modfs

registries = sys.modules["fsspec.registry"]


@pytest.fixture
def offer(monkeypatch):
    return lambda scheme, driver: monkeypatch.setitem(registries._registry, scheme, driver)


class ArrowLocal(ArrowFSWrapper):
    """The wrapper that serves hdfs://, over local files."""

    protocol = "arrowlocal"

    def __init__(self):
        super().__init__(pyarrow.fs.LocalFileSystem())


def test_the_wrapper_of_hdfs_reads_writes_and_spares_full_directories(offer, tmp_path):
    offer("arrowlocal", ArrowLocal)
    fs, url = modfs.FileSystem(block_size=4096, readahead=False), f"arrowlocal://{tmp_path}"
    fs.write_bytes(f"{url}/d/a?b#c", data := bytes(range(256)) * 999, parents=True)
    assert (tmp_path / "d/a?b#c").read_bytes() == fs.read_bytes(f"{url}/d/a?b#c") == data
    assert fs.read_ranges(f"{url}/d/a?b#c", [(9000, 9003)]) == [data[9000:9003]]
    with pytest.raises(OSError) as caught:
        fs.rmdir(f"{url}/d")
    assert (caught.value.errno, fs.listdir(f"{url}/d")) == (errno.ENOTEMPTY, ["a?b#c"])


def test_a_driver_that_cannot_rename_is_read_only(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("top.txt", "1")
        archive.writestr("d/b.txt", "22")
    fs = modfs.FileSystem(options={"zip": {"fo": str(tmp_path / "a.zip")}})
    found = {entry.url: entry.read_bytes() for entry in fs.find("zip://")}
    assert found == {"zip://d/b.txt": b"22", "zip://top.txt": b"1"}
    with pytest.raises(io.UnsupportedOperation):
        fs.write_bytes("zip://top.txt", b"")


def test_a_file_is_not_moved_onto_itself_under_another_scheme(tmp_path):
    (tmp_path / "a").write_bytes(b"abc")
    modfs.rename(f"local://{tmp_path}/a", tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == b"abc"


def test_a_rename_that_quietly_does_nothing_fails_the_write(offer, tmp_path):
    class Stubborn(LocalFileSystem):
        _strip_protocol = classmethod(lambda cls, path: path.removeprefix("stubborn://"))

        def mv(self, source, target):
            return False

    offer("stubborn", Stubborn)
    with pytest.raises(io.UnsupportedOperation):
        modfs.FileSystem().write_bytes(f"stubborn://{tmp_path}/a", b"abc")
    assert list(tmp_path.iterdir()) == []


class Listed(fsspec.AbstractFileSystem):
    """Caches its listings and ignores ranges."""

    protocol = "listed"

    def __init__(self, files):
        super().__init__()
        self.files = files

    def ls(self, path, detail=True):
        found = [
            {"name": name, "type": "file", "size": len(data), "ETag": str(hash(data))}
            for name, data in self.files.items()
            if not path
        ]
        return self.dircache.setdefault(path, found)

    def cat_file(self, path, start=None, end=None):
        return self.files[path]


def test_a_drivers_cache_and_ignored_ranges_do_not_show(offer):
    offer("listed", Listed)
    files = {"a": bytes(range(256)) * 99}
    fs = modfs.FileSystem(block_size=4096, options={"listed": {"files": files}})
    assert fs.read_ranges("listed://a", [(9000, 9003)]) == [files["a"][9000:9003]]
    files.update(a=b"new", b=b"")
    assert (fs.listdir("listed://"), fs.read_bytes("listed://a")) == (["a", "b"], b"new")
    assert not Listed._cache


def test_settings_in_a_url_without_a_host_are_not_dropped(offer):
    class Branching(Listed):
        _get_kwargs_from_urls = staticmethod(lambda url: {"ref": "main"} if "@" in url else {})

    offer("listed", Branching)
    with pytest.raises(io.UnsupportedOperation, match="Give ref as options"):
        modfs.FileSystem(options={"listed": {"files": {}}}).exists("listed://main@a")


def test_a_missing_driver_names_its_package(monkeypatch):
    known = {"class": "no_such_package.FileSystem", "err": "Install nosuch to use it"}
    monkeypatch.setitem(registries.known_implementations, "nosuch", known)
    with pytest.raises(modfs.PluginError, match="Install nosuch to use it"):
        modfs.exists("nosuch://a")


def test_caching_wrappers_are_not_served():
    with pytest.raises(modfs.PluginError, match="no plugin serves"):
        modfs.exists("simplecache://a")


def test_modfs_in_a_drivers_place_does_not_lead_back_to_itself(offer, tmp_path):
    offer("local", type("Adapter", (fsspec.AbstractFileSystem,), {"__module__": "modfs.fsspec"}))
    assert modfs.FileSystem().isdir(f"local://{tmp_path}")
