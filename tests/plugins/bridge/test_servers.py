"""The bridge on real FTP and SFTP servers, whose files the tests also reach directly."""

import io
import multiprocessing
import os
import random
import stat
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest

import modfs
from tests.plugins.bridge.servers import PASSWORD

DATA = random.Random(0).randbytes(1_500_000)


class Place(NamedTuple):
    fs: modfs.FileSystem
    url: str
    folder: Path

    def settled(self, name, data, mtime=1_600_000_000):
        (self.folder / name).write_bytes(data)
        os.utime(self.folder / name, (mtime, mtime))
        return f"{self.url}/{name}"

    def downloads(self):
        log = (self.folder.parents[1] / "commands.log").read_text()
        return log.count(f"RETR /{self.folder.name}/")


@pytest.fixture(params=["ftp", "old-ftp", "sftp"])
def place(request, start_server):
    server = start_server(request.param)
    (folder := server.folder / uuid.uuid4().hex).mkdir()
    with modfs.FileSystem(options=server.options) as fs:
        yield Place(fs, f"{server.url}/{folder.name}", folder)


def only(*kinds):
    return pytest.mark.parametrize("place", kinds, indirect=True)


def test_it_claims_only_what_it_can_keep(place):
    assert place.fs.abilities(place.url) == {
        "read",
        "list",
        "directories",
        "write",
        "atomic_rename",
    }
    url = place.settled("a", b"old")
    for refused in (
        lambda: place.fs.open(url + "2", "xb"),
        lambda: place.fs.open(url, "ab"),
        lambda: place.fs.rename(url, url + "2", overwrite=False),
    ):
        with pytest.raises(io.UnsupportedOperation):
            refused()
    assert {file.name: file.read_bytes() for file in place.folder.iterdir()} == {"a": b"old"}


def test_a_settled_file_is_downloaded_once(place):
    url = place.settled("a", DATA)
    assert place.fs.read_bytes(url) == place.fs.read_bytes(url) == DATA
    assert place.fs.stats().bytes_fetched == len(DATA)


@only("ftp")
def test_small_reads_share_few_downloads(place):
    with place.fs.open(place.settled("a", DATA), "rb") as file:
        assert b"".join(iter(lambda: file.read(1000), b"")) == DATA
    assert 1 < place.downloads() < 15


def test_a_fresh_file_is_never_served_from_the_cache(place):
    (file := place.folder / "a").write_bytes(b"old")
    now = file.stat().st_mtime
    assert place.fs.read_bytes(place.settled("a", b"old", now)) == b"old"
    assert place.fs.read_bytes(place.settled("a", b"new", now)) == b"new"


def test_changes_from_outside_are_seen_at_once(place):
    url = place.settled("a", b"old")
    assert (place.fs.listdir(place.url), place.fs.read_bytes(url)) == (["a"], b"old")
    place.settled("a", b"new", 1_600_000_001)
    place.settled(".b", b"")
    assert (place.fs.listdir(place.url), place.fs.read_bytes(url)) == ([".b", "a"], b"new")


def test_an_open_file_never_mixes_versions(place):
    place.fs.configure(
        readahead=False, options={"sftp": {"look_for_keys": False, "allow_agent": False}}
    )
    with place.fs.open(place.settled("a", DATA), "rb") as file:
        (place.folder / "a").write_bytes(DATA[::-1])
        file.seek(1_000_000)
        with pytest.raises(modfs.FileChangedError):
            file.read(10)


def read_in_child(fs, url):
    fs.drop_cache()
    assert fs.read_bytes(url) == DATA


def test_threads_and_a_child_use_connections_of_their_own(place):
    url = place.settled("a", DATA)
    assert place.fs.read_ranges(url, [(5, 9)]) == [DATA[5:9]]
    child = multiprocessing.get_context("fork").Process(target=read_in_child, args=(place.fs, url))
    child.start()

    def round_trip(number):
        place.fs.write_bytes(f"{url}{number}", DATA[number:9000])
        return place.fs.read_bytes(f"{url}{number}") == DATA[number:9000]

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(round_trip, range(16)))
    child.join()
    assert (child.exitcode, place.fs.stats().retries) == (0, 0)


