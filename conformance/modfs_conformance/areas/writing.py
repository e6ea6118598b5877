"""A write appears whole, at `close`, or not at all."""

import array
import gc
import gzip
import io
import warnings
from collections.abc import Callable
from errno import EFBIG, EIO, ENOENT
from typing import IO, Any

from modfs_conformance.catalogue import case
from modfs_conformance.checks import Interruption, confirm, expect, raises
from modfs_conformance.site import DATA, Site, noise

# More than a writer buffers, so that the backend has had some of it.
LARGE = 300_000

writing = case("write")
in_parts = case("Backend.upload")
editing = case("compare_and_swap")


def _interrupted(s: Site, mode: str, data: bytes | str, **options: Any) -> None:
    with raises(Interruption), s.fs.open(s.url("file"), mode, **options) as file:
        file.write(data)
        file.flush()
        raise Interruption


def _streamed(s: Site, size: int, step: int) -> int:
    """Writes a file in small parts, and returns the number of uploads that it took."""
    data = noise(size)
    with s.small_parts(), s.watching("upload") as uploads, s.fs.open(s.url("file"), "wb") as file:
        for start in range(0, size, step):
            file.write(data[start : start + step])
    s.holds({"file": data})
    return len(uploads)


def _discard(file: IO[Any]) -> None:
    discard: Callable[[], None] = file.discard  # type: ignore[attr-defined]
    discard()


@writing
def every_byte_value_is_written_unchanged(s: Site) -> None:
    s.fs.write_bytes(s.url("file.txt"), data := b"\r\n" + bytes(range(256)) + b"\n\0\0 ")
    s.holds({"file.txt": data})


@writing
def write_bytes_takes_any_buffer(s: Site) -> None:
    for data in (bytearray(DATA), array.array("I", [1, 2, 3]), memoryview(b"t-e-s-t")[::2]):
        s.fs.write_bytes(s.url("file"), data)
        expect(s.stored(), bytes(data), data)


@writing
def write_bytes_returns_the_new_version(s: Site) -> None:
    s.agrees(s.fs.write_bytes(s.file(), b"new"), s.version())


@writing
def a_closed_writer_names_the_new_version(s: Site) -> None:
    with s.fs.open(s.url("file"), "wb") as file:
        file.write(DATA)
    s.agrees(getattr(file, "version", ""), s.version())


@writing
def text_is_written_as_utf8_unless_told_otherwise(s: Site) -> None:
    with s.fs.open(s.url("a"), "w") as file:
        file.write("\xe4\n")
    s.fs.write_text(s.url("b"), "\xe4\n", "latin-1")
    s.holds({"a": b"\xc3\xa4\n", "b": b"\xe4\n"})


@writing
def writes_of_odd_sizes_arrive_in_order(s: Site) -> None:
    source = io.BytesIO(noise(1_000_000))
    with s.fs.open(s.url("file"), "wb") as file:
        for size in (1, 0, LARGE, 7, 65_536, LARGE + 1, -1):
            file.write(source.read(size))
    expect(s.stored(), source.getvalue())


@writing
def a_buffer_may_be_used_again_after_each_write(s: Site) -> None:
    buffer = bytearray(LARGE)
    with s.fs.open(s.url("file"), "wb") as file:
        for seed in range(3):
            buffer[:] = noise(LARGE, seed)
            file.write(buffer)
    expect(s.stored(), b"".join(noise(LARGE, seed) for seed in range(3)))


@writing
def a_compressed_write_is_a_file_that_gzip_reads(s: Site) -> None:
    with s.fs.open(s.url("file.gz"), "wb", compression="infer") as file:
        file.write(DATA)
    expect(gzip.decompress(s.stored("file.gz") or b""), DATA)


@writing
def parents_makes_the_directories_above_a_file(s: Site) -> None:
    s.fs.write_bytes(s.url("a/b/file"), DATA, parents=True)
    s.holds({"a/b/file": DATA})


@writing
def write_many_stores_each_file_and_returns_the_versions_in_order(s: Site) -> None:
    contents = {f"d{n % 2}/e/f{n}": b"data %d" % n for n in range(8)}
    versions = s.fs.write_many([(s.url(n), data) for n, data in contents.items()], parents=True)
    s.holds(contents)
    for name, version in zip(contents, versions, strict=True):
        s.agrees(version, s.version(name))


@writing
def flush_publishes_nothing(s: Site) -> None:
    with s.fs.open(url := s.url("file"), "wb") as file:
        file.write(noise(LARGE))
        file.flush()
        expect(s.fs.exists(url), False)
    expect(s.stored(), noise(LARGE))


@writing
def the_old_file_is_read_until_the_writer_closes(s: Site) -> None:
    with s.fs.open(url := s.file(), "wb") as file:
        file.write(noise(LARGE))
        expect(s.fs.read_bytes(url), DATA)
    expect(s.fs.read_bytes(url), noise(LARGE))


@case("write", "list")
def listings_show_nothing_of_a_write_under_way(s: Site) -> None:
    kept = s.files("other")
    with s.fs.open(s.url("file"), "wb") as file:
        file.write(noise(LARGE))
        expect((s.fs.listdir(s.root), s.fs.glob(s.pattern("*"))), (["other"], s.urls(*kept)))


@writing
def discard_keeps_the_old_file(s: Site) -> None:
    with s.fs.open(s.file(), "wb") as file:
        file.write(noise(LARGE))
        _discard(file)
    s.holds({"file": DATA})


@writing
def an_exception_leaves_no_new_file(s: Site) -> None:
    _interrupted(s, "wb", noise(LARGE))
    s.holds({})


