"""An open sees every finished write, an open file is one version, and the cache hides neither."""

from collections.abc import Callable
from contextlib import suppress
from errno import ENOENT, ESTALE

from modfs import FileChangedError
from modfs_conformance.catalogue import case
from modfs_conformance.checks import confirm, expect
from modfs_conformance.parallel import together
from modfs_conformance.site import BLOCK, DATA, SMALL_BLOCKS, Site, noise

SIZE = 200 * BLOCK
OLD = noise(SIZE, 1)

in_blocks = case(settings=SMALL_BLOCKS)
pinning = case("versions", settings=SMALL_BLOCKS)
caching = case("block_cache", "versions", settings=SMALL_BLOCKS)
trusting = case("write", settings={"max_staleness": 3600})


def _sees_replacement(s: Site, old: bytes, new: bytes) -> None:
    expect(s.fs.read_bytes(url := s.file(data=old)), old)
    s.file(data=new)
    with s.fs.open(url, "rb") as file:
        expect(file.read(), new)


def _stays_one_version(s: Site, change: Callable[[], object]) -> None:
    with s.fs.open(s.file(data=OLD), "rb") as file:
        head = file.read(10)
        change()
        with suppress(FileChangedError):
            expect(head + file.read(), OLD, "a read that did not raise FileChangedError")


@in_blocks
def an_open_sees_a_replacement_of_the_same_size(s: Site) -> None:
    _sees_replacement(s, OLD, noise(SIZE, 2))


@in_blocks
def an_open_sees_a_replacement_that_differs_only_at_its_end(s: Site) -> None:
    _sees_replacement(s, OLD + b"old", OLD + b"new")


@in_blocks
def an_open_sees_that_a_file_has_grown(s: Site) -> None:
    _sees_replacement(s, OLD, OLD + b"more")


@in_blocks
def an_open_sees_that_a_file_has_shrunk(s: Site) -> None:
    _sees_replacement(s, OLD, OLD[:10])


@in_blocks
def an_open_sees_that_a_file_was_emptied_or_filled(s: Site) -> None:
    _sees_replacement(s, DATA, b"")
    _sees_replacement(s, b"", DATA)


@case("write")
def an_open_sees_that_a_cached_file_was_deleted(s: Site) -> None:
    s.fs.read_bytes(url := s.file())
    s.backend.delete(s.path("file"), None)
    with s.raises(ENOENT):
        s.fs.open(url, "rb")


@case()
def an_open_sees_a_file_that_was_missing_before(s: Site) -> None:
    with s.raises(ENOENT):
        s.fs.read_bytes(s.url("file"))
    expect(s.fs.read_bytes(s.file()), DATA)


@in_blocks
def an_open_sees_a_replacement_while_the_old_file_is_still_open(s: Site) -> None:
    with s.fs.open(url := s.file(data=OLD), "rb") as old:
        old.read(10)
        s.file(data=(new := noise(SIZE, 2)))
        expect(s.fs.read_bytes(url), new)


@in_blocks
def read_ranges_sees_a_replacement(s: Site) -> None:
    for data in (OLD, noise(SIZE, 2)):
        expect(s.fs.read_ranges(s.file(data=data), [(90_000, 90_009)]), [data[90_000:90_009]])


@case("list")
def a_listing_does_not_hide_a_file_made_after_it(s: Site) -> None:
    s.file("a")
    expect(s.fs.listdir(s.root), ["a"])
    url = s.file("b")
    expect((s.fs.exists(url), s.fs.listdir(s.root)), (True, ["a", "b"]))


@case("list")
def a_listing_does_not_cut_short_a_file_that_grew_after_it(s: Site) -> None:
    url = s.file()
    expect([entry.size for entry in s.fs.scandir(s.root)], [4])
    s.file(data=OLD)
    expect((s.fs.read_bytes(url), s.fs.stat(url).size), (OLD, SIZE))


@case("list")
def an_entry_reads_one_whole_version_after_a_replacement(s: Site) -> None:
    old = s.files(*"abcde")
    entries = list(s.fs.find(s.root))
    s.file("d", OLD)
    for entry in entries:
        whole = (old[entry.name], OLD) if entry.name == "d" else (old[entry.name],)
        confirm((found := entry.read_bytes()) in whole, f"all of {entry.name}", found)


@pinning
def an_open_file_never_mixes_in_a_replacement_of_the_same_size(s: Site) -> None:
    _stays_one_version(s, lambda: s.file(data=noise(SIZE, 2)))