@only("ftp", "sftp")
def test_a_private_file_stays_private(place):
    url = place.settled("a", b"old")
    (place.folder / "a").chmod(0o600)
    place.fs.write_bytes(url, DATA)
    assert stat.S_IMODE((place.folder / "a").stat().st_mode) == 0o600
    assert (place.folder / "a").read_bytes() == DATA


def test_links_are_read_through_but_never_emptied(place):
    (place.folder / "kept").mkdir()
    (place.folder / "tree").mkdir()
    place.settled("kept/a", b"longer than the name of the link")
    (place.folder / "tree/to file").symlink_to("../kept/a")
    (place.folder / "tree/to dir").symlink_to("../kept")
    found = list(place.fs.find(f"{place.url}/tree"))
    assert [(entry.name, entry.size) for entry in found] == [("to file", 32)]
    assert found[0].read_bytes() == b"longer than the name of the link"
    place.fs.rmtree(f"{place.url}/tree")
    assert (os.listdir(place.folder), os.listdir(place.folder / "kept")) == (["kept"], ["a"])


@only("ftp", "old-ftp")
def test_a_forbidden_directory_is_not_an_empty_one(place):
    (place.folder / "forbidden").mkdir()
    with pytest.raises(PermissionError):
        place.fs.listdir(f"{place.url}/forbidden")


@only("ftp")
def test_a_refused_write_leaves_the_old_file_and_nothing_else(place):
    with pytest.raises(PermissionError):
        place.fs.write_bytes(place.settled("forbidden", b"old"), b"new")
    assert [file.read_bytes() for file in place.folder.iterdir()] == [b"old"]


@only("sftp")
def test_a_piece_that_the_server_refuses_fails_the_write(place):
    with pytest.raises(OSError, match="No space"):
        place.fs.write_bytes(place.settled("a", b"old"), b"no room" + DATA)
    assert [file.read_bytes() for file in place.folder.iterdir()] == [b"old"]


@only("ftp")
def test_a_dropped_connection_is_made_again(place):
    assert place.fs.read_bytes(place.settled("flaky", b"abc")) == b"abc"
    assert place.fs.stats().retries == 2


@only("ftp", "sftp")
def test_a_wrong_password_is_refused_and_not_shown(place):
    with pytest.raises(PermissionError) as caught:
        place.fs.exists(place.url.replace(PASSWORD, "letmein"))
    assert "letmein" not in str(caught.value)


@only("ftp")
def test_a_login_is_percent_encoded_or_given_as_options(place):
    address = place.settled("a", b"abc").partition("@")[2]
    assert place.fs.read_bytes(f"FTP://a%40b:p%2Fw%23%3F@{address}") == b"abc"
    with modfs.FileSystem(options={"ftp": {"username": "a@b", "password": "p/w#?"}}) as fs:
        assert fs.read_bytes(f"ftp://{address}") == b"abc"
    with pytest.raises(ValueError, match="percent-encoded") as caught:
        place.fs.read_bytes(f"ftp://user:sec/ret@{address}")
    assert "sec" not in str(caught.value)


@only("ftp")
def test_a_line_break_in_a_name_is_no_command(place):
    url = place.settled("a", b"abc")
    with pytest.raises(OSError, match="line break"):
        place.fs.write_bytes(f"{place.url}/b\r\nDELE {place.folder.name}", b"")
    assert place.fs.read_bytes(url) == b"abc"


def test_what_a_killed_writer_left_is_hidden_and_removable(place):
    place.settled(".modfs-tmp-0123", b"half")
    assert place.fs.listdir(place.url) == []
    place.fs.rmdir(place.url)
    assert not place.folder.exists()