@writing
def an_exception_keeps_the_old_file(s: Site) -> None:
    s.file()
    _interrupted(s, "wb", noise(LARGE))
    s.holds({"file": DATA})


@writing
def an_exception_discards_through_the_text_layer(s: Site) -> None:
    s.file()
    _interrupted(s, "w", "new")
    s.holds({"file": DATA})


@writing
def an_exception_discards_through_the_compression_layer(s: Site) -> None:
    s.file()
    _interrupted(s, "w", "new", compression="gzip")
    s.holds({"file": DATA})


@writing
def a_writer_that_is_never_closed_is_discarded_with_a_warning(s: Site) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        s.fs.open(s.file(), "wb").write(noise(LARGE))
        gc.collect(0)
    confirm(any(w.category is RuntimeWarning for w in caught), "a RuntimeWarning", caught)
    s.holds({"file": DATA})


@writing
def a_second_close_publishes_nothing(s: Site) -> None:
    with s.fs.open(s.url("file"), "wb") as file:
        file.write(b"first")
    s.file()
    file.close()
    with raises(ValueError):
        file.write(b"late")
    s.holds({"file": DATA})


@writing
def of_two_writers_the_last_to_close_wins_whole(s: Site) -> None:
    url = s.url("file")
    with s.fs.open(url, "wb") as last:
        last.write(noise(LARGE, 1))
        with s.fs.open(url, "wb") as first:
            first.write(noise(LARGE + 9, 2))
    s.holds({"file": noise(LARGE, 1)})


@writing
def a_file_can_be_rewritten_from_itself(s: Site) -> None:
    url = s.file(data=noise(LARGE))
    with s.fs.open(url, "wb") as target, s.fs.open(url, "rb") as source:
        target.write(source.read()[::-1])
    s.holds({"file": noise(LARGE)[::-1]})


@in_parts
def a_stream_just_short_of_a_part_is_stored_whole(s: Site) -> None:
    _streamed(s, s.part_size - 1, LARGE)


@in_parts
def a_stream_of_exactly_two_parts_is_stored_whole(s: Site) -> None:
    expect(_streamed(s, 2 * s.part_size, s.part_size), 1)


@in_parts
def a_stream_just_past_a_part_is_stored_whole_from_odd_writes(s: Site) -> None:
    expect(_streamed(s, s.part_size + 1, s.part_size // 7 + 1), 1)


@in_parts
def write_bytes_in_parts_returns_the_new_version(s: Site) -> None:
    with s.small_parts():
        version = s.fs.write_bytes(s.url("file"), data := noise(s.part_size + 1))
    s.holds({"file": data})
    s.agrees(version, s.version())


@in_parts
def an_exception_after_the_first_part_keeps_the_old_file(s: Site) -> None:
    s.file()
    with s.small_parts():
        _interrupted(s, "wb", noise(s.part_size + 1))
    expect(s.stored(), DATA)


@in_parts
def a_stream_past_the_limit_of_parts_is_refused_and_not_cut_short(s: Site) -> None:
    url = s.file()
    with (
        s.limits(max_part_size=s.part_size, max_parts=1),
        s.raises(EFBIG),
        s.fs.open(url, "wb") as file,
    ):
        file.write(noise(s.part_size + 1))
    s.holds({"file": DATA})


@writing
def a_write_that_the_store_refuses_is_reported(s: Site) -> None:
    def refuse(*_: object) -> None:
        raise OSError(EIO, "refused")

    url = s.file()
    with (
        s.replacing("write", refuse),
        s.replacing("upload", refuse),
        s.replacing("create", refuse),
        s.raises(EIO),
        s.fs.open(url, "wb") as file,
    ):
        file.write(b"new")
    s.holds({"file": DATA})


@writing
def mode_w_plus_reads_back_and_publishes_at_close(s: Site) -> None:
    with s.fs.open(s.file(), "w+b") as file:
        file.write(b"abcdef")
        file.seek(2)
        file.write(b"X")
        expect((file.seek(0), file.read(), s.stored()), (0, b"abXdef", DATA))
    s.holds({"file": b"abXdef"})


@editing
def mode_r_plus_edits_a_file(s: Site) -> None:
    with s.fs.open(s.file(data=b"abcdef"), "r+b") as file:
        expect(file.read(2), b"ab")
        file.write(b"X")
        file.truncate(5)
    s.holds({"file": b"abXde"})


@editing
def mode_r_plus_needs_the_file(s: Site) -> None:
    with s.raises(ENOENT):
        s.fs.open(s.url("file"), "r+b").close()
    s.holds({})


@editing
def an_exception_discards_an_edit(s: Site) -> None:
    s.file()
    _interrupted(s, "r+b", b"X")
    s.holds({"file": DATA})


@case("append")
def appends_of_text_follow_one_another(s: Site) -> None:
    for letter in "xyz":
        with s.fs.open(s.url("file"), "a") as file:
            file.write(letter)
    s.holds({"file": b"xyz"})


@case("append")
def an_append_starts_at_the_end_and_may_add_nothing(s: Site) -> None:
    with s.fs.open(s.file(), "ab") as file:
        expect(file.tell(), len(DATA))
    s.holds({"file": DATA})


@case("in_place")
def a_write_in_place_shows_at_each_flush(s: Site) -> None:
    with s.fs.open(s.file(data=b"longer, and old"), "wb", atomic=False) as file:
        file.write(DATA)
        file.flush()
        expect(s.stored(), DATA)


@case("in_place")
def an_edit_in_place_keeps_the_other_bytes(s: Site) -> None:
    with s.fs.open(s.file(), "r+b", atomic=False) as file:
        file.seek(1)
        file.write(b"E")
    s.holds({"file": b"tEst"})
