"""A file's content type and metadata, and what keeps them."""

from collections.abc import Mapping

from modfs_conformance.catalogue import case
from modfs_conformance.checks import expect
from modfs_conformance.site import DATA, Site, noise

TYPE, METADATA = "text/x-test; charset=utf-8", {"colour": "Dark red", "size": "10"}

describing = case("metadata", "write")


def _described(s: Site, data: bytes = DATA) -> str:
    s.fs.write_bytes(url := s.url("file"), data, content_type=TYPE, metadata=METADATA)
    return url


def _is_described(s: Site, name: str = "file") -> None:
    entry = s.fs.stat(s.url(name))
    expect((entry.content_type, dict(entry.metadata or {})), (TYPE, METADATA))


def _kept_or_refused(s: Site, metadata: Mapping[str, str]) -> None:
    url = s.file()
    try:
        s.fs.write_bytes(url, b"new", metadata=metadata)
    except (ValueError, OSError):
        s.holds({"file": DATA})
    else:
        expect((s.stored(), dict(s.fs.stat(url).metadata or {})), (b"new", metadata))


@describing
def stat_gives_the_description_that_was_written(s: Site) -> None:
    _described(s)
    _is_described(s)


@describing
def a_plain_write_drops_the_old_metadata(s: Site) -> None:
    s.fs.write_bytes(url := _described(s), b"new")
    entry = s.fs.stat(url)
    expect((dict(entry.metadata or {}), entry.content_type == TYPE), ({}, False))


@describing
def metadata_is_not_shared_with_the_callers_mapping(s: Site) -> None:
    given = dict(METADATA)
    s.fs.write_bytes(url := s.url("file"), DATA, content_type=TYPE, metadata=given)
    for mapping in (given, s.fs.stat(url).metadata):
        if isinstance(mapping, dict):
            mapping["colour"] = "blue"
    _is_described(s)


@describing
def metadata_in_any_script_is_kept_or_refused(s: Site) -> None:
    _kept_or_refused(s, {"note": "\xe4 \u65e5\u672c"})


@describing
def metadata_with_a_line_break_is_kept_or_refused(s: Site) -> None:
    _kept_or_refused(s, {"note": "one\r\ncontent-type: two"})


@describing
def metadata_with_markup_is_kept_or_refused(s: Site) -> None:
    _kept_or_refused(s, {"note": "<a b=\"c\">&amp; %20 \\ 'd'  e"})


@describing
def copy_keeps_the_description(s: Site) -> None:
    s.fs.copy(_described(s), s.url("target"))
    _is_described(s, "target")


@describing
def copy_above_the_limit_of_one_request_keeps_the_description(s: Site) -> None:
    with s.limits(max_copy_size=1):
        s.fs.copy(_described(s), s.url("target"))
    _is_described(s, "target")
    expect(s.stored("target"), DATA)


@describing
def rename_keeps_the_description(s: Site) -> None:
    s.fs.rename(_described(s), s.url("target"))
    _is_described(s, "target")


@case("metadata", "append")
def an_append_keeps_the_description(s: Site) -> None:
    with s.fs.open(_described(s), "ab") as file:
        file.write(b"more")
    _is_described(s)


@case("metadata", "Backend.upload")
def a_file_in_parts_keeps_its_description(s: Site) -> None:
    with s.small_parts():
        _described(s, noise(s.part_size + 1))
    _is_described(s)
