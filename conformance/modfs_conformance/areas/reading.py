"""Files that are open for reading, and the calls that read whole files and ranges."""

import gzip
import io
import zipfile
from errno import EINVAL, EISDIR, ENOENT, ENOTDIR
from urllib.request import urlopen

from modfs_conformance.catalogue import case
from modfs_conformance.checks import confirm, expect, raises
from modfs_conformance.site import BLOCK, DATA, SMALL_BLOCKS, Site, noise

in_blocks = case(settings=SMALL_BLOCKS)


def _reads_whole(s: Site, *sizes: int) -> None:
    for size in sizes:
        url = s.file(f"file{size}", data := noise(size))
        with s.fs.open(url, "rb") as file:
            expect((file.read(), file.tell()), (data, size), size)


@case()
def every_byte_value_is_read_unchanged(s: Site) -> None:
    data = b"\xef\xbb\xbf\r\n" + bytes(range(256)) + b"\r\n\n\0\0 "
    expect(s.fs.read_bytes(s.file("file.txt", data)), data)


@case()
def read_bytes_gives_bytes(s: Site) -> None:
    expect([type(s.fs.read_bytes(s.file(data=data))) for data in (DATA, b"")], [bytes, bytes])


@case()
def a_reader_is_a_read_only_io_object(s: Site) -> None:
    with s.fs.open(s.file(), "rb") as file:
        confirm(isinstance(file, io.BufferedIOBase), "an io.BufferedIOBase", file)
        expect((file.readable(), file.seekable(), file.writable()), (True, True, False))
        with raises(io.UnsupportedOperation):
            file.write(b"new")
    expect(s.stored(), DATA)


@case()
def a_closed_reader_refuses_to_read(s: Site) -> None:
    file = s.fs.open(s.file(), "rb")
    file.close()
    file.close()
    with raises(ValueError):
        file.read()


@in_blocks
def seek_and_read_give_every_range_of_a_small_file(s: Site) -> None:
    with s.fs.open(s.file(data=(data := b"0123456789")), "rb") as file:
        for start in range(12):
            for size in range(12):
                file.seek(start)
                expect(file.read(size), data[start : start + size], (start, size))


@in_blocks
def seek_counts_from_the_start_the_position_or_the_end(s: Site) -> None:
    with s.fs.open(s.file(data=(data := noise(50_000))), "rb") as file:
        for offset, whence, at in ((30_000, 0, 30_000), (-20_003, 1, 10_000), (-3, 2, 49_997)):
            expect((file.seek(offset, whence), file.read(3)), (at, data[at : at + 3]), whence)


@case()
def seeking_past_the_end_reads_nothing_and_can_be_undone(s: Site) -> None:
    with s.fs.open(s.file(), "rb") as file:
        expect((file.seek(99), file.read(), file.seek(0), file.read()), (99, b"", 0, DATA))


@case()
def seeking_before_the_start_is_refused(s: Site) -> None:
    with s.fs.open(s.file(), "rb") as file:
        with raises(EINVAL, ValueError):
            file.seek(-1)
        expect(file.read(), DATA)


@in_blocks
def readinto_fills_what_it_can(s: Site) -> None:
    buffer, data = bytearray(30_000), noise(50_000)
    with s.fs.open(s.file(data=data), "rb") as file:
        assert isinstance(file, io.BufferedIOBase)
        expect([file.readinto(buffer) for _ in range(3)], [30_000, 20_000, 0])
    expect(bytes(buffer), data[30_000:] + data[20_000:30_000])


@in_blocks
def lines_may_span_blocks(s: Site) -> None:
    lines = [b"x" * size + b"\n" for size in (0, BLOCK - 2, BLOCK, 40 * BLOCK, 1)] + [b"open end"]
    with s.fs.open(s.file(data=b"".join(lines)), "rb") as file:
        expect(list(file), lines)


@in_blocks
def files_of_about_one_block_are_read_whole(s: Site) -> None:
    _reads_whole(s, 1, BLOCK - 1, BLOCK, BLOCK + 1)


@in_blocks
def files_that_end_near_a_later_block_are_read_whole(s: Site) -> None:
    _reads_whole(s, 64 * BLOCK - 1, 64 * BLOCK, 64 * BLOCK + 1)


@in_blocks
def reads_may_start_and_end_on_either_side_of_a_block(s: Site) -> None:
    edges = [block * BLOCK + step for block in (20, 21, 60) for step in (-1, 0, 1)]
    with s.fs.open(s.file(data=(data := noise(80 * BLOCK))), "rb") as file:
        for start in reversed(edges):
            for stop in (edge for edge in edges if edge > start):
                file.seek(start)
                expect(file.read(stop - start), data[start:stop], (start, stop))


@in_blocks
def a_file_can_be_read_backwards(s: Site) -> None:
    with s.fs.open(s.file(data=(data := noise(100_000))), "rb") as file:
        for start in range(90_000, -1, -18_000):
            file.seek(start)
            expect(file.read(20_000), data[start : start + 20_000], start)