@pinning
def an_open_file_never_ends_early_for_a_shorter_replacement(s: Site) -> None:
    _stays_one_version(s, lambda: s.file(data=OLD[:100]))


@pinning
def an_open_file_never_runs_on_into_a_longer_replacement(s: Site) -> None:
    _stays_one_version(s, lambda: s.file(data=OLD + b"more"))


@case("write", settings=SMALL_BLOCKS)
def an_open_file_never_ends_early_for_a_delete(s: Site) -> None:
    _stays_one_version(s, lambda: s.backend.delete(s.path("file"), None))


@pinning
def an_open_file_never_takes_blocks_that_a_later_open_cached(s: Site) -> None:
    _stays_one_version(s, lambda: s.fs.read_bytes(s.file(data=noise(SIZE, 2))))


@case("versions")
def an_open_file_and_stat_name_the_same_version(s: Site) -> None:
    version = s.fs.stat(url := s.file()).version
    for mode in ("rb", "r"):
        with s.fs.open(url, mode) as file:
            s.agrees(getattr(file, "version", ""), version)


@case("versions")
def an_open_can_demand_a_version(s: Site) -> None:
    version = s.fs.stat(url := s.file()).version or "unknown"
    s.file(data=b"TEST")
    with s.raises(ESTALE):
        s.fs.open(url, "rb", if_version=version)


@in_blocks
def files_of_one_name_and_size_in_two_directories_stay_apart(s: Site) -> None:
    made = s.files("a/file", "b/file")
    for name in [*made] * 2:
        expect(s.fs.read_bytes(s.url(name)), made[name])


@caching
def a_second_read_of_an_unchanged_file_takes_one_request(s: Site) -> None:
    s.fs.read_bytes(url := s.file(data=OLD))
    with s.watching("read") as reads, s.fs.open(url, "rb") as file:
        expect((file.read(), len(reads)), (OLD, 1))


@caching
def a_dropped_file_is_fetched_again(s: Site) -> None:
    s.fs.read_bytes(url := s.file(data=OLD))
    s.fs.drop_cache(url)
    before = s.fs.stats().bytes_fetched
    expect(s.fs.read_bytes(url), OLD)
    confirm((fetched := s.fs.stats().bytes_fetched - before) >= SIZE, f"{SIZE} bytes", fetched)


@caching
def threads_that_read_one_cold_block_share_a_request(s: Site) -> None:
    url, at = s.file(data=OLD), 100 * BLOCK
    files = [s.fs.open(url, "rb") for _ in range(4)]

    def read(number: int) -> bytes:
        with files[number] as file:
            file.seek(at)
            return file.read(10)

    before = s.fs.stats().asked_again
    with s.watching("read") as reads:
        expect(together(read, 4), [OLD[at : at + 10]] * 4)
    allowed = 1 + s.fs.stats().asked_again - before
    confirm(len(reads) <= allowed, "one request", reads)


@case("block_cache", settings={"cache_size": 256 * BLOCK})
def a_file_larger_than_the_cache_is_read_within_the_budget(s: Site) -> None:
    url = s.file(data=(data := noise(1024 * BLOCK)))
    for _ in range(2):
        expect(s.fs.read_bytes(url), data)
    held = s.fs.stats().cached_bytes
    confirm(held <= 256 * BLOCK, f"at most {256 * BLOCK} bytes in the cache", held)


@trusting
def ones_own_write_is_seen_despite_max_staleness(s: Site) -> None:
    s.fs.read_bytes(url := s.file())
    s.fs.write_bytes(url, b"TEST")
    expect(s.fs.read_bytes(url), b"TEST")


@trusting
def ones_own_copy_and_rename_are_seen_despite_max_staleness(s: Site) -> None:
    s.files("a", "b", "c")
    a, b, c = s.urls("a", "b", "c")
    expect(list(s.fs.read_many([a, b, c])), [b"a", b"b", b"c"])
    s.fs.copy(a, b)
    s.fs.rename(a, c)
    expect(list(s.fs.read_many([b, c])), [b"a", b"a"])
    with s.raises(ENOENT):
        s.fs.read_bytes(a)


@case("write", "list", settings={"max_staleness": 3600})
def ones_own_rmtree_is_seen_despite_max_staleness(s: Site) -> None:
    s.fs.read_bytes(url := s.file("top/file"))
    s.fs.rmtree(s.url("top"))
    with s.raises(ENOENT):
        s.fs.read_bytes(url)
