"""The right bytes, in few requests, from servers of every kind."""

import io
import os
import random
import time
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modfs.errors import FileChangedError
from tests.support.cloud_stub import Refusal
from tests.support.web import WebStub

DATA = random.Random(1).randbytes((3 << 20) + 5)
OTHER = DATA[::-1]
QUIRKS = [
    "",
    "no_ranges",
    "no_ranges no_length",
    "no_ranges no_length no_validator",
    "no_length",
    "no_total",
    "no_total no_length",
    "no_validator",
    "weak_etag",
    "short_ranges",
    "range_as_200",
]


@pytest.mark.parametrize("quirks", QUIRKS)
def test_any_server_gives_the_files_bytes(fs, quirks):
    places = st.integers(0, 400_000) | st.sampled_from([1 << 17, 300_000])

    @settings(max_examples=12)
    @given(st.sampled_from([0, 1, 1 << 17, 300_000]), st.lists(st.tuples(places, places)))
    def check(size, ranges):
        url, data = stub.seed(f"{stub.url}/{size}", DATA[:size]), DATA[:size]
        fs.drop_cache(url)
        assert fs.read_ranges(url, ranges) == [data[start:stop] for start, stop in ranges]
        fs.drop_cache(url)
        with fs.open(url, "rb") as file:
            for start, length in ranges:
                file.seek(start)
                assert file.read(length) == data[start : start + length]
            assert file.seek(0, os.SEEK_END) == size
        assert (fs.stat(url).size, fs.read_bytes(url)) == (size, data)

    with WebStub(*quirks.split()) as stub:
        check()


def test_a_server_that_ignores_ranges_is_read_in_one_pass(fs, python_server):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for number in range(30):
            archive.writestr(str(number), DATA[number : number + 100_000])
    url = python_server.seed(f"{python_server.url}/archive.zip", buffer.getvalue())
    with fs.open(url, "rb") as file, zipfile.ZipFile(file) as archive:
        for number in (20, 3, 29, 0):
            assert archive.read(str(number)) == DATA[number : number + 100_000]
    assert (fs.stats().requests, fs.stats().bytes_fetched) == (1, len(buffer.getvalue()))


def test_a_header_is_read_without_the_rest(fs, python_server):
    with fs.open(python_server.seed(f"{python_server.url}/large", DATA), "rb") as file:
        assert file.read(10) == DATA[:10]
    assert fs.stats().bytes_fetched < len(DATA) / 4


def cutting_first_reply(stub, then=lambda: None):
    def before(call):
        call.cut = len(stub.log) == 1
        if not call.cut:
            then()

    stub.before = before
    return stub.seed(f"{stub.url}/file", DATA)


@pytest.mark.parametrize("quirks", QUIRKS[:4])
def test_a_cut_reply_is_resumed(fs, quirks):
    with WebStub(*quirks.split()) as stub:
        assert fs.read_bytes(cutting_first_reply(stub)) == DATA
    assert fs.stats().retries == 1


def test_a_server_may_heed_ranges_only_once_it_has_the_file(fs):
    """As a CDN does."""
    with WebStub("no_ranges") as stub:
        url = cutting_first_reply(stub, then=lambda: setattr(stub, "quirks", ()))
        assert fs.read_bytes(url) == DATA
        assert len(stub.log) == 2


@pytest.mark.parametrize("quirks", QUIRKS[1:4])
def test_a_cut_reply_is_never_finished_from_another_version(fs, quirks):
    with WebStub(*quirks.split()) as stub:
        url = cutting_first_reply(stub, then=lambda: stub.seed(url, OTHER))
        with fs.open(url, "rb") as file, pytest.raises(FileChangedError):
            file.read()


@pytest.mark.parametrize("quirks", QUIRKS[:4])
def test_a_forked_child_reads_on(fs, quirks):
    with WebStub(*quirks.split()) as stub, fs.open(stub.seed(f"{stub.url}/f", DATA), "rb") as file:
        assert file.read(10) == DATA[:10]
        if not (child := os.fork()):
            try:
                os._exit(file.read() != DATA[10:])
            finally:
                os._exit(2)
        assert file.read() == DATA[10:]
        assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("route", ["", "/dated", "/compressed"])