@case()
def a_large_file_is_read_whole_in_small_steps(s: Site) -> None:
    with s.fs.open(s.file(data=(data := noise((3 << 20) + 5))), "rb") as file:
        expect(b"".join(iter(lambda: file.read(9973), b"")), data)


@case(settings={"cache_size": 0})
def files_are_read_with_the_cache_off(s: Site) -> None:
    _reads_whole(s, 0, 300_000)


@case()
def two_readers_of_a_file_keep_their_own_positions(s: Site) -> None:
    url = s.file(data=(data := noise(100_000)))
    with s.fs.open(url, "rb") as one:
        with s.fs.open(url, "rb") as other:
            other.seek(70_000)
            expect((one.read(5), other.read(5)), (data[:5], data[70_000:70_005]))
        expect(one.read(), data[5:])


@in_blocks
def text_is_utf8_and_characters_may_span_blocks(s: Site) -> None:
    text = "a\xe4\u20ac\U0001f600" * 9000
    with s.fs.open(s.file(data=text.encode())) as file:
        expect("".join(iter(lambda: file.read(999), "")), text)


@case()
def text_takes_an_encoding_and_a_way_with_errors(s: Site) -> None:
    url = s.file(data=b"\xe4")
    expect(s.fs.read_text(url, "latin-1"), "\xe4")
    expect(s.fs.read_text(url, errors="replace"), "\ufffd")
    with raises(UnicodeDecodeError):
        s.fs.read_text(url)


@case()
def text_has_universal_newlines_unless_told_otherwise(s: Site) -> None:
    url = s.file(data=b"a\r\nb\rc\n")
    with s.fs.open(url) as translated, s.fs.open(url, newline="") as kept:
        expect((translated.read(), kept.read()), ("a\nb\nc\n", "a\r\nb\rc\n"))


@case()
def a_compressed_file_is_unpacked_only_on_request(s: Site) -> None:
    url = s.file("file.gz", packed := gzip.compress(DATA))
    with s.fs.open(url, "rb", compression="infer") as file:
        expect((file.read(), s.fs.read_bytes(url)), (DATA, packed))


@in_blocks
def zipfile_reads_members_in_any_order(s: Site) -> None:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number in range(3):
            archive.writestr(str(number), noise(20_000, number))
    with s.fs.open(s.file(data=packed.getvalue()), "rb") as file, zipfile.ZipFile(file) as archive:
        for number in (2, 0, 1):
            expect(archive.read(str(number)), noise(20_000, number), number)


@case()
def read_ranges_gives_every_slice_of_a_small_file(s: Site) -> None:
    ranges = [(start, stop) for start in range(-5, 6) for stop in (*range(-5, 6), None)]
    expect(s.fs.read_ranges(s.file(), ranges), [DATA[start:stop] for start, stop in ranges])


@in_blocks
def read_ranges_keeps_the_order_of_scattered_and_overlapping_ranges(s: Site) -> None:
    url = s.file(data=(data := noise(900_000)))
    ranges = [(800_000, 800_010), (5, 9), (400_000, 403_000), (401_000, 402_000), (5, 9)]
    expect(s.fs.read_ranges(url, ranges), [data[start:stop] for start, stop in ranges])


@in_blocks
def read_ranges_gives_the_tail_of_a_file_of_unknown_size(s: Site) -> None:
    url = s.file(data=(data := noise(100_000)))
    expect(s.fs.read_ranges(url, [(-8, None)]), [data[-8:]])


@in_blocks
def read_ranges_beyond_the_end_are_empty(s: Site) -> None:
    expect(s.fs.read_ranges(s.file(), [(9 * BLOCK, 10 * BLOCK)]), [b""])


@case()
def read_many_keeps_the_order_of_files_of_all_sizes(s: Site) -> None:
    contents = [noise(size) for size in (1_200_000, 0, 1, 70_000, 2)]
    urls = [s.file(f"file{number}", data) for number, data in enumerate(contents)]
    expect(list(s.fs.read_many(urls * 2)), contents * 2)


@case()
def read_many_raises_where_a_file_is_missing(s: Site) -> None:
    results = s.fs.read_many([s.file(), s.url("missing")])
    expect(next(results), DATA)
    with s.raises(ENOENT):
        next(results)


@case("list")
def a_file_is_not_read_through_a_closing_slash(s: Site) -> None:
    url = s.file()
    with s.raises(EISDIR, ENOTDIR):
        s.fs.read_bytes(url + "/")
    expect(s.fs.exists(url + "/"), False)


@case("presign")
def a_presigned_url_gives_the_file_to_a_plain_client(s: Site) -> None:
    with urlopen(s.fs.presign(s.file("a b+c%20\xe4#?")), timeout=60) as reply:
        expect(reply.read(), DATA)