class TestNginx:
    @pytest.fixture
    def publish(self, nginx, route, request):
        name = f"/{request.node.originalname}-{route[1:]}"

        def publish(data, mtime=None):
            nginx.seed(nginx.url + name, data, mtime)
            return nginx.url + route + name

        return publish

    def test_a_range_costs_only_its_blocks(self, fs, publish):
        assert fs.read_ranges(publish(DATA), [(2 << 20, (2 << 20) + 9)]) == [DATA[2 << 20 :][:9]]
        assert (fs.stats().requests, fs.stats().bytes_fetched) == (1, 16 << 10)

    def test_an_unchanged_file_is_not_fetched_again(self, fs, publish):
        url = publish(b"data")
        assert [fs.read_bytes(url), fs.read_bytes(url)] == [b"data", b"data"]
        assert (fs.stats().requests, fs.stats().bytes_fetched) == (2, 4)

    def test_a_file_that_was_set_back_is_seen(self, fs, publish):
        assert fs.read_bytes(publish(b"new", mtime=2000)) == b"new"
        assert fs.read_bytes(publish(b"old", mtime=1000)) == b"old"

    def test_a_second_write_within_one_second_is_seen(self, fs, publish):
        soon = time.time() + 3600
        assert fs.read_bytes(publish(b"one", soon)) == b"one"
        assert fs.read_bytes(url := publish(b"two", soon)) == b"two"
        assert fs.stat(url).version is None

    @pytest.mark.parametrize("age", [3600, -3600], ids=["old", "new"])
    def test_an_open_file_never_mixes_versions(self, fs, publish, age):
        with fs.open(publish(DATA, time.time() - age), "rb") as file:
            publish(OTHER, time.time() - age + 1)
            with pytest.raises(FileChangedError):
                file.read()


def test_a_file_that_grows_old_while_it_is_open_is_the_same_file(fs, stub):
    def dated(call):
        status, headers, body = stub.route(call)
        day = "Mon, 01 Jan 2024 00:00"
        now = "00" if len(stub.log) == 1 else "59"
        return (
            status,
            headers | {"Last-Modified": f"{day}:00 GMT", "Date": f"{day}:{now} GMT"},
            body,
        )

    stub.before = dated
    with fs.open(url := stub.seed(f"{stub.url}/file", DATA), "rb") as file:
        assert (file.read(), file.version) == (DATA, None)
    assert fs.stat(url).version


def test_a_file_that_is_stored_compressed_comes_as_it_is_stored(fs, stub):
    stub.before = lambda call: (200, {"Content-Encoding": "gzip"}, b"stored")
    assert fs.read_bytes(f"{stub.url}/file.gz") == b"stored"
    assert stub.log[0].headers["accept-encoding"] == "identity"


@pytest.mark.parametrize(
    ("status", "headers"),
    [(202, {}), (304, {}), (416, {}), (302, {}), (206, {"Content-Range": "bytes 1-4/5"})],
)
def test_a_reply_that_is_not_the_file_is_an_error(fs, stub, status, headers):
    stub.before = lambda call: (status, headers, b"" if status == 304 else b"page")
    with pytest.raises(OSError, match=rf"{status}|another range"):
        fs.read_bytes(f"{stub.url}/file")


def test_only_not_found_makes_exists_false(fs, stub):
    statuses = iter([404, 410, 503, 404, 401, 403])

    def refuse(call):
        raise Refusal(next(statuses), "Why")

    stub.before = refuse
    assert [fs.exists(f"{stub.url}/file") for _ in range(3)] == [False] * 3
    for _ in range(2):
        with pytest.raises(PermissionError, match="Why"):
            fs.exists(f"{stub.url}/file")


@pytest.mark.parametrize("quirks", QUIRKS[:4])
def test_files_are_copied_and_read_together(fs, quirks, tmp_path):
    with WebStub(*quirks.split()) as stub:
        contents = [DATA[: 40**power] for power in range(5)]
        urls = [stub.seed(f"{stub.url}/{len(data)}", data) for data in contents]
        assert list(fs.read_many(urls)) == contents
        fs.copy(urls[-1], tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == contents[-1]
